"""Texts keep their splits when the data is corrected, extended, cut or reordered."""

from collections import Counter, defaultdict

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelspace import InputError
from labelspace.data import splits
from labelspace.data.rows import Row, write_rows
from labelspace.datasets import known_splits, prepare
from labelspace.datasets.schema import Dataset
from labelspace.files import read_json, write_json

DATASET = Dataset(file="table.csv")
RANDOM_ROWS = st.lists(
    st.builds(
        Row,
        st.just("1"),
        st.text("aAbcd ", min_size=1, max_size=3),
        st.lists(st.tuples(st.sampled_from("xyz")), max_size=2),
        st.sampled_from([""] * 20 + ["train", "valid", "test"]),
        st.sampled_from([""] * 6 + ["g", "h"]),
        st.none(),
    ),
    min_size=1,
    max_size=40,
)


def labelled(prefix="", **sizes):
    return [
        Row(f"{prefix}{name}{n}", f"{prefix}{name} {n}", [(name,)])
        for name, size in sizes.items()
        for n in range(size)
    ]


def successive_splits(*versions):
    """Split each version of the data in turn, and return the split of each row id in each."""
    known, outcomes = {}, []
    for rows in versions:
        known, assigned = known_splits.extend(known, rows, DATASET)
        outcomes.append({row.id: split for row, split in zip(rows, assigned, strict=True)})
    return outcomes


def prepare_rows(rows, folder, record=None):
    write_rows(rows, folder / "rows.parquet")
    facts = {"nodes": [], "descriptions": {}, "note": "", "spelling": {}}
    write_json(folder / "rows.json", facts)
    prepare.split(DATASET, folder / "rows.parquet", folder / "rows.json", folder, record)


def test_corrected_reordered_removed_and_restored_rows_keep_their_splits(caplog):
    rows = labelled(a=60, b=30, c=10)
    corrected = [row._replace(paths=[("c",)], text=row.text.upper()) for row in rows[:20]]
    first, *later = successive_splits(rows, corrected + rows[20:], rows[::-1], rows[::2], rows)
    assert list(first.values()) == splits.assign(rows, 0.15, 0.15, 0)
    assert all(outcome.items() <= first.items() for outcome in later)
    assert not caplog.text


def test_rows_that_are_added_one_at_a_time_keep_the_shares_of_each_label():
    rows, added = labelled(a=20, b=10), labelled("new ", a=20, b=10, c=20)
    first, *_, last = successive_splits(*(rows + added[:count] for count in range(51)))
    assert first.items() <= last.items()
    sizes = Counter((row.paths[0][0], last[row.id]) for row in rows + added)
    for label, expected in {"a": [28, 6, 6], "b": [14, 3, 3], "c": [14, 3, 3]}.items():
        assert [sizes[label, split] for split in ("train", "valid", "test")] == expected


def test_a_group_that_joins_two_splits_moves_towards_train(caplog):
    rows = labelled(a=20)
    (first,) = successive_splits(rows)
    joined = [next(id for id in first if first[id] == split) for split in ("test", "valid")]
    grouped = [row._replace(group="g") if row.id in joined else row for row in rows]
    _, second = successive_splits(rows, grouped)
    assert second == first | {joined[0]: "valid"}
    assert f"move towards train: rows '{joined[0]}'." in caplog.text


def test_named_splits_come_first(caplog):
    rows = labelled(a=40)
    named = [row._replace(split="test") for row in rows[:5]] + rows[5:]
    first, second = successive_splits(rows, named)
    assert [id for id in second if second[id] == "test"] == [row.id for row in rows[:5]]
    assert all(second[row.id] == first[row.id] for row in rows[5:] if first[row.id] != "test")
    assert "the splits that the data names come first" in caplog.text


def test_data_that_lost_a_whole_split_is_split_anew(caplog):
    rows = labelled(a=40)
    (first,) = successive_splits(rows)
    _, second = successive_splits(rows, [row for row in rows if first[row.id] != "test"])
    assert set(second.values()) == {"train", "valid", "test"}
    assert "no text for test, so the rows are split anew" in caplog.text


@given(RANDOM_ROWS, RANDOM_ROWS)
def test_nothing_straddles_and_the_record_repeats_the_splits(old, new):
    rows = new + old[1:]
    known, _ = known_splits.extend({}, old, DATASET)
    known, assigned = known_splits.extend(known, rows, DATASET)
    splits_of = defaultdict(set)
    for row, split in zip(rows, assigned, strict=True):
        splits_of["text", splits.normal_form(row.text)].add(split)
        if row.group:
            splits_of["group", row.group].add(split)
    assert all(len(found) == 1 for found in splits_of.values())
    assert splits.assign(rows, 0.15, 0.15, 0, known) == assigned


def test_the_split_stage_follows_a_record_that_holds_no_text(tmp_path):
    rows, record = labelled(apple=20, lemon=20), tmp_path / "known.json"
    prepare_rows(rows, tmp_path)
    known = known_splits.of_prepared(tmp_path)
    assert known == known_splits.extend({}, rows, DATASET)[0]
    known_splits.write(record, known)
    assert "apple" not in record.read_text()
    prepare_rows(rows[::-1], tmp_path, record)
    assert known_splits.of_prepared(tmp_path) == known


@pytest.mark.parametrize(
    ("content", "message"),
    [("{", "damaged"), ("[]", "damaged"), ('{"format": 1}', "damaged"), ('{"format": 2}', "newer")],
)
def test_an_unreadable_record_is_refused(tmp_path, content, message):
    (tmp_path / "known.json").write_text(content)
    with pytest.raises(InputError, match=message):
        known_splits.read(tmp_path / "known.json")


def test_rows_with_no_label_are_stratified_and_written(tmp_path):
    unlabelled = [row._replace(paths=[]) for row in labelled(none=20)]
    prepare_rows(labelled(a=1, b=1) + unlabelled, tmp_path)
    for name, size in {"train": 14, "valid": 3, "gold": 3}.items():
        labels = pd.read_parquet(tmp_path / f"{name}.parquet")["labels"]
        assert sum(len(each) == 0 for each in labels) == size
    assert read_json(tmp_path / "dataset.json")["levels"] == {
        "train": [2],
        "valid": [0],
        "test": [0],
    }
    assert read_json(tmp_path / "taxonomy.json")["multi"]
