"""The table of public benchmarks, and its metrics."""

import io

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import accuracy_score, f1_score, recall_score

from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation.metrics import value
from labelspace.evaluation.outcome import Outcome
from labelspace.report import build, records
from labelspace.report.definitions import load_definitions
from labelspace.report.results import Results
from labelspace.settings import PIPELINE, read_yaml
from labelspace.study.configuration import load_config

PATHS = [("bank", "bill"), ("bank", "pin"), ("home", "timer"), ("oos",)]
METRICS = {"accuracy_without:oos": "in scope", "recall:oos": "out of scope"}


def table_of(metrics):
    entries = ["good", "bad", "absent"]
    mine = {"kind": "benchmarks", "title": "T", "entries": entries, "metrics": {"set": metrics}}
    return {"tables": {"mine": mine}}


def test_the_metrics_are_scikit_learns_on_the_leaves():
    tree, rng = Taxonomy.of(PATHS), np.random.default_rng(0)
    leaves = [" > ".join(path) for path in PATHS]
    true = rng.choice(leaves, 300, p=[0.5, 0.1, 0.2, 0.2])
    answers = np.where(rng.random(300) < 0.6, true, rng.choice([*leaves, "bank"], 300))
    gold, predicted = (tree.close(tree.encode(each[:, None])) for each in (true, answers))
    expected = {
        "accuracy": accuracy_score(true, answers),
        "accuracy_without:oos": accuracy_score(true[true != "oos"], answers[true != "oos"]),
        "recall:oos": recall_score(true == "oos", answers == "oos"),
        "f1:bank > pin": f1_score(true == "bank > pin", answers == "bank > pin"),
        "leaf_macro_f1": f1_score(true, answers, labels=leaves, average="macro"),
        "macro_f1": f1_score(gold.toarray(), predicted.toarray(), average="macro"),
        "micro_f1": f1_score(gold.toarray(), predicted.toarray(), average="micro"),
    }
    found = {each: value(each, Outcome(tree, gold, predicted)) for each in expected}
    assert found == pytest.approx(expected)


def test_ours_stand_beside_the_published_figures_also_from_records(simulated, tmp_path):
    options = {"published_as": "clinc150-imbalanced", "definitions": table_of(METRICS)}
    results = simulated(PATHS, {"good": 0.9, "bad": 0.3}, texts=200, **options)
    table = build.table(results, "mine")
    runs = results.entry("set", "good").runs
    recalls = 100 * np.array([run.metrics["test"]["labels"]["oos"]["recall"] for run in runs])
    ours = f"| set | out of scope | **{recalls.mean():.2f} ± {recalls.std(ddof=1):.2f}** |"
    assert ours in table.markdown()
    assert "| not run | BERT-large: 43.8; BERT-large with a threshold: 52.8 |" in table.markdown()
    rows = pd.read_csv(io.StringIO(table.csv()))
    assert (rows["mean"].isna() == (rows["status"] == "published")).all()

    records.record(results, tmp_path / "reference")
    recorded = Results(results.outline, tmp_path / "reference", "reference")
    assert build.table(recorded, "mine").markdown() == table.markdown()


def test_a_second_hand_figure_is_marked_and_valid_chooses_the_bold_cell(simulated, monkeypatch):
    options = {"published_as": "trec", "definitions": table_of({"accuracy": "leaves"})}
    results = simulated(PATHS, {"good": 0.9, "bad": 0.3}, texts=200, seeds=1, **options)
    (run,) = results.entry("set", "bad").runs
    monkeypatch.setattr(run, "held_out_value", lambda metric: 1.0)
    ((*_, good, bad, _, published),) = build.table(results, "mine").groups[""]
    assert float(good.text) > float(bad.text) and bad.bold and not good.bold
    assert published.text == "SVM with engineered features: 91.6 (second-hand)"


def test_an_unknown_metric_or_label_is_named(simulated):
    with pytest.raises(InputError, match="acuracy"):
        load_definitions(table_of({"acuracy": "x"}))
    results = simulated(PATHS, {"good": 1}, texts=40, definitions=table_of({"recall:osos": "x"}))
    with pytest.raises(InputError, match="recall:osos names a label"):
        build.table(results, "mine")


def test_every_published_figure_has_a_row_in_the_public_table():
    published = read_yaml(PIPELINE / "config/published/benchmarks.yaml")
    shown = load_definitions({}).tables["public"].metrics
    datasets = dict(load_config({}).load_study("public").datasets)
    del datasets["emotion"]  # Its published figures are the LSCL paper's.
    assert {each.published_as for each in datasets.values() if each.published_as} == set(published)
    for name, dataset in datasets.items():
        metrics = {
            key for system in published.get(dataset.published_as, []) for key in system["scores"]
        }
        assert metrics <= set(shown[name])
