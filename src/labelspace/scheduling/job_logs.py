"""How a job writes its warnings and errors to its log, and how they are found there again."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

CONTINUATION = "  "
"""What the later lines of a job's message start with."""
LINES_SHOWN = 8
MAX_BYTES_READ = 2**22


class MessageFormatter(logging.Formatter):
    """Writes messages so that `messages` can find them in a job's log.

    A warning says that it is one, and a message's later lines are indented.

    Args:
        job: The name of a training job, which then heads each message.
        step: The name of another step of the workflow, which then heads its warnings.
    """

    def __init__(self, job: str = "", step: str = "") -> None:
        super().__init__()
        self.job, self.step = job, step

    def format(self, record: logging.LogRecord) -> str:
        message, name = super().format(record), self.job
        if record.levelno == logging.WARNING:
            message, name = f"Warning: {message}", self.job or self.step
        if self.job or self.step:
            message = message.replace("\n", "\n" + CONTINUATION)
        return f"[{name}] {message}" if name else message


def read_log(path: Path) -> str:
    """A log's text, or the end of a very long one. A missing log is empty."""
    try:
        with path.open("rb") as file:
            file.seek(max(path.stat().st_size - MAX_BYTES_READ, 0))
            return file.read().decode(errors="replace").replace("\r", "\n")
    except OSError:
        return ""


def messages(text: str, kind: str) -> list[str]:
    r"""The messages of one kind, `Warning` or `Error`, in a log's text.

    >>> messages("epoch 1\n[a/ce] Error: No file.\n  Add one.\nepoch 2", "Error")
    ['[a/ce] Error: No file.\n  Add one.']
    """
    return re.findall(rf"^(?:\[\S+\] )?{kind}: .*(?:\n{CONTINUATION}.*)*", text, re.MULTILINE)


def last_lines(text: str, count: int = LINES_SHOWN) -> str:
    """The end of a text, indented."""
    lines = [line for line in text.splitlines() if line.strip()]
    return "\n".join(CONTINUATION + line for line in lines[-count:])


def cause_of_failure(logs: Iterable[Path]) -> str:
    """A failed job's own error message, or else the end of the first of its logs that has text."""
    for text in filter(str.strip, map(read_log, logs)):
        return "\n".join(messages(text, "Error")[-1:]) or last_lines(text)
    return ""
