"""Running a typed function as a command: the workflow's scripts and the `labelspace` command."""

import atexit
import gc
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

from labelspace.errors import InputError

CONTINUATION = "  "
"""What the later lines of a job's message start with."""


def collect_garbage_less_often() -> None:
    """Save a short job a fifth of its time, which would go on scanning PyTorch's own objects."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


class JobFormatter(logging.Formatter):
    """Writes a job's messages so that the progress display can pick them out of Snakemake's log.

    A warning says that it is one, and a message's later lines are indented.
    """

    def __init__(self, prefix: str) -> None:
        super().__init__()
        self.prefix = prefix

    def format(self, record: logging.LogRecord) -> str:
        message = super().format(record).replace("\n", "\n" + CONTINUATION)
        if record.levelno == logging.WARNING:
            message = "Warning: " + message.removeprefix("Warning: ")
        return self.prefix + message


@contextmanager
def plain_errors(formatter: logging.Formatter | None = None) -> Iterator[None]:
    """Send the library's log to standard error, and print a user's mistake without a traceback."""
    handler = logging.StreamHandler()
    handler.setFormatter(formatter)
    log = logging.getLogger("labelspace")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        yield
    except (InputError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)


def run(main: Callable[..., None]) -> None:
    """Run a workflow script. `LABELSPACE_JOB` names it in each line that it logs."""
    collect_garbage_less_often()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    job = os.environ.get("LABELSPACE_JOB")
    with plain_errors(JobFormatter(f"[{job}] " if job else "")):
        app()
