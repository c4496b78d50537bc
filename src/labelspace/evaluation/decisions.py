"""Fitting the decision rules, which turn a model's N x L scores between 0 and 1 into labels.

`labelspace.exported.answers` applies them.
"""

import logging
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import sparse, special

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.counts import Counts
from labelspace.exported.answers import ONE_PATH_RULES, Decoder, Tree

Rule = Literal["threshold", "closed", "nonempty", "path", "leaf"]

MIN_FOR_THRESHOLDS = 50
MIN_FOR_CALIBRATION = 200
MAX_CELLS_FITTED = 2_000_000


@dataclass(frozen=True)
class Decision:
    """A decision rule, with the parameters that were fitted for it on valid.

    | Rule | Keeps |
    | --- | --- |
    | `threshold` | each node that scores above the threshold |
    | `closed` | those nodes and their ancestors |
    | `nonempty` | the same, or the most probable node if no node is above the threshold |
    | `path` | the most probable path that ends where some training text's path ends |
    | `leaf` | the most probable path that ends at a leaf |

    Attributes:
        taxonomy: The L nodes.
        counts: For each node, the number of training texts that have it.
        ends: For each node, the number of training texts whose most specific label it is.
        rule: One of the rules above.
        threshold: The score above which a node is kept, under the first three rules.
        rarity: The strength of logit adjustment: a node's logit gains
            `rarity * log(largest count / its count)`.
        sharpness: Calibration multiplies logits by this, the inverse of a temperature.
        shift: Calibration then adds this, under the first three rules.
        other: The node of a catch-all class, if there is one.
        other_bonus: What that class's logit gains.
        other_cutoff: That class is also predicted when no other class has this probability.
    """

    taxonomy: Taxonomy
    counts: np.ndarray
    ends: np.ndarray
    rule: Rule
    threshold: float = 0.5
    rarity: float = 0.0
    sharpness: float = 1.0
    shift: float = 0.0
    other: int | None = None
    other_bonus: float = 0.0
    other_cutoff: float = 0.0

    @property
    def fitted(self) -> dict[str, float]:
        """The fitted parameters, as `model.json` stores them."""
        names = ["threshold", "rarity", "sharpness", "shift"]
        names += [] if self.other is None else ["other_bonus", "other_cutoff"]
        return {name: float(getattr(self, name)) for name in names}

    @cached_property
    def decoder(self) -> Decoder:
        """The rule in the form that applies it, and that an export stores."""
        is_leaf = np.asarray(self.taxonomy.edges.sum(0) == 0)
        log_counts = np.log(np.maximum(self.ends if self.one_path else self.counts, 1))
        adjustment = self.rarity * (log_counts.max() - log_counts)
        if self.other is not None:
            adjustment[self.other] += self.other_bonus
        return Decoder(
            Tree(self.taxonomy.parents),
            self.rule,
            may_end=is_leaf if self.rule == "leaf" else self.ends > 0,
            adjustment=adjustment,
            threshold=float(self.threshold),
            sharpness=float(self.sharpness),
            shift=float(self.shift),
            other=self.other,
            other_cutoff=float(self.other_cutoff),
        )

    @property
    def one_path(self) -> bool:
        """Whether the rule gives each text exactly one path."""
        return self.rule in ONE_PATH_RULES

    def _labels(self, logits: np.ndarray) -> sparse.csr_array:
        chosen = sparse.csr_array(self.decoder.chosen(logits))
        return chosen if self.rule == "threshold" else self.taxonomy.close(chosen)

    def labels(self, scores: np.ndarray) -> sparse.csr_array:
        """Turn N x L scores into a boolean N x L matrix of predicted nodes."""
        parts = np.array_split(scores, 1 + scores.size // MAX_CELLS_FITTED)
        labels = [self._labels(self.decoder.logits(part)) for part in parts]
        return sparse.vstack(labels, format="csr")

    def end_probabilities(self, scores: np.ndarray) -> np.ndarray:
        """N x L probabilities in float64.

        Under a one-path rule, each is the probability that the node is the most specific label.
        Otherwise it is the node's own probability.
        """
        return self.decoder.calibrated(self.decoder.logits(scores))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Turn N x L scores into N x L calibrated probabilities that a text has each node."""
        return self.decoder.probabilities(scores)

    def validation_scores(self, scores: np.ndarray, gold: sparse.csr_array) -> dict[str, float]:
        """The `micro_f1` and `macro_f1` of N x L scores against N x L true nodes."""
        return Counts.of(gold, self.labels(scores)).headline()

    def fit_threshold(self, scores: np.ndarray, gold: sparse.csr_array) -> "Decision":
        """Choose `rarity` and `threshold` to maximise micro-F1 plus macro-F1. `rarity` only rises.

        Args:
            scores: N x L scores of valid.
            gold: Its N x L true nodes.

        Returns:
            The fitted rule, or this one if N is below `MIN_FOR_THRESHOLDS`.
        """
        if len(scores) < MIN_FOR_THRESHOLDS:
            return self
        scores, gold = _subsample(scores, gold)
        logits = self.decoder.logits(scores)
        # `max` keeps the first of equal candidates, so the mildest ones come first.
        cutoffs = [0.0] if self.one_path else sorted(np.arange(-4, 2.1, 0.25), key=abs)
        candidates = [
            replace(self, rarity=rarity, threshold=special.expit(cutoff))
            for rarity in (0.0, 0.125, 0.25, 0.5, 0.75, 1.0)
            if rarity >= self.rarity
            for cutoff in cutoffs
        ]

        def f1_sum(candidate: Decision) -> float:
            return sum(Counts.of(gold, candidate._labels(logits)).headline().values())

        return max(candidates, key=f1_sum)

    def calibrated(self, scores: np.ndarray, gold: sparse.csr_array) -> "Decision":
        """Choose `sharpness` and `shift` to minimise the log loss. No label changes.

        Args:
            scores: N x L scores of valid.
            gold: Its N x L true nodes.

        Returns:
            The calibrated rule, or this one if N is below `MIN_FOR_CALIBRATION`.
        """
        from scipy.optimize import minimize

        if len(scores) < MIN_FOR_CALIBRATION:
            return self
        scores, gold = _subsample(scores, gold)
        logits = self.decoder.logits(scores)
        adjusted = logits + self.decoder.adjustment
        targets = (self.taxonomy.specific(gold) if self.one_path else gold).toarray()

        def log_loss(parameters: np.ndarray) -> float:
            sharpness, shift = parameters
            if self.one_path:
                log_probabilities = special.log_softmax(sharpness * adjusted, 1)
                losses = -log_probabilities[targets & np.isfinite(log_probabilities)]
            else:
                scaled = sharpness * logits + shift
                losses = np.logaddexp(0, scaled) - targets * scaled
            return float(losses.sum() / len(logits))

        sharpness, shift = minimize(log_loss, [1.0, 0.0], bounds=[(0.05, 20), (-10, 10)]).x
        return replace(self, sharpness=sharpness, shift=shift)

    def fit_other(self, scores: np.ndarray, gold: sparse.csr_array) -> "Decision":
        """Choose `other_bonus`, and then `other_cutoff`, to maximise the catch-all class's F1.

        Args:
            scores: N x L scores of valid.
            gold: Its N x L true nodes.
        """
        if self.other is None:
            return self
        scores, gold = _subsample(scores, gold)
        if not gold[:, [self.other]].sum():
            message = "No held-out text has the label %s, so no cut-off is fitted for it."
            logging.getLogger("labelspace").warning(message, self.taxonomy.names[self.other])
            return self
        logits, other = self.decoder.logits(scores), self.other

        def f1(candidate: Decision) -> float:
            return float(Counts.of(gold, candidate._labels(logits)).f1[other])

        best = max((replace(self, other_bonus=each) for each in np.arange(0, 3.1, 0.25)), key=f1)
        return max((replace(best, other_cutoff=each) for each in np.arange(0, 1, 0.025)), key=f1)


def _subsample(scores: np.ndarray, gold: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """Evenly spaced rows, with about `MAX_CELLS_FITTED` scores at most."""
    step = 1 + scores.size // MAX_CELLS_FITTED
    return scores[::step], gold[::step]
