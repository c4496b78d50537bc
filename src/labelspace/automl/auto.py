"""The estimator's method `auto`: the recipe of `compare`, run in this process."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import Field, PositiveFloat, ValidationError

from labelspace.automl.recipe import DEFAULT_MINUTES, Planner, Recipe, Request
from labelspace.automl.workload import Hardware, Workload
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets.download import fetch
from labelspace.datasets.resources import Need, user_cache
from labelspace.datasets.schema import Strict
from labelspace.datasets.sources import Source, source_of
from labelspace.errors import InputError, explain
from labelspace.evaluation.selection import Rank
from labelspace.model import fitting
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import Predictor
from labelspace.model.refitting import Refit, TunedRun, refit
from labelspace.model.storage import TemporaryFolder, link_model
from labelspace.settings import PIPELINE, read_yaml

AUTO = "auto"
log = logging.getLogger("labelspace")


class AutoSettings(Strict):
    """The settings of `auto`, which are those of `labelspace compare`."""

    minutes: PositiveFloat = Field(DEFAULT_MINUTES, description="The time budget.")
    refit: Refit = Field(
        "valid", description="With `none`, the winner is not trained again on all the texts."
    )
    other: str | int | None = Field(None, description="The label of a catch-all class.")


def download(needs: Iterable[Need]) -> None:
    """Fetch encoders, vectors and stop words into the user's cache."""
    sources = [Source(**each) for each in read_yaml(PIPELINE / "config" / "sources.yaml").values()]
    for need in needs:
        fetch(source_of(need, sources), user_cache())


def request_of(given: Mapping[str, Any], encoder: str | None, taxonomy: Taxonomy) -> Request:
    """Check the settings of `auto`, and turn them into a request."""
    try:
        settings = AutoSettings(**given)
    except ValidationError as error:
        raise InputError(
            f"Bad settings for {AUTO}: {explain(error)}. Its settings are "
            f"{', '.join(AutoSettings.model_fields)}."
        ) from error
    other = None if settings.other is None else taxonomy.names[taxonomy.find(str(settings.other))]
    return Request(
        (), 1, str(encoder) if encoder else None, settings.minutes, settings.refit, other
    )


def _rows(corpus: Corpus) -> list[Row]:
    tree = corpus.taxonomy
    names = tree.decode(tree.specific(corpus.labels))
    paths = [[tree.paths[tree.index[name]] for name in each] for each in names]
    return [Row(*each) for each in zip(corpus.ids, corpus.texts, paths, strict=True)]


def choose_recipe(train: Corpus, valid: Corpus, request: Request, folder: Path) -> Recipe:
    """Choose what to train on this machine. `folder` lies on the disk that features will use."""
    names = ["train"] * len(train) + ["valid"] * len(valid)
    workload = Workload.of(_rows(Corpus.join(train, valid)), names, train.taxonomy)
    hardware = Hardware.measure(workload, 1, torch.cuda.is_available(), folder)
    planner = Planner(workload, hardware, request)
    recipe, _ = planner.choose()
    log.info("Running %s. That takes about %.0f min.", recipe, planner.minutes(recipe))
    return replace(recipe, folds=None) if valid is train else recipe


def _with_folds(train: Corpus, valid: Corpus, count: int, seed: int) -> Sequence[Corpus]:
    both = Corpus.join(train, valid)
    original_order = np.argsort([int(position) for position in both.ids])
    folds = np.empty(len(both), dtype=np.int64)
    folds[original_order] = splits.folds(_rows(both.take(original_order)), count, seed)
    return replace(train, folds=folds[: len(train)]), replace(valid, folds=folds[len(train) :])


def fit_recipe(
    recipe: Recipe,
    train: Corpus,
    valid: Corpus,
    folder: Path,
    *,
    seed: int,
    notes: Mapping[str, Any],
    refits: bool,
) -> Predictor:
    """Fit each of a recipe's methods, and save the best one in `folder`.

    Args:
        recipe: What to train. Its encoders must be in the user's cache.
        train: The texts to learn from. Their ids are their positions in the user's data.
        valid: The texts to choose on, or `train` itself if there are too few to hold any out.
        folder: A new or empty folder for the model.
        seed: Fixes every random choice.
        notes: How the labels were written. It is stored with the model.
        refits: Whether to train the winner again on train and valid.
    """
    scratch, refits = TemporaryFolder(), refits and valid is not train
    store = FeatureStore(scratch.path)
    if recipe.folds:
        train, valid = _with_folds(train, valid, recipe.folds, seed)
    members: dict[str, fitting.Member] = {}
    choices: dict[str, TunedRun] = {}
    ranks: dict[str, Rank] = {}
    for name in recipe.entries:
        settings, own_folder = recipe.settings(name), store.new_folder()
        cache = fitting.FitCache(members=[members[n] for n in settings.blends()], store=store)
        result = fitting.fit(
            name, settings, train, valid, own_folder, seed=seed, notes=notes, cache=cache
        )
        scores = result.predictor.decision.validation_scores(result.scores, result.held_out.labels)
        members[name] = result.as_member()
        choices[name] = TunedRun(
            own_folder, result.history, [choices[n] for n in settings.blends()]
        )
        ranks[name] = Rank(getattr(settings, "zero_shot", False), scores["macro_f1"])
    winner = max(ranks, key=ranks.__getitem__)
    log.info("Winner on valid: %s", winner)
    if refits:
        return refit(choices[winner], Corpus.join(train, valid), folder, store, seed)
    link_model(choices[winner].model, folder)
    return Predictor.open(folder)
