"""What an evaluation scores, what it compares with, and its verdicts."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import labelspace
import toy
from labelspace import InputError, TextClassifier
from labelspace.automl.fit import add_seen
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.outcome import Outcome
from labelspace.model.card import write_card
from labelspace.model.manifest import Manifest
from labelspace.model.seen import Seen
from labelspace.model.summary import Summary
from labelspace.upkeep.evaluation import against
from labelspace.upkeep.verdict import judge
from project import ROOT


def table(name, seed, sizes=(60, 30, 20, 14)):
    """Texts that no other table has."""
    texts, labels = toy.corpus("tree", sizes, seed)
    texts = [text.replace(" ", f" {name}{number} ", 1) for number, text in enumerate(texts)]
    return pd.DataFrame({"text": texts, "label": labels})


TRAIN, TEST, NEW = table("train", 0), table("test", 1), table("new", 2)
HAMMER, SAW = "tool > hammer", "tool > saw"


def published(folder, train, test_answers):
    """A model as `compare` leaves it: it has learnt its test texts, and stores earlier answers."""
    both = pd.concat([train, TEST])
    TextClassifier(path_sep=" > ", refit=False).fit(both.text, both.label).save(folder)
    tree = Taxonomy.load(folder / "taxonomy.json")
    gold, answers = (tree.close(tree.encode([n] for n in x)) for x in (TEST.label, test_answers))
    add_seen(folder, Seen.of_test(train.text, list(TEST.text), Outcome(tree, gold, answers)))
    summary = Summary.read(folder).model_copy(update={"learnt_from": ("valid", "test")})
    write_card(folder, Manifest.read(folder), summary)
    return folder


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return published(tmp_path_factory.mktemp("saved") / "model", TRAIN, TEST.label)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """It answers new texts as well as `model`, but took every hammer of its test for a saw."""
    folder = tmp_path_factory.mktemp("saved") / "earlier"
    return published(folder, TRAIN[:80], TEST.label.replace(HAMMER, SAW))


def test_seen_rows_give_no_change(model):
    copies = TRAIN.assign(text="RE: " + TRAIN.text + ".")
    result = labelspace.evaluate(model, pd.concat([copies, TEST]))
    assert (result["seen_rows"], result["change"], result["verdict"]) == (248, None, None)


def test_the_change_comes_from_the_unseen_rows_alone(model):
    result = labelspace.evaluate(model, pd.concat([TRAIN, NEW.assign(label=SAW)]))
    assert (result["rows"], result["seen_rows"]) == (248, 124)
    assert result["accuracy"] == (124 + 14) / 248
    assert result["change"]["accuracy"] == pytest.approx(14 / 124 - 1)
    assert result["verdict"] == "worse" and "Worse than" in result._repr_html_()
    assert [each["label"] for each in result["moved_labels"]] == [SAW]
    assert json.loads(result.to_json())["labels"][SAW]["support"] == result.labels.support[SAW]


def test_only_the_named_test_rows_are_scored(model):
    both = pd.concat([TRAIN.assign(part="train"), NEW[:30].assign(part="test")])
    for result in (
        labelspace.evaluate(model, both, split="part"),
        labelspace.evaluate(model, TRAIN, test=NEW[:30]),
    ):
        assert (result["rows"], result["seen_rows"], result["other_rows"]) == (30, 0, 124)


def test_parent_labels_are_scored_at_their_depth(earlier):
    parents = NEW.assign(label=NEW.label.str.split(" > ").str[0])
    result = labelspace.evaluate(earlier, parents)
    assert (result["depth"], result["accuracy"], result["macro_f1"]) == (1, 1, 1)
    assert set(result["change"].values()) == {0}
    mixed = labelspace.evaluate(earlier, pd.concat([parents[:50], NEW[50:]]))
    assert (mixed["depth"], mixed["accuracy"]) == (None, 1) and "50 of" in mixed["notes"][0]


def test_absent_labels_are_no_fall(model):
    result = labelspace.evaluate(model, NEW[NEW.label == SAW])
    assert (set(result["change"].values()), result["verdict"]) == ({0}, "level")


def test_a_label_map_renames_the_rows_the_answers_and_the_old_test(earlier):
    result = labelspace.evaluate(earlier, NEW, label_map={HAMMER: SAW})
    assert (result["accuracy"], result["change"]["accuracy"]) == (1, 0)
    assert HAMMER not in result["labels"] and result["labels"][SAW]["support"] == 34


def test_copies_do_not_narrow_an_interval(model):
    once = NEW.assign(label=[SAW] * 30 + list(NEW.label[30:]))
    single, repeated = (labelspace.evaluate(model, pd.concat([once] * n)) for n in (1, 5))
    assert repeated["intervals"] == {k: pytest.approx(v) for k, v in single["intervals"].items()}


def test_a_model_is_judged_on_its_test_texts_by_its_answers_from_before(model, earlier):
    both = pd.concat([TRAIN, TEST])
    rows = [Row("", text, [tuple(label.split(" > "))]) for text, label in both.to_numpy()]
    found = against(model, earlier, rows)
    assert (found["verdict"], found["rows"], found["seen_rows"]) == ("better", 124, 124)
    assert found["margins"]["accuracy"] == pytest.approx(20 / 124)
    assert found["moved_labels"][-1] == found["moved_labels"][-1] | {"label": HAMMER, "before": 0}
    assert labelspace.evaluate(model, both, against=earlier)["against"] == found


def test_no_verdict_meets_no_requirement(model, earlier):
    with pytest.raises(RuntimeError, match="none compares them fairly"):
        labelspace.evaluate(model, TRAIN, against=earlier, require="not-worse")
    with pytest.raises(InputError, match="better or not-worse"):
        labelspace.evaluate(model, NEW, against=earlier, require="best")


def test_each_model_reads_its_own_columns(model):
    other = TextClassifier(path_sep=" > ", refit=False)
    other.fit(TRAIN[["text"]].set_axis(["body"], axis=1), TRAIN.label)
    found = labelspace.evaluate(model, NEW.assign(body="saw blade timber"), against=other)
    assert (found["accuracy"], found["against"]["scores"]["accuracy"]) == (1, 14 / 124)
    released = ROOT / "tests/models/format-2"
    found = labelspace.evaluate(other, NEW.rename(columns={"text": "body"}), against=released)
    assert found["against"]["rows"] == 124


def test_rare_labels_that_the_test_lacked_are_no_fall():
    tree, one_hot = Taxonomy.of((f"{n:02}",) for n in range(20)), sparse.eye_array(20, dtype=bool)
    tested, one_hot = np.arange(900) % 3, one_hot.tocsr()
    before = Outcome(tree, one_hot[tested], one_hot[tested])
    true, answers = np.r_[tested, 3:20], np.r_[tested, 19:2:-1]
    found = judge(Outcome(tree, one_hot[true], one_hot[answers]), before, paired=False)
    assert found["margins"]["specific_macro_f1"] == found["margins"]["macro_f1"] == 0


def test_equal_models_are_level_and_no_label_moves():
    rng, tree = np.random.default_rng(0), Taxonomy.of((f"{n:02}",) for n in range(40))
    one_hot, found = sparse.eye_array(40, dtype=bool, format="csr"), []
    for _ in range(30):
        true = rng.integers(40, size=400)
        answers = (np.where(rng.random(400) < 0.7, true, rng.integers(40, size=400)) for _ in "ab")
        found.append(judge(*(Outcome(tree, one_hot[true], one_hot[a]) for a in answers), True))
    assert sum(each["verdict"] != "level" for each in found) <= 3
    assert sum(bool(each["moved_labels"]) for each in found) <= 1
