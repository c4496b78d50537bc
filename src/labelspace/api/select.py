"""`labelspace.select`."""

from pathlib import Path
from typing import Any

import pandas as pd

from labelspace.api.arguments import open_model, text_options
from labelspace.upkeep import rows_to_label
from labelspace.upkeep.ranked_rows import Destination


def select(
    model: Any,
    data: Any,
    rows: int,
    *,
    out: str | Path | None = None,
    label_studio: bool = False,
    label_config: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Choose the rows that are most worth labelling: unsure or unfamiliar ones, and varied.

    Args:
        model: A fitted `TextClassifier`, a saved model's folder, or a comparison's.
        data: A DataFrame or a path, with the columns that the model was trained on. Or the texts.
        rows: How many to choose.
        out: A file to write them to as well.
        label_studio: Whether `out` gets Label Studio tasks.
        label_config: A file for the labelling configuration of those tasks.
        **options: How to read the data, such as `text="body"` or `sheet="March"`.

    Returns:
        The rows with the added column `suggestion`, the most useful first. A DataFrame's rows keep
        their index.
    """
    destination, opened = Destination.of(out, label_studio, label_config), open_model(model)
    texts = text_options(data, options)
    ranked = rows_to_label.select(opened.predictor, texts, rows, destination, opened.folders)
    return ranked.frame(data)
