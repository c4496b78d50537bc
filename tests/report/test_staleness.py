"""A table never shows a run, or a metrics.json, that does not match the study."""

import shutil

import pandas as pd
import pytest

from labelspace.errors import InputError
from labelspace.files import read_json, write_json
from labelspace.report import build
from labelspace.report.results import Results

RUN = "runs/set/one/seed-0"
HASHES = ("predictions_sha256", "gold_hash", "scores_hash")


@pytest.fixture
def study(simulated):
    skills = {"one": 0.7, "blend": 0.8, "rule": 0.5}
    return simulated([("a",), ("b",)], skills, texts=100, seeds=1, under="my prefix")


def edit(path, drop=(), **changes):
    write_json(path, {k: v for k, v in read_json(path).items() if k not in drop} | changes)


def shown(study):
    partial = Results(study.outline, study.root, "partial")
    return {entry.name for entry in partial.entries("set") if entry.runs}


def notes(study):
    return " ".join(build.table(Results(study.outline, study.root, "partial"), "scores").notes)


def assert_refused(study, reason, target, still_shown):
    with pytest.raises(InputError, match=reason) as error:
        build.table(Results(study.outline, study.root, "complete"), "scores")
    assert f"snakemake --cores 8 --force '{study.root / target}'" in str(error.value)
    assert shown(study) == still_shown
    assert str(error.value) in notes(study)


def as_released(study):
    """Rewrite the folder as release 0.1.0 wrote it."""
    for path in study.root.rglob("run.json"):
        edit(path, ("grid", "commit", "predictions_sha256"), recipe="r", code_hash="old")
    for path in study.root.rglob("metrics.json"):
        edit(path, HASHES)
    edit(study.root / "data/set/dataset.json", ["settings"])
    recipe = {"dataset": {"seed": 0, "columns": {"group": None}}}
    write_json(study.root / "recipes/data/set/key.json", recipe)


def test_matching_runs_are_shown_without_a_warning(study):
    assert [len(entry.runs) for entry in study.entries("set")] == [1, 1, 1]
    assert "lacks" not in notes(study) and "earlier" not in notes(study)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"method": "other"}, "method='other' where the study has 'one'"),
        ({"settings": {"lr": 0.5, "epochs": 2}}, "lr=0.5 where the study has 0.1"),
        ({"grid": "other"}, "another grid"),
        ({"seed": 3}, "seed=3 where the study has 0"),
        ({"code_hash": "other"}, "code has changed"),
        ({"data_hash": "other"}, "other data"),
        ({"predictions_sha256": "other"}, "not the file that it wrote"),
        ({"drop": ["seed"]}, "cannot be read"),
    ],
)
def test_a_run_that_differs_is_refused_with_its_blend(study, change, reason):
    edit(study.root / RUN / "run.json", **change)
    assert_refused(study, reason, f"{RUN}/predictions.parquet", {"rule"})


def test_a_blend_of_a_replaced_member_is_refused(study):
    edit(study.root / RUN / "run.json", key="newer")
    target = "runs/set/blend/seed-0/predictions.parquet"
    assert_refused(study, "member one is missing or has been replaced", target, {"one", "rule"})


@pytest.mark.parametrize("change", [{"seed": 1}, {"columns": {"group": "customer"}}])
def test_data_that_was_prepared_with_other_settings_is_refused(study, change):
    study.outline["datasets"]["set"]["settings"] |= change
    assert_refused(study, "where the study has", "data/set/parsed.parquet", set())


@pytest.mark.parametrize("hashed", [True, False], ids=["hashed", "recomputed"])
@pytest.mark.parametrize("fault", ["predictions", "gold", "scores", "syntax"])
def test_metrics_that_do_not_match_are_refused_whoever_made_them(study, fault, hashed):
    study.outline["entries"] = study.outline["entries"][2:]
    folder, gold = study.root / "runs/set/rule/seed-0", study.root / "data/set/gold.parquet"
    edit(folder / "metrics.json", () if hashed else HASHES)
    assert shown(study) == {"rule"}
    if fault == "predictions":
        shutil.copy(study.root / RUN / "predictions.parquet", folder)
    elif fault == "gold":
        rows = pd.read_parquet(gold)
        rows.assign(labels=[["a"]] * len(rows)).to_parquet(gold)
    elif fault == "scores":
        test = read_json(folder / "metrics.json")["test"]
        edit(folder / "metrics.json", test=test | {"macro_f1": 0.99})
    else:
        (folder / "metrics.json").write_text("{")
    assert_refused(study, "does not match its run", "runs/set/rule/seed-0/metrics.json", set())


def test_a_missing_file_points_to_its_log(study):
    (study.root / RUN / "metrics.json").unlink()
    assert "my prefix/logs/study/evaluate/set/one/seed-0.log" in notes(study)
    (study.root / "data/set/gold.parquet").unlink()
    assert shown(study) == set() and "data/set is missing or incomplete" in notes(study)


def test_a_released_folder_gives_partial_tables_with_a_note(study):
    as_released(study)
    with pytest.raises(InputError, match="only the target study-partial shows it"):
        study.entries("set")
    assert shown(study) == {"one", "blend", "rule"}
    assert "An earlier release of labelspace made runs on set" in notes(study)


def test_runs_of_the_last_release_are_shown_though_the_code_has_changed(study):
    for file in study.root.glob("runs/*/*/*/run.json"):
        edit(file, versions={"labelspace": "0.1.0"}, code_hash="older")
    assert shown(study) == {"one", "blend", "rule"} and "An earlier release" in notes(study)
    edit(study.root / RUN / "run.json", predictions_sha256="other")
    assert shown(study) == {"rule"}


def test_a_released_folder_is_still_checked(study):
    as_released(study)
    shutil.copy(study.root / RUN / "metrics.json", study.root / "runs/set/blend/seed-0")
    assert shown(study) == {"one", "rule"}
    study.outline["entries"][0]["points"] = [{"lr": 0.2, "epochs": 2}]
    assert shown(study) == {"rule"}
    study.outline["datasets"]["set"]["settings"]["seed"] = 1
    assert shown(study) == set()
