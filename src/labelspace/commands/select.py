"""`labelspace select`: a copy of the rows that are most worth labelling."""

import logging
from pathlib import Path

from labelspace.io.options import DataOptions
from labelspace.model.predictor import Predictor, model_folder
from labelspace.upkeep.ranked_rows import Destination
from labelspace.upkeep.rows_to_label import select


def select_rows(model: Path, data: DataOptions, count: int, destination: Destination) -> None:
    """Write `count` rows with the added column `suggestion`, the most useful first."""
    folder = model_folder(model)
    ranked = select(Predictor.load(folder), data, count, destination, [folder])
    message = f"Wrote {len(ranked.rows):,} rows to {destination}, the most useful first."
    logging.getLogger("labelspace").info("%s", message)
