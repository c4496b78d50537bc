"""Choosing among a few values of a method's settings, on the validation split."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from scipy import sparse

from labelspace.methods.base.interface import BaseMethod
from labelspace.training.base import BaseTrainer

ChoiceT = TypeVar("ChoiceT", bound=NamedTuple)
WeightsT = TypeVar("WeightsT")


def search(
    model: BaseMethod[Any],
    choices: Sequence[ChoiceT],
    attempt: Callable[[ChoiceT], tuple[WeightsT, np.ndarray]],
    gold: sparse.csr_array,
    trainer: BaseTrainer,
) -> tuple[ChoiceT, WeightsT | None]:
    """Find the choice with the best validation score of the kind that the setting `select` names.

    Args:
        model: Gives the settings and the decision rule.
        choices: What to try. A tie goes to the first.
        attempt: Fits weights for a choice. It returns them with their N x L scores on valid.
        gold: The N x L true nodes of valid.
        trainer: Records each attempt. If it has an earlier history, nothing is attempted.

    Returns:
        The best choice, and its weights if they were fitted.
    """
    best_choice, best_score = choices[0], -1.0
    weights: dict[ChoiceT, WeightsT] = {}
    for choice in choices:

        def validate(choice: ChoiceT = choice) -> dict[str, float]:
            weights[choice], scores = attempt(choice)
            decision = model.decision
            if model.settings.calibrate:
                decision = decision.fit_threshold(scores, gold)
            return decision.validation_scores(scores, gold)

        score = trainer.on_valid("search", validate, **choice._asdict())[model.settings.select]
        if score > best_score:
            best_choice, best_score = choice, score
        for worse in weights.keys() - {best_choice}:
            del weights[worse]
    return best_choice, weights.get(best_choice)


def class_weights(y: np.ndarray, balanced: bool) -> dict[Any, float] | None:
    """scikit-learn's `class_weight`. Its own "balanced" would cancel weights given to a class."""
    classes, counts = np.unique(y, return_counts=True)
    return dict(zip(classes, len(y) / (len(classes) * counts), strict=True)) if balanced else None
