"""Running the workflow from any folder."""

import json
import logging
import os
import shlex
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from labelspace.datasets.resources import user_cache
from labelspace.files import digest
from labelspace.methods import plugins
from labelspace.report import build, terminal
from labelspace.report.results import Results
from labelspace.scheduling import progress
from labelspace.scheduling.machine import count_cores
from labelspace.settings import PIPELINE, validated
from labelspace.study.configuration import ONLY_VARIABLE, load_config, study_name
from labelspace.study.layout import Layout
from labelspace.study.subset import Only

REPEAT_SECONDS = 1
"""Signals this close together count as one. `timeout` and a closing terminal send theirs twice."""
QUIET_OPTIONS = {
    "--cores",
    "-c",
    "--jobs",
    "-j",
    "--profile",
    "--forcerun",
    "-R",
    "--forceall",
    "-F",
}
"""The options of Snakemake with which a progress display replaces its output."""
log = logging.getLogger("labelspace")


def _interpreter() -> str:
    """Snakemake leaves this path unquoted in Slurm jobs, so replace one with a space by a link."""
    python, prefix = Path(sys.executable), Path(sys.prefix)
    if " " not in sys.executable or not python.is_relative_to(prefix):
        return sys.executable
    alias = user_cache() / "environments" / digest(sys.prefix)
    if not alias.exists():
        alias.parent.mkdir(parents=True, exist_ok=True)
        alias.symlink_to(prefix)
    return str(alias / python.relative_to(prefix))


def profile_path(profile: str) -> str:
    """A profile's name in a form that Snakemake finds from any folder.

    `slurm` means the shipped profile, unless the working folder has one of that name.
    """
    if Path(profile).exists():
        return str(Path(profile).absolute())
    return str(PIPELINE / profile) if profile == "slurm" else profile


def snakemake(target: str, arguments: Sequence[str]) -> list[str]:
    """The command that runs the workflow. Start it with `running`.

    Args:
        target: What to make. Targets at the start of `arguments` replace it.
        arguments: Further arguments for Snakemake.
    """
    targets = list(takewhile(lambda argument: not argument.startswith("-"), arguments))
    options: list[str] = []
    for argument in arguments[len(targets) :]:
        if argument.startswith("--profile="):
            options += ["--profile", profile_path(argument.removeprefix("--profile="))]
        elif options[-1:] == ["--profile"]:
            options.append(profile_path(argument))
        else:
            options.append(argument)
    python = _interpreter() if {"--profile", "--executor"} & set(options) else sys.executable
    start = [python, "-m", "snakemake", *(targets or [target])]
    return [*start, "--snakefile", str(PIPELINE / "Snakefile"), "--cores", "all", *options]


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
        command: The command, usually from `snakemake`.
        **popen_options: Options for `subprocess.Popen`, such as `cwd`, `env` and `stdout`.

    Yields:
        The process. Leaving the block waits for it, so `returncode` is set afterwards.

    Raises:
        SystemExit: With 128 plus the signal's number, once a signal has stopped the process.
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
        sys.exit(128 + stop_signal)


@contextmanager
def running_with_log(
    command: Sequence[str],
    log_file: Path,
    estimate: progress.Estimate | None,
    hidden: tuple[str, ...] = (),
    **options: Any,
) -> Iterator[subprocess.Popen[Any]]:
    """Like `running`, with the output in a file. Leaving the block shows the progress to the end.

    Without an `estimate`, the whole output is shown. A file, unlike a pipe, lets Snakemake go on
    writing while it stops after this process has been killed. `hidden` is that of `follow`.
    """
    log_file.parent.mkdir(parents=True, exist_ok=True)
    with (
        log_file.open("wb") as output,
        log_file.open(encoding="utf-8", errors="replace") as written,
        running(command, stdout=output, stderr=subprocess.STDOUT, **options) as process,
    ):
        yield process
        if estimate:
            progress.follow(written, process, estimate, hidden)
        else:
            progress.echo(written, process)


def _only_runs_the_study(arguments: Sequence[str]) -> bool:
    """Whether the arguments name no target, and no option that asks Snakemake for other output."""
    options = {each.partition("=")[0] for each in arguments if each.startswith("-")}
    return options <= QUIET_OPTIONS and all(first.startswith("-") for first in arguments[:1])


def _run_quietly(command: Sequence[str], layout: Layout, environment: Mapping[str, str]) -> int:
    """Run a whole study with a progress display, and print its leaderboard and its files."""
    root, log_file = Path(layout.root), Path("logs", layout.plan.name, "snakemake.log")
    estimate = progress.Estimate.of(layout, Path(), count_cores())
    with running_with_log(command, log_file, estimate, env=environment) as process:
        pass
    if process.returncode:
        log.error("Error: the study did not finish. Read %s, and run it again.", log_file)
        return process.returncode
    terminal.show(build.table(Results(layout.plan.outline(), root, "partial"), "scores"))
    print(f"\nTables: {root / 'tables'}\nReport: {root / 'report.html'}\nLog: {log_file}")
    return 0


def run_study(
    study: str,
    arguments: Sequence[str],
    only: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> int:
    """Run a study in the working folder.

    Args:
        study: A study's name, or its YAML file.
        arguments: Further arguments for Snakemake.
        only: The `datasets`, `methods` and `seeds` to narrow the study to.
        verbose: Whether to show Snakemake's own output, in place of a progress display. It is also
            shown for any target or option that does more than run the whole study.

    Returns:
        Snakemake's exit status.
    """
    limits = validated(Only, only or {}, "The options").model_dump(exclude_defaults=True)
    environment, overrides = os.environ | {ONLY_VARIABLE: json.dumps(limits)}, {"only": limits}
    target, config = study, None
    name = study.removesuffix("-partial").removesuffix("-record")
    if Path(study).suffix.lower() in (".yaml", ".yml"):
        # The file's path goes by the environment, which leaves `--config` to the user.
        environment["LABELSPACE_STUDY"] = str(Path(study).absolute())
        target = name = study_name(Path(study))
        config = load_config({**overrides, "study_files": [study]})
    elif not any(argument.startswith("--config") for argument in arguments):
        config = load_config(overrides)
    if config:
        config.load_study(name)
    command = snakemake(target, arguments)
    if config and not verbose and name == target and _only_runs_the_study(arguments):
        plugins.add_files(config.plugins)
        status = _run_quietly(command, Layout(name, config), environment)
    else:
        with running(command, env=environment) as process:
            pass
        status = process.returncode
    if status and any(Path(".snakemake", "locks").glob("*")):
        log.error(
            "This folder is locked by another run, or by one that was killed. If none is running, "
            "remove the lock with `labelspace run %s -- --unlock`, and start again.",
            shlex.quote(study),
        )
    return status
