"""`labelspace select`, `labelspace.select`, and the way through Label Studio."""

import json
from xml.etree import ElementTree

import pandas as pd
import pytest

import labelspace
import toy
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions
from labelspace.upkeep import choosing
from project import read_csv, write_csv

FAMILIAR = list(dict.fromkeys(toy.corpus("flat", seed=1)[0]))
UNSURE = "apple cider hammer nail"
TOPICS = [
    [f"{words} {more}" for more in ("today", "again", "please", "now", "still", "sadly")]
    for words in ("wifi router down", "invoice amount wrong")
]


def fitted(kind):
    texts, labels = toy.corpus(kind, (120, 60, 40, 30))
    return labelspace.TextClassifier("tfidf-linear").fit(pd.DataFrame({"body": texts}), labels)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    fitted("flat").save(folder := tmp_path_factory.mktemp("select") / "model")
    return folder


def test_unsure_and_unfamiliar_rows_come_first_and_vary(command, tmp_path, model):
    texts = [*FAMILIAR, *TOPICS[0], *TOPICS[1], *[UNSURE] * 30, ""]
    write_csv(
        tmp_path / "in.csv", [(f"r{n}", text) for n, text in enumerate(texts)], ("id", "body")
    )
    assert command("select", model, "in.csv", "--rows", 20, "--out", "out.csv")[0] == 0
    found = read_csv(tmp_path / "out.csv")
    chosen = [row["body"] for row in found]
    assert list(found[0]) == ["id", "body", "suggestion"] and len(set(chosen)) == 20
    assert all(texts[int(row["id"][1:])] == row["body"] for row in found)
    assert UNSURE in chosen[:5] and all(len(set(chosen[:3]) & set(each)) == 1 for each in TOPICS)
    assert [row["suggestion"] for row in found] == labelspace.load(model).predict(chosen).tolist()

    frame = pd.DataFrame({"n": range(len(texts)), "body": texts}).rename(index="r{}".format)
    in_python = labelspace.select(model, frame, 20)
    assert in_python.index.tolist() == [row["id"] for row in found]
    assert in_python["n"].dtype == int and list(frame) == ["n", "body"]
    assert labelspace.select(model, tmp_path / "in.csv", 20)["body"].tolist() == chosen
    assert labelspace.select(labelspace.load(model), texts, 20)["text"].tolist() == chosen


def test_copies_and_labelled_texts_come_last_in_any_number_of_rounds(model, monkeypatch, caplog):
    monkeypatch.setattr(choosing, "MAX_PICKS_AT_ONCE", 4)
    labelled = toy.corpus("flat", (120, 60, 40, 30))[0][0]
    found = labelspace.select(model, [labelled, UNSURE, f"{UNSURE}!", None, *TOPICS[0]], 100)
    assert sorted(found.index) == [0, 1, 2, *range(4, 10)] and set(found.index[-2:]) == {0, 2}
    assert "only 9 texts" in caplog.text


@pytest.mark.parametrize("kind", ["flat", "multipath"])
def test_label_studio_tasks_come_back_as_labelled_rows(tmp_path, kind):
    model, tasks_file, config = fitted(kind), tmp_path / "tasks.json", tmp_path / "config.xml"
    frame = pd.DataFrame({"body": toy.corpus(kind, seed=1)[0]}).assign(customer=7)
    found = labelspace.select(
        model, frame, 30, out=tasks_file, label_studio=True, label_config=config
    )
    tasks, view = json.loads(tasks_file.read_text()), ElementTree.parse(config).getroot()
    text_tag, control = view
    assert [task["data"][text_tag.get("value")[1:]] for task in tasks] == found["body"].tolist()
    assert {"apple", "saw"} < {choice.get("value") for choice in control.iter("Choice")}
    for task in tasks:
        (result,) = task["predictions"][0]["result"]
        assert (result["from_name"], result["to_name"]) == (
            control.get("name"),
            text_tag.get("name"),
        )
        assert result["type"] == control.tag.lower() and task["data"]["customer"] == 7
        task["annotations"] = [{"result": [result]}]  # As if each suggestion were accepted.

    tasks_file.write_text(json.dumps(tasks))
    rows = read_labelled(DataOptions.of(tasks_file, text="body", label="topic")).rows
    suggested = [each if kind == "multipath" else [each] for each in found["suggestion"]]
    assert [[" > ".join(path) for path in row.paths] for row in rows] == suggested
    assert [row.text for row in rows] == found["body"].tolist()


def test_what_cannot_be_selected_is_refused(command, tmp_path, model):
    write_csv(tmp_path / "in.csv", [["1", "apple"]], ("suggestion", "body"))

    def error(*options):
        return command("select", model, "in.csv", "--rows", *options)[2]

    assert "at least 1" in error(0, "--out", "o.csv")
    assert "'suggestion' already" in error(1, "--out", "o.csv")
    assert "would change the input" in error(1, "--out", "in.csv")
    assert "would change the input" in error(1, "--out", model / "o.csv")
    assert "a .json file" in error(1, "--out", "o.csv", "--label-studio")
    assert "Add --label-studio" in error(1, "--out", "o.json", "--label-config", "c.xml")
