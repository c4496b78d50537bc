"""The labels and columns of an answer: the model's own reading, its levels, and a label map."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import labelspace
import toy
from labelspace.evaluation.abstention import HeldOut
from labelspace.exported.predict import Model
from labelspace.io.options import Columns
from labelspace.io.reading import reading_notes
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor
from labelspace.model.summary import Summary
from project import read_csv, write_csv


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """A model as if it had been trained with --text title --text body --label team --label 2."""
    folder = tmp_path_factory.mktemp("saved") / "model"
    labelspace.TextClassifier(refit=False).fit(*toy.corpus("tree", (100,) * 4)).save(folder)
    predictor = Predictor.open(folder)
    predictor.notes = reading_notes(Columns(text=("title", "body"), label=("team", "2")), {})
    predictor.save()
    return folder


def scoring(folder, ends):
    """The model without calibration. A text is the number of a row of its leaves' scores."""
    predictor = Predictor.load(folder)
    tree, rule = predictor.taxonomy, predictor.decision
    scores = np.array(ends) if tree.multi else np.array(ends) @ tree.lineage[tree.leaves]
    predictor.decision = replace(rule, threshold=0.5, rarity=0, sharpness=1, shift=0)
    predictor.scores = lambda texts: scores[list(map(int, texts))]
    return predictor


def test_every_door_reads_the_trained_columns_and_gives_each_level(command, model, tmp_path):
    table = pd.DataFrame({"text": "anvil", "body": ["zest", None], "title": ["sour", "nail"]})
    table.to_csv(tmp_path / "in.csv", index=False)
    write_csv(tmp_path / "map.csv", [["hammer", "mallet"]], ["old", "new"])
    options = ["--precision", 0.9, "--top-k", 2, "--explain"]
    assert command("predict", model, "in.csv", "--out", "out.jsonl", *options)[0] == 0
    written = pd.read_json(tmp_path / "out.jsonl", lines=True).iloc[:, 3:]
    assert written["prediction_team"].tolist() == ["fruit", "tool"]
    assert written["prediction_column_2"].tolist() == ["lemon", "hammer"]

    keywords = {"precision": 0.9, "top_k": 2, "explain": True}
    exported = Model(labelspace.export(model, tmp_path / "export")).predict(table, **keywords)
    for found in (labelspace.load(model).answer(table, **keywords), pd.DataFrame(exported)):
        pd.testing.assert_frame_equal(found, written, check_dtype=False, atol=1e-5)

    assert command("predict", model, "in.csv", "--out", "o.csv", "--label-map", "map.csv")[0] == 0
    assert command("export", model, "--out", "export", "--label-map", "map.csv")[0] == 0
    for rows in (read_csv(tmp_path / "o.csv"), Model(tmp_path / "export").predict(table)):
        assert [row["prediction"] for row in rows] == ["fruit > lemon", "tool > mallet"]


def test_a_file_that_lacks_a_trained_column_is_refused(command, model, tmp_path):
    write_csv(tmp_path / "in.csv", [["zest", "nail"]], ["body", "text"])
    status, _, said = command("predict", model, "in.csv", "--out", "out.csv")
    assert status == 1 and "trained on 'title' and 'body'" in said
    assert command("predict", model, "in.csv", "--out", "out.csv", "--text", "text")[0] == 0
    assert read_csv(tmp_path / "out.csv")[0]["prediction_2"] == "hammer"


def test_merged_classes_add_their_probabilities(model, caplog):
    predictor = scoring(model, [[0.3, 0.3, 0.4, 0]])
    label_map = {"fruit > apple": "fruit > lemon", "pear": "fruit"}
    (row,) = Answerer(predictor, AnswerOptions(top_k=9), label_map).rows(["0"])
    assert (row["prediction"], row["confidence"]) == ("fruit > lemon", 0.6)
    assert (row["prediction_2"], row["confidence_2"]) == ("tool > hammer", 0.4)
    assert "prediction_4" not in row and "'pear', and there is no such label" in caplog.text


def test_a_merged_label_has_the_precision_of_the_merged_answers(model):
    """Apples and lemons cannot be told apart, but are sure together."""
    predictor = scoring(model, [[0.5, 0.49, 0.005, 0.005]])
    tree, scores = predictor.taxonomy, predictor.scores(["0"] * 100)
    gold = tree.lineage[tree.leaves[[0, 1] * 50]].astype(bool)
    held_out = HeldOut.of(scores, predictor.decision.labels(scores), gold)
    predictor.summary, options = Summary(held_out=held_out), AnswerOptions(precision=0.95)
    (plain,) = Answerer(predictor, options).rows(["0"])
    assert (plain["prediction"], plain["prediction_2"]) == ("fruit", None)
    (merged,) = Answerer(predictor, options, {"apple": "lemon"}).rows(["0"])
    assert merged["prediction"] == "fruit > lemon"


def test_labels_that_do_not_exclude_each_other_take_the_highest_probability(tmp_path):
    labelspace.TextClassifier(refit=False).fit(*toy.corpus("multipath")).save(tmp_path / "model")
    # The nodes are fruit, tool, apple, lemon, hammer and saw.
    predictor = scoring(tmp_path / "model", [[0.95, 0.1, 0.9, 0.7, 0.1, 0.1]])
    merged = Answerer(predictor, label_map={"lemon": "apple"}).rows(["0"])
    assert merged == [{"prediction": ["fruit > apple"], "confidence": 0.9}]
    moved = Answerer(predictor, label_map={"lemon": "tool > lemon"}).rows(["0"])
    assert moved == [{"prediction": ["fruit > apple", "tool > lemon"], "confidence": 0.7}]
