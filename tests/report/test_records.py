"""Recording keeps what is committed, and records give their tables without the data."""

import logging
import shutil

import numpy as np
import pandas as pd
import pytest

from labelspace.errors import InputError
from labelspace.files import checksums, read_json, write_json
from labelspace.report import build, records
from labelspace.report.results import Results

PATHS = [("a",), ("b",), ("c",)]
SKILLS = {"one": 0.7, "rule": 0.5}


@pytest.fixture
def reference(tmp_path):
    return tmp_path / "reference"


@pytest.fixture
def record(reference, caplog):
    """Records a study, and returns what was logged."""

    def call(study):
        caplog.clear()
        with caplog.at_level(logging.INFO, "labelspace"):
            records.record(Results(study.outline, study.root, "partial"), reference)
        return caplog.text

    return call


@pytest.fixture
def study(simulated, record, reference):
    """A recorded study, with a figure that it does not list among its committed files."""
    results = simulated(PATHS, SKILLS, texts=150, seeds=1)
    assert "set: 2 added" in record(results)
    (reference / "figures").mkdir()
    (reference / "figures/earlier.png").write_text("a figure")
    return results


def test_records_give_the_studys_table_and_hold_no_text(study, reference):
    assert (reference / "tables/scores.csv").read_text() == build.table(study, "scores").csv()
    columns = {name for path in reference.rglob("*.parquet") for name in pd.read_parquet(path)}
    assert columns == {"id", "split", "labels", "group"}


@pytest.mark.parametrize(
    ("deleted", "message"),
    [(".", "nothing was recorded"), ("runs/set/one", "1 without a current run, 1 unchanged")],
)
def test_recording_without_the_data_or_a_run_changes_nothing(
    study, record, reference, deleted, message
):
    before = checksums(reference)
    shutil.rmtree(study.root / deleted)
    log = record(study)
    assert checksums(reference) == before
    assert message in log and "commit abc123: 1" in log and "changed: none" in log


@pytest.mark.parametrize("with_gold", [True, False], ids=["today", "released"])
def test_other_data_is_not_mixed_with_the_records(study, simulated, record, reference, with_gold):
    if not with_gold:
        shutil.rmtree(reference / "data")
    before = checksums(reference)
    with pytest.raises(InputError, match="Nothing was recorded for set"):
        record(simulated(PATHS[::-1], SKILLS, texts=150, seeds=1, under="other"))
    assert checksums(reference) == before


def test_records_without_gold_labels_keep_their_tables_until_the_data_is_there(
    study, record, reference
):
    whole = checksums(reference)
    shutil.rmtree(reference / "data")
    with pytest.raises(InputError, match="lacks the gold labels"):
        records.rebuild(Results(study.outline, reference, "reference"))
    record(study)
    assert checksums(reference) == whole


def test_only_other_predictions_replace_a_record(study, simulated, record):
    rerun = simulated(PATHS, SKILLS | {"rule": 0.9}, texts=150, seeds=1, under="rerun")
    assert "1 unchanged, 1 replaced" in record(rerun)


def test_a_record_is_marked_for_other_settings_but_not_for_other_code(study, reference):
    def table():
        return build.table(Results(study.outline, reference, "reference"), "scores").markdown()

    plan = study.outline["entries"][0]
    plan |= {"code_hash": "newer", "points": [plan["points"][0] | {"added_since": 1}]}
    assert "†" not in table()
    plan["points"][0]["lr"] = 0.5
    study.outline["entries"].append(plan | {"name": "new"})
    assert table().count("†") == 3 and "| new |  | not run |" in table()


def test_a_blend_whose_member_was_recorded_again_says_so(simulated, record, reference):
    study = simulated(PATHS, {"one": 0.7, "blend": 0.8}, texts=150, seeds=1)
    record(study)
    assert "another run" not in (reference / "tables/scores.md").read_text()
    path = reference / "runs/set/one/seed-0/run.json"
    write_json(path, read_json(path) | {"key": "newer"})
    notes = build.table(Results(study.outline, reference, "reference"), "scores").notes
    assert "On set, blend blends another run of one than the one that is shown." in notes


def test_a_record_with_wrong_scores_stops_the_rebuild(study, reference):
    path = reference / "runs/set/one/seed-0/metrics.json"
    metrics = read_json(path)
    metrics["test"]["labels"]["a"]["f1"] += 0.001
    write_json(path, metrics)
    before = checksums(reference)
    with pytest.raises(InputError, match="one/seed-0 fails its check"):
        records.rebuild(Results(study.outline, reference, "reference"))
    assert checksums(reference) == before


def test_a_figure_is_drawn_again_from_the_records_alone(simulated, record, reference):
    definitions = {"figures": {"mine": {"kind": "label-tree", "entries": ["one"]}}}
    study = simulated(PATHS, SKILLS, texts=150, seeds=1, definitions=definitions)
    study.outline["figures"] = {"mine": "set"}
    (study.root / "runs/set/one/seed-0/artifacts").mkdir()
    np.save(study.root / "runs/set/one/seed-0/artifacts/similarities", np.ones(3))
    np.save(study.root / "runs/set/one/seed-0/artifacts/embeddings", np.ones(3))
    record(study)
    before = checksums(reference)
    assert [path.name for path in reference.rglob("*.npy")] == ["similarities.npy"]
    shutil.rmtree(study.root)
    shutil.rmtree(reference / "figures")
    record(study)
    assert checksums(reference) == before and "figures/mine.pdf" in before
