"""Where a model's training texts lie, kept as the mean vectors of small groups of them.

A text's features are its sentence vector, if the model has a frozen encoder, and otherwise its
hashed words. No single text can be read back: a mean is over at least three different texts, and
words that only one text has are not counted.
"""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from labelspace.data.ragged import Ragged
from labelspace.data.text import words
from labelspace.features.base import unit_length

Features: TypeAlias = np.ndarray | sparse.csr_array
"""N x width sentence vectors, or N x `WORD_BUCKETS` marks of the words that each text has."""

WORD_BUCKETS = 2**18
WORD_WIDTH = 1024
WORD_SPLITTING = 2
"""The version of `words` with which the stored spaces were made."""
MAX_CHARACTERS = 2000
TEXTS_PER_MEAN, MIN_TEXTS_PER_MEAN, MAX_MEANS = 10, 3, 1000
ITERATIONS = 4
NEIGHBOURHOOD = 6


def hashed_words(texts: Sequence[str]) -> sparse.csr_array:
    """Mark the bucket of each word among the first `MAX_CHARACTERS` of each text."""
    found = (words(text[:MAX_CHARACTERS], WORD_SPLITTING) for text in texts)
    rows = [sorted({zlib.crc32(word.encode()) % WORD_BUCKETS for word in each}) for each in found]
    buckets = Ragged.of_ids(rows)
    marks = np.ones(len(buckets.values), np.float32)
    return sparse.csr_array((marks, buckets.values, buckets.offsets), (len(texts), WORD_BUCKETS))


def _means(vectors: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Cluster unit vectors by spherical k-means, and leave out the clusters that are too small."""
    means, rows = vectors[rng.permutation(len(vectors))[:count]], np.arange(len(vectors))
    for _ in range(ITERATIONS if count > 1 else 1):
        nearest = (vectors @ means.T).argmax(1)
        members = sparse.csr_array((np.ones(len(rows), np.float32), (nearest, rows)))
        means = unit_length(members @ vectors)
    return np.asarray(means[members.sum(1) >= MIN_TEXTS_PER_MEAN])


def neighbourhoods(vectors: np.ndarray) -> np.ndarray:
    """For each of N unit vectors, the rows of the `NEIGHBOURHOOD` nearest, itself among them."""
    cosines, size = vectors @ vectors.T, min(NEIGHBOURHOOD, len(vectors))
    np.fill_diagonal(cosines, 2)
    return np.argpartition(-cosines, size - 1)[:, :size]


@dataclass(frozen=True)
class TextSpace:
    """Turns features into vectors, and measures how near those are to the training texts.

    Attributes:
        usual: The training texts' mean features. For words, that is the share that has each one.
        rarest: For words, the share that stands for an unknown word. It is 0 for sentence vectors.
        means: K x width in int8: the direction of each group of training texts.
    """

    usual: np.ndarray
    rarest: float
    means: np.ndarray

    @classmethod
    def around(cls, features: Features) -> Self:
        """A space that is scaled to these texts, and holds no means."""
        if isinstance(features, np.ndarray):
            return cls(features.mean(0), 0.0, np.zeros((0, features.shape[1]), np.int8))
        counts, texts = features.sum(0), features.shape[0]
        shares = (np.where(counts > 1, counts, 0) / (1 + texts)).astype(np.float32)
        return cls(shares, 1 / (1 + texts), np.zeros((0, WORD_WIDTH), np.int8))

    @classmethod
    def fit(cls, features: Features, classes: np.ndarray) -> Self:
        """Cluster the texts of each class into groups of about `TEXTS_PER_MEAN`.

        Args:
            features: Those of N different texts.
            classes: N integers.
        """
        space, rng = cls.around(features), np.random.default_rng(0)
        size, means = max(TEXTS_PER_MEAN, len(classes) // MAX_MEANS), [space.means]
        for each in np.unique(classes):
            vectors = space.vectors(features[np.flatnonzero(classes == each)])
            found = _means(vectors, max(1, len(vectors) // size), rng)
            peaks = np.abs(found).max(1, keepdims=True).clip(min=1e-12)
            means.append(np.rint(127 * found / peaks).astype(np.int8))
        return replace(space, means=np.concatenate(means))

    @property
    def reads_words(self) -> bool:
        """Whether its features are hashed words, and not sentence vectors."""
        return self.rarest > 0

    def vectors(self, features: Features) -> np.ndarray:
        """N unit vectors: centred sentence vectors, or IDF weights folded into `WORD_WIDTH`."""
        if isinstance(features, np.ndarray):
            return unit_length(features - self.usual)
        buckets = features.indices
        idf = 1 - np.log(self.usual[buckets] + self.rarest)
        signs = 1 - 2 * (buckets // WORD_WIDTH % 2)  # So that collisions cancel on average.
        entries = ((signs * idf).astype(np.float32), buckets % WORD_WIDTH, features.indptr)
        return unit_length(sparse.csr_array(entries, (features.shape[0], WORD_WIDTH)).toarray())

    @cached_property
    def _directions(self) -> np.ndarray:
        return unit_length(self.means.astype(np.float32))

    def similarity(self, vectors: np.ndarray) -> np.ndarray:
        """Each of N vectors' cosine with the nearest mean, and at least 0."""
        return np.asarray((vectors @ self._directions.T).max(1, initial=0))

    def arrays(self) -> dict[str, np.ndarray]:
        """What `from_arrays` needs."""
        return {"usual": self.usual, "rarest": np.array(self.rarest), "means": self.means}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, np.ndarray]) -> Self:
        """The space that gave these `arrays`."""
        return cls(arrays["usual"], float(arrays["rarest"]), arrays["means"])
