"""The counts behind precision, recall and F1. An undefined figure counts as 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse


def ratio(part: Any, whole: Any) -> Any:
    """`part / whole` for counts, with 0 / 0 as 0."""
    return part / np.maximum(whole, 1e-12)


@dataclass(frozen=True)
class Counts:
    """Counts of texts, with the nodes on the last axis. `counts[nodes]` selects some nodes.

    Attributes:
        hits: The true positives.
        predicted: The texts for which the node is predicted.
        support: The texts that truly have the node.
    """

    hits: np.ndarray
    predicted: np.ndarray
    support: np.ndarray

    @classmethod
    def of(cls, gold: sparse.csr_array, predicted: sparse.csr_array) -> Self:
        """Count from two boolean N x L matrices."""
        return cls(gold.multiply(predicted).sum(0), predicted.sum(0), gold.sum(0))

    def __getitem__(self, nodes: np.ndarray) -> "Counts":
        return Counts(self.hits[..., nodes], self.predicted[..., nodes], self.support[..., nodes])

    @property
    def pooled(self) -> "Counts":
        """The sums over all nodes, which give the micro averages."""
        return Counts(self.hits.sum(-1), self.predicted.sum(-1), self.support.sum(-1))

    @property
    def precision(self) -> Any:
        return ratio(self.hits, self.predicted)

    @property
    def recall(self) -> Any:
        return ratio(self.hits, self.support)

    @property
    def f1(self) -> Any:
        return ratio(2 * self.hits, self.predicted + self.support)

    def headline(self) -> dict[str, float]:
        """Micro- and macro-F1."""
        return {"micro_f1": float(self.pooled.f1), "macro_f1": float(self.f1.mean())}
