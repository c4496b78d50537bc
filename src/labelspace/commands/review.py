"""`labelspace review`: a copy of the user's rows, with the likeliest label errors first."""

import logging

from labelspace.io.options import DataOptions
from labelspace.upkeep.label_errors import review
from labelspace.upkeep.ranked_rows import Destination


def review_labels(
    data: DataOptions, destination: Destination, encoder: str | None, minutes: float | None
) -> None:
    """Write every row with the columns `suggestion` and `suspicion`, the most suspect first."""
    ranked = review(data, destination, encoder, minutes)
    message = f"Wrote {len(ranked.rows):,} rows to {destination}, the most suspect first."
    logging.getLogger("labelspace").info("%s", message)
