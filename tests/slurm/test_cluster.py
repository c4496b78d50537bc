"""On the real Slurm that `with-cluster` starts.

Its GPUs are only declared, so a job that is given one stops. The tests that need such jobs to
finish set `LABELSPACE_DEVICE=cpu`: the jobs still ask Slurm for a GPU, but compute on the CPU.
"""

import os
import subprocess
from contextlib import contextmanager

import pandas as pd
import pytest

import project
import toy
import upstream
from labelspace.errors import InputError
from labelspace.files import read_json
from labelspace.scheduling import slurm
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.launch import Launch
from labelspace.scheduling.processes import running
from labelspace.settings import PIPELINE, read_yaml
from project import call, write_yaml

pytestmark = pytest.mark.slurm
COMMAND = ["snakemake", "--cores", "8", "--profile", "slurm"]
SMALL_PAPER = {
    "amazon": ["elscl-2d", "hlscl-2d", "scl-2d", "elscl"],
    "emotion": ["lscl-w"],
    "rcv1": ["hcl-mtc"],
    "wos": ["rcnn", "hiagm-tp", "hcl-mtc"],
}
HELD_ON_FIRST_ATTEMPT = """
rule held:
    output:
        "held.txt",
    resources:
        slurm_extra=lambda wildcards, attempt: "--hold" if attempt == 1 else "--nice=0",
    shell:
        "python sibling_user.py >{output}"
"""


def checkout_that_polls_quickly(folder, **config):
    project.checkout(folder)
    quick = {"slurm-init-seconds-before-status-checks": 1, "seconds-between-status-checks": 1}
    write_yaml(folder / "slurm/config.yaml", read_yaml(folder / "slurm/config.yaml") | quick)
    write_yaml(folder / "config/config.yaml", read_yaml(folder / "config/config.yaml") | config)
    return folder


def submitted(folder):
    """What Slurm's accounting holds on the jobs in or below this folder, in order."""
    fields = ["workdir", "state", "partition", "timelimitraw", "reqmem", "reqtres", "constraints"]
    lines = call(
        folder, "sacct", "--allocations", "--noheader", "--parsable2", "--format", ",".join(fields)
    ).splitlines()
    jobs = [dict(zip(fields, line.split("|"), strict=True)) for line in lines]
    return [job for job in jobs if job["workdir"].startswith(str(folder))]


def queued(folder):
    """The ids of this folder's pending and running jobs."""
    lines = call(folder, "squeue", "--noheader", "--format=%i|%Z").splitlines()
    return [line.partition("|")[0] for line in lines if line.endswith(f"|{folder}")]


@contextmanager
def finishing(folder, command, **variables):
    """Run a workflow that must succeed after the block. One that waits for ever fails the test."""
    with running(command, cwd=folder, env=project.environment(**variables)) as workflow:
        yield
        assert workflow.wait(timeout=600) == 0


def test_the_literal_command_makes_every_table_and_figure_of_a_small_paper_study(tmp_path, encoder):
    paper = read_yaml(PIPELINE / "config/studies/paper.yaml")
    defaults = toy.SMALL | {
        "encoder": str(encoder),
        "epochs": 2,
        "stopwords": "nltk",
        "decoding": "threshold",
    }
    small = {
        "seeds": 1,
        "defaults": defaults,
        "datasets": {"amazon": {"imbalance": {"size": 130}}},
        "blocks": [
            {"datasets": [name], "methods": methods} for name, methods in SMALL_PAPER.items()
        ],
    }
    sources = upstream.everything(tmp_path / "host")
    with upstream.serving(tmp_path / "host") as address:
        cluster = {"partition": "accelerated", "cpu_partition": "general", "gpu_model": "pretend"}
        folder = checkout_that_polls_quickly(
            tmp_path / "the paper",
            studies={"paper": small},
            sources=upstream.served_from(sources, address),
            cluster=cluster,
        )
        call(folder, *COMMAND, LABELSPACE_DEVICE="cpu")
    results = folder / "results/paper"
    assert {path.name for path in (results / "tables").iterdir()} == {
        f"{name}.{kind}" for name in ("scores", *paper["tables"]) for kind in ("csv", "md", "tex")
    }
    assert {path.name for path in (results / "figures").iterdir()} == {
        f"{name}.{kind}" for name in paper["figures"] for kind in ("png", "pdf")
    }
    assert "free token files" in (results / "tables/hcl-table3.md").read_text()
    assert (results / "report.html").exists()
    jobs = [(job["state"], job["partition"], "gpu" in job["reqtres"]) for job in submitted(folder)]
    gpu_jobs = [("COMPLETED", "accelerated", True)] * (sum(map(len, SMALL_PAPER.values())) + 2)
    assert sorted(jobs) == gpu_jobs + [("COMPLETED", "general", False)] * 2
    assert "Nothing to be done" in call(folder, *COMMAND)


def test_with_accounting_a_cancelled_job_is_retried_with_more_and_resumes(tmp_path, encoder):
    folder = checkout_that_polls_quickly(tmp_path / "work", study="tiny", cluster={"gpus": False})
    project.tiny_study(folder, encoder, ["scl"], defaults={"epochs": 60, "patience": 60})
    log = folder / "logs/tiny/train/toy/scl/seed-0.log"
    predictions = "results/tiny/runs/toy/scl/seed-0/predictions.parquet"
    with finishing(folder, ["snakemake", predictions, "--cores", "1", "--profile", "slurm"]):
        project.wait_for(lambda: log.exists() and "contrast 3/" in log.read_text(), seconds=600)
        call(folder, "scancel", *queued(folder))
    assert "resuming after epoch" in log.read_text()
    *_, first, second = submitted(folder)
    assert first["state"] == f"CANCELLED by {os.getuid()}"
    assert second["state"] == "COMPLETED"
    assert "gpu" not in second["reqtres"]
    assert int(second["timelimitraw"]) > int(first["timelimitraw"])
    assert second["reqmem"] != first["reqmem"]
    assert read_json((folder / predictions).with_name("run.json"))["hardware"]["threads"] == 1

    resumed = pd.read_parquet(folder / predictions)
    call(folder, "snakemake", predictions, "--cores", "1", "--force")
    assert "contrast 1/" in log.read_text()
    pd.testing.assert_frame_equal(pd.read_parquet(folder / predictions), resumed, check_exact=True)


