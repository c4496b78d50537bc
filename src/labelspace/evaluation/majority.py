"""Whether a model beats always answering with the majority class."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import preview
from labelspace.evaluation.counts import Counts

SHUFFLES = 200
SIGNIFICANCE = 0.025
"""One side of a 95% interval."""


def majority_labels(
    tree: Taxonomy, train_counts: Sequence[int] | np.ndarray, train_texts: int
) -> np.ndarray:
    """The best answer that ignores the text, as L booleans.

    It is the most frequent path. With several labels per text, it is the most frequent label, and
    every label that more than half of the training texts have.
    """
    counts = np.asarray(train_counts)
    if tree.multi:
        return np.asarray((counts > train_texts / 2) | (np.arange(len(tree)) == counts.argmax()))
    ending_here = counts - counts @ tree.edges
    return np.asarray(tree.lineage[[ending_here.argmax()]].toarray()[0] > 0)


def _follows_the_texts(gold: sparse.csr_array, predicted: sparse.csr_array) -> bool:
    """A permutation test: whether the answers fit their own texts better than each other's."""
    rng, hits = np.random.default_rng(0), gold.multiply(predicted).sum()
    shuffled = (predicted[rng.permutation(gold.shape[0])] for _ in range(SHUFFLES))
    as_good = sum(gold.multiply(each).sum() >= hits for each in shuffled)
    return bool(as_good + 1 <= SIGNIFICANCE * (SHUFFLES + 1))


def majority_warning(
    gold: sparse.csr_array,
    predicted: sparse.csr_array,
    tree: Taxonomy,
    train_counts: Sequence[int] | np.ndarray,
    train_texts: int,
    groups: np.ndarray | None = None,
) -> str | None:
    """Say so if a model does not beat the majority class.

    It must be ahead in accuracy or in macro-F1. Blind guessing is ahead in macro-F1 too, so the
    answers must also agree with the labels by more than chance, unless every one of them is right.

    Args:
        gold: The N x L true nodes of held-out texts.
        predicted: Their N x L predicted nodes.
        tree: The L nodes.
        train_counts: The number of training texts that have each node.
        train_texts: The number of training texts.
        groups: N numbers, which are equal for copies of a text and for the rows of one group.

    Returns:
        Sentences for the user, or None if the model does beat it.
    """
    texts = gold.shape[0]
    answer = sparse.csr_array(majority_labels(tree, train_counts, train_texts)[None])
    answers = (predicted, answer[np.zeros(texts, dtype=int)])
    right, majority_right = (np.count_nonzero((each != gold).sum(1) == 0) for each in answers)
    f1, majority_f1 = (Counts.of(gold, each).f1.mean() for each in answers)
    rows = np.arange(texts) if groups is None else np.unique(groups, return_index=True)[1]
    if (right > majority_right or f1 > majority_f1) and (
        right == texts or _follows_the_texts(gold[rows], predicted[rows])
    ):
        return None
    (names,) = tree.decode(tree.specific(answer))
    by_how_much = " by more than chance" if right > majority_right else ""
    return (
        f"The model does not beat the majority class{by_how_much}. It is right on {right:,} of "
        f"{texts:,} texts that it had not learnt, and always answering {preview(names)} is right "
        f"on {majority_right:,}. Check the text and label columns, or add rows."
    )
