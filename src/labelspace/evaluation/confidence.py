"""The confidence of a prediction, and whether the prediction is right in the same sense."""

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.exported import answers


def confidence(
    probabilities: np.ndarray, labels: sparse.csr_array, tree: Taxonomy, one_path: bool
) -> np.ndarray:
    """`labelspace.exported.answers.confidence`, for a sparse N x L matrix of predicted nodes."""
    nodes = answers.Tree(tree.parents)
    return answers.confidence(probabilities, labels.astype(bool).toarray(), nodes, one_path)


def is_right(gold: sparse.csr_array, labels: sparse.csr_array, one_path: bool) -> np.ndarray:
    """Whether each prediction is right.

    Args:
        gold: N x L true nodes.
        labels: N x L predicted nodes.
        one_path: If true, the path must be the true one. Otherwise every predicted label must be
            true, and an empty prediction is right only for a text that has no label.

    Returns:
        N booleans.
    """
    if one_path:
        return np.asarray((gold != labels).sum(1) == 0)
    has_wrong_label = (labels > gold).sum(1) > 0
    return np.asarray(np.where(labels.sum(1) > 0, ~has_wrong_label, gold.sum(1) == 0))
