"""One stage of training: what to fit, on which batches, and when to stop."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from labelspace.training.batches import Batch, Examples

if TYPE_CHECKING:
    from torch import Tensor, nn
    from torch.optim import Optimizer

Schedule = Literal["constant", "linear", "cosine", "plateau"]
Loss: TypeAlias = "Tensor | Mapping[str, Tensor]"
"""One loss, or named terms, which are added up and logged one by one."""
Record = dict[str, float | str]
"""One epoch's row of `history.csv`."""

WARM_UP = 0.06


@dataclass(frozen=True)
class Stage:
    """What `Trainer.run` needs to train one module.

    Attributes:
        name: Names the stage in the log and the history. It must be unique within a run.
        module: The module whose weights are trained, checkpointed and restored.
        examples: The training texts.
        batches: Draws the row numbers of each batch of one epoch.
        loss: Computes the loss of a batch.
        optimizers: Each one steps after every batch.
        validate: Computes validation scores by name, where higher is better. With None, all epochs
            run and the last is kept.
        watch: The scores that early stopping monitors. The first also chooses the epoch to keep.
        epochs: The maximum number of epochs.
        patience: The stage ends after this many epochs in a row that improve no watched score.
        first_kept: The first epoch, from 0, that may be kept and that counts for `patience`.
        schedule: The learning-rate schedule.
        clip: The largest norm of the gradient, or None for no clipping.
        warmup_steps: The rate rises over this many steps. It replaces `linear`'s own warm-up.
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
    warmup_steps: int = 0

    def without_improvement(self, history: Sequence[Record]) -> list[bool]:
        """For each epoch from `first_kept` on, whether it failed to improve any watched score.

        While all scores are still 0, no epoch counts as a failure.
        """
        best = dict.fromkeys(self.watch, -math.inf)
        stalled = []
        for record in history[self.first_kept :] if self.validate else []:
            scores = {name: float(record[f"valid_{name}"]) for name in self.watch}
            improved = not all(scores[name] <= best[name] for name in scores)
            stalled.append(any(best.values()) and not improved)
            best = {name: max(best[name], scores[name]) for name in scores}
        return stalled

    def is_finished(self, history: Sequence[Record]) -> bool:
        """Whether the epochs or the patience have run out."""
        recent = self.without_improvement(history)[-self.patience :]
        return len(history) >= self.epochs or (len(recent) == self.patience and all(recent))

    def latest_is_best(self, history: Sequence[Record]) -> bool:
        """Whether the latest epoch is the best so far. A tie goes to the later one."""
        if not self.validate or len(history) <= self.first_kept:
            return True
        scores = [float(record[f"valid_{self.watch[0]}"]) for record in history[self.first_kept :]]
        return scores[-1] >= max(scores)

    def lr_factor(self, history: Sequence[Record], part: float, epoch_steps: int = 1) -> float:
        """The factor on each rate, `part` of the way through the next epoch of `epoch_steps`."""
        done = (len(history) + part) / self.epochs
        warm_up = self.warmup_steps / (self.epochs * epoch_steps)
        if self.schedule == "linear":
            warm_up = warm_up or WARM_UP
            return done / warm_up if done < warm_up else (1 - done) / (1 - warm_up)
        warmed = min(done / warm_up, 1) if warm_up else 1.0
        if self.schedule == "cosine":
            return warmed * (1 + math.cos(math.pi * done)) / 2
        halvings = sum(self.without_improvement(history)) if self.schedule == "plateau" else 0
        return warmed * 0.5**halvings
