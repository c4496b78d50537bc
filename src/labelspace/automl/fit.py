"""Fitting a set of methods in this process, and keeping the best of them."""

import logging
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from labelspace.data.copies import group_numbers
from labelspace.data.corpus import Corpus
from labelspace.datasets.download import fetch
from labelspace.datasets.resources import Need, user_cache
from labelspace.datasets.sources import Source, source_of
from labelspace.errors import InputError
from labelspace.evaluation import selection
from labelspace.evaluation.majority import majority_warning
from labelspace.files import sha256
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings
from labelspace.model import fitting, refitting
from labelspace.model.fitting import FitResult
from labelspace.model.inputs import FeatureStore
from labelspace.model.manifest import Manifest
from labelspace.model.predictor import Predictor
from labelspace.model.seen import SEEN, Seen
from labelspace.model.storage import TemporaryFolder, link_model
from labelspace.settings import PIPELINE, read_yaml

Methods = Mapping[str, BaseSettings]
"""The settings of each method, by its name. An ensemble comes after its members."""
log = logging.getLogger("labelspace")


def download(needs: Iterable[Need]) -> None:
    """Fetch encoders, vectors and stop words into the user's cache."""
    sources = [Source(**each) for each in read_yaml(PIPELINE / "config" / "sources.yaml").values()]
    for need in dict.fromkeys(needs):
        fetch(source_of(need, sources), user_cache())


def with_members(name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]) -> Methods:
    """One method with the settings `given`, after any that it blends. All take `defaults`."""
    settings = registry.method(name).settings(given, defaults)
    if name in settings.blends():
        raise InputError(f"{name} cannot blend itself. Take it out of `members`.")
    members = {each: registry.method(each).settings({}, defaults) for each in settings.blends()}
    return {**members, name: settings}


def fit_methods(
    methods: Methods,
    train: Corpus,
    valid: Corpus,
    store: FeatureStore,
    *,
    seed: int = 0,
    notes: Mapping[str, Any] | None = None,
) -> dict[str, FitResult]:
    """Download what some methods need, and fit each of them.

    Args:
        methods: What to fit.
        train: The texts to learn from.
        valid: The texts to choose on, or `train` itself if there are too few to hold any out.
        store: Holds the fitted models, and an encoder's output for all the methods that use it.
        seed: Fixes every random choice.
        notes: How the input was read. It is stored with each model.

    Returns:
        Each method's result, by its name.
    """
    for name, settings in methods.items():  # Before anything is downloaded.
        fitting.check_accepts(name, train.taxonomy.kind)
        if train.weights is not None:
            fitting.check_takes_weights(name, settings)
    specs = (registry.method(name).model.featurizers(methods[name]) for name in methods)
    download(need for each in specs for spec in each for need in spec.needs())
    results: dict[str, FitResult] = {}
    for name, settings in methods.items():
        members = [results[member].as_member() for member in settings.blends()]
        cache, folder = fitting.FitCache(members=members, store=store), store.new_folder()
        results[name] = fitting.fit(
            name, settings, train, valid, folder, seed=seed, notes=notes, cache=cache
        )
    return results


def winner_of(results: Mapping[str, FitResult]) -> str:
    """The name of the result that is best on the held-out texts."""
    ranks = {
        name: [selection.Rank(each.predictor.traits.zero_shot, each.macro_f1 + each.head_start)]
        for name, each in results.items()
    }
    return selection.winner(ranks)[0]


def _choices(name: str, results: Mapping[str, FitResult]) -> refitting.TunedRun:
    predictor = results[name].predictor
    members = [_choices(member, results) for member in predictor.model.settings.blends()]
    return refitting.TunedRun(predictor.folder, results[name].history, members)


def _warn_if_useless(result: FitResult) -> None:
    predictor, task = result.predictor, result.predictor.model.task
    gold, predicted = result.held_out.labels, predictor.serving_decision.labels(result.scores)
    groups = group_numbers(result.held_out.texts)
    if warning := majority_warning(gold, predicted, task.taxonomy, task.counts, task.texts, groups):
        log.warning("%s", warning)


def fit_best(
    methods: Methods,
    train: Corpus,
    valid: Corpus,
    folder: Path,
    *,
    seed: int = 0,
    notes: Mapping[str, Any] | None = None,
    keep: str | None = None,
    refit: bool = True,
) -> Predictor:
    """Fit some methods as `fit_methods` does, and save the best one.

    Args:
        methods: What to fit.
        train: The texts to learn from.
        valid: The texts to choose on, or `train` itself if there are too few to hold any out.
        folder: A new or empty folder for the model.
        seed: Fixes every random choice.
        notes: How the input was read. It is stored with the model.
        keep: The method to save, whether it wins or not.
        refit: Whether to train it again on train and valid. Its scores stay those from before.
    """
    scratch = TemporaryFolder()
    store = FeatureStore(scratch.path)
    results = fit_methods(methods, train, valid, store, seed=seed, notes=notes)
    name = keep or winner_of(results)
    if not keep:
        log.info("The best method is %s.", name)
    if valid is not train:
        _warn_if_useless(results[name])
    if refit and valid is not train:
        corpus = Corpus.join(train, valid)
        predictor = refitting.refit(_choices(name, results), corpus, folder, store, seed)
    else:
        link_model(results[name].predictor.folder, folder)
        predictor = Predictor.open(folder)
    add_seen(folder, Seen.of_texts([*train.texts, *valid.texts]))
    return predictor


def add_seen(model: Path, seen: Seen) -> None:
    """Add to a saved model the record of the texts that went into it."""
    manifest = Manifest.read(model)
    seen.write(model)
    files = manifest.files | {SEEN: sha256(model / SEEN)}
    manifest.model_copy(update={"files": files}).write(model)
