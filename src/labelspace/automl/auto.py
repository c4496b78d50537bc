"""From labelled rows to a model in this process: by one method, or by the recipe of `compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field, PositiveFloat, ValidationError

from labelspace.automl.fit import Methods, fit_best, with_members
from labelspace.automl.planner import Planner
from labelspace.automl.recipe import (
    DEFAULT_MINUTES,
    FEATURE_COLUMNS,
    Recipe,
    Request,
    with_feature_columns,
)
from labelspace.automl.workload import Hardware, Workload
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets.schema import Strict
from labelspace.errors import InputError, explain
from labelspace.exported.feature_columns import cells_of
from labelspace.methods import registry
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


def _with_columns(methods: Methods, rows: Sequence[Row]) -> Methods:
    """The methods, and if the rows have feature columns, a blend of those with the texts last."""
    readers = {
        name: settings
        for name, settings in methods.items()
        if not settings.blends() and registry.method(name).traits(settings).reads_text
    }
    has_features = bool(cells_of(rows[0].text))
    if not readers or (not has_features and FEATURE_COLUMNS in methods):
        raise InputError(
            f"{FEATURE_COLUMNS} only adds to a method that reads the text. Name such a method, and "
            "name the columns with `feature`."
        )
    if not has_features:
        return methods
    last = list(methods.values())[-1]
    shared = {"other": last.other, "zero_shot": last.predicts_unseen()}
    added = with_feature_columns(list(readers))
    return readers | {
        name: registry.method(name).settings(own, shared) for name, own in added.items()
    }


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
        methods = _with_columns(methods, rows)
        keep, refit = list(methods)[-1], options.refit
    train = corpus.take(np.flatnonzero(~held_out))
    valid = corpus.take(np.flatnonzero(held_out)) if held_out.any() else train
    return fit_best(
        methods, train, valid, folder, seed=options.seed, notes=notes, keep=keep, refit=refit
    )
