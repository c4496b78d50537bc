"""`labelspace.review`."""

from pathlib import Path
from typing import Any

import pandas as pd

from labelspace.io.options import DataOptions
from labelspace.upkeep import label_errors
from labelspace.upkeep.ranked_rows import Destination


def review(
    data: Any,
    *,
    out: str | Path | None = None,
    encoder: str | Path | None = None,
    minutes: float | None = None,
    label_studio: bool = False,
    label_config: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank labelled rows by how likely their label is wrong.

    Args:
        data: A DataFrame or a path, or a list of them. It is not changed.
        out: A file to write the rows to as well.
        encoder: A Hugging Face name or a folder. By default it is chosen as `compare` chooses it.
        minutes: The time budget by which it is chosen.
        label_studio: Whether `out` gets Label Studio tasks.
        label_config: A file for the labelling configuration of those tasks.
        **options: The data options, such as `text="body"` and `label="topic"`.

    Returns:
        Every row with the added columns `suggestion` and `suspicion`, the most suspect first. A
        DataFrame's rows keep their index.
    """
    destination = Destination.of(out, label_studio, label_config)
    name = None if encoder is None else str(encoder)
    return label_errors.review(DataOptions.of(data, **options), destination, name, minutes).frame(
        data
    )
