"""One progress display in place of Snakemake's own output, from the events of our logger plugin."""

import json
import logging
import subprocess
import sys
import time
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, NamedTuple

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from labelspace.scheduling import job_logs

SECONDS_PER_JOB = 3
"""Roughly what any job takes to start."""
SECONDS_BETWEEN_LINES = 30
"""Running jobs' logs are read this often. Without a terminal, progress is printed no more often."""
REPORTED_AS_FAILED_JOBS = ("CalledProcessError", "At least one job did not complete")
log = logging.getLogger("labelspace")


class Estimate:
    """How much of a workflow is done, by the estimated time of its jobs.

    Args:
        cores: The number of jobs that can run at once.
    """

    def __init__(self, cores: int) -> None:
        self.cores = cores
        self.pending: dict[int, float] = {}
        self.jobs_done = self.jobs = 0
        self.work_done = self.seconds_at_last_job = 0.0

    def plan(self, job_seconds: Mapping[int, float]) -> None:
        """Take in the estimated time of each job, by its number."""
        self.pending, self.jobs = dict(job_seconds), len(job_seconds)

    def finish(self, job: int, seconds: float) -> None:
        """Take in that a job ended this many seconds after the workflow started."""
        self.jobs_done += 1
        self.work_done += SECONDS_PER_JOB + self.pending.pop(job, 0)
        self.seconds_at_last_job = seconds

    @property
    def work_left(self) -> float:
        jobs_left = self.jobs - self.jobs_done
        return SECONDS_PER_JOB * jobs_left + sum(self.pending.values()) if jobs_left > 0 else 0

    @property
    def share_done(self) -> float:
        return self.work_done / (self.work_done + self.work_left or 1)

    def seconds_left(self, seconds: float) -> float:
        """The time still needed. The pace so far counts for more as more work is done."""
        prior_work = 0.1 * (self.work_done + self.work_left) or 1
        pace = (self.seconds_at_last_job + prior_work / self.cores) / (self.work_done + prior_work)
        expected = pace * self.work_left
        # Even if the longest job is about to end, the pace has been no faster than this.
        longest = SECONDS_PER_JOB + max(self.pending.values(), default=0)
        at_least = seconds / (self.work_done + longest) * (self.work_left - longest)
        return max(expected - (seconds - self.seconds_at_last_job), expected / 4, at_least)

    def describe(self, seconds: float) -> str:
        if not self.jobs:
            return "Planning the jobs"
        jobs, minutes = (
            f"{self.jobs_done} of {self.jobs} jobs done",
            self.seconds_left(seconds) / 60,
        )
        if self.jobs_done == self.jobs:
            return f"{jobs} in {seconds / 60:.1f} min"
        left = f"{minutes / 60:,.1f} hours" if minutes > 120 else f"{max(minutes, 1):.0f} min"
        return f"{jobs}, about {left} left"


class StartedJob(NamedTuple):
    """A job's rule, its name for messages, its logs, and the time at which it was started."""

    rule: str
    name: str
    logs: list[Path]
    since: float


