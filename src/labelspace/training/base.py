"""What every method gets from its run: a seed and a history. Nothing here imports torch."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

import numpy as np

from labelspace.files import digest
from labelspace.training.history import VALID, validation_figures
from labelspace.training.stage import Record

log = logging.getLogger("labelspace")


def describe_record(record: Record) -> str:
    """A record's figures, for the log."""
    shown = {
        name.replace(VALID, "validation ").replace("_", " "): value
        for name, value in record.items()
        if name not in ("stage", "epoch")
    }
    return ", ".join(
        f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in shown.items()
    )


@dataclass
class BaseTrainer:
    """The seed and the history of one run. `Trainer` adds gradient descent.

    Attributes:
        seed: The run's seed.
        history: One record per finished epoch, of all stages.
        earlier_history: That of an earlier run of the same method, or the mean of its folds.
            Validation figures are then taken from there, and not measured. So this run makes the
            same choices, and needs no held-out texts.
        verbose: Whether to log each epoch.
    """

    seed: int
    _: KW_ONLY
    history: list[Record] = field(default_factory=list)
    earlier_history: Sequence[Record] = ()
    verbose: bool = True

    def seed_for(self, *context: object) -> int:
        """A seed of its own for this run and `context`."""
        return int(digest([self.seed, *context]), 16) >> 1

    def reseed(self, *context: object) -> np.random.Generator:
        """A NumPy generator that is seeded from the run's seed and `context`."""
        return np.random.default_rng(self.seed_for(*context))

    def on_valid(
        self,
        stage: str,
        measure: Callable[[], Mapping[str, float]],
        describe: Callable[[Mapping[str, float]], str] | None = None,
        **shown: float | str,
    ) -> dict[str, float]:
        """Measure or fit something on the validation texts, and add it to the history.

        Args:
            stage: Names the step in the history. Calls with the same name are numbered.
            measure: Computes figures by name. It is not called if the earlier history has them.
            describe: Puts the figures into a line for the log, in place of a plain list.
            **shown: More columns for the history, such as the hyper-parameters that were tried.

        Returns:
            The figures.
        """
        started, number = time.monotonic(), sum(each["stage"] == stage for each in self.history)
        earlier_history = [record for record in self.earlier_history if record["stage"] == stage]
        figures = (
            validation_figures(earlier_history[number]) if earlier_history else dict(measure())
        )
        record = {**shown, **{VALID + name: value for name, value in figures.items()}}
        seconds = time.monotonic() - started
        self.history.append({"stage": stage, "epoch": number + 1, "seconds": seconds, **record})
        if self.verbose and not earlier_history:
            plain = f"{stage} {number + 1}: {describe_record(record)}"
            log.info("%s", describe(figures) if describe else plain)
        return figures
