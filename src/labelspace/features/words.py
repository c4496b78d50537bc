"""Word ids over a vocabulary counted on the training texts, with pretrained vectors."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from labelspace.data.resources import BUILT_IN_STOPWORDS, Need, Resources
from labelspace.data.text import english_words, words
from labelspace.features import vectors
from labelspace.features.base import Featurizer, Spec
from labelspace.features.ragged import Ragged
from labelspace.features.stopwords import read_stopwords
from labelspace.files import read_json, write_json

PADDING, UNKNOWN = 0, 1
RESERVED = ["<pad>", "<unk>"]


class WordsSpec(Spec):
    """`vectors` is a GloVe file, `encoder:NAME` for that encoder's input table, or `none`."""

    kind: ClassVar[str] = "words"
    vectors: str
    stopwords: str
    max_words: int
    vocabulary: int
    min_count: int

    def vector_source(self) -> Need | None:
        if self.vectors.startswith("encoder:"):
            return Need("encoder", self.vectors.removeprefix("encoder:"))
        return None if self.vectors == "none" else Need("vectors", self.vectors)

    def needs(self) -> list[Need]:
        listed = None if self.stopwords in BUILT_IN_STOPWORDS else Need("stopwords", self.stopwords)
        return [need for need in (self.vector_source(), listed) if need]

    def at(self, folder: Path) -> "Words":
        return Words(self, folder)


class Words(Featurizer[WordsSpec]):
    """With the `nltk` or `sklearn` stop words, text is cleaned as English, in HiAGM's way."""

    @cached_property
    def _stopwords(self) -> frozenset[str]:
        return frozenset(read_json(self.folder / "stopwords.json"))

    @cached_property
    def ids(self) -> dict[str, int]:
        return {word: row for row, word in enumerate(read_json(self.folder / "vocabulary.json"))}

    def split(self, text: str) -> list[str]:
        if self.spec.stopwords in ("nltk", "sklearn"):
            return english_words(text, self._stopwords)[: self.spec.max_words]
        return [word for word in words(text) if word not in self._stopwords][: self.spec.max_words]

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        write_json(self.folder / "stopwords.json", read_stopwords(self.spec.stopwords, resources))
        counts = Counter(word for text in texts for word in self.split(text))
        common = sorted(counts, key=lambda word: (-counts[word], word))[: self.spec.vocabulary]
        vocabulary = RESERVED + [word for word in common if counts[word] >= self.spec.min_count]
        write_json(self.folder / "vocabulary.json", vocabulary)
        sizes = {"vocabulary": len(vocabulary)}
        if source := self.spec.vector_source():
            path, spelled = resources.path(source), self.spellings(vocabulary, texts)
            if source.kind == "encoder":
                table = vectors.from_encoder(path, spelled)
            else:
                table = vectors.from_glove(path, source.name, spelled)
            table[PADDING] = 0
            np.save(self.folder / "vectors.npy", table)
            sizes["width"] = table.shape[1]
        write_json(self.folder / "sizes.json", sizes)

    def spellings(self, vocabulary: list[str], texts: Sequence[str]) -> list[str]:
        """The word under which each entry's vector is looked up."""
        return vocabulary

    def transform(self, texts: Sequence[str]) -> Ragged:
        ids = self.ids
        return Ragged.of_ids([[ids.get(w, UNKNOWN) for w in self.split(text)] for text in texts])

    def table(self) -> np.ndarray:
        """The pretrained vector of each word."""
        return np.asarray(np.load(self.folder / "vectors.npy"))
