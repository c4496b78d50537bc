"""`labelspace.drift`."""

from pathlib import Path
from typing import Any

from labelspace.api.arguments import open_model, text_options
from labelspace.upkeep.drift import Drift
from labelspace.upkeep.drift_files import drift_in_table


def drift(model: Any, data: Any, *, out: str | Path | None = None, **options: Any) -> Drift:
    """Say how new texts differ from those that a model learnt from. They need no labels.

    Args:
        model: A fitted `TextClassifier`, a saved model's folder, or a comparison's.
        data: A DataFrame or a path, with the columns that the model was trained on. Or the texts.
        out: A folder for `report.html` and `drift.json`.
        **options: How to read the data, such as `text="body"` or `sheet="March"`.

    Returns:
        The findings, with the keys of `drift --json` as attributes.
    """
    opened, folder = open_model(model), None if out is None else Path(out)
    texts = text_options(data, options)
    return drift_in_table(opened.predictor, texts, opened.name, folder, opened.folders)
