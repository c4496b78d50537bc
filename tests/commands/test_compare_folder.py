"""What `compare` writes, keeps and refuses. A stand-in does the workflow's work, in process."""

import fcntl
import gzip
import os
import re
import shutil
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml

from labelspace import TextClassifier
from labelspace.automl import encoders
from labelspace.commands import compare
from labelspace.commands.comparison import folder as comparison_folder
from labelspace.commands.comparison import versions, workflow
from labelspace.data.corpus import data_hash
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets import known_splits, parsing, prepare
from labelspace.evaluation import predictions
from labelspace.evaluation.judge import evaluate
from labelspace.files import checksums, digest, read_json, remove, sha256, write_json, write_text
from labelspace.report.comparison_page import Comparison
from project import read_csv, write_csv

OUT = Path("out")
PREPARED = OUT / "results/compare/data/data"
ROWS = [(f"text {n}", "ab"[n % 2]) for n in range(60)]


@pytest.fixture(scope="module")
def saved_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    TextClassifier().fit(["lemon", "saw"], ["a", "b"]).save(folder)
    return folder


class FakeWorkflow:
    """Prepares the data for real. Each method in `skills` is right on that share of the texts.

    Any other method fails. With `skills` of None, the workflow fails before its first job.
    """

    def __init__(self, model):
        self.model, self.skills, self.afterwards = model, {}, lambda: None
        self.plan, self.seconds_per_token = None, 2e-4

    def __call__(self, folder, lock, options):
        if self.skills is None:
            return False
        plan = self.plan
        dataset, parsed = plan.study.datasets["data"], folder.prepared / "parsed.parquet"
        parsing.parse(dataset, list(map(Path, dataset.files.values())), parsed)
        facts, record = parsed.with_suffix(".json"), Path(dataset.known_splits)
        prepare.split(dataset, parsed, facts, folder.prepared, record)
        entries = plan.outline()["entries"]
        for entry in entries:
            run = folder.results / "runs/data" / entry["name"] / "seed-0"
            remove(run)
            if entry["name"] in self.skills:
                self.write_run(run, folder.prepared, entry)
        succeeded = all(entry["name"] in self.skills for entry in entries)
        self.afterwards()
        return succeeded

    def write_run(self, run, data, entry):
        shutil.copytree(self.model, run / "model")
        manifest = read_json(run / "model/model.json")
        write_json(run / "model/model.json", manifest | {"notes": {"entry": entry["name"]}})
        tree, answers = Taxonomy.load(data / "taxonomy.json"), []
        for split, file in (("valid", "valid"), ("test", "gold")):
            rows = pd.read_parquet(data / f"{file}.parquet")
            right = round(self.skills[entry["name"]] * len(rows))
            labels = [list(each) if n < right else [] for n, each in enumerate(rows["labels"])]
            scores = tree.encode(labels).toarray().astype(np.float32)
            answers.append(predictions.Answers(rows["id"].tolist(), split, labels, scores))
        predictions.write(answers, run / "predictions.parquet")
        write_json(run / "metrics.json", evaluate(run / "predictions.parquet", data))
        record = {
            "method": entry["method"],
            "settings": entry["points"][0],
            "seed": 0,
            "code_hash": entry["code_hash"],
            "data_hash": data_hash(data),
            "grid": digest(entry["points"]),
            "grid_points": 1,
            "predictions_sha256": sha256(run / "predictions.parquet"),
        }
        write_json(run / "run.json", record)


def page(comparison):
    """Stands in for the report, whose charts are slow to draw, and names only the winner."""
    return comparison.winner.name


@pytest.fixture
def fake(monkeypatch, saved_model):
    fake, plan = FakeWorkflow(saved_model), compare._plan

    def remember_plan(*arguments):
        layout = plan(*arguments)
        fake.plan = layout.plan
        return layout

    monkeypatch.setattr(compare, "_plan", remember_plan)
    monkeypatch.setattr(encoders, "seconds_per_token", lambda: fake.seconds_per_token)
    monkeypatch.setattr(workflow, "run_workflow", fake)
    monkeypatch.setattr(Comparison, "page", page)
    monkeypatch.setattr(versions, "verdict", lambda *_: None)
    return fake


