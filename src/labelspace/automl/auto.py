"""From labelled rows to a model in this process: by one method, or by the recipe of `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat, ValidationError

from labelspace.automl.fit import Methods, fit_best, with_members
from labelspace.automl.recipe import DEFAULT_MINUTES, Planner, Recipe, Request
from labelspace.automl.workload import Hardware, Workload
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets.schema import Strict
from labelspace.errors import InputError, explain
from labelspace.model.predictor import Predictor
from labelspace.model.refitting import Refit

AUTO = "auto"


class AutoSettings(Strict):
    """The settings of `auto`, which are those of `labelspace compare`."""

    minutes: PositiveFloat = Field(DEFAULT_MINUTES, description="The time budget.")
    refit: Refit = Field(
        "all", description="With `none`, the winner is not trained again on all the texts."
    )
    other: str | int | None = Field(None, description="The label of a catch-all class.")


@dataclass(frozen=True)
class FitOptions:
    """How to train. `TextClassifier` describes each attribute."""

    method: str
    encoder: str | None
    settings: Mapping[str, Any]
    valid: float
    seed: int
    refit: bool


def _request(options: FitOptions, taxonomy: Taxonomy) -> Request:
    try:
        settings = AutoSettings(**options.settings)
    except ValidationError as error:
        raise InputError(
            f"Bad settings for {AUTO}: {explain(error)}. Its settings are "
            f"{', '.join(AutoSettings.model_fields)}."
        ) from error
    other = None if settings.other is None else taxonomy.names[taxonomy.find(str(settings.other))]
    return Request((), 1, options.encoder, settings.minutes, settings.refit, other)


def choose_recipe(workload: Workload, request: Request, folder: Path) -> Recipe:
    """Choose what to train. `folder` lies on the disk that the features will use."""
    return Planner(workload, Hardware.here(folder), request).choose_aloud()


def fit_rows(
    rows: Sequence[Row],
    taxonomy: Taxonomy,
    options: FitOptions,
    folder: Path,
    notes: Mapping[str, Any],
    weights: np.ndarray | None = None,
) -> Predictor:
    """Hold out some rows, make every choice on them, and then learn from all the rows.

    Args:
        rows: The labelled texts.
        taxonomy: Their labels.
        options: How to train.
        folder: A new or empty folder for the model.
        notes: How the input was read. It is stored with the model.
        weights: How much each row counts in training, if not all alike.
    """
    assigned = splits.assign(rows, options.valid, 0, options.seed)
    held_out = np.array(assigned) == "valid"
    corpus = Corpus.of([row.text for row in rows], [row.paths for row in rows], taxonomy)
    corpus = replace(corpus, weights=weights)
    methods: Methods
    if options.method == AUTO:
        request = _request(options, taxonomy)
        recipe = choose_recipe(Workload.of(rows, assigned, taxonomy), request, folder)
        methods, keep, refit = recipe.methods, None, options.refit and request.refit != "none"
        if recipe.folds and held_out.any():
            corpus = replace(corpus, folds=splits.folds(rows, recipe.folds, options.seed))
    else:
        defaults = {"calibrate": True, **({"encoder": options.encoder} if options.encoder else {})}
        methods = with_members(options.method, options.settings, defaults)
        keep, refit = options.method, options.refit
    train = corpus.take(np.flatnonzero(~held_out))
    valid = corpus.take(np.flatnonzero(held_out)) if held_out.any() else train
    return fit_best(
        methods, train, valid, folder, seed=options.seed, notes=notes, keep=keep, refit=refit
    )
