"""The progress display that stands in for Snakemake's output."""

import json
import logging
import subprocess

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from labelspace import InputError
from labelspace.commands import script
from labelspace.scheduling import progress
from snakemake_logger_plugin_labelspace import event_of

PLANNED = {"job_seconds": {1: 0, 2: 0}}
STARTED = {
    "event": LogEvent.JOB_INFO,
    "jobid": 1,
    "rule_name": "train",
    "log": ["train.log"],
    "wildcards": {"study": "tiny", "dataset": "toy", "method": "ce"},
}
FAILED = {"event": LogEvent.JOB_ERROR, "jobid": 1, "log": ["train.log"], "rule_msg": None}
FINISHED = {"event": LogEvent.JOB_FINISHED, "job_id": 1}


def test_time_left_follows_the_cost_of_the_jobs_and_not_their_number():
    estimate = progress.Estimate(cores=1)
    estimate.plan({1: 57, 2: 597})
    estimate.finish(1, seconds=60)
    assert estimate.share_done == pytest.approx(1 / 11)
    assert estimate.describe(60) == "1 of 2 jobs done, about 10 min left"
    assert estimate.describe(240) == "1 of 2 jobs done, about 7 min left"


def test_a_job_that_is_far_overdue_raises_the_time_left():
    estimate = progress.Estimate(cores=1)
    estimate.plan({1: 57, 2: 57})
    assert estimate.describe(600) == "0 of 2 jobs done, about 10 min left"


@pytest.fixture
def follow(tmp_path, caplog, monkeypatch):
    """Follow a workflow that logged these records. Gives its tracker, and what was shown."""

    def follow(*records, output="", status=1, echo=False, **options):
        monkeypatch.setattr(logging.getLogger("labelspace"), "propagate", True)
        events = filter(None, map(event_of, map(logging.makeLogRecord, records)))
        (tmp_path / "events").write_text("".join(json.dumps(each) + "\n" for each in events))
        (tmp_path / "log").write_text(output)
        tracker = progress.Tracker(tmp_path, tmp_path / "log", progress.Estimate(1), **options)
        with (
            (tmp_path / "events").open() as file,
            (tmp_path / "log").open() as written,
            subprocess.Popen(["sh", "-c", f"exit {status}"]) as process,
        ):
            progress.follow(file, process, tracker, written if echo else None)
        shown = [each.message for each in caplog.records if each.levelno >= logging.WARNING]
        caplog.clear()
        return tracker, [each.replace(f"{tmp_path}/", "") for each in shown]

    return follow


def test_only_warnings_and_errors_reach_the_screen(follow, tmp_path, capsys):
    (tmp_path / "train.log").write_text("epoch 1\n[toy/ce] Error: The loss became nan.\n")
    records = [
        {"levelno": logging.WARNING, "msg": "Warning: this is costly."},
        {"levelno": logging.WARNING, "msg": "No SLURM account given, trying to guess."},
        PLANNED,
        STARTED,
        {"event": LogEvent.ERROR, "msg": "RuleException:\nCalledProcessError in train.smk"},
        FAILED,
    ]
    assert follow(*records, output="rule train:\n")[1] == [
        "this is costly.",
        "The job `train toy/ce` failed. Its log is train.log\n[toy/ce] Error: The loss became nan.",
    ]
    assert "rule train" not in capsys.readouterr().err
    follow(*records, output="rule train:\n", echo=True)
    assert "rule train:\n" in capsys.readouterr().err


def test_a_refusal_to_start_is_shown(follow):
    assert follow(output="Directory cannot be locked.")[1] == ["  Directory cannot be locked."]
    missing = {"event": LogEvent.ERROR, "msg": "MissingInputException in rule mine"}
    assert follow(missing, output="Building DAG")[1] == [missing["msg"]]


@pytest.mark.parametrize(
    ("job_log", "changes", "cause"),
    [
        ("Traceback\nKeyError: 'rank'", {}, "KeyError: 'rank'"),
        ("epoch 1", {"rule_msg": "SLURM status is: 'OUT_OF_MEMORY'."}, "OUT_OF_MEMORY"),
        ("", {"rule_msg": "'sbatch: error: Invalid qos'\n sbatch call: sbatch"}, "Invalid qos"),
        ("", {"log": []}, "sh: fasttext: not found"),
    ],
)
def test_any_failure_shows_its_cause(follow, tmp_path, job_log, changes, cause):
    (tmp_path / "train.log").write_text(job_log)
    output = "rule mine:\nsh: fasttext: not found\nRuleException:\nCalledProcessError"
    (shown,) = follow(PLANNED, STARTED, FAILED | changes, output=output)[1]
    assert cause in shown and "sbatch call" not in shown


def test_a_job_that_succeeds_at_a_retry_leaves_no_error(follow):
    assert not follow(PLANNED, STARTED, FAILED, STARTED, FINISHED, status=0)[0].errors


def test_a_jobs_warning_and_all_of_its_long_error_reach_the_screen(follow, tmp_path, capsys):
    with pytest.raises(SystemExit), script.plain_errors(job="toy/ce"):
        logging.getLogger("labelspace").info("epoch 1\nof 2")
        logging.getLogger("labelspace").warning("No text has the label a.")
        raise InputError("The encoder cannot be opened.\nReplace the folder.")
    (tmp_path / "train.log").write_text(capsys.readouterr().err)
    warning, failure = follow(PLANNED, STARTED, FAILED)[1]
    assert warning == "[toy/ce] No text has the label a."
    assert failure.splitlines()[1:] == [
        "[toy/ce] Error: The encoder cannot be opened.",
        "  Replace the folder.",
    ]
    assert follow(PLANNED, STARTED, FINISHED, status=0, silent_rules=["train"])[1] == []