@dataclass
class Tracker:
    """What is known of a running workflow. It logs each warning and each failure's cause once.

    Attributes:
        folder: The working folder.
        log_file: The file with Snakemake's own output.
        estimate: Judges how far the workflow has come.
        silent_rules: The rules whose jobs' warnings are not logged.
        errors: The cause of each failure, by the job's number, or else by Snakemake's message.
    """

    folder: Path
    log_file: Path
    estimate: Estimate
    silent_rules: Collection[str] = ()
    errors: dict[int | str, str] = field(default_factory=dict)
    _running: dict[int, StartedJob] = field(default_factory=dict)
    _shown: set[str] = field(default_factory=set)
    _waiting: list[tuple[int, str]] = field(default_factory=list)

    def read(self, event: Mapping[str, Any], seconds: float) -> None:
        """Take in an event that came this many seconds after the workflow started."""
        match event:
            case {"event": "planned", "seconds": job_seconds}:
                self.estimate.plan({int(job): each for job, each in job_seconds.items()})
            case {"event": "progress", "total": total}:
                self.estimate.jobs = total
            case {"event": "started", "job": job, "rule": rule, "logs": logs, "of": wildcards}:
                subject = "/".join(each for key, each in wildcards.items() if key != "study")
                paths = [self.folder / each for each in logs]
                self._running[job] = StartedJob(rule, f"{rule} {subject}".strip(), paths, seconds)
            case {"event": "finished", "job": job}:
                self.estimate.finish(job, seconds)
                self.errors.pop(job, None)
                if job in self._running:
                    self._show_warnings(self._running.pop(job))
            case {"event": "failed", "job": job, "logs": logs, "message": message}:
                failed = self._running.pop(job, StartedJob("", str(job), [], seconds))
                self._show_warnings(failed)
                self._fail(job, self._explain(failed, logs, message))
            case {"event": "error", "message": message}:
                if not any(each in message for each in REPORTED_AS_FAILED_JOBS):
                    self._fail(message, message.strip())
            case {"event": "warning", "message": message} if message.startswith("Warning: "):
                self._show(logging.WARNING, message.removeprefix("Warning: "))

    def read_running_jobs_logs(self, seconds: float) -> None:
        """Read what long jobs have warned of so far. A newer job's log may be an earlier run's."""
        for job in self._running.values():
            if seconds - job.since >= SECONDS_BETWEEN_LINES:
                self._show_warnings(job)

    def log_messages(self, display: Progress) -> None:
        """Log the new warnings and failures, above the progress bar."""
        if self._waiting:
            display.live.stop()
            while self._waiting:
                level, message = self._waiting.pop(0)
                log.log(level, "%s", message)
            if not display.disable:
                display.live.start()

    def explain_silent_failure(self) -> None:
        """Take the end of Snakemake's output as the cause of a failure that no event explains."""
        if not self.errors:
            output = job_logs.read_log(self.log_file)
            errors = "\n".join(job_logs.messages(output, "Error"))
            self._fail("", errors or job_logs.last_lines(output, 20))

    def _explain(self, job: StartedJob, logs: list[str], executors_message: str) -> str:
        paths = [self.folder / each for each in logs if each]
        cause = job_logs.cause_of_failure(paths)
        if not paths:  # A rule without a log writes to Snakemake's output.
            output = job_logs.read_log(self.log_file)
            cause = job_logs.last_lines(output.rpartition("RuleException:")[0])
        status = executors_message.partition("sbatch call:")[0].partition("Detailed failure")[0]
        written = [path for path in paths if path.exists()]
        where = f"Its log is {written[0]}" if written else ""
        heading = " ".join(filter(None, [f"The job `{job.name}` failed.", status.strip(), where]))
        return f"{heading}\n{cause}".strip()

    def _fail(self, key: int | str, message: str) -> None:
        self.errors[key] = message
        self._show(logging.ERROR, message)

    def _show_warnings(self, job: StartedJob) -> None:
        for path in job.logs if job.rule not in self.silent_rules else ():
            for message in job_logs.messages(job_logs.read_log(path), "Warning"):
                self._show(logging.WARNING, message.replace("Warning: ", "", 1))

    def _show(self, level: int, message: str) -> None:
        if message not in self._shown:
            self._shown.add(message)
            self._waiting.append((level, message))


def new_lines(file: IO[str], process: subprocess.Popen[Any]) -> Iterator[list[str]]:
    """Yield, several times a second, the whole lines that a process has added to a file."""
    unfinished, has_ended = "", False
    while not has_ended:
        time.sleep(0.1)
        has_ended = process.poll() is not None
        *lines, unfinished = (unfinished + file.read()).split("\n")
        yield lines


def follow(
    events: IO[str], process: subprocess.Popen[Any], tracker: Tracker, echoed: IO[str] | None
) -> None:
    """Show Snakemake's progress, warnings and errors until it ends.

    Args:
        events: The file to which the logger plugin writes, open for reading.
        process: Snakemake.
        tracker: Takes in the events.
        echoed: Snakemake's output, open for reading, if it is to be shown in place of progress.
    """
    console, started, estimate = Console(stderr=True), time.monotonic(), tracker.estimate
    has_bar, next_line, next_look = console.is_terminal and not echoed, 0.0, 0.0
    columns = BarColumn(), TextColumn("{task.description}")
    display = Progress(
        *columns, console=console, transient=True, refresh_per_second=2, disable=not has_bar
    )
    task = display.add_task("", total=1)
    with display:
        for lines in new_lines(events, process):
            seconds = time.monotonic() - started
            sys.stderr.write(echoed.read() if echoed else "")
            for line in lines:
                tracker.read(json.loads(line), seconds)
            if seconds >= next_look:
                tracker.read_running_jobs_logs(seconds)
                next_look = seconds + SECONDS_BETWEEN_LINES
            if process.returncode:
                tracker.explain_silent_failure()
            tracker.log_messages(display)
            status = estimate.describe(seconds)
            display.update(task, completed=estimate.share_done, description=status)
            if not (has_bar or echoed) and estimate.work_left and seconds >= next_line:
                log.info("%s.", status)
                next_line = seconds + max(SECONDS_BETWEEN_LINES, seconds / 10)
    if estimate.jobs:
        log.info("%s.", status.partition(",")[0])
    elif not process.returncode:
        log.info("Everything is up to date.")
