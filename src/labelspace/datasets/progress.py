"""A progress bar for downloads that also reads well in a log."""

import logging
import sys
from typing import Any

from tqdm import tqdm

SECONDS_PER_LOG_LINE = 10.0


class DownloadProgress(tqdm):
    """A tqdm bar in a terminal. In a pipe or a file, it logs one plain line every ten seconds."""

    def __init__(self, **options: Any) -> None:
        self.in_terminal = sys.stderr is not None and sys.stderr.isatty()
        options |= {"unit": "B", "unit_scale": True, "leave": False}
        if not self.in_terminal:
            interval = SECONDS_PER_LOG_LINE
            # `ncols=0` leaves the figures and drops the bar. A short download logs nothing.
            options |= {"ncols": 0, "miniters": 1, "mininterval": interval, "delay": interval}
        super().__init__(**options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        """Draw the bar, or log it. Returns whether anything was drawn in the terminal."""
        if self.in_terminal:
            return bool(super().display(msg, pos))
        if msg is None:  # tqdm passes an empty message to erase a finished bar.
            logging.getLogger("labelspace").info("%s", self)
        return False
