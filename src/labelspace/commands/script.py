"""Running a typed function as a command: the workflow's scripts and the `labelspace` command."""

import atexit
import gc
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import typer

from labelspace.errors import InputError
from labelspace.scheduling.job_logs import MessageFormatter


def collect_garbage_less_often() -> None:
    """Save a short job a fifth of its time, which would go on scanning PyTorch's own objects."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)


def clean_up_when_terminated() -> None:
    """Make SIGTERM and SIGHUP unwind the stack as Ctrl-C does, which removes every draft."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup has SIGHUP ignored.
            signal.signal(number, lambda received, _: sys.exit(128 + received))


@contextmanager
def plain_errors(job: str = "", step: str = "") -> Iterator[None]:
    """Send the library's log to standard error, and print a user's mistake without a traceback."""
    handler = logging.StreamHandler()
    handler.setFormatter(MessageFormatter(job, step))
    log = logging.getLogger("labelspace")
    log.handlers, log.propagate = [handler], False
    log.setLevel(logging.INFO)
    try:
        yield
    except (InputError, OSError) as error:
        log.error("Error: %s", error)
        sys.exit(1)


def run(main: Callable[..., None]) -> None:
    """Run a workflow script. `LABELSPACE_JOB` names it in each line that it logs.

    Its first arguments may be `--plugin=FILE`, for each method from outside the package.
    """
    files = list(takewhile(lambda each: each.startswith("--plugin="), sys.argv[1:]))
    if files:
        from labelspace.methods import plugins

        plugins.register(Path(each.removeprefix("--plugin=")) for each in files)
    collect_garbage_less_often()
    clean_up_when_terminated()
    app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    app.command()(main)
    with plain_errors(os.environ.get("LABELSPACE_JOB", ""), step=Path(sys.argv[0]).stem):
        app(sys.argv[1 + len(files) :])
