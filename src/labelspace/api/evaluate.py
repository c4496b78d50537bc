"""`labelspace.evaluate`."""

from pathlib import Path
from typing import Any

from labelspace.api.arguments import open_model
from labelspace.io.options import DataOptions
from labelspace.upkeep import evaluation_report
from labelspace.upkeep.evaluation_report import Evaluation
from labelspace.upkeep.scored_model import ScoredModel


def _to_score(model: Any) -> ScoredModel:
    opened = open_model(model)
    return ScoredModel(opened.predictor, opened.name, next(iter(opened.folders), None))


def evaluate(
    model: Any,
    data: Any,
    *,
    against: Any = None,
    require: str | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Evaluation:
    """Score a model on labelled texts, and say whether it has got better or worse.

    Args:
        model: A fitted `TextClassifier`, a saved model's folder, or a comparison's.
        data: A DataFrame or a path, with the columns that the model was trained on.
        against: Another model, to compare it with on the same texts.
        require: `better` or `not-worse`. Any other verdict against that model raises a
            `RuntimeError`, whose `evaluation` is the result.
        out: A folder for `report.html` and `metrics.json`.
        **options: How to read the data, such as `label="team"` or `label_map={"old": "new"}`.

    Returns:
        A mapping with the keys of `evaluate --json`. Its attribute `labels` is a DataFrame of each
        label's scores.
    """
    other, folder = None if against is None else _to_score(against), Path(out) if out else None
    labelled = DataOptions.of(data, **options)
    return evaluation_report.evaluate(_to_score(model), labelled, other, require, folder)
