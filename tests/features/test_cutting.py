"""A long text is cut before it is tokenised, and keeps the tokens that it had."""

import numpy as np
import pytest

from labelspace.data.text import words
from labelspace.datasets.resources import Resources
from labelspace.exported.cutting import leading_text
from labelspace.features.tokens import PiecesSpec
from labelspace.features.words import WordsSpec

PARTS = ["apple", "saw ", " ", "\n", "a", "苹", "é", "?", "the ", "\u200b"]


def awkward_texts(count):
    """Runs of one part, from a single one to thousands, so that every cut falls somewhere odd."""
    rng = np.random.default_rng(0)
    for _ in range(count):
        runs = rng.choice(PARTS, 25), rng.choice([1, 1, 1, 2, 99, 101, 600, 3000], 25)
        yield "".join(str(part) * int(repeats) for part, repeats in zip(*runs, strict=True))


def test_an_encoder_gets_the_same_pieces(encoder, tmp_path):
    pieces = PiecesSpec(encoder=str(encoder), max_tokens=9).at(tmp_path)
    pieces.fit([], Resources(tmp_path))
    texts = [*awkward_texts(20), "a" * 900 + " " + "\u200b" * 3000 + "apple"]
    found = pieces.transform(texts)
    for row, text in enumerate(texts):
        assert found[row].tolist() == pieces.tokenizer.encode(text).ids


@pytest.mark.parametrize("stopwords", ["none", "sklearn"])
def test_a_word_model_gets_the_same_words(tmp_path, stopwords):
    spec = WordsSpec(vectors="none", stopwords=stopwords, max_words=7, vocabulary=9, min_count=1)
    featurizer = spec.at(tmp_path)
    featurizer.fit(["apple"], Resources(tmp_path))
    for text in awkward_texts(60):
        assert featurizer.split(text) == featurizer._all_words(text)[:7]


@pytest.mark.parametrize("text", ["word " * 200_000, " " * 1_000_000 + "last word"], ids=len)
def test_only_short_stretches_are_tokenised(text):
    lengths = []

    def tokenize(part):
        lengths.append(len(part))
        return words(part)

    assert words(leading_text(text, tokenize, 50))[:50] == words(text)[:50]
    assert max(lengths) < 5000
