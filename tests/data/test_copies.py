"""Near-copies and groups stay in one split, also where the splits go by time."""

import random
from collections import Counter

import pytest

from labelspace import InputError
from labelspace.data import splits
from labelspace.data.copies import fingerprints, group_numbers, is_known
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.datasets import parsing, prepare
from labelspace.datasets.schema import Dataset

DRAW = random.Random(0)
TEXTS = [" ".join(f"w{DRAW.randrange(9999)}" for _ in range(6)) for _ in range(60)]
DISCLAIMER = "This message is private. " + " ".join(f"clause{n}" for n in range(40))
FORMS = [
    "{}",
    "{}!!",
    '"{}"',
    "RE: Fwd: {}",
    "[Ticket {n}] {}",
    "Hi team, {}",
    "please {}",
    "{} john smith acme support",
    "{} -- Name{n} Smith",
    "Urgent: {}.\n\nKind regards,\nName{n}\n" + DISCLAIMER,
]
SIGNED = ["{} sent from my phone", "{} best regards name{n}"]


def variants(forms):
    return [form.format(text, n=DRAW.randrange(9999)) for text in TEXTS for form in forms]


@pytest.mark.parametrize(
    "forms", [FORMS, *([FORMS[0], form] for form in FORMS[1:]), FORMS[-2:], SIGNED]
)
def test_a_text_and_its_near_copies_are_one_group(forms):
    expected = [number for number in range(len(TEXTS)) for _ in forms]
    assert group_numbers(variants(forms)).tolist() == expected


@pytest.mark.parametrize(
    "texts",
    [
        [f"my card was charged twice for order {n}" for n in range(5)],
        [f"charged twice and locked out, case {n}" for n in range(5)],
        [f"the password link fails for this account of mine again\n{text}" for text in TEXTS],
        [f"{text}\n{DISCLAIMER}" for text in TEXTS],
        ["the parcel never came", *(f"the parcel never came {n}" for n in range(40))],
        ["?", "!", "\N{GRINNING FACE}", "yes", "yes and no", "RE:"],
    ],
)
def test_a_template_or_a_shared_signature_links_nothing(texts):
    assert group_numbers(texts).tolist() == list(range(len(texts)))


def test_groups_and_copies_link_each_other():
    texts = ["a b c", "other", "A b c.", "last", "alone"]
    assert group_numbers(texts, ["", "g", "g", "h", ""]).tolist() == [0, 0, 0, 1, 2]
    assert group_numbers(texts, near=False).tolist() == [0, 1, 2, 3, 4]
    assert group_numbers([]).tolist() == []


def test_a_text_is_known_again_with_or_without_its_signature():
    signed = [f"RE: {text}. Regards, Jo" for text in TEXTS]
    for stored, asked in ((TEXTS, signed), (signed, TEXTS)):
        known = is_known(asked, map(fingerprints, stored[:30]))
        assert known.tolist() == [True] * 30 + [False] * 30


def test_near_copies_share_a_split_a_fold_and_the_test_labels_group(tmp_path):
    texts = variants(["{}", "{}.", "RE: {}"])
    lines = (f"{text},{'ab'[n // 3 % 2]}\n" for n, text in enumerate(texts))
    (tmp_path / "t.csv").write_text("text,label\n" + "".join(lines))
    dataset = Dataset(file="t.csv", folds=3)
    parsing.parse(dataset, [tmp_path / "t.csv"], tmp_path / "parsed.parquet")
    prepare.split(dataset, tmp_path / "parsed.parquet", tmp_path / "parsed.json", tmp_path)
    train, test = Corpus.load(tmp_path, "train"), Corpus.load(tmp_path, "test")
    originals = [(int(row) - 2) // 3 for row in train.ids]
    assert set(Counter(zip(originals, train.folds, strict=True)).values()) == {3}
    assert set(Counter(test.groups).values()) == {3}


def test_texts_that_are_all_near_copies_of_two_are_still_split(caplog):
    rows = [Row("", f"{name} is here" + "!" * n, [(name,)]) for name in "ab" for n in range(9)]
    assert set(splits.assign(rows, 0.2, 0.2, 0)) == {"train", "valid", "test"}
    assert "Scores will be higher" in caplog.text


def dated(times, **more):
    return [Row(str(n), f"text {n}", [("a",)], time=time, **more) for n, time in enumerate(times)]


def test_the_oldest_rows_train_and_the_newest_test():
    rows = dated([None, *range(19, 0, -1)])
    known = {splits.text_hash(row.text): "train" for row in rows}
    found = splits.assign(rows, 0.2, 0.1, 0, known)
    assert found == ["train"] + ["test"] * 2 + ["valid"] * 4 + ["train"] * 13
    assert splits.has_own_valid(rows) and not splits.has_own_valid(dated([None]))


def test_a_new_row_of_an_old_text_or_group_does_not_test(caplog):
    rows = dated(range(20))
    rows[19] = rows[19]._replace(text="RE: text 0")
    rows[1], rows[18] = rows[1]._replace(group="g"), rows[18]._replace(group="g")
    found = splits.assign(rows, 0.1, 0.1, 0)
    assert found == ["train"] * 14 + ["valid"] * 2 + ["test"] * 2 + ["train"] * 2
    assert "2 rows are new enough to test" in caplog.text


def test_rows_of_one_time_share_a_split():
    found = splits.assign(dated([1, 2] + [3] * 18), 0.15, 0.15, 0)
    assert found == ["train", "valid"] + ["test"] * 18
    given = [Row("t", "given", [("a",)], "test")]
    assert splits.assign(dated([2, 1, 1]) + given, 0.15, 0.15, 0)[:2] == ["valid", "train"]
    with pytest.raises(InputError, match="the rows have 2"):
        splits.assign(dated([1, 2, 2]), 0.15, 0.15, 0)
