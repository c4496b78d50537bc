"""Failures cost no more than they must."""

import random
import resource
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import project
from project import ROOT, call


@pytest.fixture(scope="module")
def finished(tmp_path_factory, encoder):
    """A study in which one run fails and one data set is missing, and its output."""
    folder = tmp_path_factory.mktemp("survival")
    project.tiny_study(
        folder,
        encoder,
        [],
        "tree",
        datasets={"lost": {"file": "lost.csv"}},
        entries={
            "broken": {"method": "hft", "settings": {"lr": 1e30}},
            "hft": {"settings": {"epochs": 30, "patience": 30}},
        },
        blocks=[
            {"datasets": ["toy"], "methods": ["hft", "broken"]},
            {"datasets": ["lost"], "methods": ["tfidf-linear"]},
        ],
    )
    return folder, call(folder, "labelspace", "run", "tiny", ok=False)


pytestmark = pytest.mark.xdist_group("survival")


def test_the_others_finish_and_the_partial_tables_say_what_to_read(finished):
    folder, output = finished
    assert "Put in place resources/lost.csv" in output and "The loss became" in output
    assert not (folder / "results/tiny/tables").exists()
    call(folder, "labelspace", "run", "tiny-partial")
    rows = project.read_csv(folder / "results/tiny/partial/tables/scores.csv")
    assert {row["method"]: row["status"] for row in rows} == {
        "hft": "ok",
        "broken": "missing",
        "tfidf-linear": "missing",
    }
    assert (
        "logs/tiny/train/toy/broken/seed-0.log"
        in (folder / "results/tiny/partial/tables/scores.md").read_text()
    )


def job(folder):
    (recipe,) = folder.glob("results/tiny/recipes/runs/toy/hft/*.json")
    return [
        sys.executable,
        ROOT / "workflow/scripts/train.py",
        recipe,
        "results/tiny",
        "toy",
        "0",
        "again/run.json",
    ]


def fresh_copy(finished, tmp_path):
    folder = shutil.copytree(finished[0], tmp_path / "copy")
    shutil.rmtree(folder / "results/tiny/store")
    return folder


def test_sigkill_at_random_moments_changes_nothing(finished, tmp_path):
    folder, rng, lines = fresh_copy(finished, tmp_path), random.Random(0), []
    for _ in range(3):
        with subprocess.Popen(
            job(folder), cwd=folder, stderr=subprocess.PIPE, text=True
        ) as process:
            lines += [process.stderr.readline() for _ in range(rng.randint(8, 16))]
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(rng.random() / 20)
            process.kill()
    assert not (folder / "again").exists()
    assert "resuming after epoch" in call(folder, *job(folder))
    unbroken, resumed = (
        pd.read_parquet(folder / run / "predictions.parquet")
        for run in ("results/tiny/runs/toy/hft/seed-0", "again")
    )
    pd.testing.assert_frame_equal(resumed, unbroken, check_exact=True)
    assert not list(folder.glob("results/tiny/store/*.unfinished"))


def test_a_full_disk_leaves_nothing_that_passes_for_finished(finished, tmp_path):
    folder = fresh_copy(finished, tmp_path)

    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8000, 8000))

    done = subprocess.run(
        job(folder), cwd=folder, preexec_fn=small_disk, capture_output=True, text=True
    )
    assert done.returncode and "too large" in done.stderr
    assert not [
        *folder.glob("again/*"),
        *folder.glob("results/tiny/store/*/run.json"),
        *folder.glob("results/tiny/store/*/checkpoints/*"),
    ]
