"""One finished study, changed in many ways. Each change reruns what depends on it, and no more."""

import os
import re
import shutil
from contextlib import chdir
from pathlib import Path

import pytest

import project
import upstream
from labelspace.files import read_json
from labelspace.model.manifest import CARD
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout
from project import call, planned, trained

pytestmark = pytest.mark.xdist_group("reruns")
RUN = ["snakemake", "--cores", "2", "tiny"]
METHODS = ["focal", "tfidf-linear"]
FOCAL = "results/tiny/runs/toy/focal/seed-0"


@pytest.fixture(scope="module")
def finished(tmp_path_factory, encoder):
    folder = project.checkout(tmp_path_factory.mktemp("first place"))
    project.tiny_study(folder, encoder, METHODS)
    assert trained(call(folder, *RUN)) == METHODS
    return folder


@pytest.fixture
def folder(finished, tmp_path):
    """The finished study, moved to another place."""
    return shutil.copytree(finished, tmp_path / "second place")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))


def append(path, text):
    path.write_text(path.read_text() + text)


def test_the_results_hold_outputs_alone(finished):
    record = read_json(finished / FOCAL / "run.json")
    assert {"settings", "seed", "data_hash", "code_hash", "commit", "hardware"} < set(record)
    folders = {path.relative_to(finished).parts[2] for path in finished.glob("results/*/*/**/*.*")}
    assert folders == {"data", "runs", "tables"}


def test_moving_touching_and_commenting_rerun_nothing(folder):
    for path in (*folder.glob("src/**/*.py"), *folder.glob("workflow/*/*.*")):
        append(path, "\n# A comment.\n")
    for path in folder.glob("resources/**/*.*"):
        os.utime(path)
    assert "Nothing to be done" in call(folder, *RUN, "-n")


def test_a_changed_loss_and_new_seeds_train_only_what_they_must(folder, encoder):
    edit(folder / "src/labelspace/nn/long_tail.py", "self.gamma", "self.focus")
    project.tiny_study(folder, encoder, METHODS, seeds=2)
    expected = ["focal/seed-0", "focal/seed-1", "tfidf-linear/seed-1"]
    assert planned(call(folder, *RUN, "-n")) == expected


def test_a_changed_encoder_or_table_retrains_what_reads_it(folder):
    append(folder / "resources/encoders/tiny/config.json", "\n")
    assert planned(call(folder, *RUN, "-n")) == ["focal/seed-0"]
    append(folder / "resources/toy.csv", "one more apple,apple\n")
    assert planned(call(folder, *RUN, "-n")) == ["focal/seed-0", "tfidf-linear/seed-0"]


def test_a_table_refuses_a_run_that_snakemake_missed_and_its_advice_retrains(folder):
    edit(folder / "config/studies/tiny.yaml", "lr: 0.01", "lr: 0.02")
    assert planned(call(folder, *RUN, "-n")) == ["focal/seed-0"]
    shutil.rmtree(folder / ".snakemake")
    (folder / "results/tiny/tables/scores.md").unlink()
    refusal = call(folder, *RUN, ok=False)
    assert "lr=0.01 where the study has 0.02" in refusal
    advice = re.search("run: (snakemake .*)", refusal)[1]
    assert planned(call(folder, *advice.split(), "-n")) == ["focal/seed-0"]


def test_forcerun_trains_again(folder):
    target = "results/tiny/runs/toy/tfidf-linear/seed-0/run.json"
    output = call(folder, *RUN[:-1], target, "--forcerun", "train")
    assert trained(output) == ["tfidf-linear"]


def test_every_lost_file_is_asked_for_again(folder):
    with chdir(folder):
        layout = Layout("tiny", load_config({}))
        files = [path for path in Path(layout.root).rglob("[!.]*") if path.is_file()]
        files = [path for path in files if path.name != CARD]  # A card is its user's to delete.
        assert len(files) > 40 and not layout.damaged(Path())
        for path in files:
            aside = path.rename("aside")
            assert str(path) in layout.report_files() or layout.damaged(Path()), path
            aside.rename(path)


def test_lost_and_damaged_files_heal(folder):
    (features,) = folder.glob("results/tiny/data/toy/features/ngrams-*/valid/values.bin")
    weights = folder / FOCAL / "model/weights.safetensors"
    whole = weights.read_bytes()
    features.unlink()
    weights.write_bytes(whole[:-4] + b"flaw")
    (left_by_a_killed_run := folder / f"{FOCAL}.repair").touch()
    assert f"delete {FOCAL}.repair and" in call(folder, *RUN, "-n", ok=False)
    left_by_a_killed_run.unlink()
    call(folder, *RUN)
    assert features.exists() and weights.read_bytes() == whole
    weights.unlink()
    shutil.rmtree(features.parents[1])
    assert planned(call(folder, *RUN, "-n")) == ["focal/seed-0", "tfidf-linear/seed-0"]


def test_snakemakes_own_report_holds_the_tables(folder):
    call(folder, *RUN, "--report", "jobs.html")
    assert "scores.csv" in (folder / "jobs.html").read_text()


def test_it_runs_as_a_module_with_a_prefix_from_download_to_report(tmp_path):
    study = {
        "datasets": {"emotion": {"parser": "emotion"}},
        "blocks": [{"datasets": ["emotion"], "methods": ["tfidf-linear"]}],
    }
    project.write_yaml(tmp_path / "mine.yaml", study)
    sources, command = upstream.everything(tmp_path / "host"), RUN[:-1]
    with upstream.serving(tmp_path / "host") as address:
        config = {
            "study": "mine",
            "study_files": ["mine.yaml"],
            "sources": upstream.served_from(sources, address),
        }
        (tmp_path / "Snakefile").write_text(
            f"module text:\n    snakefile: {str(project.ROOT / 'Snakefile')!r}\n"
            f"    config: {config!r}\n    prefix: 'inner'\n\n"
            "use rule * from text as text_*\n"
        )
        call(tmp_path, *command)
    assert (tmp_path / "inner/results/mine/report.html").exists()
    assert not (tmp_path / "results").exists() and not (tmp_path / "logs").exists()
    assert "Nothing to be done" in call(tmp_path, *command, "-n")
    next(tmp_path.glob("resources/emotion/train.*")).unlink()
    assert "checkpoint text_download" in call(tmp_path, *command, "-n", "--forcerun", "text_parse")
