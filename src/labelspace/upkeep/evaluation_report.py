"""The result of an evaluation, the folder that it is written to, and the gate on its verdict."""

import json
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from labelspace.errors import InputError, preview
from labelspace.files import read_json
from labelspace.io.options import DataOptions
from labelspace.io.output_file import check_output_file, open_output
from labelspace.report import evaluation_page
from labelspace.report.diagnostics import Diagnostics
from labelspace.upkeep.evaluation import evaluate_model
from labelspace.upkeep.scored_model import ScoredModel

if TYPE_CHECKING:
    import pandas as pd

METRICS, REPORT = "metrics.json", "report.html"
PASSING = {"better": ("better",), "not-worse": ("better", "level")}
"""The verdicts that meet each requirement."""
log = logging.getLogger("labelspace")


class Evaluation(Mapping[str, Any]):
    """A model's scores on labelled texts. Its keys are those of `labelspace evaluate --json`.

    It prints as a summary, and a notebook shows it as one.
    """

    def __init__(self, result: dict[str, Any], diagnostics: Diagnostics) -> None:
        self._result, self._diagnostics = result, diagnostics

    def __getitem__(self, key: str) -> Any:
        return self._result[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._result)

    def __len__(self) -> int:
        return len(self._result)

    def __repr__(self) -> str:
        return evaluation_page.brief(self, self._diagnostics).text()

    def _repr_html_(self) -> str:
        return evaluation_page.brief(self, self._diagnostics).html()

    @property
    def labels(self) -> "pd.DataFrame":
        """Each label's `precision`, `recall`, `f1` and `support`."""
        import pandas as pd

        return pd.DataFrame.from_dict(self["labels"], orient="index").rename_axis("label")

    def to_json(self) -> str:
        """The content of `metrics.json`."""
        return json.dumps(self._result, indent=1)

    def show(self) -> None:
        """Print the summary, and a table for each comparison."""
        evaluation_page.show(self, self._diagnostics)

    def page(self) -> str:
        """The content of `report.html`."""
        return evaluation_page.page(self, self._diagnostics)


class RequirementNotMet(RuntimeError):
    """Raised when a model's verdict against another is not the one that was required.

    Attributes:
        evaluation: The evaluation that gave the verdict.
    """

    def __init__(self, evaluation: Evaluation, require: str) -> None:
        against = evaluation["against"]
        found = f"The verdict is {against['verdict']}." if against["verdict"] else against["reason"]
        other = against["model"]["path"]
        super().__init__(f"The requirement {require} is not met against {other}. {found}")
        self.evaluation = evaluation


def _check_out(out: Path, inputs: list[Path]) -> None:
    """Refuse a folder in which anything but an earlier evaluation would be overwritten."""
    if out.is_file() or any(out.resolve().is_relative_to(path.resolve()) for path in inputs):
        raise InputError(
            f"--out {out} is a file, or lies within the model or the data. Name another folder."
        )
    check_output_file(out / METRICS)
    try:
        is_ours = "unknown_labels" in read_json(out / METRICS)
    except (OSError, ValueError, TypeError):
        is_ours = False
    if not is_ours and (taken := [name for name in (METRICS, REPORT) if (out / name).exists()]):
        raise InputError(
            f"{out} has a {taken[0]} that evaluate did not write. Name another folder."
        )


def evaluate(
    model: ScoredModel,
    data: DataOptions,
    against: ScoredModel | None = None,
    require: str | None = None,
    out: Path | None = None,
) -> Evaluation:
    """Score a model on labelled data, write the report, and check the requirement.

    Args:
        model: The model.
        data: The labelled data, and how to read it.
        against: A model to compare it with.
        require: `better` or `not-worse`: what the verdict against that model must be.
        out: A folder for `metrics.json` and `report.html`.

    Raises:
        RequirementNotMet: After the report is written.
    """
    if require is not None and require not in PASSING:
        raise InputError(f"--require is {require!r}. Give {' or '.join(PASSING)}.")
    if require and not against:
        raise InputError("--require judges the model against another. Name that with --against.")
    if out:
        folders = [each.folder for each in (model, against) if each and each.folder]
        _check_out(out, [*folders, *data.paths])
    evaluation = Evaluation(*evaluate_model(model, data, against))
    if unknown := evaluation["unknown_labels"]:
        message = "Labels that the model does not know (%s): %s. Their texts count as errors."
        log.warning(message, f"{len(unknown):,}", preview(unknown, 20))
    if out:
        for name, text in {METRICS: evaluation.to_json() + "\n", REPORT: evaluation.page()}.items():
            with open_output(out / name) as file:
                file.write(text.encode(errors="replace"))
        log.info("Report: %s", out / REPORT)
    if require and evaluation["against"]["verdict"] not in PASSING[require]:
        raise RequirementNotMet(evaluation, require)
    return evaluation
