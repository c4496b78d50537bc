"""A graph of words for each text, laid out as a grid (Peng et al. 2018 and 2019)."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from itertools import chain, combinations
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from labelspace.data.ragged import Ragged
from labelspace.features.words import PADDING, UNKNOWN, Words, WordsSpec

WINDOW = 3


def _ranked_neighbours(words: Sequence[str]) -> dict[str, list[str]]:
    """For each word, the words that share a window with it, those that do so most often first."""
    window_count = max(len(words) - WINDOW + 1, 1)
    columns = [words[offset : offset + window_count] for offset in range(WINDOW)]
    weights: Counter[tuple[str, str]] = Counter()
    for one, other in combinations(columns, 2):
        weights.update(chain(zip(one, other, strict=False), zip(other, one, strict=False)))
    alphabetical = sorted(weights)
    neighbours = defaultdict(list)
    for word, neighbour in sorted(alphabetical, key=weights.__getitem__, reverse=True):
        neighbours[word].append(neighbour)
    return neighbours


def neighbourhoods(words: Sequence[str], centres: int, slots: int) -> list[list[str]]:
    """Walk a text's graph of words breadth first, taking the heavier edges first.

    Args:
        words: The text. An edge's weight is how often its two words share a window.
        centres: How many of the most frequent words to start from.
        slots: How many words a walk visits, its centre included.

    >>> neighbourhoods(["a", "b", "a", "c", "d"], centres=2, slots=3)
    [['a', 'b', 'c'], ['b', 'a', 'c']]
    """
    neighbours, counts = _ranked_neighbours(words), Counter(words)
    rows = []
    for centre in sorted(counts, key=lambda word: (-counts[word], word))[:centres]:
        row = [centre]
        for word in row:  # The row grows as it is walked.
            row += [neighbour for neighbour in neighbours[word] if neighbour not in row]
            if len(row) >= slots:
                break
        rows.append(row[:slots])
    return rows


def in_text_order(row: Sequence[str], positions: dict[str, list[int]], slots: int) -> list[int]:
    """Choose up to `slots` positions for a walk: its centre's, then the other words' earliest.

    >>> in_text_order(["c", "a"], {"c": [3], "a": [0, 2, 5]}, slots=3)
    [0, 2, 3]
    """
    others = sorted([position for word in row[1:] for position in positions[word]])
    return sorted((positions[row[0]] + others)[:slots])


class WordGraphSpec(WordsSpec):
    """The settings of `WordGraph`."""

    kind: ClassVar[str] = "graph"
    always_cache_test: ClassVar[bool] = True
    centres: int = Field(description="Rows of the grid: how many frequent words start a walk.")
    slots: int = Field(description="Columns of the grid: how many words a walk visits.")
    ordered: bool = Field(False, description="Whether a row's words are in the text's order.")

    def cache_bytes(self, texts: int, tokens: float) -> float:
        return 8 * texts * self.centres * self.slots

    def at(self, folder: Path) -> "WordGraph":
        return WordGraph(self, folder)


class WordGraph(Words):
    """Turns a text into up to `centres` rows of `slots` word ids.

    An ordered grid holds (id, block) pairs in text order, where a block is a run of adjacent
    positions. Porter's stemmer stands in for the papers' lemmatiser.
    """

    spec: WordGraphSpec

    @cached_property
    def _stem(self) -> Callable[[str], str]:
        from nltk.stem.porter import PorterStemmer

        return lru_cache(maxsize=200_000)(PorterStemmer().stem)

    def split(self, text: str) -> list[str]:
        return [self._stem(word) for word in super().split(text) if not word.isdigit()]

    def lookup_words(self, vocabulary: list[str], texts: Sequence[str]) -> list[str]:
        """A stem takes the vector of its most frequent full form."""
        counts = Counter(word for text in texts for word in Words.split(self, text))
        forms = {self._stem(word): word for word, _ in reversed(counts.most_common())}
        return [forms.get(stem, stem) for stem in vocabulary]

    def _grid(self, text: str) -> np.ndarray:
        words, slots = self.split(text), self.spec.slots
        positions = defaultdict(list)
        for position, word in enumerate(words):
            positions[word].append(position)

        # The grid is first filled with positions in the text. -1 marks an empty slot.
        cells: list[int] = []
        for row in neighbourhoods(words, self.spec.centres, slots):
            if self.spec.ordered:
                chosen = in_text_order(row, positions, slots)
            else:
                chosen = [positions[word][0] for word in row]
            cells += chosen + [-1] * (slots - len(chosen))
        grid = np.array(cells, dtype=np.intp).reshape(-1, slots)

        ids = np.array([self.ids.get(word, UNKNOWN) for word in words] + [PADDING], dtype=np.int32)
        if not self.spec.ordered:
            return ids[grid]
        starts_block = np.diff(grid, prepend=grid[:, :1]) > 1
        blocks = np.where(grid < 0, PADDING, starts_block.cumsum(1, dtype=np.int32))
        return np.stack([ids[grid], blocks], axis=-1)

    def transform(self, texts: Sequence[str]) -> Ragged:
        return Ragged.of([self._grid(text) for text in texts])
