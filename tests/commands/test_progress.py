"""The progress display that stands in for Snakemake's output."""

import logging
import sys

import pytest

from labelspace import InputError
from labelspace.commands import run, script
from labelspace.scheduling import progress

OUTPUT = """Warning: this is costly.
total        3
rule train:
1 of 3 steps (33%) done
[toy/ce] Error: The loss became nan.
    log: logs/train.log (check log file(s) for error details)
"""


def test_time_left_follows_the_cost_of_the_jobs_and_not_their_number(tmp_path):
    estimate = progress.Estimate({tmp_path / "quick": 57, tmp_path / "slow": 597}, cores=1)
    estimate.read("total   2", 0)
    (tmp_path / "quick").touch()
    estimate.read("1 of 2 steps (50%) done", 60)
    assert estimate.share_done == pytest.approx(1 / 11)
    assert estimate.describe(60) == "1 of 2 jobs done, about 10 min left"
    assert estimate.describe(240) == "1 of 2 jobs done, about 7 min left"


def test_a_job_that_is_far_overdue_raises_the_time_left(tmp_path):
    estimate = progress.Estimate({tmp_path / "one": 57, tmp_path / "two": 57}, cores=1)
    estimate.read("total   2", 0)
    assert estimate.describe(600) == "0 of 2 jobs done, about 10 min left"


def shown(tmp_path, capsys, output, estimate):
    command = [sys.executable, "-c", "import sys; sys.exit(sys.argv[1])", output]
    with run.running_with_log(command, tmp_path / "log", estimate):
        pass
    assert (tmp_path / "log").read_text() == output + "\n"
    return capsys.readouterr().err


def test_only_warnings_and_errors_reach_the_screen(tmp_path, capsys):
    assert shown(tmp_path, capsys, OUTPUT, progress.Estimate({}, 1)).splitlines() == [
        "Warning: this is costly.",
        "[toy/ce] Error: The loss became nan.",
        "A job failed. Its log is logs/train.log",
    ]
    assert shown(tmp_path, capsys, OUTPUT, None) == OUTPUT + "\n"


def test_a_refusal_to_start_is_shown(tmp_path, capsys, caplog):
    shown(tmp_path, capsys, "Directory cannot be locked.", progress.Estimate({}, 1))
    assert "cannot be locked" in caplog.text


def test_a_jobs_warning_and_all_of_its_long_error_reach_the_screen(tmp_path, capsys):
    with pytest.raises(SystemExit), script.plain_errors(job="toy/ce"):
        logging.getLogger("labelspace").info("epoch 1\nof 2")
        logging.getLogger("labelspace").warning("No text has the label a.")
        raise InputError("The encoder cannot be opened.\nReplace the folder.")
    output = capsys.readouterr().err + "Error in rule train:\n    jobid: 3"
    assert shown(tmp_path, capsys, output, progress.Estimate({}, 1)).splitlines()[:3] == [
        "[toy/ce] Warning: No text has the label a.",
        "[toy/ce] Error: The encoder cannot be opened.",
        "  Replace the folder.",
    ]
