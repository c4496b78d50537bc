"""Linear SVMs on TF-IDF vectors, in which each label scales the terms by their evidence for it."""

from collections.abc import Callable
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat
from scipy import sparse

from labelspace.methods.base.interface import LabelTextSettings
from labelspace.methods.general.tfidf_linear import TfidfLinear, TfidfSettings, fit_svms
from labelspace.training.base import BaseTrainer
from labelspace.training.batches import Examples


class Choice(NamedTuple):
    """One value for each of the settings that are searched."""

    pairs: bool
    balanced: bool
    cost: float
    power: float


def log_count_ratios(
    with_label: np.ndarray, in_all: np.ndarray, share: float, smoothing: float
) -> np.ndarray:
    """For each term, log P(term | label) - log P(term | no label).

    Args:
        with_label: The number of texts that have the term and the label.
        in_all: The number of texts that have the term.
        share: The share of all texts that have the label.
        smoothing: Each term counts as if it stood in this many more texts, of the usual labels.

    >>> log_count_ratios(np.array([0, 5, 9]), np.array([0, 10, 9]), 0.5, 2).round(1)
    array([0. , 0. , 2.3])
    """
    present = with_label / share + smoothing
    absent = (in_all - with_label).clip(min=0) / (1 - share) + smoothing
    return np.asarray(np.log(present / absent))


class NbSvmSettings(TfidfSettings, LabelTextSettings):
    pairs: tuple[bool, ...] = Field((True,), min_length=1)
    cost: tuple[PositiveFloat, ...] = Field((0.5,), min_length=1)
    power: tuple[PositiveFloat, ...] = Field(
        (1.0, 0.5),
        min_length=1,
        description="The values to try for the exponent of the ratios. Towards 0, the method "
        "becomes `tfidf-linear`.",
    )
    smoothing: PositiveFloat = Field(
        10.0, description="Each term counts as if it stood in this many more texts."
    )
    inherit: NonNegativeFloat = Field(
        0.2,
        description="With one path per text, a label's margin gains this multiple of those of its "
        "ancestors, which get SVMs of their own.",
    )


class NbSvm(TfidfLinear):
    """The SVMs of `tfidf-linear`, each on terms that are scaled by their naive Bayes evidence.

    For one label, each term's TF-IDF value is multiplied by

        |log P(term | label) - log P(term | no label)| ^ power

    and the vectors are then scaled to a mean squared length of 1. So a few telling words outweigh
    the rest of a long text. The factors are folded into the weights, and cost nothing in use.

    Wang and Manning, "Baselines and Bigrams", 2012. https://aclanthology.org/P12-2018. Unlike
    them, it starts from TF-IDF values, smooths in proportion to the label's share, and does not
    interpolate with naive Bayes.
    """

    Settings = NbSvmSettings
    settings: NbSvmSettings
    paper = "Wang and Manning 2012"

    @classmethod
    def text_seconds(cls, settings: TfidfSettings, texts: float, labels: int) -> float:
        assert isinstance(settings, NbSvmSettings)
        return 1.6 * len(settings.power) * super().text_seconds(settings, texts, labels)

    def choices(self) -> list[Choice]:
        own = self.settings
        return list(map(Choice._make, product(own.pairs, own.balanced, own.cost, own.power)))

    def term_scales(
        self, train: Examples, x: sparse.csr_matrix, choice: Choice
    ) -> Callable[[np.ndarray], np.ndarray]:
        weights = np.ones(len(train)) if train.weights is None else train.weights
        has_term = (x > 0).astype(np.float64)
        in_all, mean_squares = weights @ has_term, weights @ x.power(2) / weights.sum()

        def scales(y: np.ndarray) -> np.ndarray:
            with_label, share = weights[y] @ has_term[y], weights[y].sum() / weights.sum()
            ratios = log_count_ratios(with_label, in_all, share, self.settings.smoothing)
            factors = np.abs(ratios) ** choice.power
            return np.asarray(factors / (np.sqrt(mean_squares @ factors**2) or 1))

        return scales

    def fit_choice(
        self, train: Examples, x: sparse.csr_matrix, choice: Any, seed: int
    ) -> sparse.csr_array:
        tree, inherit = self.task.taxonomy, self.settings.inherit
        weights = super().fit_choice(train, x, choice, seed)
        inner = np.flatnonzero(tree.edges.sum(0))
        if tree.multi or not inherit or not len(inner):
            return weights
        scales = self.term_scales(train, x, choice)
        of_inner = fit_svms(x, train.labels[:, inner], choice, seed, train.weights, scales)
        inherited = of_inner @ tree.lineage[:, inner].T.astype(np.float32)
        return sparse.csr_array(weights + inherit * inherited)

    def fit(self, train: Examples, valid: Examples, trainer: BaseTrainer) -> None:
        if self.settings.label_texts:
            names = self.task.label_texts()
            if len(has_terms := np.flatnonzero(names.lengths)):
                train = train.joined(names.take(has_terms))
        super().fit(train, valid, trainer)
