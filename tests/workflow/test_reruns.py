"""One checkout, changed step by step. Each change reruns what depends on it, and no more."""

import os
import shutil
import sys

import project
from labelspace.files import read_json
from project import call, planned, trained

RUN = ["snakemake", "--cores", "2", "tiny"]


def append(path, text):
    path.write_text(path.read_text() + text)


def test_reruns_are_exact(tmp_path, encoder):
    folder, methods = project.checkout(tmp_path / "first place"), ["ce", "tfidf-linear"]
    project.tiny_study(folder, encoder, methods)
    assert trained(call(folder, *RUN)) == methods
    record = read_json(folder / "results/tiny/runs/toy/ce/seed-0/run.json")
    assert {
        "settings",
        "seed",
        "data_hash",
        "code_hash",
        "versions",
        "hardware",
        "seconds",
        "peak_memory_mb",
    } < set(record)

    folder = folder.rename(tmp_path / "second place")
    for path in (
        *folder.glob("resources/**/*.*"),
        *folder.glob("src/**/*.py"),
        *folder.glob("workflow/*/*.*"),
    ):
        os.utime(path)
    assert "Nothing to be done" in call(folder, *RUN, "-n")

    append(folder / "src/labelspace/report/page.html", "<p>edited</p>")
    append(folder / "src/labelspace/methods/general/tfidf_linear.py", "EDITED = True\n")
    project.tiny_study(folder, encoder, [*methods, "focal"], seeds=2)
    assert planned(call(folder, *RUN, "-n")) == [
        "ce/seed-1",
        "focal/seed-0",
        "focal/seed-1",
        "tfidf-linear/seed-0",
        "tfidf-linear/seed-1",
    ]
    shutil.copy(
        project.ROOT / "src/labelspace/methods/general/tfidf_linear.py",
        folder / "src/labelspace/methods/general",
    )

    project.tiny_study(folder, encoder, methods, entries={"ce": {"settings": {"lr": 0.02}}})
    shutil.rmtree(folder / ".snakemake")
    output = call(folder, *RUN)
    assert (planned(output), trained(output)) == (["ce/seed-0"], ["ce"])
    assert "<p>edited</p>" in (folder / "results/tiny/report.html").read_text()

    project.tiny_study(folder, encoder, methods)
    (outline,) = folder.glob("results/tiny/recipes/study/*.json")
    earlier = shutil.copy(outline, tmp_path / "earlier.json")
    output = call(folder, *RUN)
    assert (trained(output), "reusing the kept result" in output) == ([], True)
    stale = call(
        folder,
        sys.executable,
        "workflow/scripts/show.py",
        "table",
        earlier,
        "results/tiny",
        "--name",
        "scores",
        ok=False,
    )
    assert "ce/seed-0 is missing, or was made from other settings" in stale

    append(folder / "resources/encoders/tiny/config.json", "\n")
    assert planned(call(folder, *RUN, "-n")) == ["ce/seed-0"]
    append(folder / "resources/toy.csv", "one more apple,apple\n")
    assert trained(call(folder, *RUN)) == methods

    call(folder, *RUN, "--report", "jobs.html")
    assert "scores.csv" in (folder / "jobs.html").read_text()
