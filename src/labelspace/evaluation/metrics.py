"""Precision, recall and F1 over the nodes of a taxonomy. An undefined figure counts as 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy


def ratio(part: Any, whole: Any) -> Any:
    return part / np.maximum(whole, 1e-12)


@dataclass(frozen=True)
class Counts:
    """For each node (the last axis), the texts rightly given it, given it, and having it."""

    hits: np.ndarray
    predicted: np.ndarray
    support: np.ndarray

    @classmethod
    def of(cls, gold: sparse.csr_array, predicted: sparse.csr_array) -> Self:
        return cls(gold.multiply(predicted).sum(0), predicted.sum(0), gold.sum(0))

    def __getitem__(self, nodes: np.ndarray) -> "Counts":
        return Counts(self.hits[..., nodes], self.predicted[..., nodes], self.support[..., nodes])

    @property
    def pooled(self) -> "Counts":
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
        return {"micro_f1": float(self.pooled.f1), "macro_f1": float(self.f1.mean())}

    def averages(self) -> dict[str, float]:
        return self.headline() | {
            "micro_precision": float(self.pooled.precision),
            "micro_recall": float(self.pooled.recall),
            "macro_precision": float(self.precision.mean()),
            "macro_recall": float(self.recall.mean()),
        }


def score(gold: sparse.csr_array, predicted: sparse.csr_array, tree: Taxonomy) -> dict[str, Any]:
    """Every metric of one split. Hierarchical F1 is micro-F1 once ancestors are added."""
    counts, closed = Counts.of(gold, predicted), tree.close(predicted)
    each = zip(tree.names, counts.precision, counts.recall, counts.f1, counts.support, strict=True)
    return counts.averages() | {
        "accuracy": float(np.mean((gold != predicted).sum(1) == 0)),
        "hierarchical_f1": float(Counts.of(gold, closed).pooled.f1),
        "orphan_rate": float(np.mean(closed.sum(1) > predicted.sum(1))),
        "levels": {str(n): counts[nodes].averages() for n, nodes in enumerate(tree.levels, 1)},
        "labels": {
            name: {"precision": p, "recall": r, "f1": f1, "support": int(support)}
            for name, p, r, f1, support in each
        },
    }
