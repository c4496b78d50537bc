"""What a metric is computed from, and the form that every metric takes."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.counts import Counts, ratio


@dataclass(frozen=True, eq=False)
class Outcome:
    """One model's predictions for N labelled texts.

    Attributes:
        tree: The L nodes.
        gold: The N x L true nodes, ancestors included.
        predicted: The N x L predicted nodes.
        train_counts: The number of training texts that have each node.
        scores: The N x L scores. Among equal ones, the earlier node ranks higher.
        groups: N integers. Texts with the same number, such as copies, are resampled together.
        class_weights: The L x L weights that the method learnt for pairs of classes.
        resampled: Where `intervals` keeps each metric's bootstrap, so that it is made once.
    """

    tree: Taxonomy
    gold: sparse.csr_array
    predicted: sparse.csr_array
    train_counts: np.ndarray | None = None
    scores: np.ndarray | None = None
    groups: np.ndarray | None = None
    class_weights: np.ndarray | None = None
    resampled: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return int(self.gold.shape[0])

    @cached_property
    def is_right(self) -> np.ndarray:
        """Whether all of each text's nodes are right."""
        return np.asarray((self.gold != self.predicted).sum(1) == 0)

    @cached_property
    def specific(self) -> "Outcome":
        """The same, with only the most specific of each text's true and predicted nodes."""
        tree = self.tree
        gold, predicted = tree.specific(self.gold), tree.specific(tree.close(self.predicted))
        return replace(self, gold=gold, predicted=predicted)

    def take(self, rows: np.ndarray) -> "Outcome":
        """The texts at these positions."""
        scores = None if self.scores is None else self.scores[rows]
        groups = None if self.groups is None else self.groups[rows]
        gold, predicted = self.gold[rows], self.predicted[rows]
        return replace(self, gold=gold, predicted=predicted, scores=scores, groups=groups)

    def to_depth(self, depth: int) -> "Outcome":
        """The same texts, on the tree without the levels below `depth`."""
        if depth >= self.tree.depth:
            return self
        kept = int((self.tree.depths <= depth).sum())
        return Outcome(
            replace(self.tree, paths=self.tree.paths[:kept]),
            self.gold[:, :kept],
            self.predicted[:, :kept],
            None if self.train_counts is None else self.train_counts[:kept],
            None if self.scores is None else self.scores[:, :kept],
            self.groups,
        )


class Statistic(NamedTuple):
    """A metric as a function of sums over the texts, which is the form that can be resampled.

    Attributes:
        terms: What is summed, as N x columns.
        of_sums: Maps a batch of sums, batch x columns, to one value per row.
        weights: How much each text counts in the value, if not all count alike. They tell how
            many texts the value really rests on, which matters for intervals on small sets.
        labels: If it is a mean of the labels' own scores, the number of those that have texts.
    """

    terms: sparse.sparray
    of_sums: Callable[[np.ndarray], np.ndarray]
    weights: np.ndarray | None = None
    labels: int = 0

    @property
    def value(self) -> float:
        """The metric of the texts as they are."""
        return float(self.of_sums(self.terms.sum(0)[None])[0])


def mean_of(values: np.ndarray, counted: np.ndarray | None = None) -> Statistic:
    """The mean of N values, or of those where `counted` is true.

    >>> mean_of(np.array([1, 0, 0]), counted=np.array([True, True, False])).value
    0.5
    """
    counted = np.ones(len(values), dtype=bool) if counted is None else counted
    terms = sparse.csr_array(np.column_stack([values * counted, counted]))
    return Statistic(terms, lambda sums: ratio(sums[:, 0], sums[:, 1]), counted)


def of_counts(
    outcome: Outcome,
    function: Callable[[Counts], np.ndarray],
    nodes: np.ndarray | list[int] | None = None,
    pooled: bool = False,
) -> Statistic:
    """A function of each node's hits, predictions and support.

    Args:
        outcome: The predictions.
        function: Maps counts, batch x nodes, to one value per row.
        nodes: The nodes that are counted. The default is all.
        pooled: Whether each decision counts alike, as in micro-F1, and not each node.
    """
    gold, predicted = outcome.gold, outcome.predicted
    if nodes is not None:
        gold, predicted = gold[:, nodes], predicted[:, nodes]
    terms = sparse.hstack([gold.multiply(predicted), predicted, gold], format="csr")

    def of_sums(sums: np.ndarray) -> np.ndarray:
        return function(Counts(*np.split(sums, 3, axis=-1)))

    if pooled:
        return Statistic(terms, of_sums, gold.sum(1))
    return label_mean(terms, of_sums, gold)


def label_mean(
    terms: sparse.sparray, of_sums: Callable[[np.ndarray], np.ndarray], gold: sparse.csr_array
) -> Statistic:
    """A statistic in which each column of `gold` counts alike, however few texts it has."""
    support = gold.sum(0)
    return Statistic(terms, of_sums, gold @ (1 / support.clip(min=1)), int((support > 0).sum()))
