"""Starting and stopping Snakemake."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import psutil
import pytest

import project
from labelspace.commands import run
from labelspace.scheduling import processes
from labelspace.study.configuration import REQUEST_VARIABLE, StudyRequest

# Like Snakemake, this cleans up only on SIGINT, and then waits for a job that it does not signal.
WORKFLOW = """
import pathlib, subprocess
job = subprocess.Popen(["sleep", "300"])
try:
    print(job.pid, flush=True)
    job.wait()
except KeyboardInterrupt:
    job.wait()
    pathlib.Path("cleaned").touch()
"""
CALLER = """
import sys
from labelspace.scheduling.processes import running
with running([sys.executable, "-c", sys.argv[1]]):
    print("started", flush=True)
"""


@pytest.mark.parametrize(
    ("number", "error"),
    [
        (signal.SIGTERM, SystemExit(143)),
        (signal.SIGHUP, SystemExit(129)),
        (signal.SIGINT, KeyboardInterrupt()),
    ],
)
def test_a_signal_stops_the_workflow_and_its_jobs(tmp_path, number, error):
    previous = signal.signal(number, signal.SIG_DFL)  # The tests may run under nohup.
    try:
        command = [sys.executable, "-c", WORKFLOW]
        with (
            pytest.raises(type(error), check=lambda raised: raised.args == error.args),
            processes.running(command, cwd=tmp_path, stdout=subprocess.PIPE) as process,
        ):
            job = int(process.stdout.readline())
            os.kill(os.getpid(), number)
            os.kill(os.getpid(), number)  # As `timeout` does.
        assert signal.getsignal(number) == signal.SIG_DFL
    finally:
        signal.signal(number, previous)
    assert (tmp_path / "cleaned").exists()
    assert not psutil.pid_exists(job)


def test_a_later_signal_kills_a_workflow_that_does_not_stop(monkeypatch):
    monkeypatch.setattr(processes, "REPEAT_SECONDS", -1)
    stubborn = ["sh", "-c", "trap '' INT; echo ready; sleep 300"]
    with (
        pytest.raises(KeyboardInterrupt),
        processes.running(stubborn, stdout=subprocess.PIPE) as process,
    ):
        process.stdout.readline()
        os.kill(os.getpid(), signal.SIGINT)
        os.kill(os.getpid(), signal.SIGINT)
    assert process.returncode == -signal.SIGKILL


def test_the_workflow_stops_when_its_caller_is_killed(tmp_path):
    command = [sys.executable, "-c", CALLER, WORKFLOW]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as caller:
        assert caller.stdout.readline() and caller.stdout.readline()
        caller.kill()
    assert project.wait_for((tmp_path / "cleaned").exists)


def test_the_working_folder_cannot_hide_a_module(tmp_path):
    (tmp_path / "tokenize.py").write_text("raise SystemExit(3)")
    with processes.running([sys.executable, "-m", "tokenize", os.devnull], cwd=tmp_path) as process:
        pass
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("arguments", "whole_study"),
    [
        ("", True),
        ("--cores 2 --profile=slurm -R train embed -F", True),
        ("--cores 2 results/a.csv", False),
        ("--profile slurm demo-record", False),
        ("-Fn", False),
    ],
)
def test_a_target_is_seen_wherever_it_stands(arguments, whole_study):
    assert run._only_runs_the_study(arguments.split()) == whole_study


def test_a_study_file_may_be_named_like_a_target(tmp_path, monkeypatch):
    @contextmanager
    def succeeding(command, env):
        assert StudyRequest.model_validate_json(env[REQUEST_VARIABLE]).study == "track-record"
        assert "track-record" not in command
        yield SimpleNamespace(returncode=0)

    monkeypatch.setattr(run, "running", succeeding)
    monkeypatch.chdir(tmp_path)
    demo = project.ROOT / "config/studies/demo.yaml"
    (tmp_path / "track-record.yaml").write_bytes(demo.read_bytes())
    assert run.run_study("track-record.yaml", [], verbose=True) == 0


@pytest.mark.parametrize("name", ["mine.YAML", "mine.Yml"])
def test_a_study_file_may_end_in_capitals_and_a_lock_has_a_cure(
    tmp_path, monkeypatch, caplog, name
):
    started = []

    @contextmanager
    def failing(command, env):
        request = StudyRequest.model_validate_json(env[REQUEST_VARIABLE])
        started.append((request.study, str(request.file)))
        yield SimpleNamespace(returncode=1)

    monkeypatch.setattr(run, "running", failing)
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_bytes((project.ROOT / "config/studies/demo.yaml").read_bytes())
    assert run.run_study(name, [], verbose=True) == 1
    assert started == [("mine", str(tmp_path / name))]
    assert not caplog.text

    project.write_yaml(tmp_path / ".snakemake/locks/0.output.lock", "results")
    run.run_study(name, [], verbose=True)
    assert f"`labelspace run {name} -- --unlock`" in caplog.text
