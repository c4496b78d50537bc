"""New environments, made from the network."""

import sys

import pytest

import project
from project import ROOT, call

pytestmark = [pytest.mark.slurm, pytest.mark.network]
BRIEF = {
    "studies": {
        "demo": {
            "defaults": {"epochs": 1},
            "blocks": [{"datasets": ["icd-chapters"], "methods": ["tfidf-linear", "cnn"]}],
        }
    }
}


@pytest.mark.parametrize(("source", "options"), [("wheel", []), ("git", ["--profile", "slurm"])])
def test_an_installed_copy_runs_the_demo_from_a_folder_with_a_space(tmp_path, source, options):
    folder, package = tmp_path / "my work", f"git+{ROOT.as_uri()}"
    project.write_yaml(folder / "config/config.yaml", BRIEF)
    if source == "wheel":
        call(ROOT, sys.executable, "-m", "build", "--outdir", tmp_path)
        (package,) = tmp_path.glob("*.whl")
    call(folder, sys.executable, "-m", "venv", "my env")
    call(
        folder,
        folder / "my env/bin/pip",
        "install",
        "--no-compile",
        "-c",
        ROOT / "envs/constraints.txt",
        package,
    )
    command = [folder / "my env/bin/labelspace", "run", "demo", "--", *options]
    # The test cluster's GPUs are only declared, so its jobs must compute on the CPU.
    output = call(folder, *command, HF_HUB_OFFLINE="0", LABELSPACE_DEVICE="cpu")
    assert "results/demo/report.html" in output
    log = (folder / "logs/demo/snakemake.log").read_text()
    assert ("SLURM jobid" in log) == bool(options)


def test_conda_environments_run_the_workflow_and_fasttext(tmp_path, encoder):
    folder = project.checkout(tmp_path / "conda")
    project.tiny_study(folder, encoder, ["ce", "fasttext"])
    call(folder, "snakemake", "--cores", "2", "tiny", "--sdm", "conda")
    scores = {
        row["method"]: float(row["mean"])
        for row in project.read_csv(folder / "results/tiny/tables/scores.csv")
        if row["metric"] == "micro_f1"
    }
    assert scores["fasttext"] > 0.8
    assert len(list(folder.glob(".snakemake/conda/*/bin/python"))) == 2
