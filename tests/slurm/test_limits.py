"""One run, with no retries, that meets time limits, a submit limit and preemption.

It starts in a folder that is no checkout, with the plugin and the rule of docs/baselines.md.
The limits are two and three minutes, so that a job starts well within them on a busy machine.
"""

import pytest

import project

pytestmark = pytest.mark.slurm


@pytest.fixture
def folder(limited_run):
    folder, run = limited_run
    run.wait(timeout=900)
    return folder


def attempts(folder, rule):
    """The state and the time limit of each attempt at a rule's jobs."""
    jobs = {path.stem for path in folder.glob(f".snakemake/slurm_logs/rule_{rule}/**/*.log")}
    options = ["--allocations", "--duplicates", "--noheader", "--parsable2"]
    lines = project.call(folder, "sacct", *options, "--format=jobidraw,state,timelimitraw")
    rows = (line.split("|") for line in lines.splitlines())
    return [(state, int(minutes)) for job, state, minutes in rows if job in jobs]


def test_training_gets_the_partitions_limit_and_goes_on_from_its_checkpoint(folder):
    log = (folder / "logs/tiny/train/toy/max-pool/seed-0.log").read_text()
    assert "resuming after epoch" in log
    (stopped, first), (finished, second) = attempts(folder, "train")
    assert stopped in ("TIMEOUT", "REQUEUED") and (finished, first, second) == ("COMPLETED", 3, 3)


def test_a_plugin_and_a_rule_reach_the_table(folder):
    rows = project.read_csv(folder / "results/tiny/tables/scores.csv")
    assert {row["method"]: row["status"] for row in rows} == {"max-pool": "ok", "commonest": "ok"}


def test_a_job_goes_on_for_as_long_as_it_makes_progress(folder):
    assert (folder / "progressing.txt").read_text() == "3\n"
    assert [minutes for _, minutes in attempts(folder, "progressing")] == [2, 2, 2]


def test_a_job_that_makes_no_progress_fails(folder, limited_run):
    assert attempts(folder, "stuck") == [("TIMEOUT", 2)]
    assert limited_run[1].returncode == 1
    assert "SLURM status is: 'TIMEOUT'" in (folder / "output").read_text()


def test_a_preempted_job_runs_again(folder):
    assert (folder / "preempted.txt").exists()
    assert "ended as PREEMPTED, and is requeued" in (folder / "logs/slurm.log").read_text()


def test_jobs_wait_for_room_under_the_submit_limit(folder):
    assert attempts(folder, "one_at_a_time") == [("COMPLETED", 600)] * 3
    assert "waits for room under QOSMaxSubmitJobPerUser" in (folder / "logs/slurm.log").read_text()
