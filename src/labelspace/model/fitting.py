"""From a corpus and settings to a fitted, saved predictor. Every front door calls `fit`."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from labelspace.data.corpus import Corpus
from labelspace.data.ragged import Ragged
from labelspace.data.taxonomy import KINDS, Kind, Taxonomy
from labelspace.data.train_sample import train_sample
from labelspace.errors import InputError
from labelspace.evaluation import selection
from labelspace.files import link, remove
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseMethod, BaseSettings
from labelspace.methods.base.task import label_statistics
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import MEMBERS, Predictor, build_model, stacked
from labelspace.model.profile import Profile
from labelspace.model.storage import TemporaryFolder, link_model
from labelspace.model.summary import Summary
from labelspace.training.batches import Examples
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.history import mean_history
from labelspace.training.stage import Record

log = logging.getLogger("labelspace")

MAX_VALID_CELLS = 20_000_000
"""Above this many texts x labels, methods stop, tune and calibrate on a sample of valid."""


@dataclass(frozen=True)
class Member:
    """A fitted model that an ensemble blends.

    Attributes:
        folder: Its saved model.
        probabilities: Its N x L probabilities for the texts of `held_out_texts`.
    """

    folder: Path
    probabilities: np.ndarray


@dataclass(frozen=True)
class FitCache:
    """Work that is done already on the same train and valid texts.

    Attributes:
        caches: The folder of each cached featurizer and its output, by the featurizer's kind.
        members: The fitted members of an ensemble.
        checkpoints: Where training saves its progress, and resumes from.
        store: Holds the encoder's output for texts that it has seen.
    """

    caches: Mapping[str, Path] = field(default_factory=dict)
    members: Sequence[Member] = ()
    checkpoints: Checkpoints | None = None
    store: FeatureStore | None = None


@dataclass(frozen=True)
class FitResult:
    """A fitted predictor, and what training saw.

    Attributes:
        predictor: It reads its files from the folder that `fit` filled.
        valid: The rows of valid that the method saw, featurized. They are `valid_rows`.
        held_out: The texts on which the choices were made, from `held_out_texts`.
        scores: Their N x L scores, each from weights that were fitted without that text.
        history: One record per epoch.
    """

    predictor: Predictor
    valid: Examples
    held_out: Corpus
    scores: np.ndarray
    history: list[Record]

    @cached_property
    def macro_f1(self) -> float:
        """Its score on the held-out texts."""
        scores = self.predictor.decision.validation_scores(self.scores, self.held_out.labels)
        return scores["macro_f1"]

    @property
    def head_start(self) -> float:
        """What is added to that score when a winner is chosen."""
        return selection.head_start(self.macro_f1, len(self.held_out), bool(self.predictor.members))

    def as_member(self) -> Member:
        """What an ensemble needs of this model."""
        return Member(self.predictor.folder, self.predictor.decision.probabilities(self.scores))


def check_accepts(name: str, kind: Kind) -> None:
    """Raise an `InputError` that lists other methods, if this one cannot learn `kind` of labels."""
    accepts = registry.method(name).model.accepts
    if kind not in accepts:
        able = [other for other, each in registry.methods().items() if kind in each.model.accepts]
        raise InputError(
            f"{name} needs {' or '.join(KINDS[each] for each in accepts)}, and this data has "
            f"{KINDS[kind]}. Use one of {', '.join(able)}."
        )


def check_takes_weights(name: str, settings: BaseSettings) -> None:
    """Raise an `InputError` if this method would ignore sample weights."""
    if not registry.method(name).traits(settings).sample_weight:
        raise InputError(
            f"The method {name} chooses or weighs its training texts itself, and cannot use sample "
            "weights. Leave them out, or use another method, such as tfidf-linear or tree-anchors."
        )


def valid_rows(valid: Corpus) -> np.ndarray:
    """The rows of valid that methods see: all, or a sample that is the same for every method."""
    limit = MAX_VALID_CELLS // len(valid.taxonomy) if valid.folds is None else len(valid)
    return np.sort(np.random.default_rng(0).permutation(len(valid))[:limit])


def held_out_texts(train: Corpus, valid: Corpus) -> Corpus:
    """The texts that make the choices: valid, or train and then valid if the texts have folds."""
    return valid.take(valid_rows(valid)) if train.folds is None else Corpus.join(train, valid)


def share_of_train(name: str, settings: BaseSettings) -> float:
    """The share of the training texts that a method asks to learn from."""
    specs = registry.method(name).model.featurizers(settings)
    return min((spec.share_of_train for spec in specs), default=1)


def learnt_texts(name: str, settings: BaseSettings, train: Corpus) -> Corpus:
    """The training texts that a method learns from: all, or the sample that it asks for."""
    return train_sample(train, share_of_train(name, settings))


def fit(
    name: str,
    settings: BaseSettings,
    train: Corpus,
    valid: Corpus,
    folder: Path,
    *,
    seed: int = 0,
    notes: Mapping[str, Any] | None = None,
    cache: FitCache | None = None,
) -> FitResult:
    """Fit the featurizers, the model and the decision rule, and save them as one folder.

    The model learns from `train`. Its epochs, hyper-parameters, blend and decision rule are chosen
    on `valid`, or by cross-validation over both if the texts have folds.

    If some training text has no label and `decoding` is `auto`, the model may answer with no label.

    Args:
        name: The method's name.
        settings: Its validated settings.
        train: The texts to learn from.
        valid: The texts to stop, tune and calibrate on, with the same taxonomy.
        folder: A new or empty folder for the model.
        seed: Fixes every random choice.
        notes: How the labels were written. It is stored with the model.
        cache: Cached features and checkpoints, and the fitted members that an ensemble needs.
    """
    cache, scratch = cache or FitCache(), TemporaryFolder()
    store = cache.store or FeatureStore(scratch.path)
    check_accepts(name, train.taxonomy.kind)
    if train.weights is not None:
        check_takes_weights(name, settings)
    if settings.decoding == "auto" and not train.labels.sum(1).all():
        settings = settings.model_copy(update={"decoding": "closed"})
    held_out, is_held_out = held_out_texts(train, valid), valid is not train

    members, learnt = cache.members, learnt_texts(name, settings, train)
    assert len(members) == len(settings.blends()), (
        "`automl.fit.fit_methods` fits the members first."
    )
    for number, each in enumerate(members):
        link_model(each.folder, folder / MEMBERS / str(number))

    scores: np.ndarray | None = None
    earlier_history: list[Record] = []
    if members:
        train_examples = Examples({}, train.labels)
        probabilities = stacked([each.probabilities for each in members])
        valid_examples = Examples({MEMBERS: probabilities}, held_out.labels)
    else:
        if held_out.folds is not None:
            scores, earlier_history = _cross_validate(name, settings, held_out, store, seed)
        train_examples, valid_examples = featurize(
            name, settings, learnt, valid, folder, store, cache.caches
        )
    train.taxonomy.save(folder / "taxonomy.json")
    model, history = train_model(
        name,
        settings,
        train_examples,
        valid_examples,
        folder,
        seed,
        earlier_history,
        cache.checkpoints,
    )

    scores = model.held_out_scores(valid_examples) if scores is None else scores
    decision, gold = model.decision, held_out.labels
    if settings.calibrate:
        decision = decision.fit_threshold(scores, gold).calibrated(scores, gold)
    decision = decision.fit_other(scores, gold)
    opened = [Predictor.open(folder / MEMBERS / str(number)) for number in range(len(members))]
    predictor = Predictor(name, model, decision, opened, notes or {})
    if is_held_out:
        predictor.summary = Summary.of(predictor.serving_decision, scores, gold)
        if held_out.folds is not None and learnt is not train:  # It compares all the folds' texts.
            train_examples, _ = featurize(name, settings, train, valid, store.new_folder(), store)
            learnt = train
        predictor.profile = Profile.fit(
            predictor, learnt, train_examples, held_out, valid_examples, scores
        )
    predictor.save()
    return FitResult(predictor, valid_examples, held_out, scores, history)


def featurize(
    name: str,
    settings: BaseSettings,
    train: Corpus,
    valid: Corpus,
    folder: Path,
    store: FeatureStore,
    caches: Mapping[str, Path] | None = None,
) -> tuple[Examples, Examples]:
    """Put a method's fitted featurizers in `folder`, and return its inputs for train and valid."""
    rows = valid_rows(valid)
    sample, train_inputs, valid_inputs = valid.take(rows), {}, {}
    for spec in registry.method(name).model.featurizers(settings):
        target = folder / "features" / spec.kind
        if cache := (caches or {}).get(spec.kind):
            features = _cached_features(cache, target, rows)
        else:
            features = store.fit_transform(spec, target, train.texts, sample.texts)
        train_inputs[spec.kind], valid_inputs[spec.kind] = features
    weights = None if train.weights is None else train.weights / train.weights.mean()
    return Examples(train_inputs, train.labels, weights), Examples(valid_inputs, sample.labels)


