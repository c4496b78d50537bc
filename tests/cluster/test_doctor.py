"""The doctor's report. The Slurm tests run its test jobs for real."""

import re
import shutil
from types import SimpleNamespace

import pytest

import project
import upstream
from labelspace.commands import doctor, doctor_jobs, self_test
from labelspace.commands.doctor_jobs import JobOutcome, TrialOutcome
from labelspace.settings import PIPELINE, read_yaml
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout
from project import write_yaml

STUDY = {
    "datasets": {"emotion": {"parser": "emotion"}},
    "defaults": {"vectors": "none", "stopwords": "none"},
    "blocks": [{"datasets": ["emotion"], "methods": ["cnn"]}],
}


def timed(**outcome):
    return JobOutcome(device="the CPU", trials=[TrialOutcome(name="cnn", step="cnn", **outcome)])


@pytest.fixture
def host(tmp_path, monkeypatch):
    """A working folder whose study downloads from a loopback server. Yields the server's folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(doctor, "run_test_jobs", lambda *_: ([timed(speed=1)], []))
    upstream.emotion(tmp_path / "host")
    write_yaml(tmp_path / "config/studies/mine.yaml", STUDY)
    with upstream.serving(tmp_path / "host") as address:
        sources = upstream.served_from(read_yaml(PIPELINE / "config/sources.yaml"), address)
        write_yaml(tmp_path / "config/config.yaml", {"study": "mine", "sources": sources})
        yield tmp_path / "host"


def checks_with(status, output):
    lines = (line.split() for line in output.splitlines() if line.startswith(status))
    return [words[1].rstrip(":") for words in lines]


def test_a_study_that_can_run_is_ready(host, capsys):
    assert doctor.run_doctor(None, None) == 0
    output = capsys.readouterr().out
    assert checks_with("ok", output) == ["device", "downloads", "disk", *["training"] * 2, "cost"]
    assert "`mine` is ready" in output


def test_each_failure_names_its_cure_and_hides_no_other(host, fake_slurm, monkeypatch, capsys):
    shutil.rmtree(host)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    assert doctor.run_doctor("slurm", "mine") == 1
    output = capsys.readouterr().out
    assert checks_with("FAILED", output) == ["partitions", "downloads", "disk", "training"]
    assert checks_with("ok", output) == ["device", "tracking", "cost"]
    for cure in ("Set `cluster.partition`", "in place yourself", "Free some space"):
        assert cure in output


def test_an_unusable_gpu_fails_the_device_check(host, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "gpu_is_present", lambda: True)
    monkeypatch.setattr(doctor, "driver_problem", lambda: "The driver is too old.")
    assert doctor.run_doctor(None, None) == 1
    assert "FAILED  device: The driver is too old." in capsys.readouterr().out


def test_the_measured_speed_sets_the_cost(host, monkeypatch, capsys):
    def hours(speed):
        monkeypatch.setattr(doctor, "run_test_jobs", lambda *_: ([timed(speed=speed)], []))
        doctor.run_doctor(None, None)
        return float(re.search(r"([\d.]+) CPU-hours.* timed", capsys.readouterr().out)[1])

    assert hours(0.01) == pytest.approx(2 * hours(0.02), rel=0.1)


def test_a_method_or_a_job_that_fails_is_named_with_its_cause(host, monkeypatch, capsys):
    outcome = [timed(error="RuntimeError: Failed to find C compiler")], ["sbatch: Invalid qos"]
    monkeypatch.setattr(doctor, "run_test_jobs", lambda *_: outcome)
    assert doctor.run_doctor(None, None) == 1
    output = capsys.readouterr().out
    assert "cnn does not run on the CPU: RuntimeError: Failed to find C compiler" in output
    assert "Invalid qos\n    Correct the `cluster`" in output


def test_every_method_of_the_paper_gets_a_step_at_its_largest_size(tmp_path):
    layout = Layout("paper", load_config({}, folder=tmp_path))
    steps = {step.name: (job, step.labels) for job, step in doctor_jobs.plan_steps(layout)}
    assert steps.keys() == {name for _, name in layout.plan.runs}
    assert steps["sgm"] == ("networks", 103) and steps["tfidf-linear"][0] == "others"


def test_a_test_job_needs_no_download_and_outlives_a_failing_method(tmp_path, encoder):
    entries = {"broken": {"method": "cnn", "settings": {"lr": 1e30}}}
    entries["absent"] = {"method": "finetune", "settings": {"encoder": "not/downloaded"}}
    methods, size = ["broken", "absent", "finetune", "cnn"], {"size": {"words": 8, "labels": 6}}
    project.tiny_study(tmp_path, encoder, methods, entries=entries, datasets={"toy": size})
    steps = [
        step for _, step in doctor_jobs.plan_steps(Layout("tiny", load_config({}, folder=tmp_path)))
    ]
    trials = list(self_test.try_methods(steps, tmp_path / "job", save_and_load=True))
    assert [each.name for each in trials if each.error] == ["broken"]
    assert {each.name for each in trials if each.speed} == {"finetune", "cnn"}
    assert (tmp_path / "job/hcl-mtc/model.json").exists()
