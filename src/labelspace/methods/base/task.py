"""What a method is told about its problem. A saved model keeps all of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor

from labelspace.data.taxonomy import Taxonomy
from labelspace.features.base import Featurizer


def label_statistics(labels: sparse.csr_array, taxonomy: Taxonomy) -> dict[str, Any]:
    """The fields of `Task` that come from the training labels."""
    return {
        "texts": labels.shape[0],
        "counts": labels.sum(0).tolist(),
        "ends": taxonomy.specific(labels).sum(0).tolist(),
        "most_labels": int(labels.sum(1).max()),
    }


@dataclass(frozen=True)
class Task:
    """`counts` holds each node's training texts, and `ends` those whose path stops there.

    `folder` is where a model too large for memory keeps its parts. `trained` says that the
    model is being built to take saved weights.
    """

    taxonomy: Taxonomy
    featurizers: Mapping[str, Featurizer[Any]]
    folder: Path
    texts: int
    counts: list[int]
    ends: list[int]
    most_labels: int
    trained: bool = False

    @property
    def labels(self) -> int:
        return len(self.taxonomy)

    @property
    def parents(self) -> Tensor:
        return torch.from_numpy(self.taxonomy.parents)

    @property
    def frequencies(self) -> Tensor:
        """`counts`, with at least one text a node, for dividing by."""
        return torch.tensor(self.counts, dtype=torch.float32).clamp(min=1)

    @property
    def log_odds(self) -> Tensor:
        """Of each node in training: the logit of a model that ignores the text."""
        return ((torch.tensor(self.counts) + 0.5) / (self.texts + 1)).logit()

    @property
    def sibling_prior(self) -> Tensor:
        """Each node's share of the training count of all its parent's children."""
        family = self.taxonomy.parents + 1
        totals = np.bincount(family, self.counts)[family]
        return torch.from_numpy(self.counts / np.maximum(totals, 1)).float()