def train_model(
    name: str,
    settings: BaseSettings,
    train: Examples,
    valid: Examples,
    folder: Path,
    seed: int,
    earlier_history: Sequence[Record] = (),
    checkpoints: Checkpoints | None = None,
    verbose: bool = True,
) -> tuple[BaseMethod, list[Record]]:
    """Build and train the model of a folder that holds its taxonomy and featurizers.

    Returns:
        The model, and the history of its training. `BaseTrainer` describes `earlier_history`.
    """
    statistics = label_statistics(train.labels, Taxonomy.load(folder / "taxonomy.json"))
    with registry.method(name).model.new_trainer(settings, seed, checkpoints) as trainer:
        trainer.earlier_history, trainer.verbose = earlier_history, verbose
        trainer.reseed("build")
        model = build_model(name, settings, folder, statistics, False)
        model.fit(train, valid, trainer)
    model.finish_training()
    return model, trainer.history


def _cross_validate(
    name: str, settings: BaseSettings, corpus: Corpus, store: FeatureStore, seed: int
) -> tuple[np.ndarray, list[Record]]:
    """Train once without each fold. Return every text's scores, and the mean of the histories."""
    assert corpus.folds is not None
    scores = np.zeros(corpus.labels.shape, dtype=np.float32)
    histories: list[list[Record]] = []
    for fold in np.unique(corpus.folds):
        log.info("Cross-validation: fold %d of %d.", len(histories) + 1, corpus.folds.max() + 1)
        inside, outside = np.flatnonzero(corpus.folds == fold), np.flatnonzero(corpus.folds != fold)
        folder = store.new_folder()
        corpus.taxonomy.save(folder / "taxonomy.json")
        learnt = learnt_texts(name, settings, corpus.take(outside))
        train, valid = featurize(name, settings, learnt, corpus.take(inside), folder, store)
        model, history = train_model(name, settings, train, valid, folder, seed, verbose=False)
        scores[inside] = model.held_out_scores(valid)
        histories.append(history)
        remove(folder)
    return scores, mean_history(histories)


def _cached_features(cache: Path, target: Path, rows: np.ndarray) -> tuple[Ragged, Ragged]:
    link(cache / "featurizer", target)
    train, valid = Ragged.open(cache / "train"), Ragged.open(cache / "valid")
    if len(rows) < len(valid):
        valid = Ragged.of([valid[row] for row in rows])
    return train, valid
