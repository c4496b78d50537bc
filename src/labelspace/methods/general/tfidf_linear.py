"""Linear SVMs on TF-IDF vectors."""

import warnings
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field, PositiveFloat, PositiveInt
from safetensors.numpy import load_file, save_file
from scipy import sparse, special

from labelspace.features.base import Spec
from labelspace.features.ngrams import Ngrams, NgramsSpec
from labelspace.methods.base.interface import BaseMethod, BaseSettings, Traits
from labelspace.methods.base.search import class_weights, search
from labelspace.training.base import BaseTrainer
from labelspace.training.batches import Examples, cut

MAX_TEXTS_SEARCHED = 20_000
MAX_WEIGHTS = 20_000_000
"""With many labels, each keeps only its largest weights, so that the model holds this many."""
MAX_CELLS_SCORED_AT_ONCE = 2_000_000
MARGIN_SCALE = 4.0
"""From SVM margins to rough log-odds, which calibration then refines."""


class Choice(NamedTuple):
    """One value for each of the settings that are searched."""

    pairs: bool
    balanced: bool
    cost: float


def fit_svms(
    x: sparse.csr_matrix,
    labels: sparse.csr_array,
    choice: Choice,
    seed: int,
    sample_weight: np.ndarray | None = None,
    term_scales: Callable[[np.ndarray], np.ndarray] | None = None,
) -> sparse.csr_array:
    """Fit one SVM per label.

    Args:
        x: N x terms inputs.
        labels: The N x L labels.
        choice: Gives the SVMs' C, and whether each weights its two classes equally.
        seed: Fixes the order in which the solver visits the texts.
        sample_weight: How much each text counts, if not all alike.
        term_scales: Given which texts have a label, the factor on each term for that label's SVM.

    Returns:
        (terms + 1) x L weights for the unscaled inputs, with the biases last.
    """
    from sklearn import config_context
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.svm import LinearSVC

    svm = LinearSVC(C=choice.cost, dual=True, tol=0.3, max_iter=100, random_state=seed)
    x, by_label = x.astype(np.float64), labels.T.tocsr(copy=True)
    by_label.eliminate_zeros()
    max_weights = MAX_WEIGHTS // labels.shape[1]

    def fit_one(y: np.ndarray) -> np.ndarray:
        weights = np.zeros(x.shape[1] + 1, dtype=np.float32)
        if y.all() or not y.any():
            weights[-1] = 3 if y.any() else -3
            return weights
        svm.class_weight = class_weights(y, choice.balanced)
        scaled, scales = x, term_scales(y) if term_scales else None
        if scales is not None:
            scaled = sparse.csr_matrix((x.data * scales[x.indices], x.indices, x.indptr), x.shape)
        svm.fit(scaled, y, sample_weight)
        weights[:-1] = svm.coef_[0] if scales is None else svm.coef_[0] * scales
        weights[-1] = svm.intercept_[0]
        if np.count_nonzero(weights[:-1]) > max_weights:
            weights[np.argpartition(np.abs(weights[:-1]), -max_weights)[:-max_weights]] = 0
        return weights

    terms, values = [], []
    # On small data, checking the same input once per label takes longer than fitting.
    with (
        config_context(assume_finite=True, skip_parameter_validation=True),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        for rows in np.split(by_label.indices, by_label.indptr[1:-1]):
            weights = fit_one(np.bincount(rows, minlength=x.shape[0]) > 0)
            terms.append(np.flatnonzero(weights).astype(np.int32))
            values.append(weights[terms[-1]])
    starts = np.cumsum([0, *map(len, terms)], dtype=np.int32)
    by_column = (np.concatenate(values), np.concatenate(terms), starts)
    return sparse.csc_array(by_column, (x.shape[1] + 1, len(terms))).tocsr()


class TfidfSettings(BaseSettings):
    calibrate: bool = True
    vocabulary: PositiveInt = Field(
        200_000,
        description="The maximum number of words and word pairs, and that of character n-grams. "
        "The most frequent are kept.",
    )
    characters: bool = Field(
        True,
        description="Whether to add character n-grams of length 2 to 5. They are used only if the "
        "training texts have at most 300 characters on average, and 10 million in all.",
    )
    pairs: tuple[bool, ...] = Field(
        (False, True),
        min_length=1,
        description="The values to try for whether word pairs are used besides single words.",
    )
    balanced: tuple[bool, ...] = Field(
        (True, False),
        min_length=1,
        description="The values to try for whether each SVM weights its two classes equally.",
    )
    cost: tuple[PositiveFloat, ...] = Field(
        (1.0, 0.3),
        min_length=1,
        description="The values to try for the SVM's C. Smaller values regularise more.",
    )
    select: Literal["macro_f1", "micro_f1"] = Field(
        "macro_f1", description="The validation score that chooses `pairs`, `balanced` and `cost`."
    )


class TfidfLinear(BaseMethod[TfidfSettings]):
    """TF-IDF vectors of words and character n-grams, and one linear SVM per label.

    With x a text's TF-IDF vector and y = 1 or -1, scikit-learn's `LinearSVC` minimises

        |w|^2 / 2 + cost * sum over texts of max(0, 1 - y * (w . x + b))^2

    `pairs`, `balanced` and `cost` are tried in every combination, on at most 20,000 texts, and the
    best is then fitted on all. With very many labels each keeps only its largest weights, so that
    the model holds at most 20 million.
    """

    pairs = False
    """Whether the chosen SVMs use word pairs."""

    @classmethod
    def featurizers(cls, settings: TfidfSettings) -> list[Spec]:
        return [NgramsSpec(vocabulary=settings.vocabulary, characters=settings.characters)]

    @classmethod
    def traits(cls, settings: TfidfSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True, export="ngrams")

    @classmethod
    def seconds(cls, settings: TfidfSettings, tokens: float, labels: int) -> float:
        return 5e-8 * (labels + 10) * tokens

    @classmethod
    def text_seconds(cls, settings: TfidfSettings, texts: float, labels: int) -> float:
        fits = len(settings.pairs) * len(settings.balanced) * len(settings.cost)
        return 3.5e-6 * (labels + 40) * (fits * min(texts, MAX_TEXTS_SEARCHED) + texts)

    @classmethod
    def scoring_seconds(cls, settings: TfidfSettings, tokens: float, labels: int) -> float:
        return 1e-8 * (labels + 100) * tokens

    def save_weights(self, path: Path) -> None:
        save_file({"pairs": np.array(self.pairs)}, path)  # `fit` has stored the SVMs in `file`.

    def load_weights(self, path: Path) -> None:
        self.pairs = bool(load_file(path)["pairs"])

    @property
    def file(self) -> Path:
        return self.task.folder / "svm.npz"

    @cached_property
    def weights(self) -> sparse.csr_array:
        weights = sparse.csr_array(sparse.load_npz(self.file))
        weights.check_format(full_check=True)
        return weights

    def vectors(self, examples: Examples, pairs: bool) -> sparse.csr_matrix:
        ngrams = self.task.featurizers["ngrams"]
        assert isinstance(ngrams, Ngrams)
        return ngrams.tfidf(examples.inputs["ngrams"], pairs)

    def scores(self, x: sparse.csr_matrix, weights: sparse.csr_array) -> np.ndarray:
        """Map N TF-IDF vectors to N x L scores, a block at a time to bound the temporaries."""
        tree, can_end = self.task.taxonomy, np.array(self.task.ends) > 0
        with_bias = sparse.hstack([x, np.ones((x.shape[0], 1), np.float32)], "csr")
        scores = np.empty((x.shape[0], len(tree)), dtype=np.float32)
        for rows in cut(np.arange(len(scores)), 1 + MAX_CELLS_SCORED_AT_ONCE // len(tree)):
            logits = MARGIN_SCALE * (with_bias[rows] @ weights).toarray()
            if tree.multi:
                scores[rows] = special.expit(logits)
            else:
                ends = special.softmax(np.where(can_end, logits, -np.inf), 1)
                scores[rows] = (ends @ tree.lineage).clip(max=1)
        return scores

    def choices(self) -> list[Any]:
        """The combinations of settings to try."""
        values = self.settings.pairs, self.settings.balanced, self.settings.cost
        return list(map(Choice._make, product(*values)))

    def term_scales(
        self, train: Examples, x: sparse.csr_matrix, choice: Any
    ) -> Callable[[np.ndarray], np.ndarray] | None:
        """The argument of that name for `fit_svms`."""
        return None

    def fit_choice(
        self, train: Examples, x: sparse.csr_matrix, choice: Choice, seed: int
    ) -> sparse.csr_array:
        tree = self.task.taxonomy
        labels = train.labels if tree.multi else tree.specific(train.labels)
        return fit_svms(x, labels, choice, seed, train.weights, self.term_scales(train, x, choice))

    def fit(self, train: Examples, valid: Examples, trainer: BaseTrainer) -> None:
        rng = trainer.reseed("search")
        train_sample = train.take(np.sort(rng.permutation(len(train))[:MAX_TEXTS_SEARCHED]))
        valid_sample = valid.take(rng.permutation(len(valid))[:MAX_TEXTS_SEARCHED])

        @lru_cache(1)  # `pairs` changes the least often.
        def vectors(pairs: bool) -> tuple[sparse.csr_matrix, sparse.csr_matrix]:
            return self.vectors(train_sample, pairs), self.vectors(valid_sample, pairs)

        def attempt(choice: Choice) -> tuple[sparse.csr_array, np.ndarray]:
            of_train, of_valid = vectors(choice.pairs)
            weights = self.fit_choice(train_sample, of_train, choice, trainer.seed)
            return weights, self.scores(of_valid, weights)

        best, weights = search(self, self.choices(), attempt, valid_sample.labels, trainer)
        vectors.cache_clear()
        if weights is None or len(train_sample) < len(train):
            weights = self.fit_choice(train, self.vectors(train, best.pairs), best, trainer.seed)
        self.weights, self.pairs = weights, best.pairs
        sparse.save_npz(self.file, self.weights, compressed=False)

    def predict(self, examples: Examples) -> np.ndarray:
        return self.scores(self.vectors(examples, self.pairs), self.weights)
