"""What a method knows about its problem. A saved model stores all of it."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.features.base import Featurizer
from labelspace.training.batches import Examples

if TYPE_CHECKING:
    from torch import Tensor


def _tensor(values: Any) -> "Tensor":
    import torch  # Here, because a method without tensors loads without torch.

    return torch.as_tensor(values)


def label_statistics(labels: sparse.csr_array, taxonomy: Taxonomy) -> dict[str, Any]:
    """Compute the fields of `Task` that come from the training labels.

    Args:
        labels: The boolean N x L matrix of training labels, ancestors included.
        taxonomy: The L nodes.

    Returns:
        `texts`, `counts`, `ends` and `most_labels`, as values that JSON can store.
    """
    return {
        "texts": labels.shape[0],
        "counts": labels.sum(0).tolist(),
        "ends": taxonomy.specific(labels).sum(0).tolist(),
        "most_labels": int(labels.sum(1).max()),
    }


@dataclass(frozen=True)
class Task:
    """A classification problem, as a method's constructor receives it.

    Attributes:
        taxonomy: The tree of labels.
        featurizers: The fitted featurizers, by kind.
        folder: The model's folder, where a method may keep files besides its `state_dict()`.
        texts: The number of training texts.
        counts: For each node, the number of training texts that have it.
        ends: For each node, the number of training texts whose path ends there.
        most_labels: The largest number of nodes that one training text has.
        trained: Whether the model is being built to receive saved weights.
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
        """L, the number of nodes."""
        return len(self.taxonomy)

    @property
    def parents(self) -> "Tensor":
        """Each node's parent, or -1 at the top level."""
        return _tensor(self.taxonomy.parents)

    @property
    def unseen_leaves(self) -> np.ndarray:
        """The nodes without children that no training text has."""
        is_leaf = self.taxonomy.edges.sum(0) == 0
        return np.flatnonzero(is_leaf & (np.array(self.counts) == 0))

    @property
    def frequencies(self) -> "Tensor":
        """`counts` as floats, raised to at least 1 so that it is safe to divide by them."""
        return _tensor(self.counts).float().clamp(min=1)

    @property
    def log_odds(self) -> "Tensor":
        """Each node's log-odds in training: the logit of a model that ignores the text."""
        return ((_tensor(self.counts) + 0.5) / (self.texts + 1)).logit()

    @property
    def sibling_prior(self) -> "Tensor":
        """Each node's share of the training count of all its parent's children."""
        sibling_group = self.taxonomy.parents + 1
        totals = np.bincount(sibling_group, self.counts)[sibling_group]
        return _tensor(self.counts / np.maximum(totals, 1)).float()

    def label_texts(self) -> Examples:
        """Each label's description or name, as one more featurized training text of that label.

        Only the labels at which some training text's path ends get one.
        """
        tree, nodes = self.taxonomy, np.flatnonzero(self.ends)
        texts = [tree.words(int(node)).replace("_", " ") for node in nodes]
        inputs = {kind: each.transform(texts) for kind, each in self.featurizers.items()}
        return Examples(inputs, tree.close(tree.encode([tree.names[node]] for node in nodes)))

    def sentence_vectors(self, examples: Examples) -> np.ndarray:
        """The frozen encoder's vector for each of N texts, scaled to length 1: N x width."""
        return self.featurizers["states"].sentence_vectors(examples.inputs["states"])
