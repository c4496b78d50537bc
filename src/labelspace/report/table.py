"""A table, and its forms as CSV, Markdown and LaTeX. Whatever a cell holds stays text."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from labelspace.files import write_text

COLUMNS = ["dataset", "method", "metric", "mean", "std", "seeds", "published"]
_LATEX = {
    **{mark: f"\\{mark}" for mark in "&%$#_{}"},
    **{mark: f"{{{mark}}}" for mark in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
}


class Cell(NamedTuple):
    text: str
    bold: bool = False


@dataclass
class Table:
    """`groups` maps a heading, which may be empty, to its rows. `records` are the CSV's rows."""

    title: str
    header: list[str]
    groups: dict[str, list[list[Cell]]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    records: list[dict[str, Any]] = field(default_factory=list)

    def add(self, group: str, *cells: str | Cell) -> None:
        self.groups.setdefault(group, []).append(
            [c if isinstance(c, Cell) else Cell(c) for c in cells]
        )

    def csv(self) -> str:
        frame = pd.DataFrame(self.records)
        extra = [name for name in frame.columns if name not in COLUMNS]
        return str(
            frame.reindex(columns=[*COLUMNS, *extra]).to_csv(index=False, float_format="%.10g")
        )

    def markdown(self) -> str:
        rows = [list(map(markdown, self.header)), ["---"] * len(self.header)]
        for group, members in self.groups.items():
            rows += [[f"*{markdown(group)}*", *[""] * (len(self.header) - 1)]] * bool(group)
            rows += [
                [f"**{markdown(t)}**" if bold else markdown(t) for t, bold in row]
                for row in members
            ]
        body = "\n".join(f"| {' | '.join(row)} |" for row in rows)
        notes = "".join(f"- {markdown(note)}\n" for note in self.notes)
        return f"**{markdown(self.title)}**\n\n{body}\n\n{notes}"

    def latex(self) -> str:
        width = len(self.header)
        lines = [r"\hline", " & ".join(map(latex, self.header)) + r" \\"]
        for group, members in self.groups.items():
            lines += [
                r"\hline",
                *[rf"\multicolumn{{{width}}}{{l}}{{\textit{{{latex(group)}}}}} \\"] * bool(group),
            ]
            for row in members:
                lines.append(
                    " & ".join(rf"\textbf{{{latex(t)}}}" if bold else latex(t) for t, bold in row)
                    + r" \\"
                )
        return "\n".join(
            [
                r"\begin{table*}",
                r"\centering\footnotesize",
                rf"\begin{{tabular}}{{l{'c' * (width - 1)}}}",
                *lines,
                r"\hline",
                r"\end{tabular}",
                rf"\caption{{{latex(' '.join([f'{self.title}.', *self.notes]))}}}",
                "\\end{table*}\n",
            ]
        )

    def write(self, folder: Path, name: str) -> None:
        for kind, text in (("csv", self.csv()), ("md", self.markdown()), ("tex", self.latex())):
            write_text(folder / f"{name}.{kind}", text)


def markdown(text: str) -> str:
    plain = " ".join(text.split()).replace("&", "&amp;").replace("<", "&lt;")
    return re.sub(r"[\\`*\[\]|$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", plain)


def latex(text: str) -> str:
    return "".join(_LATEX.get(mark, mark) for mark in " ".join(text.split()))