@pytest.fixture
def run(command, fake, tmp_path):
    """Runs `compare` with the methods `ce` and `focal`, of which those in `skills` finish."""
    write_csv(tmp_path / "t.csv", ROWS)

    def run(skills, *options, file="t.csv", out=OUT, methods="ce,focal"):
        fake.skills = skills
        status, printed, logged = command(
            "compare", file, "--out", out, "--methods", methods, "--refit", "none", *options
        )
        return status, printed + logged

    return run


def published():
    """The method whose model is published, after checking that the other two files agree."""
    name = read_json(OUT / "model/model.json")["notes"]["entry"]
    assert (
        read_csv(OUT / "leaderboard.csv")[0]["method"] == name == (OUT / "report.html").read_text()
    )
    return name


def published_checksums():
    names = ("model/", "report.html", "leaderboard.csv")
    return {name: each for name, each in checksums(OUT).items() if name.startswith(names)}


def damage(model):
    with (model / "taxonomy.json").open("a") as file:
        file.write(" ")


@pytest.mark.parametrize(
    "arguments",
    [{"file": "absent.csv"}, {"file": "tiny.csv"}, {"methods": "nothing"}, {"methods": "ensemble"}],
)
def test_a_refused_comparison_leaves_nothing_behind(run, arguments):
    write_csv(Path("tiny.csv"), ROWS[:2])
    assert run({}, out="new/out", **arguments)[0] == run({}, out=".", **arguments)[0] == 1
    assert sorted(map(str, Path().iterdir())) == ["t.csv", "tiny.csv"]


@pytest.mark.parametrize("earlier", ["nothing", "an old marker", "a failed run"])
@pytest.mark.parametrize(
    "name",
    ["model/notes.txt", "config/config.yaml", "report.html", "leaderboard.csv", "compare.yaml"],
)
def test_the_users_files_are_never_overwritten(run, earlier, name):
    if earlier == "an old marker":
        write_text(OUT / ".labelspace/lock", "")
    elif earlier == "a failed run":
        run(None)
    write_text(OUT / name, "mine: true")
    before = checksums(OUT)
    status, output = run({"ce": 1, "focal": 1})
    assert status == 1 and "did not make" in output
    assert before.items() <= checksums(OUT).items()


def test_a_model_that_the_user_saved_or_added_to_is_kept(run, fake, saved_model):
    fake.afterwards = lambda: shutil.copytree(saved_model, OUT / "model")
    assert "did not make" in run({"ce": 1, "focal": 0.5})[1]
    assert checksums(OUT / "model") == checksums(saved_model)
    remove(OUT / "model")
    fake.afterwards = lambda: None
    assert run({"ce": 1, "focal": 0.5})[0] == 0
    write_text(OUT / "model/notes.txt", "mine")
    assert "did not make" in run({"ce": 1, "focal": 0.5})[1]
    assert (OUT / "model/notes.txt").exists()


def test_a_failed_run_on_other_data_publishes_nothing(run):
    run({"ce": 1, "focal": 0.5})
    before = published_checksums()
    write_csv(Path("other.csv"), [(f"other {text}", label) for text, label in ROWS])
    for skills in (None, {"focal": 1}):
        status, output = run(skills, file="other.csv")
        assert status == 1 and "Best method" not in output
        assert "Kept from the earlier comparison (ce on t.csv): model, report.html" in output
        assert published_checksums() == before


def test_a_partly_failed_run_replaces_only_a_model_that_is_no_better(run):
    assert run({"ce": 0.6})[0] == 1
    before = published_checksums()
    assert "Kept from the earlier comparison" in run({"focal": 0.3})[1]
    assert published() == "ce" and published_checksums() == before
    assert run({"focal": 0.9})[0] == 1
    assert published() == "focal"
    assert run({"ce": 0.3}, methods="ce")[0] == 0
    assert published() == "ce"


def test_a_damaged_model_is_not_published_and_its_run_is_discarded(run, fake):
    best = OUT / "results/compare/runs/data/ce/seed-0"
    run({"ce": 0.5, "focal": 0.9})
    fake.afterwards = lambda: damage(best / "model")
    status, output = run({"ce": 1, "focal": 0.9})
    assert status == 1 and "seed-0/model is damaged" in output
    assert published() == "focal"
    assert "discarded" in run(None)[1]
    assert not best.exists()


