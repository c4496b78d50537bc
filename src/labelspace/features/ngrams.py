"""Counts of words, word pairs and character n-grams, from which TF-IDF vectors are made.

Importing scikit-learn for this would take longer than counting the terms of 10,000 short texts.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property, lru_cache
from itertools import chain, pairwise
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
WORDS_REMEMBERED = 2048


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


def _leading_words(text: str) -> list[str]:
    """The words that give a text's character n-grams. Punctuation stays with them."""
    return text[:MAX_CHARACTERS_READ].encode(errors="replace").decode().lower().split()


def character_terms(word: str) -> list[str]:
    """A word's character n-grams of length 2 to 5, as scikit-learn's `char_wb` has them.

    >>> character_terms("ab")
    [' a', 'ab', 'b ', ' ab', 'ab ', ' ab ']
    """
    padded = f" {word} "
    return [padded[at : at + n] for n in range(2, 6) for at in range(len(padded) - n + 1)]


def _count(texts: Iterable[Iterable[str]]) -> tuple[np.ndarray, np.ndarray]:
    """Every term of the texts, with the number that have it: the most frequent first, then A-Z."""
    counts = Counter(chain.from_iterable(map(set, texts))) or {"": 0}
    terms = sorted(counts)
    frequency = np.array([counts[term] for term in terms])
    order = np.argsort(-frequency, kind="stable")
    return np.array(terms, dtype=object)[order], frequency[order]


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

        terms, frequency = _count(map(self.word_terms, sample))
        is_pair = np.array([" " in term for term in terms])
        kept = np.flatnonzero(are_short | ~is_pair | (frequency > 1))[: self.spec.vocabulary]
        kept = np.concatenate([kept[~is_pair[kept]], kept[is_pair[kept]]])
        write_json(self.folder / "vocabulary.json", terms[kept].tolist())
        sizes = {"vocabulary": len(kept), "words": int((~is_pair[kept]).sum())}
        frequency = frequency[kept]

        if self.spec.characters and are_short:
            terms_of = lru_cache(WORDS_REMEMBERED)(character_terms)
            counted = _count(chain(*map(terms_of, _leading_words(text))) for text in sample)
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
        if known := self.character_ids:
            ids_of = cache(lambda word: [known[t] for t in character_terms(word) if t in known])
            for row, text in zip(rows, texts, strict=True):
                row += chain(*map(ids_of, _leading_words(text)))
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
