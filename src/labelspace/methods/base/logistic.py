"""Logistic regression for any kind of corpus. Nothing here imports torch."""

import warnings
from typing import Any

import numpy as np
from scipy import special

from labelspace.data.taxonomy import Taxonomy
from labelspace.methods.base.search import class_weights
from labelspace.training.batches import Examples

MAX_ITERATIONS = 200
IMPOSSIBLE = -30.0
"""The logit of an outcome that no training text has."""


def fit_softmax(
    x: Any,
    y: np.ndarray,
    classes: int,
    cost: float,
    balanced: bool,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Fit one logistic regression, as classes x (width + 1) weights with the biases last."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    seen = np.unique(y)
    weights = np.zeros((classes, x.shape[1] + 1), dtype=np.float32)
    weights[:, -1] = IMPOSSIBLE
    weights[seen, -1] = 0
    if len(seen) > 1:
        weighting = class_weights(y, balanced)
        regression = LogisticRegression(C=cost, class_weight=weighting, max_iter=MAX_ITERATIONS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            regression.fit(x, y, sample_weight)
        fitted = seen[1:] if len(seen) == 2 else seen  # With two classes, the first logit is 0.
        weights[fitted] = np.column_stack([regression.coef_, regression.intercept_])
    return weights


def fit_logistic(
    x: Any, train: Examples, tree: Taxonomy, cost: float, balanced: bool = False
) -> np.ndarray:
    """Fit a softmax over the ends of paths, or one regression per node if texts have several.

    Args:
        x: N x width inputs, dense or sparse.
        train: Their labels and sample weights.
        tree: The L nodes.
        cost: scikit-learn's C.
        balanced: Whether classes are weighted by their inverse size.

    Returns:
        L x (width + 1) weights, with the biases last.
    """
    options = cost, balanced, train.weights
    if not tree.multi:
        return fit_softmax(x, tree.specific(train.labels).argmax(1), len(tree), *options)
    columns = (column.toarray().ravel().astype(int) for column in train.labels.T.tocsr())
    pairs = [fit_softmax(x, y, 2, *options) for y in columns]
    return np.stack([present - absent for absent, present in pairs])


def logistic_scores(x: Any, weights: np.ndarray, tree: Taxonomy) -> np.ndarray:
    """The N x L scores that the weights of `fit_logistic` give to N inputs."""
    logits = x @ weights[:, :-1].T + weights[:, -1]
    if tree.multi:
        return np.asarray(special.expit(logits))
    return np.asarray(special.softmax(logits, 1) @ tree.lineage).clip(max=1)
