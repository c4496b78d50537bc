"""The sample of the training texts from which a costly method learns."""

import zlib

import numpy as np

from labelspace.data.corpus import Corpus

MIN_TEXTS_PER_LABEL = 10


def train_sample(corpus: Corpus, share: float) -> Corpus:
    """About this share of the texts, and at least ten of each label that has so many.

    A hash of each text decides. So the sample of a larger corpus adds none of the earlier texts,
    and a refit encodes none of them anew.
    """
    if share == 1:
        return corpus
    draws = np.array([zlib.crc32(text.encode(errors="replace")) for text in corpus.texts]) / 2**32
    is_kept, by_label = draws < share, corpus.taxonomy.specific(corpus.labels).T.tocsr()
    for rows in np.split(by_label.indices, by_label.indptr[1:-1]):
        is_kept[rows[np.argsort(draws[rows], kind="stable")[:MIN_TEXTS_PER_LABEL]]] = True
    return corpus.take(np.flatnonzero(is_kept))
