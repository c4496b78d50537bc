"""Counts of words, word pairs and character n-grams, from which TF-IDF vectors are made.

Only fitting imports scikit-learn, so that planning a study and predicting do not wait for it.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field
from scipy import sparse

from labelspace.data.ragged import Ragged
from labelspace.data.text import WORD_SPLITTING, words
from labelspace.datasets.resources import Resources
from labelspace.features.base import Featurizer, Metadata, Spec
from labelspace.files import read_json, write_json

MAX_TEXTS_COUNTED = 100_000
"""The vocabulary of a larger corpus is counted on an evenly spaced sample."""
MAX_SHORT_LENGTH = 300
MAX_SHORT_TOTAL = 10_000_000
"""Short texts have at most this many characters: on average, and in all."""
MAX_CHARACTERS_READ = 1000
"""Character n-grams come from this many characters at the start of a text."""


class NgramsSpec(Spec):
    """The settings of `Ngrams`."""

    kind: ClassVar[str] = "ngrams"
    vocabulary: int = Field(
        description="How many of the most frequent words and pairs to keep, and how many "
        "character n-grams."
    )
    characters: bool = Field(False, description="Whether short texts get character n-grams too.")

    def at(self, folder: Path) -> "Ngrams":
        return Ngrams(self, folder)


def character_terms(text: str) -> list[str]:
    """The character n-grams of length 2 to 5 within each word, as scikit-learn's `char_wb` has.

    >>> character_terms("Ab")
    [' a', 'ab', 'b ', ' ab', 'ab ', ' ab ']
    """
    start = text[:MAX_CHARACTERS_READ].encode(errors="replace").decode().lower()
    padded = [f" {word} " for word in start.split()]
    return [w[at : at + n] for w in padded for n in range(2, 6) for at in range(len(w) - n + 1)]


def _count(
    terms_of: Callable[[str], list[str]], texts: Sequence[str]
) -> tuple[np.ndarray, np.ndarray]:
    """Every term, with the number of texts that have it, the most frequent first."""
    from sklearn.feature_extraction.text import CountVectorizer

    if not any(map(terms_of, texts)):  # scikit-learn refuses this.
        return np.array([""]), np.array([0])
    vectorizer = CountVectorizer(analyzer=terms_of, binary=True)
    frequency = vectorizer.fit_transform(texts).getnnz(axis=0)
    # `max_features` breaks ties differently from one machine to another, so sort here.
    order = np.argsort(-frequency, kind="stable")
    return vectorizer.get_feature_names_out()[order], frequency[order]


class Ngrams(Featurizer[NgramsSpec]):
    """Turns a text into the ids of its known words, word pairs and character n-grams.

    Ids are given in that order. Long texts get no character n-grams, and lose the pairs that only
    one text has. There, both would multiply the cost and gain little.

    >>> ngrams = NgramsSpec(vocabulary=10).at(Path("ngrams"))
    >>> ngrams.fit(["red apple", "red saw"], Resources(Path()))
    >>> ngrams.tfidf(ngrams.transform(["red apple"]), pairs=False).toarray().round(2)
    array([[0.58, 0.81, 0.  , 0.  , 0.  ]], dtype=float32)
    """

    def word_terms(self, text: str) -> list[str]:
        """A text's words, and then its pairs of neighbouring words."""
        found = words(text, self.metadata.word_splitting)
        return found + list(map(" ".join, pairwise(found)))

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        self.save_metadata(Metadata(word_splitting=WORD_SPLITTING))
        sample = texts[:: 1 + (len(texts) - 1) // MAX_TEXTS_COUNTED]
        are_short = sum(map(len, texts)) <= min(MAX_SHORT_LENGTH * len(texts), MAX_SHORT_TOTAL)

        terms, frequency = _count(self.word_terms, sample)
        is_pair = np.array([" " in term for term in terms])
        kept = np.flatnonzero(are_short | ~is_pair | (frequency > 1))[: self.spec.vocabulary]
        kept = np.concatenate([kept[~is_pair[kept]], kept[is_pair[kept]]])
        write_json(self.folder / "vocabulary.json", terms[kept].tolist())
        sizes = {"vocabulary": len(kept), "words": int((~is_pair[kept]).sum())}
        frequency = frequency[kept]

        if self.spec.characters and are_short:
            counted = _count(character_terms, sample)
            pieces, piece_frequency = (each[: self.spec.vocabulary] for each in counted)
            write_json(self.folder / "characters.json", pieces.tolist())
            sizes |= {"vocabulary": len(kept) + len(pieces), "characters": len(pieces)}
            frequency = np.concatenate([frequency, piece_frequency])
        idf = np.log((1 + len(sample)) / (1 + frequency)) + 1
        np.save(self.folder / "idf.npy", idf.astype(np.float32))
        write_json(self.folder / "sizes.json", sizes)

    @property
    def _first_character_id(self) -> int:
        return self.sizes["vocabulary"] - self.sizes.get("characters", 0)

    @cached_property
    def word_ids(self) -> dict[str, int]:
        """The id of each word and word pair."""
        return {term: row for row, term in enumerate(read_json(self.folder / "vocabulary.json"))}

    @cached_property
    def character_ids(self) -> dict[str, int]:
        """The id of each character n-gram."""
        pieces = read_json(self.folder / "characters.json") if "characters" in self.sizes else []
        return {piece: row for row, piece in enumerate(pieces, self._first_character_id)}

    @cached_property
    def idf(self) -> np.ndarray:
        """The inverse document frequency of each term."""
        return np.asarray(np.load(self.folder / "idf.npy"))

    def transform(self, texts: Sequence[str]) -> Ragged:
        ids = self.word_ids
        rows = [[ids[t] for t in self.word_terms(text) if t in ids] for text in texts]
        if ids := self.character_ids:
            for row, text in zip(rows, texts, strict=True):
                row += [ids[t] for t in character_terms(text) if t in ids]
        return Ragged.of_ids(rows)

    def tfidf(self, terms: Ragged, pairs: bool) -> sparse.csr_matrix:
        """Weigh each term by (1 + log count) x IDF, and scale each text's vector to unit length.

        Character n-grams, where there are any, get the same length as the words and pairs.

        Args:
            terms: The output of `transform` for N texts.
            pairs: Whether to use word pairs. If not, their columns are empty.

        Returns:
            An N x vocabulary matrix in float32.
        """
        last_word = self._first_character_id if pairs else self.sizes["words"]
        of_words = self._unit_vectors(terms, terms.values < last_word)
        if "characters" not in self.sizes:
            return of_words
        of_characters = self._unit_vectors(terms, terms.values >= self._first_character_id)
        return (of_words + of_characters) * np.float32(0.5**0.5)

    def _unit_vectors(self, terms: Ragged, is_used: np.ndarray) -> sparse.csr_matrix:
        counts = terms.counts(self.sizes["vocabulary"], where=is_used)
        # Built from its parts, the matrix gets the 32-bit indices that liblinear requires.
        matrix = sparse.csr_matrix((counts.data, counts.indices, counts.indptr), counts.shape)
        # `TfidfTransformer` gives the same, but its checks take longer than one short text does.
        matrix.data = (1 + np.log(matrix.data)) * self.idf[matrix.indices]
        norms = np.sqrt(np.asarray(matrix.power(2).sum(1)).ravel())
        matrix.data /= np.repeat(norms, np.diff(matrix.indptr))
        return matrix
