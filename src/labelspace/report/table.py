"""A table, and its forms as CSV and Markdown. Whatever a cell holds stays text."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from labelspace.markdown import markdown

COLUMNS = ["dataset", "method", "metric", "mean", "std", "seeds", "published"]


class Cell(NamedTuple):
    """A cell's text, and whether it is bold."""

    text: str
    bold: bool = False


@dataclass
class ResultTable:
    """A table of results.

    Attributes:
        title: Its title.
        header: The columns' titles.
        groups: The rows under each group's heading. An empty heading is not printed.
        notes: The sentences under the table.
        records: The rows of the CSV, which has one unrounded score per row.
        title_columns: How many columns, from the left, say what a row is about.
        column_groups: Each column's group, such as its data set, with which its title starts.
            LaTeX sets a group under one heading, and keeps it together.

    Example:
        >>> table = ResultTable("Scores", ["Method", "F1"])
        >>> table.add("", "mine", Cell("0.9", bold=True))
        >>> print(table.markdown().splitlines()[4])
        | mine | **0.9** |
    """

    title: str
    header: list[str]
    groups: dict[str, list[list[Cell]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)
    title_columns: int = 1
    column_groups: list[str] = field(default_factory=list)

    def add(self, group: str, *cells: str | Cell) -> None:
        """Add a row to a group. Missing cells at its end are left empty."""
        row = [cell if isinstance(cell, Cell) else Cell(cell) for cell in cells]
        padding = [Cell("")] * (len(self.header) - len(row))
        self.groups.setdefault(group, []).append(row + padding)

    def csv(self) -> str:
        """The records as CSV, with the standard columns first."""
        frame = pd.DataFrame(self.records)
        extra = [name for name in frame.columns if name not in COLUMNS]
        frame = frame.reindex(columns=[*COLUMNS, *extra])
        return str(frame.to_csv(index=False, float_format="%.10g"))

    def markdown(self) -> str:
        """The title, the table and the notes as Markdown."""
        width = len(self.header)
        lines = [list(map(markdown, self.header)), ["---"] * width]
        for group, rows in self.groups.items():
            if group:
                lines.append([f"*{markdown(group)}*", *[""] * (width - 1)])
            for row in rows:
                lines.append([f"**{markdown(t)}**" if bold else markdown(t) for t, bold in row])
        body = "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        notes = "".join(f"- {markdown(note)}\n" for note in self.notes)
        return f"**{markdown(self.title)}**\n\n{body}\n\n{notes}"