def test_a_version_can_be_put_back_and_none_is_overwritten(run):
    write_text(OUT / "versions/1/notes.txt", "mine")
    run({"ce": 1}, methods="ce")
    run({"focal": 1}, methods="focal")
    remove(OUT / "model")
    shutil.copytree(OUT / "versions/2", OUT / "model")
    before = checksums(OUT / "versions")
    assert "Version: 4" in run({"focal": 0.5}, methods="focal")[1]
    assert checksums(OUT / "versions") == before and "1/notes.txt" in before


def test_an_error_while_publishing_puts_the_earlier_files_back(run, monkeypatch):
    run({"ce": 1}, methods="ce")
    before, rename = published_checksums(), Path.rename

    def failing_rename(source, target):
        if source.match("staged/leaderboard.csv"):
            raise OSError("The disk is full.")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing_rename)
    assert "The disk is full" in run({"focal": 1}, methods="focal")[1]
    assert not list(OUT.glob("versions/*"))
    assert published_checksums() == before


def test_the_published_model_is_a_copy_that_follows_the_umask(run):
    umask = os.umask(0o027)
    try:
        run({"ce": 1}, methods="ce")
    finally:
        os.umask(umask)
    for path in (OUT / "model", *(OUT / "model").rglob("*")):
        assert stat.S_IMODE(path.stat().st_mode) == (0o750 if path.is_dir() else 0o640)
        assert path.is_dir() or path.stat().st_nlink == 1


@pytest.mark.parametrize("old_folder", [False, True])
def test_a_second_comparison_keeps_the_splits(run, old_folder):
    run({"ce": 1}, methods="ce")
    first = known_splits.of_prepared(PREPARED)
    if old_folder:  # Before there was a state or a record, the model kept Snakemake's timestamp.
        remove(OUT / ".labelspace")
        (OUT / "model/.snakemake_timestamp").touch()
        write_text(
            OUT / "report.html", "h2 { margin-top: 2.5rem; border-bottom: 2px solid #0072b2; }"
        )
    write_csv(Path("t.csv"), [("new", "a"), ("text 0", "b"), *ROWS[:20:-1]])
    assert run({"ce": 1}, methods="ce")[0] == 0
    write_csv(Path("t.csv"), [("new", "a"), *ROWS[::-1]])
    run({"ce": 1}, methods="ce")
    assert first.items() < known_splits.of_prepared(PREPARED).items()


def test_an_unchanged_rerun_touches_none_of_the_workflows_inputs(run):
    def inputs():
        paths = [*OUT.glob(".labelspace/table*"), OUT / ".labelspace/splits.json"]
        return [(path, path.stat().st_mtime_ns) for path in paths]

    run(None)
    before = inputs()
    run(None)
    assert inputs() == before


def test_files_and_folders_are_copied_in_and_stale_copies_go(run):
    for text, label in ROWS:
        write_text(Path("texts", label, f"{text}.txt"), text)
    Path("dev set.TSV.gz").write_bytes(gzip.compress(b"text\tlabel\nfor valid\ta\n"))
    write_text(Path("test.jsonl"), '{"text": "for test", "label": "b"}')
    write_text(Path("tree.taxonomy"), "Root\ttop\ntop\ta\tb\n")
    options = ["--valid", "dev set.TSV.gz", "--test", "test.jsonl", "--hierarchy", "tree.taxonomy"]
    status, output = run({"cnn": 1}, *options, file="texts", methods="cnn")
    assert status == 0, output
    assert read_json(PREPARED / "dataset.json")["sizes"] == {"train": 60, "valid": 1, "test": 1}
    assert read_json(PREPARED / "taxonomy.json")["nodes"] == ["top", "top > a", "top > b"]
    run(None)
    assert [path.suffix for path in OUT.glob(".labelspace/*-*")] == [".csv"]
    assert "--out lies within the data" in run(None, file="texts", out="texts/out")[1]


@pytest.mark.parametrize(
    ("name", "message"), [("lock", "another compare"), ("workflow.lock", "workflow of an earlier")]
)
def test_a_held_lock_is_refused_and_an_abandoned_one_is_not(run, monkeypatch, name, message):
    monkeypatch.setattr(comparison_folder, "MAX_WAIT_SECONDS", 0)
    (OUT / ".labelspace").mkdir(parents=True)
    with (OUT / ".labelspace" / name).open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert re.search(f"is busy: .*{message}", run(None)[1])
        assert not (OUT / "compare.yaml").exists()
    assert run({"ce": 1}, methods="ce")[0] == 0


