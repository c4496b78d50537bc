from collections import Counter, defaultdict

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import upstream
from labelspace import InputError
from labelspace.data import splits
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets import parsing, prepare
from labelspace.datasets.resources import Resources
from labelspace.datasets.schema import Dataset
from labelspace.features.words import UNKNOWN, WordsSpec

ROWS = st.builds(
    Row,
    st.just("1"),
    st.text("aAb c", min_size=1, max_size=3),
    st.lists(st.tuples(st.sampled_from("uvwxyz")), min_size=1, max_size=2),
    st.just(""),
    st.sampled_from(["", "", "", "g", "h"]),
    st.none(),
)


@given(st.lists(ROWS, min_size=1, max_size=40), st.integers(0, 3))
def test_repeats_and_groups_never_straddle_and_no_label_leaves_train(rows, seed):
    found, places = splits.assign(rows, 0.2, 0.2, seed), defaultdict(set)
    for row, split in zip(rows, found, strict=True):
        for key in (splits.normal_form(row.text), ("group", row.group), *row.paths):
            places[key].add(split)
    assert all(len(places[splits.normal_form(row.text)]) == 1 for row in rows)
    assert all(len(places["group", name]) <= 1 for name in "gh")
    assert all("train" in places[path] for row in rows for path in row.paths)
    assert found == splits.assign(rows, 0.2, 0.2, seed)


def labelled(**sizes):
    return [
        Row(f"{name}{n}", f"{name} {n}", [(name,)])
        for name, size in sizes.items()
        for n in range(size)
    ]


def test_the_papers_imbalance_and_split():
    pool = labelled(positive=14_000, negative=1_600)
    drawn = splits.imbalanced(pool * 2, {"positive": 9, "negative": 1}, 15_000, 0)
    assert len({row.text for row in drawn}) == 15_000
    assert drawn != splits.imbalanced(pool, {"positive": 9, "negative": 1}, 15_000, 1)
    found = Counter(
        (split, row.paths[0][0])
        for row, split in zip(drawn, splits.assign(drawn, 0.1, 0.1, 0), strict=True)
    )
    assert sorted(found.values()) == [150, 150, 1200, 1350, 1350, 10_800]
    with pytest.raises(InputError, match=r"7,500 distinct texts of class 'negative'.*1,600"):
        splits.imbalanced(pool, {"positive": 1, "negative": 1}, 15_000, 0)


def test_tiny_classes_fill_train_then_test_then_valid():
    rows = labelled(a=1, b=2, c=3)
    found = sorted(
        zip((row.text[0] for row in rows), splits.assign(rows, 0.1, 0.1, 0), strict=True)
    )
    assert [split for _, split in found] == ["train", "test", "train", "test", "train", "valid"]


def test_given_splits_are_kept_but_for_repeats(caplog):
    rows = [
        row._replace(split="test" if n < 5 else "train") for n, row in enumerate(labelled(a=30))
    ]
    found = splits.assign([*rows, Row("9", "A  9", [("a",)], "test")], 0.2, 0.2, 0)
    assert Counter(found[:5]) == {"test": 5} and set(found[5:]) == {"train", "valid"}
    assert found[-1] == found[9]
    assert "moved there: rows '9'" in caplog.text


def test_a_hierarchy_file_places_labels_and_keeps_those_without_texts(tmp_path, caplog):
    table = upstream.put(
        tmp_path / "t.csv", "text,label\n" + "".join(f"t{n},{'xy'[n % 2]}\n" for n in range(20))
    )
    tree = upstream.put(tmp_path / "h.csv", "parent,child,description\ntop,x,the x\ntop,y,\ny,z,\n")
    dataset = Dataset(file="t.csv", hierarchy="h.csv")
    parsing.parse(dataset, [table, tree], tmp_path / "parsed.parquet")
    prepare.split(dataset, tmp_path / "parsed.parquet", tmp_path / "parsed.json", tmp_path)
    assert Taxonomy.load(tmp_path / "taxonomy.json").names == [
        "top",
        "top > x",
        "top > y",
        "top > y > z",
    ]
    assert "No training text has 'top > y > z'" in caplog.text
    assert list(pd.read_parquet(tmp_path / "test.parquet")) == ["id", "text"]
    assert pd.read_parquet(tmp_path / "gold.parquet")["labels"].str[0].tolist() == ["top"] * 4
    tree.write_text("parent,child\ntop,x\n")
    with pytest.raises(InputError, match=r"t\.csv, row 3: 'y' is not in"):
        parsing.parse(dataset, [table, tree], tmp_path / "parsed.parquet")


@pytest.mark.parametrize(
    ("stopwords", "expected"),
    [
        ("nltk", ["apple", "'s", "caf"]),
        ("sklearn", ["apple", "'s", "thing", "caf"]),
        ("own.txt", ["the", "s", "thing", "café", "苹", "果"]),
    ],
)
def test_only_the_english_lists_clean_text_as_english(tmp_path, stopwords, expected):
    upstream.everything(tmp_path)
    upstream.put(tmp_path / "own.txt", "\ufeffApple\r\n")
    words = WordsSpec(
        vectors="glove.6B.300d", stopwords=stopwords, max_words=9, vocabulary=9, min_count=1
    ).at(tmp_path / "f")
    words.fit(["The apple's thing: café, 苹果"], Resources(tmp_path))
    assert words.split("The apple's thing: café, 苹果") == expected
    assert words.transform(["lemon"]).values.tolist() == [UNKNOWN]
    assert words.table().shape == (len(expected) + 2, 300)
