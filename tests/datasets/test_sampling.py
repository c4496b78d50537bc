from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelspace import InputError
from labelspace.data.rows import Row
from labelspace.datasets.sampling import long_tail_sizes, sampled
from labelspace.datasets.schema import Sample

LABELS = ["a"] * 500 + ["b"] * 300 + ["c"] * 100
ROWS = [
    Row(f"{split}{n}", "text", [(label,)], split)
    for split in ("train", "valid", "test")
    for n, label in enumerate(LABELS)
]


def training_rows(**sample):
    rows = sampled(ROWS, Sample(**sample), seed=0)
    assert [row for row in rows if row.split != "train"] == ROWS[len(LABELS) :]
    return [row for row in rows if row.split == "train"]


def test_each_kind_of_sample_leaves_valid_and_test_alone():
    def counts(**sample):
        return Counter(row.paths[0][0] for row in training_rows(**sample))

    assert counts(texts_per_class=150) == {"a": 150, "b": 150, "c": 100}
    assert counts(imbalance_ratio=16) == {"a": 229, "b": 57, "c": 14}
    small, large = ({row.id for row in training_rows(train_size=size)} for size in (30, 200))
    assert len(small) == 30 and small < large


@given(st.lists(st.integers(1, 5000), min_size=2, max_size=30), st.floats(1, 1000))
def test_every_ratio_can_be_drawn_and_has_the_same_total(counts, ratio):
    counts = sorted(counts, reverse=True)
    sizes = long_tail_sizes(counts, ratio)
    assert (sizes <= counts).all() and sizes.min() >= 1
    assert abs(sizes.sum() - long_tail_sizes(counts, 1).sum()) <= 1.5 * len(counts)


def test_a_sample_that_cannot_be_drawn_is_refused():
    with pytest.raises(InputError, match="only 900 training texts"):
        training_rows(train_size=901)
    with pytest.raises(InputError, match="exactly one label"):
        sampled([Row("1", "x", [("a",), ("b",)], "train")], Sample(imbalance_ratio=2), 0)
