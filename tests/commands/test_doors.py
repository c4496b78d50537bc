"""A study, the commands, Python and an export give the same answer to the same input."""

import json
import runpy
import subprocess
import sys

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import labelspace
import toy
from labelspace.files import read_json

pytestmark = pytest.mark.xdist_group("doors")
COLUMNS = {"text": ["title", "body"], "label": ["kind", "topic"], "split": "part"}
OPTIONS = ["--text", "title", "--text", "body", "--label", "kind", "--label", "topic"]
NEW_TEXTS = pd.DataFrame(
    [
        ("apple", "cider orchard"),
        ("hammer or lemon", "two\nlines"),
        ("", "=saw(blade)"),
        ("Café 苹果", ""),
        ("", ""),
    ],
    columns=["title", "body"],
)


@pytest.fixture(scope="module")
def table():
    texts, labels = toy.corpus("tree", (160, 120, 80, 60))
    labels[::23] = labels[::-1][::23]  # Some wrong labels keep the scores below 1.
    rows = [
        (*text.split(" ", 1), *label.split(" > "), ["train", "valid", "train", "test"][n % 4])
        for n, (text, label) in enumerate(zip(texts, labels, strict=True))
    ]
    return pd.DataFrame(rows, columns=["title", "body", "kind", "topic", "part"])


@pytest.fixture(scope="module")
def comparison(table, tmp_path_factory):
    out = tmp_path_factory.mktemp("doors") / "comparison"
    labelspace.compare(table, out, methods="tfidf-linear", refit="none", cores=1, **COLUMNS)
    return out


@pytest.fixture(scope="module")
def export(comparison):
    return labelspace.export(comparison, comparison.parent / "export").folder


def plain(answers):
    """Answers as JSON would hold them, with empty cells alike and numbers to three places."""

    def cell(value):
        if isinstance(value, float):
            return round(value, 3) if value == value else ""
        return "" if value is None or value is pd.NA else value

    return [{key: cell(value) for key, value in row.items()} for row in answers]


def test_every_door_reads_the_same_labels(table, comparison, command, tmp_path):
    table.to_csv(tmp_path / "table.csv", index=False)
    _, printed, _ = command("check", "table.csv", *OPTIONS, "--json")
    counts = json.loads(printed)["labels"]
    assert counts == labelspace.check(table, **COLUMNS).labels
    estimator = labelspace.TextClassifier(refit=False)
    estimator.fit(table[COLUMNS["text"]], table[COLUMNS["label"]].to_numpy())
    estimator.save(tmp_path / "model")
    nodes = read_json(tmp_path / "model/taxonomy.json")["nodes"]
    assert nodes == read_json(comparison / "model/taxonomy.json")["nodes"]
    assert len(nodes) == len(counts) == 6


@pytest.mark.parametrize(
    ("keywords", "options"),
    [
        ({}, []),
        ({"precision": 0.8, "top_k": 2}, ["--precision", "0.8", "--top-k", "2"]),
        ({"explain": True}, ["--explain"]),
    ],
)
def test_every_door_gives_the_same_answers(comparison, export, command, keywords, options):
    records = NEW_TEXTS.to_dict("records")
    in_python = labelspace.load(comparison).answer(NEW_TEXTS, **keywords)
    expected = plain(in_python.to_dict("records"))
    assert expected[0]["prediction_topic"] == "apple" and expected[-1]["prediction"] == ""

    NEW_TEXTS.to_csv("new.csv", index=False)
    assert command("predict", comparison, "new.csv", "--out", "out.json", *options)[0] == 0
    written = pd.read_json("out.json", dtype=False)[in_python.columns]
    assert plain(written.to_dict("records")) == expected

    script = subprocess.run(
        [sys.executable, export / "predict.py", "--jsonl", *options],
        input="".join(json.dumps(record) + "\n" for record in records),
        capture_output=True,
        text=True,
        check=True,
    )
    assert plain(map(json.loads, script.stdout.splitlines())) == expected

    service = TestClient(runpy.run_path(str(export / "serve.py"))["app"])
    with service:
        reply = service.post("/predict", json={"texts": records, **keywords})
    assert plain(reply.json()["answers"]) == expected


def test_every_door_gives_the_same_scores(table, comparison, command):
    (run,) = comparison.glob("results/compare/runs/data/tfidf-linear/seed-0")
    in_study = read_json(run / "metrics.json")["test"]
    ids = pd.read_parquet(comparison / "results/compare/data/data/test.parquet")["id"]
    test = table.iloc[ids.astype(int)].drop(columns="part")
    test.to_csv("test.csv", index=False)
    by_command = json.loads(command("evaluate", comparison, "test.csv", "--json")[1])
    in_python = labelspace.evaluate(comparison, test)
    assert 0.5 < in_study["accuracy"] < 1
    for name in ("accuracy", "micro_f1", "macro_f1", "specific_macro_f1", "tail_f1", "p_at_1"):
        assert by_command[name] == in_python[name] == pytest.approx(in_study[name])
    paths = test["kind"] + " > " + test["topic"]
    assert labelspace.load(comparison).score(test, paths) == pytest.approx(in_study["accuracy"])
