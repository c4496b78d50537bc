"""What a test job of `labelspace doctor` does on a node. It needs no download."""

import logging
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from transformers.utils.logging import disable_progress_bar

import labelspace
from labelspace.commands.doctor_jobs import TrialOutcome, TrialStep
from labelspace.methods import registry
from labelspace.testing import toy
from labelspace.testing.steps import take_step

SAVED_AND_LOADED: dict[str, dict[str, Any]] = {
    "hcl-mtc": {"epochs": 2, "hidden": 16, "filters": 8, "node_size": 8},
    "finetune": {"epochs": 2},
}
"""One recurrent method and one transformer method, with their settings."""
STAND_IN_WIDTH = 288
"""Close to GloVe's and a small encoder's, and divisible by the usual numbers of heads."""
log = logging.getLogger("labelspace")


def train_save_and_load(method: str, encoder: Path, folder: Path) -> None:
    """Train a key of `SAVED_AND_LOADED` on made-up texts, and check that it loads unchanged.

    Raises:
        RuntimeError: The loaded model does not give the trained model's probabilities.
    """
    texts, labels = toy.corpus("tree", sizes=(16, 16, 16, 16))
    settings = SAVED_AND_LOADED[method]
    model = labelspace.TextClassifier(method, encoder=str(encoder), settings=settings, refit=False)
    model.fit(texts, labels)
    model.save(folder)
    loaded = labelspace.load(folder).predict_proba(texts)
    if not np.allclose(model.predict_proba(texts), loaded, atol=1e-3):
        raise RuntimeError("The loaded model does not give the trained model's probabilities.")


def _speed(step: TrialStep, stand_in: Path) -> float | None:
    """Take a step. Its speed is unknown if the stand-in ran in place of the real encoder."""
    method = registry.method(step.method)
    settings = method.settings(step.settings)
    taken = take_step(step.method, settings, step.encoder or stand_in, step.tokens, step.labels)
    is_real = step.encoder or method.traits(settings).encoder in (None, "frozen")
    return taken.expected_seconds / taken.seconds if is_real and taken.expected_seconds else None


def _attempt(name: str, work: Callable[[], float | None], step: str = "") -> TrialOutcome:
    log.info("Trying %s.", name)
    try:
        return TrialOutcome(name=name, step=step, speed=work())
    except Exception as error:  # Whatever fails, the other methods are still to be tried.
        log.exception("%s failed.", name)
        return TrialOutcome(name=name, step=step, error=f"{type(error).__name__}: {error}")


def try_methods(
    steps: Sequence[TrialStep], folder: Path, save_and_load: bool
) -> Iterator[TrialOutcome]:
    """Take each of these steps, and time it.

    Args:
        steps: The methods, with their settings and the sizes of their data.
        folder: A new folder to work in.
        save_and_load: Whether to try the methods of `SAVED_AND_LOADED` from end to end first.
    """
    disable_progress_bar()
    stand_in = toy.make_encoder(folder / "encoder", with_head=True, width=STAND_IN_WIDTH)
    for method in SAVED_AND_LOADED if save_and_load else ():
        yield _attempt(method, partial(train_save_and_load, method, stand_in, folder / method))
    for step in steps:
        yield _attempt(step.name, partial(_speed, step, stand_in), step.step)
