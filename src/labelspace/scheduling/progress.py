"""One progress display in place of Snakemake's own output, which goes to a log."""

import logging
import re
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from labelspace.commands.script import CONTINUATION
from labelspace.study.layout import Layout

SECONDS_PER_STEP = 3
"""Roughly what any job takes to start, on the core that the other estimates assume."""
SECONDS_BETWEEN_LINES = 30
"""Where the output is not a terminal, progress is printed at most this often."""
STEPS_DONE = re.compile(r"(\d+) of (\d+) steps")
STEPS_PLANNED = re.compile(r"total\s+(\d+)$")
IMPORTANT = re.compile(r"(\[\S+\] )?(Error:|Warning:|\w+Error\b|\w+Exception\b)|Check the name")
FAILED_JOB = re.compile(r"\s+log: (\S+).*check log file")
log = logging.getLogger("labelspace")


class Estimate:
    """How much of a workflow is done, by the estimated cost of its jobs.

    Args:
        pending: For each unfinished job that is slow, a file that marks its end, and its seconds.
        cores: The number of jobs that can run at once.
    """

    def __init__(self, pending: Mapping[Path, float], cores: int) -> None:
        self.pending, self.cores = dict(pending), cores
        self.steps_done = self.steps = 0
        self.work_done = self.seconds_at_last_step = 0.0

    @classmethod
    def of(cls, layout: Layout, folder: Path, cores: int) -> Self:
        """The estimate for a study that is about to run in `folder`."""
        work = {folder / name: seconds for name, seconds in layout.estimated_seconds().items()}
        return cls({path: seconds for path, seconds in work.items() if not path.exists()}, cores)

    def read(self, line: str, seconds: float) -> None:
        """Take in a line that Snakemake wrote, this many seconds after it started."""
        if planned := STEPS_PLANNED.match(line):
            self.steps = self.steps or int(planned[1])
        elif done := STEPS_DONE.match(line):
            self.steps_done, self.steps = int(done[1]), int(done[2])
            self.seconds_at_last_step = seconds
            ended = [path for path in self.pending if path.exists()]
            self.work_done += SECONDS_PER_STEP + sum(map(self.pending.pop, ended))

    @property
    def work_left(self) -> float:
        steps_left = self.steps - self.steps_done
        return SECONDS_PER_STEP * steps_left + sum(self.pending.values()) if steps_left else 0

    @property
    def share_done(self) -> float:
        return self.work_done / (self.work_done + self.work_left or 1)

    def seconds_left(self, seconds: float) -> float:
        """The time still needed. The pace so far counts for more as more work is done."""
        prior_work = 0.1 * (self.work_done + self.work_left) or 1
        pace = (self.seconds_at_last_step + prior_work / self.cores) / (self.work_done + prior_work)
        expected = pace * self.work_left
        # Even if the longest job is about to end, the pace has been no faster than this.
        longest = SECONDS_PER_STEP + max(self.pending.values(), default=0)
        at_least = seconds / (self.work_done + longest) * (self.work_left - longest)
        return max(expected - (seconds - self.seconds_at_last_step), expected / 4, at_least)

    def describe(self, seconds: float) -> str:
        if not self.steps:
            return "Planning the jobs"
        jobs, minutes = (
            f"{self.steps_done} of {self.steps} jobs done",
            self.seconds_left(seconds) / 60,
        )
        if self.steps_done == self.steps:
            return f"{jobs} in {seconds / 60:.1f} min"
        left = f"{minutes / 60:,.1f} hours" if minutes > 120 else f"{max(minutes, 1):.0f} min"
        return f"{jobs}, about {left} left"


def new_lines(file: IO[str], process: subprocess.Popen[Any]) -> Iterator[list[str]]:
    """Yield, several times a second, the lines that a process has added to a file."""
    unfinished, has_ended = "", False
    while not has_ended:
        time.sleep(0.1)
        has_ended = process.poll() is not None
        *lines, unfinished = (unfinished + file.read()).split("\n")
        yield lines
    yield [unfinished] if unfinished else []


def echo(file: IO[str], process: subprocess.Popen[Any]) -> None:
    """Show all that a process writes to a file, until it ends."""
    for lines in new_lines(file, process):
        for line in lines:
            print(line, file=sys.stderr)


def follow(
    file: IO[str], process: subprocess.Popen[Any], estimate: Estimate, hidden: tuple[str, ...] = ()
) -> None:
    """Show Snakemake's progress, warnings and errors until it ends.

    Args:
        file: The log to which the process writes, open for reading.
        process: Snakemake.
        estimate: Judges how far it has come.
        hidden: The beginnings of lines that are not shown.
    """
    console, started = Console(stderr=True), time.monotonic()
    display = Progress(
        BarColumn(),
        TextColumn("{task.description}"),
        console=console,
        transient=True,
        refresh_per_second=2,
        disable=not console.is_terminal,
    )
    task, next_line, before_jobs, shown = display.add_task("", total=1), 0.0, [], set()
    is_showing = False
    with display:
        for lines in new_lines(file, process):
            seconds = time.monotonic() - started
            for line in lines:
                estimate.read(line, seconds)
                before_jobs += [] if estimate.steps else [line]
                failed = FAILED_JOB.match(line)
                message = f"A job failed. Its log is {failed[1]}" if failed else line
                is_important = failed or (IMPORTANT.match(line) and not line.startswith(hidden))
                if (is_important and message not in shown) or (
                    is_showing and line.startswith(CONTINUATION)
                ):
                    shown.add(message)
                    console.out(message, highlight=False)
                    is_showing = not failed
                else:
                    is_showing = False
            display.update(
                task, completed=estimate.share_done, description=estimate.describe(seconds)
            )
            if not console.is_terminal and estimate.work_left and seconds >= next_line:
                log.info("%s.", estimate.describe(seconds))
                next_line = seconds + max(SECONDS_BETWEEN_LINES, seconds / 10)
    if estimate.steps:
        log.info("%s.", estimate.describe(seconds).partition(",")[0])
    elif process.returncode:  # It refused to start, and its last lines say why.
        log.error("%s", "\n".join(line for line in before_jobs[-20:] if line not in shown))
    else:
        log.info("Everything is up to date.")
