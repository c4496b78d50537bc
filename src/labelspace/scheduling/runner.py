"""Launching the workflow in a working folder, from any process or thread."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import labelspace
from labelspace.datasets.resources import user_cache
from labelspace.files import digest
from labelspace.scheduling import progress
from labelspace.scheduling.launch import EXECUTOR_VARIABLE, ID_VARIABLE
from labelspace.scheduling.machine import count_cores
from labelspace.scheduling.processes import running
from labelspace.settings import PIPELINE
from labelspace.study.configuration import REQUEST_VARIABLE, StudyRequest


class Outcome(NamedTuple):
    """How a run of the workflow ended.

    Attributes:
        status: Snakemake's exit status, which is 0 on success.
        errors: The cause of each failure.
        log_file: The file with Snakemake's own output.
    """

    status: int
    errors: list[str]
    log_file: Path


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


def snakemake_command(arguments: Sequence[str]) -> list[str]:
    """The command that runs the workflow with these arguments. Start it with `running`."""
    options: list[str] = []
    for argument in arguments:
        if argument.startswith("--profile="):
            options += ["--profile", profile_path(argument.removeprefix("--profile="))]
        elif options[-1:] == ["--profile"]:
            options.append(profile_path(argument))
        else:
            options.append(argument)
    python = _interpreter() if {"--profile", "--executor"} & set(options) else sys.executable
    snakefile = str(PIPELINE / "Snakefile")
    return [python, "-m", "snakemake", "--snakefile", snakefile, "--cores", "all", *options]


def environment_for(request: StudyRequest) -> dict[str, str]:
    """The environment of a Snakemake that is to use this labelspace, and to do what is requested.

    The request goes by the environment, which leaves targets and `--config` to the user.
    """
    packages = [str(Path(labelspace.__file__).parents[1]), os.getenv("PYTHONPATH")]
    of_another_run = (EXECUTOR_VARIABLE, ID_VARIABLE)
    return {name: value for name, value in os.environ.items() if name not in of_another_run} | {
        REQUEST_VARIABLE: request.model_dump_json(),
        "PYTHONPATH": os.pathsep.join(filter(None, packages)),
    }


def run_workflow(
    folder: Path,
    study: str | Path,
    arguments: Sequence[str] = (),
    *,
    cores: int | None = None,
    profile: str | None = None,
    only: Mapping[str, Any] | None = None,
    report: bool = True,
    log_file: Path | None = None,
    verbose: bool = False,
    silent_rules: Collection[str] = (),
    lock: IO[str] | None = None,
) -> Outcome:
    """Run a study, and log its progress, its jobs' warnings and the cause of each failure.

    Args:
        folder: The working folder. The workflow reads its `config/config.yaml`.
        study: A study's name, or the `Path` of its YAML file.
        arguments: Further arguments for Snakemake. Targets among them replace the study.
        cores: The number of cores to use. The default is all of them.
        profile: The name or the folder of a Snakemake profile, such as `slurm`.
        only: The `datasets`, `methods` and `seeds` to narrow the study to.
        report: Whether to make the study's tables, figures and page.
        log_file: Receives Snakemake's own output. The default is `logs/STUDY/snakemake.log`.
        verbose: Whether to show that output in place of the progress.
        silent_rules: The rules whose jobs' warnings are not logged.
        lock: An open file that Snakemake and its jobs inherit, so that a lock on it lasts until
            they have stopped, even if this process is killed. It receives Snakemake's process id.
    """
    request = StudyRequest.of(study, only).model_copy(update={"report": report})
    log_file = log_file or folder / "logs" / str(request.study) / "snakemake.log"
    log_file.parent.mkdir(parents=True, exist_ok=True)
    estimate = progress.Estimate(cores or count_cores())
    tracker = progress.Tracker(folder, log_file, estimate, silent_rules)
    options = ["--cores", str(cores)] if cores else []
    options += ["--profile", profile] if profile else []
    # Files, unlike pipes, let Snakemake go on writing while it stops after this process is killed.
    with (
        tempfile.NamedTemporaryFile("r", encoding="utf-8", prefix="labelspace-events-") as events,
        log_file.open("wb") as output,
        log_file.open(encoding="utf-8", errors="replace") as written,
    ):
        logger = ["--logger", "labelspace", "--logger-labelspace-file", events.name]
        command = snakemake_command([*logger, *options, *arguments])
        streams = {"stdin": lock, "stdout": output, "stderr": subprocess.STDOUT}
        with running(command, cwd=folder, env=environment_for(request), **streams) as process:
            if lock:
                print(process.pid, end="", file=lock, flush=True)
            progress.follow(events, process, tracker, written if verbose else None)
    return Outcome(process.returncode, list(tracker.errors.values()), log_file)
