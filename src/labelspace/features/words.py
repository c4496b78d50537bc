"""Word ids over a vocabulary counted on the training texts, with pretrained vectors."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np
from pydantic import Field

from labelspace.data.ragged import Ragged
from labelspace.data.text import WORD_SPLITTING, english_words, words
from labelspace.datasets.resources import BUILT_IN_STOPWORDS, Need, Resources
from labelspace.exported.cutting import leading_text
from labelspace.features import vectors
from labelspace.features.base import Featurizer, Metadata, Spec
from labelspace.features.pretrained import hub_commit
from labelspace.features.stopwords import read_stopwords
from labelspace.files import read_json, write_json

PADDING, UNKNOWN = 0, 1
RESERVED = ["<pad>", "<unk>"]


class WordsSpec(Spec):
    """The settings of `Words`."""

    kind: ClassVar[str] = "words"
    vectors: str = Field(
        description="A GloVe file, `encoder:NAME` for that encoder's input table, or `none`."
    )
    stopwords: str = Field(description="`nltk`, `sklearn`, `none` or a file.")
    max_words: int = Field(description="How many words of each text to keep.")
    vocabulary: int = Field(description="How many of the most frequent words get an id.")
    min_count: int = Field(description="How often a word must occur to get an id.")

    def vector_source(self) -> Need | None:
        """The encoder or file that the word vectors come from, if any."""
        if self.vectors.startswith("encoder:"):
            return Need("encoder", self.vectors.removeprefix("encoder:"))
        return None if self.vectors == "none" else Need("vectors", self.vectors)

    def needs(self) -> list[Need]:
        needs = [source] if (source := self.vector_source()) else []
        if self.stopwords not in BUILT_IN_STOPWORDS:
            needs.append(Need("stopwords", self.stopwords))
        return needs

    def at(self, folder: Path) -> "Words":
        return Words(self, folder)


class Words(Featurizer[WordsSpec]):
    """Turns a text into word ids.

    With the `nltk` or `sklearn` stop words, the text is cleaned as English, in HiAGM's way.

    >>> spec = WordsSpec(vectors="none", stopwords="none", max_words=9, vocabulary=9, min_count=1)
    >>> featurizer = spec.at(Path("words"))
    >>> featurizer.fit(["red apple", "red saw"], Resources(Path()))
    >>> featurizer.transform(["Red lemon"])[0].tolist() == [featurizer.ids["red"], UNKNOWN]
    True
    """

    @cached_property
    def _stopwords(self) -> frozenset[str]:
        return frozenset(read_json(self.folder / "stopwords.json"))

    @cached_property
    def ids(self) -> dict[str, int]:
        """The id of each word in the vocabulary."""
        return {word: row for row, word in enumerate(read_json(self.folder / "vocabulary.json"))}

    def _all_words(self, text: str) -> list[str]:
        if self.spec.stopwords in ("nltk", "sklearn"):
            return english_words(text, self._stopwords)
        found = words(text, self.metadata.word_splitting)
        return [word for word in found if word not in self._stopwords]

    def split(self, text: str) -> list[str]:
        """The first `max_words` words of a text that are not stop words."""
        limit = self.spec.max_words
        return self._all_words(leading_text(text, self._all_words, limit))[:limit]

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        encoders = [need for need in self.spec.needs() if need.kind == "encoder"]
        commits = {need.name: hub_commit(resources.path(need)) for need in encoders}
        self.save_metadata(Metadata(word_splitting=WORD_SPLITTING, encoders=commits))
        write_json(self.folder / "stopwords.json", read_stopwords(self.spec.stopwords, resources))
        counts = Counter(word for text in texts for word in self.split(text))
        common = sorted(counts, key=lambda word: (-counts[word], word))[: self.spec.vocabulary]
        vocabulary = RESERVED + [word for word in common if counts[word] >= self.spec.min_count]
        write_json(self.folder / "vocabulary.json", vocabulary)
        sizes = {"vocabulary": len(vocabulary)}
        if source := self.spec.vector_source():
            path, looked_up = resources.path(source), self.lookup_words(vocabulary, texts)
            if source.kind == "encoder":
                table = vectors.from_encoder(path, looked_up)
            else:
                table = vectors.from_glove(path, source.name, looked_up)
            table[PADDING] = 0
            np.save(self.folder / "vectors.npy", table)
            sizes["width"] = table.shape[1]
        write_json(self.folder / "sizes.json", sizes)

    def lookup_words(self, vocabulary: list[str], texts: Sequence[str]) -> list[str]:
        """The word under which each entry's vector is looked up."""
        return vocabulary

    def transform(self, texts: Sequence[str]) -> Ragged:
        ids = self.ids
        return Ragged.of_ids([[ids.get(w, UNKNOWN) for w in self.split(text)] for text in texts])

    def table(self) -> np.ndarray:
        """The pretrained vector of each word, vocabulary x width."""
        return np.asarray(np.load(self.folder / "vectors.npy"))
