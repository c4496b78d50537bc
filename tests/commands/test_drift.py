"""`labelspace drift`, and `labelspace.drift`."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import labelspace
import toy
from labelspace.evaluation.confidence import confidence
from labelspace.model.predictor import Predictor
from labelspace.upkeep import drift
from project import write_csv

FAMILIAR, LABELS = toy.corpus("flat", (80, 40, 28, 20), seed=1)
NEW = [f"wifi router {a} {b}" for a in ("down", "slow", "lost") for b in "abcdefghij"]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    texts, labels = toy.corpus("flat", (240, 120, 80, 60))
    fitted = labelspace.TextClassifier("tfidf-linear").fit(pd.DataFrame({"body": texts}), labels)
    fitted.save(folder := tmp_path_factory.mktemp("drift") / "model")
    return folder


def test_a_new_topic_is_found_by_every_door(command, tmp_path, model):
    texts = [*FAMILIAR, *NEW, "", "<script>alert(1)</script>"]
    write_csv(tmp_path / "new.csv", enumerate(texts), ("n", "body"))
    status, out, _ = command("drift", model, "new.csv", "--json", "--out", "march")
    found = json.loads(out)
    assert status == 0 and (found["rows"], found["empty_rows"]) == (len(texts) - 1, 1)
    assert found["drifted"] is True and found["notes"] == []
    assert found["unfamiliar_share"] >= len(NEW) / len(texts)
    assert found["estimated_accuracy"] == pytest.approx(len(FAMILIAR) / found["rows"], abs=0.07)
    topic = found["new_topics"][0]
    assert topic["rows"] == len(NEW) and set(topic["key_words"][:2]) == {"wifi", "router"}
    assert set(topic["examples"]) < set(NEW)

    assert found.items() <= json.loads((tmp_path / "march/drift.json").read_text()).items()
    assert "wifi" in (tmp_path / "march/report.html").read_text()
    in_python = labelspace.drift(labelspace.load(model), pd.DataFrame({"body": texts}))
    assert in_python.to_dict() | {"model": str(model), "data": "new.csv"} == found
    assert labelspace.drift(model, texts).new_topics == found["new_topics"]
    assert "wifi" in in_python._repr_html_() and "wifi" in repr(in_python)
    status, out, _ = command("drift", model, "new.csv", "--out", "march")
    assert status == 0 and "wifi" in out


def test_a_new_mix_of_known_labels_moves_shares_and_is_no_drift(model):
    usual = labelspace.drift(model, FAMILIAR)
    assert usual.drifted is False and usual.new_topics == [] and usual.estimated_accuracy > 0.95
    assert not any(each["moved"] for each in usual.label_shares)
    found = labelspace.drift(model, toy.corpus("flat", (40, 20, 14, 100), seed=2)[0])
    first = found.label_shares[0]
    assert found.drifted is False and (first["label"], first["rows"]) == ("saw", 100)
    assert first["moved"] and first["usual_share"] == pytest.approx(0.12, abs=0.02)


def test_topics_in_a_large_file_come_from_a_sample(model, monkeypatch):
    monkeypatch.setattr(drift, "MAX_TEXTS_CLUSTERED", 100)
    found = labelspace.drift(model, FAMILIAR + 10 * NEW)
    assert found.new_topics[0]["rows"] == pytest.approx(10 * len(NEW), rel=0.15)
    assert "estimates" in found.notes[0]


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_a_model_without_held_out_results_says_what_it_cannot_tell(name):
    found = labelspace.drift(Path(__file__).parents[1] / "models" / name, FAMILIAR + NEW)
    assert found.drifted is None and found.unfamiliar_share is None
    assert 0 < found.estimated_accuracy <= 1 and found.label_shares
    assert "Train it again" in found.notes[0] and "Train it again" in repr(found)


def test_a_released_model_is_judged_by_its_precision_curve(model):
    predictor = Predictor.load(model)
    scores, decision = predictor.scores(FAMILIAR), predictor.serving_decision
    sure = confidence(
        decision.probabilities(scores), decision.labels(scores), decision.taxonomy, True
    )
    cutoffs = [0.0, *sorted(set(sure.tolist()))]
    answered = [int((sure >= cutoff).sum()) for cutoff in cutoffs]
    summary = predictor.summary.model_validate({"precision_curve": [cutoffs, answered, answered]})
    released = replace(predictor, profile=None, summary=summary)
    assert drift.find_drift(released, toy.corpus("flat", seed=2)[0]).drifted is False
    found = drift.find_drift(released, FAMILIAR + NEW)
    assert found.drifted and "wifi" in found.new_topics[0]["key_words"]
    assert "earlier release" in found.notes[0]


def test_what_cannot_be_watched_is_refused(command, tmp_path, model):
    write_csv(tmp_path / "other.csv", [["1", "apple"]], ("n", "text"))
    write_csv(tmp_path / "empty.csv", [["1", ""]], ("n", "body"))
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/report.html").write_text("my own")
    assert "trained on 'body'" in command("drift", model, "other.csv")[2]
    assert "too few" in command("drift", model, "other.csv", "--text", "text")[1]
    assert "has no texts" in command("drift", model, "empty.csv")[2]
    assert "would delete" in command("drift", model, "empty.csv", "--out", "mine")[2]
    assert "would change" in command("drift", model, "empty.csv", "--out", model / "new")[2]
