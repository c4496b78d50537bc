"""TextGCN's graph over the training texts and their words, kept sparse."""

import numpy as np
from scipy import sparse

from labelspace.data.ragged import Ragged
from labelspace.features.words import UNKNOWN

WINDOW = 20
MAX_WINDOWS = 300_000
"""In a larger corpus, the window moves by more than one word at a time."""


def word_counts(texts: Ragged, vocabulary: int) -> sparse.csr_array:
    """Count each known word in each text.

    Args:
        texts: The word ids of N texts.
        vocabulary: The number of ids.

    Returns:
        An N x vocabulary matrix.
    """
    return texts.counts(vocabulary, where=texts.values > UNKNOWN)


def word_edges(texts: Ragged, vocabulary: int, max_edges: int) -> sparse.csr_array:
    """Link words by their pointwise mutual information (PMI) over sliding windows, where positive.

    Args:
        texts: The word ids of the training texts.
        vocabulary: The number of ids.
        max_edges: How many pairs to keep, of those with the highest PMI.

    Returns:
        A symmetric vocabulary x vocabulary matrix.
    """
    windows_per_text = np.maximum(texts.lengths - WINDOW + 1, 1)
    step = 1 + int(windows_per_text.sum()) // MAX_WINDOWS
    windows = [
        texts[row][start : start + WINDOW]
        for row in range(len(texts))
        for start in range(0, windows_per_text[row], step)
    ]
    presence = word_counts(Ragged.of(windows), vocabulary).sign()
    frequency = presence.sum(0)
    pairs = sparse.triu(presence.T @ presence, 1, format="coo")
    pmi = np.log(pairs.data * len(windows) / (frequency[pairs.row] * frequency[pairs.col]))
    kept = np.argsort(-pmi, kind="stable")[: min(max_edges, int((pmi > 0).sum()))]
    upper = sparse.csr_array((pmi[kept], (pairs.row[kept], pairs.col[kept])), pairs.shape)
    return sparse.csr_array(upper + upper.T)
