"""Scores for every labelled text, each from a model of the default recipe that did not see it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from labelspace.automl.fit import fit_methods, winner_of
from labelspace.automl.planner import Planner
from labelspace.automl.recipe import CONTROL, FOLDS, Recipe, Request
from labelspace.automl.workload import Hardware, Workload
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation.decisions import Decision
from labelspace.model.inputs import FeatureStore
from labelspace.model.storage import TemporaryFolder


@dataclass(frozen=True)
class OutOfFold:
    """What the winner of a recipe predicts for N texts by cross-validation.

    Attributes:
        scores: The N x L scores, in the order of the texts.
        decision: Turns them into labels and probabilities.
        recipe: What was trained.
    """

    scores: np.ndarray
    decision: Decision
    recipe: Recipe


def out_of_fold(
    rows: Sequence[Row], taxonomy: Taxonomy, request: Request | None = None
) -> OutOfFold:
    """Choose a recipe as `compare` does, cross-validate it on all the rows, and take its winner.

    Offline, and with no encoder on disk, `tfidf-linear` runs alone.

    Args:
        rows: The labelled texts. Copies of a text, and the rows of a group, share a fold.
        taxonomy: Their labels.
        request: The encoder, the time budget, or the methods and their settings.

    Raises:
        InputError: If there are too few different texts to fill the folds.
    """
    folds = splits.folds(rows, FOLDS, seed=0)
    if folds.max(initial=0) < FOLDS - 1:
        raise InputError(f"Cross-validation needs {FOLDS} different texts or groups. Add rows.")
    workload = Workload.of(rows, ["train" if fold else "valid" for fold in folds], taxonomy)
    scratch, request = TemporaryFolder(), (request or Request())._replace(cross_validate=True)
    planner = Planner(workload, Hardware.here(scratch.path), request)
    is_offline = not all(each.is_available for each in planner.choose()[0].encoders.values())
    if is_offline and not (request.encoder or request.methods):
        planner = replace(planner, request=request._replace(methods=[CONTROL]))
    recipe = planner.choose_aloud()

    corpus = Corpus.of([row.text for row in rows], [row.paths for row in rows], taxonomy)
    parts = np.flatnonzero(folds > 0), np.flatnonzero(folds == 0)
    train, valid = map(replace(corpus, folds=folds).take, parts)
    results = fit_methods(recipe.methods, train, valid, FeatureStore(scratch.path))
    best = results[winner_of(results)]
    scores = best.scores[np.argsort(np.concatenate(parts))]
    return OutOfFold(scores, best.predictor.serving_decision, recipe)
