"""The wrappers around Slurm's commands, on stand-ins. tests/slurm has them on the real ones."""

import os
import sys
import time

import pytest

import project
from labelspace.scheduling import limits, resuming, wrappers
from labelspace.scheduling.limits import Limits

SBATCH = ["--parsable", "--job-name", "run", "-p", "gpu", "-t", "900", "--mem", "64000"]
REFUSAL = "echo 'sbatch: error: {}' >&2; exit 1"
ACCOUNTING = """case "$*" in
*withassoc*) printf 'lab|other||00:05:00||normal\\nlab|lab||{association}||long,normal\\n';;
*) printf 'normal|{normal}|\\nlong|3-00:00:00|{flags}\\nof-partition|{partition}|\\n';;
esac"""


@pytest.fixture(autouse=True)
def run_folder(tmp_path, monkeypatch, fake_slurm):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(resuming.NOTES_VARIABLE, str(tmp_path / "notes"))
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


@pytest.mark.parametrize(
    ("walls", "qos", "minutes"),
    [
        ({}, "", 240),
        ({"association": "01:00:00"}, "", 60),
        ({"association": "01:00:00", "normal": "02:00:00"}, "", 120),
        ({"normal": "02:00:00", "partition": "03:00:00"}, "", 180),
        ({}, "long", 240),
        ({"flags": "PartitionTimeLimit"}, "long", 4320),
        ({"flags": "OverPartQOS,PartitionTimeLimit", "partition": "03:00:00"}, "long", 4320),
    ],
)
def test_the_time_limit_is_the_one_that_slurm_would_apply(fake_slurm, walls, qos, minutes):
    unset = dict.fromkeys(["association", "normal", "flags", "partition"], "")
    fake_slurm(
        scontrol="echo PartitionName=gpu QoS=of-partition MaxTime=04:00:00 MaxMemPerNode=UNLIMITED",
        sinfo="printf '16000\\n32000\\n'",
        sacctmgr=ACCOUNTING.format(**unset | walls),
    )
    assert limits.read_limits("gpu", qos=qos) == Limits(minutes, 32000, "lab")


def test_a_request_is_lowered_to_the_limits_and_never_raised():
    assert wrappers.within_limits(SBATCH, Limits(240, 32000))[-3:] == ["240", "--mem", "32000"]
    assert wrappers.within_limits(SBATCH, Limits(1000, None)) == SBATCH


@pytest.mark.parametrize("limit", ["AssocMaxSubmitJobLimit", "QOSGrpSubmitJobsLimit"])
def test_a_submission_waits_while_other_jobs_fill_the_limit(fake_slurm, tmp_path, limit):
    full = f"echo >>tries; [ $(wc -l <tries) -gt 5 ] && echo 7 && exit; {REFUSAL.format(limit)}"
    fake_slurm(sbatch=full, squeue="echo 6")
    assert wrappers.submit(SBATCH).stdout == "7\n"


@pytest.mark.parametrize("reason", ["AssocGrpSubmitJobsLimit", "Invalid qos specification"])
def test_a_refusal_that_no_waiting_cures_is_passed_on(fake_slurm, reason):
    fake_slurm(sbatch=REFUSAL.format(reason))
    done = wrappers.submit(SBATCH)
    assert done.returncode and reason in done.stderr


def test_nothing_is_submitted_once_the_run_is_stopped(fake_slurm, tmp_path):
    refusal = REFUSAL.format("AssocMaxSubmitJobLimit")
    fake_slurm(sbatch=f"echo >>notes/stopped; {refusal}", squeue="echo 6")
    assert wrappers.submit(SBATCH).returncode and wrappers.submit(SBATCH).returncode
    assert (tmp_path / "notes/stopped").read_text() == "\n"


def interrupted(fake_slurm, tmp_path, state, saved=None):
    """The job 7 has ended in this state, after it wrote the file `saved`."""
    (tmp_path / "state").write_text(state)
    fake_slurm(squeue="cat state", scontrol="echo PENDING >state")
    with pytest.raises(SystemExit), resuming.checkpoints_in(tmp_path / "checkpoints"):
        os.utime(tmp_path / "notes/7.checkpoints", (0, 0))
        if saved:
            project.write_yaml(tmp_path / "checkpoints/key" / saved, "epoch")
        sys.exit(143)


@pytest.mark.parametrize(
    ("state", "saved", "told"),
    [
        ("TIMEOUT", "stage", "PENDING"),
        ("TIMEOUT", ".draft-1", "TIMEOUT"),
        ("PREEMPTED", None, "PENDING"),
        ("NODE_FAIL", "stage", "PENDING"),
        ("NODE_FAIL", None, "FAILED"),
        ("CANCELLED by 0", "stage", "CANCELLED"),
        ("OUT_OF_MEMORY", "stage", "OUT_OF_MEMORY"),
    ],
)
def test_no_job_that_has_ended_is_waited_for(fake_slurm, tmp_path, state, saved, told):
    interrupted(fake_slurm, tmp_path, state, saved)
    assert wrappers.settle("7", state) == told


def test_a_failed_attempt_is_not_revived_by_the_next_ones_progress(fake_slurm, tmp_path):
    interrupted(fake_slurm, tmp_path, "TIMEOUT")
    assert wrappers.settle("7", "TIMEOUT") == "TIMEOUT"
    interrupted(fake_slurm, tmp_path, "TIMEOUT", "stage")
    assert wrappers.settle("7", "TIMEOUT") == "TIMEOUT"


def test_a_preempted_job_that_slurm_has_requeued_or_forgotten(fake_slurm):
    fake_slurm(squeue="echo RUNNING", scontrol="touch requeued")
    assert wrappers.settle("7", "PREEMPTED") == "RUNNING"
    fake_slurm(squeue="exit 1", scontrol="touch requeued")
    assert wrappers.settle("7", "PREEMPTED") == "FAILED"
    assert not os.path.lexists("requeued")


def test_srun_gets_its_configuration_back(fake_slurm, tmp_path):
    fake_slurm(srun='echo "$SLURM_CONF $2"')
    scripts = project.ROOT / "workflow/bin"
    variables = {"LABELSPACE_PYTHON": sys.executable, "LABELSPACE_SLURM_CONF": "/site/slurm.conf"}
    path = f"{scripts}{os.pathsep}{os.environ['PATH']}"
    output = project.call(tmp_path, scripts / "srun", "-n1", "a b", PATH=path, **variables)
    assert output == "/site/slurm.conf a b\n"
