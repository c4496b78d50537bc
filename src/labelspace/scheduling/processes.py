"""Running Snakemake as a child process that does not outlive its parent."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

REPEAT_SECONDS = 1
"""Signals this close together count as one. `timeout` and a closing terminal send theirs twice."""


@contextmanager
def _handling_stop_signals(handler: Callable[[int, Any], None]) -> Iterator[None]:
    with ExitStack() as restore:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                under_nohup = number == signal.SIGHUP and signal.getsignal(number) == signal.SIG_IGN
                if not under_nohup:
                    restore.callback(signal.signal, number, signal.signal(number, handler))
        yield


@contextmanager
def _watchdog(group: int) -> Iterator[None]:
    """Interrupt a process group if this process is killed, which closes the watchdog's input."""
    command = ["sh", "-c", f"read -r line || kill -s INT -- -{group}"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


@contextmanager
def running(command: Sequence[str], **popen_options: Any) -> Iterator[subprocess.Popen[Any]]:
    """Run Snakemake so that neither it nor its jobs outlive this process.

    Ctrl-C, SIGTERM and SIGHUP reach Snakemake and its local jobs as SIGINT, because that is the
    only signal on which it cancels its cluster jobs. A second signal kills them. Python files in
    the working folder cannot hide the modules that Snakemake imports.

    Args:
        command: The command, usually from `runner.snakemake_command`.
        **popen_options: Options for `subprocess.Popen`, such as `cwd`, `env` and `stdout`.

    Yields:
        The process. Leaving the block waits for it, so `returncode` is set afterwards.

    Raises:
        KeyboardInterrupt: Once Ctrl-C has stopped the process.
        SystemExit: With 128 plus the signal's number, once another signal has stopped it.
    """
    # workflow/rules/machine.smk recognises this value, and hides it from the rules' own commands.
    environment = {"PYTHONSAFEPATH": "labelspace", **(popen_options.pop("env", None) or os.environ)}
    process, stop_signal, stop_time = None, 0, 0.0

    def send(number: int) -> None:
        if process is not None:
            with suppress(ProcessLookupError, PermissionError):  # The group has already ended.
                os.killpg(process.pid, number)

    def stop(number: int, frame: Any) -> None:
        nonlocal stop_signal, stop_time
        if not stop_signal:
            stop_signal, stop_time = number, time.monotonic()
            send(signal.SIGINT)
        elif time.monotonic() - stop_time > REPEAT_SECONDS:
            send(signal.SIGKILL)

    with _handling_stop_signals(stop):
        process = subprocess.Popen(
            command, env=environment, start_new_session=True, **popen_options
        )
        with _watchdog(process.pid), process:
            try:
                yield process
            except BaseException:
                if not stop_signal:
                    send(signal.SIGINT)
                raise
    if stop_signal:
        send(signal.SIGKILL)
        raise KeyboardInterrupt if stop_signal == signal.SIGINT else SystemExit(128 + stop_signal)
