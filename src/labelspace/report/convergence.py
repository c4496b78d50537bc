"""Whether a run ended while its valid score was still rising.

Such a score measures the schedule and not the method, so tables mark it, and claims pass it over.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

HISTORY = "history.csv"
MIN_RISE = 0.001
"""Less than a tenth of a point, over the last tenth of the epochs, counts as level."""
MARK = "‡"
RISING_NOTE = (
    f"{MARK} The valid score was still rising at the last epoch, so longer training may do better."
)
UNKNOWN_NOTE = (
    "Some of these records hold no training history, so they are not checked for a valid score "
    "that was still rising at the last epoch."
)


def was_still_rising(folder: Path, record: Mapping[str, Any]) -> bool | None:
    """Whether the last epoch of a run's last stage was its best, and no mere step on a plateau.

    Args:
        folder: The run's folder, or that of its record.
        record: The content of its `run.json`.

    Returns:
        None if it was trained in epochs, but has no history.
    """
    settings = record.get("settings", {})
    if not (folder / HISTORY).exists():
        return None if "epochs" in settings else False
    history = pd.read_csv(folder / HISTORY)
    if "loss" not in history:  # The steps of a search have none.
        return False
    epochs = history.dropna(subset="loss")
    epochs = epochs[epochs["stage"] == epochs["stage"].iloc[-1]].dropna(axis="columns")
    watched = (f"valid_{name}" for name in (settings.get("select"), "macro_f1", "likelihood"))
    if not (column := next((name for name in watched if name in epochs), None)):
        return False
    # A refit stops at the epoch that was best before, which need not have been the last.
    is_refit = record.get("chosen") or record.get("cross_validated")
    if is_refit and len(epochs) < settings.get("epochs", 0):
        return False
    scores = epochs[column].to_numpy()
    if len(scores) == 1 or scores[-1] < scores.max():
        return bool(len(scores) == 1 and scores[0] < 1)
    return bool(scores[-1] > scores[: -max(1, len(scores) // 10)].max() + MIN_RISE)
