"""What a comparison has published."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from labelspace.commands.comparison.folder import LEADERBOARD, MODEL, REPORT
from labelspace.report.brief import Brief
from labelspace.report.table import ResultTable

if TYPE_CHECKING:
    from labelspace.estimator import TextClassifier


@dataclass(repr=False)
class CompareResult:
    """What `labelspace.compare` returns. It serves as a path wherever a model is expected.

    Attributes:
        folder: The comparison's folder.
        winner: The name of the method that won.
        version: The number of the model among those of this folder, from 1.
        is_new: Whether the model differs from the one that the folder held before.
        is_complete: Whether every method finished.
        previous: The model against the version before it, as `against` in an evaluation: its
            `verdict` is `better`, `worse` or `level`. It is None for the first version.
        brief: The report's summary.
        table: The methods' scores, as the terminal shows them.
    """

    folder: Path
    winner: str
    version: int
    is_new: bool
    is_complete: bool
    previous: dict[str, Any] | None
    brief: Brief
    table: ResultTable

    @cached_property
    def model(self) -> "TextClassifier":
        """The published model, as `labelspace.load` gives it."""
        from labelspace.estimator import load

        return load(self.folder)

    @property
    def leaderboard(self) -> pd.DataFrame:
        """The rows of `leaderboard.csv`, one for each method and metric."""
        return pd.read_csv(self.folder / LEADERBOARD)

    @property
    def report(self) -> Path:
        """The path of `report.html`."""
        return self.folder / REPORT

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        lines = [self.brief.text(), ""]
        lines += [] if self.is_new else ["The model is unchanged, so there is no new version."]
        return "\n".join([*lines, f"Model: {self.folder / MODEL}", f"Report: {self.report}"])

    def _repr_html_(self) -> str:
        header = self.table.header
        rows = [
            [cell.text for cell in row] for group in self.table.groups.values() for row in group
        ]
        table = pd.DataFrame([dict(zip(header, row, strict=False)) for row in rows], columns=header)
        return self.brief.html() + str(table.to_html(index=False, na_rep="", border=0))
