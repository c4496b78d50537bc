"""`labelspace evaluate`."""

import json

import pytest
from sklearn.metrics import accuracy_score, f1_score

import toy
from labelspace import TextClassifier, load
from labelspace.evaluation.metrics import METRICS
from labelspace.files import read_json
from project import write_csv

ROWS = [
    ("sour zest", "lemon"),
    ("nail anvil", "hammer"),
    ("apple cider", "apple"),
    ("apple cider", "saw"),
    ("nail anvil", "<b>drill"),
    ("", "lemon"),
]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    TextClassifier().fit(*toy.corpus()).save(folder)
    return folder


def test_the_scores_are_scikit_learns_and_an_unknown_label_is_named(command, model, tmp_path):
    status, printed, said = command(
        "evaluate", model, write_csv(tmp_path / "n.csv", ROWS), "--json"
    )
    result, (texts, gold) = json.loads(printed), zip(*ROWS[:-1], strict=True)
    predicted = load(model).predict(texts)
    assert status == 0 and "does not know (1): '<b>drill'" in said
    assert (result["rows"], result["skipped"], result["unknown_labels"]) == (5, 1, {"<b>drill": 1})
    assert result["accuracy"] == accuracy_score(gold, predicted) == 0.6
    assert result["macro_f1"] == pytest.approx(f1_score(gold, predicted, average="macro"))
    low, high = result["intervals"]["micro_f1"]
    assert low < result["micro_f1"] < high and 0 < result["ece"] < 1


def test_labels_without_texts_are_pointed_out(command, model, tmp_path):
    printed = command("evaluate", model, write_csv(tmp_path / "n.csv", ROWS[:2]), "--json")[1]
    result = json.loads(printed)
    assert (result["absent_labels"], result["macro_f1"], result["specific_macro_f1"]) == (2, 0.5, 1)
    assert result.keys() >= METRICS.keys() and result["tail_f1"] == 0


@pytest.mark.parametrize("options", [[], ["--path-sep", " > "]])
def test_several_paths_are_scored_with_their_ancestors(command, tmp_path, options):
    TextClassifier().fit(*toy.corpus("multipath")).save(tmp_path / "model")
    write_csv(tmp_path / "n.csv", [("apple cider nail anvil", "fruit > apple;tool > saw")])
    printed = command("evaluate", "model", "n.csv", "--label-sep", ";", "--json", *options)[1]
    assert json.loads(printed)["micro_f1"] == 0.75


def test_the_report_replaces_only_an_earlier_evaluation(command, model, tmp_path):
    file, out = write_csv(tmp_path / "n.csv", ROWS), tmp_path / "out"
    for _ in range(2):
        assert command("evaluate", model, file, "--out", out)[0] == 0
    page = (out / "report.html").read_text()
    assert "Weakest labels" in page and "&lt;b&gt;drill" in page and "<b>" not in page
    assert read_json(out / "metrics.json")["rows"] == 5
    (out / "metrics.json").unlink()
    assert "did not write" in command("evaluate", model, file, "--out", out)[2]


def test_wholly_other_labels_are_a_mistake_in_the_options(command, model, tmp_path):
    status, _, said = command("evaluate", model, write_csv(tmp_path / "n.csv", [("zest", "a/b")]))
    assert status == 1 and "knows none of the labels" in said and "--path-sep" in said


def test_the_exit_status_follows_the_verdict(command, model, tmp_path):
    texts, labels = toy.corpus()
    swapped = [{"apple": "saw", "saw": "apple"}.get(each, each) for each in labels]
    TextClassifier(refit=False).fit(texts, swapped).save(tmp_path / "bad")
    file = write_csv(tmp_path / "n.csv", zip(*toy.corpus(seed=1), strict=True))
    for first, second, require, verdict, status in [
        (model, "bad", "better", "better", 0),
        (model, model, "not-worse", "level", 0),
        (model, model, "better", "level", 1),
        ("bad", model, "not-worse", "worse", 1),
    ]:
        ended = command(
            "evaluate", first, file, "--against", second, "--require", require, "--json"
        )
        assert (ended[0], json.loads(ended[1])["against"]["verdict"]) == (status, verdict)
    assert "Worse than" in command("evaluate", "bad", file, "--against", model)[1]
    assert "--against" in command("evaluate", model, file, "--require", "better")[2]