def test_without_accounting_a_cancelled_job_is_retried_beside_a_tokenize_py(tmp_path):
    folder = checkout_that_polls_quickly(
        tmp_path / "work", extra_rules=["held.smk"], cluster={"accounting": False}
    )
    (folder / "held.smk").write_text(HELD_ON_FIRST_ATTEMPT)
    (folder / "tokenize.py").write_text("raise SystemExit('the wrong tokenize')")
    (folder / "sibling.py").write_text("print('imported')")
    (folder / "sibling_user.py").write_text("import sibling")
    sacct = tmp_path / "bin/sacct"
    sacct.parent.mkdir()
    sacct.write_text("#!/bin/sh\necho 'Slurm accounting storage is disabled' >&2\nexit 1\n")
    sacct.chmod(0o755)
    path = f"{sacct.parent}{os.pathsep}{project.environment()['PATH']}"
    with finishing(folder, ["snakemake", "held.txt", *COMMAND[1:]], PATH=path):
        (job,) = project.wait_for(lambda: queued(folder))
        call(folder, "scancel", job)
    assert (folder / "held.txt").read_text() == "imported\n"
    assert "JobState=CANCELLED" in call(folder, "scontrol", "show", "job", job)


def test_sigterm_to_labelspace_run_cancels_the_jobs_and_unlocks_the_folder(tmp_path):
    write_yaml(tmp_path / "config/config.yaml", {"extra_rules": ["held.smk"]})
    (tmp_path / "held.smk").write_text(HELD_ON_FIRST_ATTEMPT)
    command = ["labelspace", "run", "demo", "--", "held.txt", "--profile", "slurm"]
    output = tmp_path / "output"
    with (
        output.open("w") as file,
        subprocess.Popen(command, cwd=tmp_path, env=project.environment(), stderr=file) as run,
    ):
        try:
            project.wait_for(lambda: "submitted with SLURM jobid" in output.read_text())
            assert queued(tmp_path)
        finally:
            run.terminate()
    assert run.returncode == 143
    assert not queued(tmp_path)
    assert not list(tmp_path.glob(".snakemake/locks/*"))


def test_a_partition_without_gpus_is_refused_before_any_job_is_submitted(tmp_path):
    folder = checkout_that_polls_quickly(tmp_path / "work", cluster={"partition": "no-gpus"})
    output = call(folder, "snakemake", "demo", "--executor", "slurm", "--jobs", "2", ok=False)
    assert "The partition no-gpus has no GPUs" in output
    assert "accelerated (pretend, pretend-80gb)" in output
    assert not submitted(folder)


def test_the_model_and_the_time_limit_are_checked_against_sinfo():
    cluster, launch = Cluster(partition="accelerated", gpu_model="a100"), Launch("slurm")
    with pytest.raises(InputError, match="no GPUs of the model 'a100'"):
        slurm.check_partitions(cluster, launch, needs_gpu=True)
    assert slurm.time_limit(Cluster(partition="accelerated", max_minutes=9999), gpu=True) == 2880
    assert slurm.time_limit(Cluster(qos="brief"), gpu=False) == 2


def test_a_job_that_cannot_use_its_gpu_stops(tmp_path):
    folder = checkout_that_polls_quickly(
        tmp_path / "work",
        cluster={"gpu_model": "pretend-80gb", "constraint": "fast"},
        extra_rules=["workflow/rules/doctor.smk"],
    )
    write_yaml(folder / "self-test/networks.steps", [])
    call(folder, "snakemake", "self-test/networks.json", *COMMAND[1:], "--retries", "0", ok=False)
    log = (folder / "self-test/networks.log").read_text()
    assert log.splitlines()[-1].startswith("Error: This job was given a GPU and cannot use it.")
    (job,) = submitted(folder)
    assert (job["state"], job["constraints"], "gpu" in job["reqtres"]) == ("FAILED", "fast", True)


def test_doctor_passes_on_a_working_cluster_and_leaves_only_its_timings(tmp_path, encoder):
    cluster = {"gres": "gpu:pretend:1"}
    folder = checkout_that_polls_quickly(tmp_path / "work", study="tiny", cluster=cluster)
    project.tiny_study(
        folder, encoder, ["ce", "tfidf-linear"], datasets={"toy": {"size": {"labels": 4}}}
    )
    before = set(folder.iterdir())
    output = call(folder, "labelspace", "doctor", "--profile", "slurm", LABELSPACE_DEVICE="cpu")
    assert output.count("was trained, saved and loaded") == 2
    assert "notice finished and cancelled jobs" in output
    jobs = [(job["state"], "gpu" in job["reqtres"]) for job in submitted(folder)]
    assert sorted(jobs) == [("COMPLETED", False), ("COMPLETED", True)]
    assert set(folder.iterdir()) == before | {folder / "results"}
    assert [path.name for path in (folder / "results").iterdir()] == ["timings.json"]
    dry_run = call(folder, *COMMAND, "-n", LABELSPACE_DEVICE="cpu")
    assert "from the steps that `labelspace doctor` timed" in dry_run
