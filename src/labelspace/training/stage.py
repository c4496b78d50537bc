"""One stage of training: what to fit, on which batches, and when to stop."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from torch import Tensor, nn
from torch.optim import Optimizer

from labelspace.training.batches import Batch, Examples

Schedule = Literal["constant", "linear", "cosine", "plateau"]
Loss = Tensor | Mapping[str, Tensor]
"""One loss, or named terms, which are added up and logged one by one."""
Record = dict[str, float | str]

WARM_UP = 0.06


@dataclass(frozen=True)
class Stage:
    """The epoch with the highest `watch[0]` is kept, among those from `first_kept` on.

    The stage ends after `patience` epochs in which nothing watched reached a new best. With no
    `validate`, it runs every epoch and keeps the last.
    """

    name: str
    module: nn.Module
    examples: Examples
    batches: Callable[[np.random.Generator], Sequence[np.ndarray]]
    loss: Callable[[Batch], Loss]
    optimizers: Sequence[Optimizer]
    validate: Callable[[], Mapping[str, float]] | None
    watch: Sequence[str]
    epochs: int
    patience: int
    first_kept: int = 0
    schedule: Schedule = "constant"
    clip: float | None = None

    def stalls(self, history: Sequence[Record]) -> list[bool]:
        """For each epoch that counts, whether it set no record. An F1 of 0 is not yet a stall."""
        best = dict.fromkeys(self.watch, -math.inf)
        stalled = []
        for record in history[self.first_kept :] if self.validate else []:
            now = {name: float(record[f"valid_{name}"]) for name in self.watch}
            stalled.append(any(best.values()) and all(now[n] <= best[n] for n in now))
            best = {name: max(best[name], now[name]) for name in now}
        return stalled

    def is_over(self, history: Sequence[Record]) -> bool:
        recent = self.stalls(history)[-self.patience :]
        return len(history) >= self.epochs or (len(recent) == self.patience and all(recent))

    def keeps_last(self, history: Sequence[Record]) -> bool:
        """Whether the latest epoch is the best so far. A tie goes to the later one."""
        if not self.validate or len(history) <= self.first_kept:
            return True
        scores = [float(record[f"valid_{self.watch[0]}"]) for record in history[self.first_kept :]]
        return scores[-1] >= max(scores)

    def rate(self, history: Sequence[Record], part: float) -> float:
        """The factor on each learning rate, `part` of the way through the next epoch."""
        done = (len(history) + part) / self.epochs
        if self.schedule == "linear":
            return min(done / WARM_UP, (1 - done) / (1 - WARM_UP))
        if self.schedule == "cosine":
            return (1 + math.cos(math.pi * done)) / 2
        return 0.5 ** sum(self.stalls(history)) if self.schedule == "plateau" else 1.0
