"""How sure a model is of an answer, and whether the answer is right in that same sense."""

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy


def ending_chances(probabilities: np.ndarray, tree: Taxonomy) -> np.ndarray:
    """With one path a text: the chance of each node being its most specific label."""
    return np.asarray((probabilities - probabilities @ tree.edges).clip(0, 1))


def confidence(
    probabilities: np.ndarray, labels: sparse.csr_array, tree: Taxonomy, one_path: bool
) -> np.ndarray:
    """The chance of the predicted path, or else of the least sure predicted label."""
    if one_path:
        probabilities, labels = ending_chances(probabilities, tree), tree.specific(labels)
    least = np.where(labels.toarray(), probabilities, 1).min(1)
    return np.asarray(least * (labels.sum(1) > 0))


def is_right(gold: sparse.csr_array, labels: sparse.csr_array, one_path: bool) -> np.ndarray:
    """Whether the path is the true one, or else whether there are labels and all are true."""
    if one_path:
        return np.asarray((gold != labels).sum(1) == 0)
    return np.asarray(((labels > gold).sum(1) == 0) & (labels.sum(1) > 0))
