"""Splitting texts into words, and the featurizers over words."""

import gzip
from collections import Counter
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import upstream
from labelspace import InputError
from labelspace.data.text import words
from labelspace.datasets.resources import Resources
from labelspace.features import ngrams
from labelspace.features.stopwords import read_stopwords
from labelspace.features.vectors import from_glove
from labelspace.features.word_graph import WINDOW, WordGraphSpec, neighbourhoods
from labelspace.features.words import WordsSpec
from labelspace.files import read_json

WORD_SETTINGS = {
    "vectors": "none",
    "stopwords": "none",
    "max_words": 9,
    "vocabulary": 9,
    "min_count": 1,
}
HEART, FROWN = "❤\ufe0f", "☹\ufe0f"
SCOTLAND = "🏴\U000e0067\U000e0062\U000e0073\U000e0063\U000e0074\U000e007f"
EMOJI = [
    *(HEART, FROWN, "‼\ufe0f", "™\ufe0f", "😀"),
    *("👍", "👍🏽", "✌🏿"),
    *("👨\u200d👩\u200d👧", "👩🏽\u200d⚕\ufe0f", f"{HEART}\u200d🔥", "🏳\ufe0f\u200d🌈"),
    *("🇩🇪", "🇪🇸", SCOTLAND),
    *("1\ufe0f\u20e3", "#\ufe0f\u20e3"),
]


@given(st.lists(st.sampled_from(EMOJI), min_size=1), st.sampled_from(["", " "]))
def test_each_emoji_is_a_word_of_its_own(emoji, gap):
    expected = [each.replace("\ufe0f", "") for each in emoji]
    assert words(gap.join(["Room2", *emoji, "ok"])) == ["room2", *expected, "ok"]


def test_variation_selectors_make_no_difference():
    assert words("❤ ❤\ufe0e ❤\ufe0f \ufe0f 葛\U000e0100") == ["❤", "❤", "❤", "葛"]


@given(st.text("aZ9 .-éß\u0301İΣя中カ©®™‼½😀"))
def test_other_text_is_split_as_in_version_1(text):
    assert words(text) == words(text, version=1)


@pytest.mark.parametrize(
    "spec",
    [
        WordsSpec(**WORD_SETTINGS),
        WordGraphSpec(**WORD_SETTINGS, centres=2, slots=2),
        ngrams.NgramsSpec(vocabulary=9),
    ],
    ids=lambda spec: spec.kind,
)
def test_a_featurizer_stored_without_a_version_keeps_the_old_splitting(spec, tmp_path):
    spec.at(tmp_path).fit([HEART, FROWN], Resources(tmp_path))
    found = spec.at(tmp_path).transform([HEART, FROWN])
    assert not np.array_equal(found[0], found[1])
    (tmp_path / "metadata.json").unlink()
    found = spec.at(tmp_path).transform([HEART, FROWN])
    assert np.array_equal(found[0], found[1])


@pytest.mark.parametrize(
    ("texts", "vocabulary"),
    [
        (["b a", "b c", "b a"], ["b", "a", "b a"]),
        (["c", "b", "a", "d"], ["a", "b", "c"]),
        ([*["a"] * 300, "b"], ["a", "b"]),
        (["a " + "b" * ngrams.MAX_SHORT_LENGTH], ["a", "b" * ngrams.MAX_SHORT_LENGTH]),
        (["", "?"], [""]),
    ],
    ids=["words-first", "ties", "word-seen-once", "pair-seen-once-in-long-texts", "no-words"],
)
def test_ngrams_keep_the_terms_in_most_texts(texts, vocabulary, tmp_path):
    featurizer = ngrams.NgramsSpec(vocabulary=3).at(tmp_path)
    featurizer.fit(texts, Resources(tmp_path))
    assert read_json(tmp_path / "vocabulary.json") == vocabulary
    for some_texts in (texts, []):
        matrix = featurizer.tfidf(featurizer.transform(some_texts), pairs=True)
        assert matrix.shape == (len(some_texts), len(vocabulary))


@given(st.lists(st.sampled_from("abcde"), min_size=1, max_size=12))
def test_a_walk_starts_with_the_heaviest_edges(text):
    windows = [text[start : start + WINDOW] for start in range(max(len(text) - WINDOW + 1, 1))]
    weights = Counter(pair for window in windows for pair in permutations(window, 2))
    for centre, *visited in neighbourhoods(text, centres=5, slots=5):
        adjacent = [word for word in set(text) - {centre} if weights[centre, word]]
        expected = sorted(adjacent, key=lambda word: (-weights[centre, word], word))
        assert visited[: len(expected)] == expected


def test_an_ordered_grid_numbers_runs_of_adjacent_words(tmp_path):
    graph = WordGraphSpec(**WORD_SETTINGS, centres=1, slots=3, ordered=True).at(tmp_path)
    graph.fit(["a b c a"], Resources(tmp_path))
    a, b = graph.ids["a"], graph.ids["b"]
    grids = graph.transform(["a b c a", "", "b"])
    assert grids.lengths.tolist() == [1, 0, 1]
    assert grids.values.tolist() == [[[a, 0], [b, 0], [a, 1]], [[b, 0], [0, 0], [0, 0]]]


def test_stop_words_take_the_form_of_split_words(tmp_path):
    upstream.put(tmp_path / "own.txt", f"\ufeffCafe\u0301\r\n{HEART}\r\n")
    assert read_stopwords("own.txt", Resources(tmp_path)) == words(f"café {HEART}")


@pytest.mark.parametrize(
    ("word", "encoding"), [("café", "cp1252"), ("café", "utf-16"), ("cafe", "utf-16-le")]
)
def test_files_that_are_not_utf8_are_refused(word, encoding, tmp_path):
    path = upstream.put(tmp_path / "own.txt", f"the 1 2\n{word} 3 4\n".encode(encoding))
    with pytest.raises(InputError, match=r"own\.txt.*UTF-8"):
        read_stopwords("own.txt", Resources(tmp_path))
    with pytest.raises(InputError, match=r"own\.txt.*UTF-8"):
        from_glove(path, "own.txt", [word])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("own.gz", gzip.compress(b"a 1 2\n")[:-9], "damaged"),
        ("own.gz", b"a 1 2\n", "damaged"),
        ("glove.6B.50d", upstream.zipped({"glove.6B.300d.txt": ""}), "50d.txt"),
        ("own.txt", b"b 1 2\na 1 nan\n", "line 2"),
        ("own.txt", b"b 1 2\na 1\n", "line 2"),
        ("own.txt", b"a,1,2\n", "no vectors"),
    ],
    ids=["cut", "not-gzip", "no-member", "nan", "short-row", "commas"],
)
def test_a_damaged_vector_file_is_refused(name, content, message, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        from_glove(tmp_path / name, name, ["a"])
