"""The one training loop.

Random generators are seeded afresh from the run's seed, the stage and the epoch. So a checkpoint
needs no generator state, and a staged method resumes by being run again from the top: finished
stages load their result instead of training.
"""

import logging
import math
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np
import torch
from torch import Tensor, nn

from labelspace.errors import InputError
from labelspace.training.base import BaseTrainer, describe_record
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.devices import has_bf16
from labelspace.training.history import VALID, validation_figures
from labelspace.training.stage import Record, Stage

log = logging.getLogger("labelspace")

WORK_PER_CHECKPOINT = 20
"""Training runs at least this many times as long as the last checkpoint took to write."""


def _trainable_state(module: nn.Module) -> dict[str, Tensor]:
    """The tensors that training can change."""
    trained = {name: p.data for name, p in module.named_parameters() if p.requires_grad}
    return trained | dict(module.named_buffers())


def _restore(module: nn.Module, state: Mapping[str, Tensor]) -> None:
    for name, tensor in _trainable_state(module).items():
        tensor.copy_(state[name])


@dataclass
class Trainer(BaseTrainer):
    """Runs the training stages of one run.

    Attributes:
        device: The device that the model is on.
        mixed_precision: Whether to use bfloat16 where the hardware makes it faster.
        checkpoints: Where to save and resume from. With None, nothing is saved.
    """

    device: torch.device
    mixed_precision: bool = True
    checkpoints: Checkpoints | None = None

    def reseed(self, *context: object) -> np.random.Generator:
        """Seed PyTorch from the run's seed and `context`, and return a NumPy generator alike."""
        torch.manual_seed(self.seed_for(*context))
        return super().reseed(*context)

    def autocast(self) -> torch.autocast:
        """The context in which forward passes run."""
        return torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.mixed_precision and has_bf16(self.device)
        )

    def _earlier_history_of(self, stage: Stage) -> list[Record]:
        """The earlier history's records of this stage, up to its best epoch."""
        records = [record for record in self.earlier_history if record["stage"] == stage.name]
        while records and not stage.latest_is_best(records):
            records.pop()
        return records

    def run(self, stage: Stage) -> None:
        """Train the stage's module, and leave it in evaluation mode at its best epoch."""
        history, best = self._resume(stage)  # This replaces the optimisers' groups.
        rates = [(group, group["lr"]) for each in stage.optimizers for group in each.param_groups]
        next_save, earlier_history = 0.0, self._earlier_history_of(stage)
        while (
            len(history) < len(earlier_history)
            if earlier_history
            else not stage.is_finished(history)
        ):
            history.append(self._epoch(stage, history, rates, earlier_history))
            if stage.latest_is_best(history):
                best = {
                    name: tensor.clone() for name, tensor in _trainable_state(stage.module).items()
                }
            if stage.is_finished(history) or time.monotonic() >= next_save:
                started = time.monotonic()
                self._save(stage, history, best)
                next_save = started + WORK_PER_CHECKPOINT * (time.monotonic() - started)
            if self.verbose:
                figures = describe_record(history[-1])
                log.info("%s %d/%d: %s", stage.name, len(history), stage.epochs, figures)
        _restore(stage.module, best)
        stage.module.eval().zero_grad()
        self.history += history
        self.reseed(stage.name, "end")

    def _epoch(
        self,
        stage: Stage,
        history: list[Record],
        rates: list[tuple[dict, float]],
        earlier_history: Sequence[Record],
    ) -> Record:
        started, epoch = time.monotonic(), len(history)
        batches = stage.batches(self.reseed(stage.name, epoch))
        sums: dict[str, Tensor | float] = defaultdict(float)
        stage.module.train()
        for number, rows in enumerate(batches):
            factor = stage.lr_factor(history, (number + 0.5) / len(batches), len(batches))
            for group, rate in rates:
                group["lr"] = rate * factor
            batch = stage.examples.batch(rows, self.device, epoch, epoch * len(batches) + number)
            with self.autocast():
                loss = stage.loss(batch)
            terms = {} if isinstance(loss, Tensor) else loss
            total = loss if isinstance(loss, Tensor) else reduce(torch.add, terms.values())
            for name, term in {"loss": total, **terms}.items():
                sums[name] += term.detach()  # Read once per epoch, so a GPU never waits.
            self._step(stage, total)
        means = {name: float(added) / len(batches) for name, added in sums.items()}
        if not math.isfinite(means["loss"]):
            raise InputError(
                f"The loss became {means['loss']} in epoch {epoch + 1} of stage {stage.name!r}. "
                "Lower the setting `lr`, or set `float32: true`."
            )
        stage.module.eval()
        scores: Mapping[str, float] = (
            validation_figures(earlier_history[epoch]) if earlier_history else {}
        )
        if stage.validate and not earlier_history:
            with torch.no_grad(), self.autocast():
                scores = stage.validate()
        return {
            "stage": stage.name,
            "epoch": epoch + 1,
            **means,
            **{VALID + name: value for name, value in scores.items()},
            "seconds": time.monotonic() - started,
        }

    @staticmethod
    def _step(stage: Stage, loss: Tensor) -> None:
        loss.backward()
        if stage.clip:
            nn.utils.clip_grad_norm_(stage.module.parameters(), stage.clip)
        for optimizer in stage.optimizers:
            optimizer.step()
            optimizer.zero_grad()

    def _save(self, stage: Stage, history: list[Record], best: dict[str, Tensor]) -> None:
        if not self.checkpoints:
            return
        groups = {"best": best}
        if not stage.is_finished(history):
            groups["now"] = _trainable_state(stage.module)
            for number, optimizer in enumerate(stage.optimizers):
                for parameter, state in optimizer.state_dict()["state"].items():
                    groups[f"optimizer {number} {parameter}"] = state
        self.checkpoints.save(stage.name, groups, history)

    def _resume(self, stage: Stage) -> tuple[list[Record], dict[str, Tensor]]:
        saved = self.checkpoints.load(stage.name) if self.checkpoints else None
        if saved is None:
            return [], {}
        groups, history = saved
        log.info("%s: resuming after epoch %d", stage.name, len(history))
        if "now" in groups:
            _restore(stage.module, groups["now"])
            for number, optimizer in enumerate(stage.optimizers):
                prefix = f"optimizer {number} "
                state = {int(k.removeprefix(prefix)): v for k, v in groups.items() if prefix in k}
                optimizer.load_state_dict(optimizer.state_dict() | {"state": state})
        return history, groups["best"]
