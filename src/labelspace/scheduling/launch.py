"""How Snakemake was started, read from its command line and its profiles.

A Snakefile has no documented way to ask for the executor. Yet on a cluster, jobs must ask for GPUs
that this machine does not have.
"""

import argparse
import os
import re
import sys
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from platformdirs import site_config_path, user_config_path

from labelspace.settings import read_yaml

EXECUTOR_VARIABLE = "LABELSPACE_EXECUTOR"
"""Names the executor to the Snakemake inside each cluster job, which is started with no profile."""
ID_VARIABLE = "LABELSPACE_LAUNCH"
"""Gives that Snakemake the identifier of the one that submitted its job."""
LOCAL_EXECUTORS = ("local", "dryrun", "touch")
_DEPLOYMENT = ("software-deployment-method", "deployment-method", "deployment", "sdm")
_NO_JOBS = ("dry-run", "dryrun", "touch", "unlock")


@dataclass(frozen=True)
class Launch:
    """The Snakemake options that decide what jobs ask for.

    Attributes:
        executor: The executor plugin's name.
        runs_jobs: False for a dry run, `--touch` and `--unlock`.
        conda: Whether jobs run in conda environments.
        status_command: The value of `--slurm-status-command`, if it was given.
        sets_partition: Whether an option chooses partitions, so that the default one is not used.
        inside_job: Whether this Snakemake runs inside a cluster job.
        id: Tells this run, with its jobs, from any other.
    """

    executor: str = "local"
    runs_jobs: bool = True
    conda: bool = False
    status_command: str | None = None
    sets_partition: bool = False
    inside_job: bool = False
    id: str = ""

    @property
    def on_cluster(self) -> bool:
        return self.executor not in LOCAL_EXECUTORS


def _command_line_options(arguments: Sequence[str]) -> dict[str, Any]:
    parser = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    parser.add_argument("--executor", "-e")
    parser.add_argument("--profile", action="append")
    for name in ("workflow-profile", "slurm-status-command", "slurm-partition-config"):
        parser.add_argument(f"--{name}", dest=name)
    for name in (*_DEPLOYMENT, "default-resources", "set-resources"):
        parser.add_argument(f"--{name}", dest=name, nargs="*")
    for name in (*_NO_JOBS, "use-conda"):
        parser.add_argument(f"--{name}", dest=name, action="store_true")
    options = vars(parser.parse_known_args(arguments)[0])
    if any(re.fullmatch(r"-[pkfF]*[nt][a-zA-Z]*\d*", argument) for argument in arguments):
        options["dry-run"] = True
    return options


def _profile_options(profile: str) -> dict[str, Any]:
    """A profile's content, from the first of the places where Snakemake looks for it."""
    started_in = Path(os.environ.get("PWD", "."))  # `--directory` has changed the working folder.
    for folder in (
        Path(),
        started_in,
        user_config_path("snakemake"),
        site_config_path("snakemake"),
    ):
        path = folder / profile
        if path.is_file():
            return read_yaml(path)
        for pattern in ("*.v*+.yaml", "profile.yaml", "config.yaml"):
            if files := sorted(path.glob(pattern)):
                return read_yaml(files[-1])
    return {}


def read_launch(arguments: Sequence[str]) -> Launch:
    """Read Snakemake's arguments. They override the workflow profile, which overrides the others.

    >>> read_launch(["-j", "2"]).on_cluster, read_launch(["--executor=slurm"]).on_cluster
    (False, True)
    """
    given = _command_line_options(arguments)
    profiles = given.get("profile") or [os.environ.get("SNAKEMAKE_PROFILE", "none")]
    workflow_profile = given.get("workflow-profile", "default")
    if workflow_profile != "none" and not Path(workflow_profile).exists():
        workflow_profile = f"profiles/{workflow_profile}"
    options: dict[str, Any] = {}
    for profile in (*profiles, workflow_profile):
        if profile and profile != "none":
            options |= _profile_options(profile)
    options |= given

    deployment = str([options.get(name) for name in _DEPLOYMENT])
    resources = str([options.get("default-resources"), options.get("set-resources")])
    partition_file = options.get("slurm-partition-config", os.getenv("SNAKEMAKE_SLURM_PARTITIONS"))
    return Launch(
        executor=options.get("executor") or "local",
        runs_jobs=not any(options.get(name) for name in _NO_JOBS),
        conda="conda" in deployment or bool(options.get("use-conda")),
        status_command=options.get("slurm-status-command"),
        sets_partition="slurm_partition" in resources or bool(partition_file),
    )


@cache
def current_launch() -> Launch:
    """How this Snakemake was started. This also passes its executor and id on to its jobs."""
    identifier = os.environ.setdefault(ID_VARIABLE, uuid.uuid4().hex[:8])
    launch = replace(read_launch(sys.argv[1:]), id=identifier)
    if executor := os.environ.get(EXECUTOR_VARIABLE):
        return replace(launch, executor=executor, inside_job=True)
    if launch.on_cluster:
        os.environ[EXECUTOR_VARIABLE] = launch.executor
    return launch
