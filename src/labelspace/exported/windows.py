"""Reading a text that is longer than an encoder's limit, one window at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Windows(NamedTuple):
    """How an encoder reads a long text.

    Attributes:
        size: The most tokens that it reads at once.
        head: The number of special and prefix tokens that start a text, and so each window.
        tail: The number of special tokens that end them.
        summary: The position of the token that stands for the whole text, 0 or -1, if one does.
    """

    size: int
    head: int
    tail: int
    summary: int | None = None

    def split(self, ids: np.ndarray) -> list[np.ndarray]:
        """Cut a text's token ids into the fewest windows, of about equal length.

        >>> [each.tolist() for each in Windows(5, 1, 1).split(np.array([0, 1, 2, 3, 4, 9]))]
        [[0, 1, 2, 9], [0, 3, 4, 9]]
        """
        head, body, tail = np.split(ids, [self.head, len(ids) - self.tail])
        count = max(math.ceil(len(body) / (self.size - self.head - self.tail)), 1)
        return [np.concatenate([head, part, tail]) for part in np.array_split(body, count)]

    def join(self, states: Sequence[np.ndarray]) -> np.ndarray:
        """Join the windows' token states. The summary token gets the mean of all the windows'."""
        joined = np.concatenate(states)
        if self.summary is not None:
            joined[self.summary] = np.mean([each[self.summary] for each in states], 0, np.float32)
        return joined