@pytest.mark.parametrize(
    ("content", "partition", "mirror"),
    [
        ("{{ not: [yaml", None, None),
        ("- a list", None, None),
        ("samples: a.tsv\nresources: {mem: 1}\ncluster: {name: k8s}\nmirror: [1]", None, None),
        ("samples: a.tsv\ncluster: {partition: gpu}\nmirror: file:///m", "gpu", "file:///m"),
    ],
)
def test_only_our_keys_of_the_working_folders_config_apply(run, content, partition, mirror):
    write_text(Path("config/config.yaml"), content)
    run(None, "--profile", "slurm")
    config = yaml.safe_load((OUT / "config/config.yaml").read_text())
    assert (config["cluster"]["partition"], config["mirror"]) == (partition, mirror)


def test_a_misspelt_cluster_key_stops_a_run_on_the_cluster(run):
    write_text(Path("config/config.yaml"), "cluster: {partiton: gpu}")
    assert "cluster.partiton: no such key" in run(None, "--profile", "slurm")[1]
    assert not OUT.exists()


def test_the_time_estimate_grows_with_the_number_of_labels(run):
    def minutes(labels):
        write_csv(Path("t.csv"), [(f"word {n} " * 20, n % labels) for n in range(6000)])
        output = run(None, out=str(labels), methods="tfidf-linear")[1]
        return int(re.search(r"takes about (\d+) min", output)[1])

    assert minutes(2000) > minutes(2)


def test_a_rerun_follows_the_written_study_until_the_request_changes(run, fake):
    def encoder(*options):
        output = run(None, *options, methods="")[1]
        return fake.plan.study.defaults.get("encoder"), "Following the study" in output

    assert encoder() == (encoders.LARGE.name, False)
    fake.seconds_per_token *= 1000
    assert encoder("--cores", "1") == (encoders.LARGE.name, True)
    assert encoder("--minutes", "9") == (encoders.LARGE.name, False)
    assert encoder("--minutes", "0.1") == (None, False)


def test_the_machines_speed_and_cores_change_the_estimate_and_not_the_study(run, fake):
    def planned(out, cores):
        output = run(None, "--cores", cores, methods="", out=out)[1]
        study = Path(out, "compare.yaml").read_text().replace(f"/{out}/", "/")
        return study, int(re.search(r"takes about (\d+) min", output)[1])

    study, minutes = planned("idle", 64)
    fake.seconds_per_token *= 30
    assert planned("busy", 1)[0] == study and planned("slow", 1)[1] > 10 * minutes


def test_a_given_valid_split_is_not_pooled_into_cross_validation(run, fake):
    write_csv(Path("valid.csv"), [(f"later {n}", "ab"[n % 2]) for n in range(10)])
    for options, folds in (([], 5), (["--valid", "valid.csv"], None)):
        run(None, *options, out=f"out{folds}")
        assert fake.plan.study.datasets["data"].folds == folds


def test_says_which_language_it_found_and_what_more_time_would_buy(run, fake, monkeypatch):
    monkeypatch.setattr(encoders.Encoder, "is_available", True)
    rows = [(f"Meine Karte ist seit {n} Tagen nicht angekommen", n % 2) for n in range(60)]
    output = run(None, methods="", file=write_csv(Path("german.csv"), rows))[1]
    assert "another language than English (de)" in output
    assert fake.plan.study.defaults["encoder"] == encoders.MULTILINGUAL.name
    assert re.search(r"With --minutes \d+, it", run(None, "--minutes", "0.8", methods="")[1])


def test_the_catch_all_is_written_like_the_labels_and_must_exist(run, fake):
    write_csv(Path("t.csv"), [(text, f"top/{label}") for text, label in ROWS])
    assert "--other: There is no label 'c'" in run(None, "--other", "c", methods="")[1]
    assert not OUT.exists()
    for written in ("top/a", "a"):
        run(None, "--path-sep", "/", "--other", written, methods="")
        assert fake.plan.study.defaults["other"] == "top > a"


def test_only_a_class_without_rows_turns_zero_shot_on(run, fake):
    for children, expected in (("ab", None), ("abc", True)):
        write_csv(Path("tree.csv"), [("top", child) for child in children], ("parent", "child"))
        run(None, "--hierarchy", "tree.csv", methods="")
        assert fake.plan.study.defaults.get("zero_shot") is expected
