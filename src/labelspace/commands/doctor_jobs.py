"""Running the test jobs of `labelspace doctor` through Snakemake, and reading their outcome."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from labelspace.commands.self_test import SETTINGS
from labelspace.files import read_json, write_text
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.processes import running
from labelspace.scheduling.runner import snakemake_command
from labelspace.settings import PIPELINE

LOG_LINES_SHOWN = 12
_REFUSED = re.compile(r"sbatch: error|account .*invalid")


class JobOutcome(NamedTuple):
    """A test job's method, and either the device that it ran on or why it failed."""

    method: str
    device: str | None = None
    error: str | None = None


def _read_lines(log: Path) -> list[str]:
    return log.read_text(errors="replace").strip().splitlines() if log.exists() else []


def _explain_failure(job_log: Path, workflow_log: Path) -> str:
    """The job's or Slurm's own error message if there is one, and otherwise the end of a log."""
    lines = _read_lines(job_log) or _read_lines(workflow_log)
    if lines and lines[-1].startswith("Error: "):
        return lines[-1].removeprefix("Error: ")
    if refusals := list(filter(_REFUSED.search, lines)):
        return f"{refusals[0].strip()} Correct the `cluster` settings in config/config.yaml."
    ending = "".join(f"\n    {line}" for line in lines[-LOG_LINES_SHOWN:])
    return (
        "The job failed. Check that labelspace is installed with its pinned dependencies, and that "
        f"the job can reach both the environment and this folder. The log ends:{ending}"
    )


def _outcome(method: str, folder: Path) -> JobOutcome:
    record = folder / "self-test" / f"{method}.json"
    if record.exists():
        return JobOutcome(method, device=read_json(record)["gpu"] or "the CPU")
    return JobOutcome(method, error=_explain_failure(record.with_suffix(".log"), folder / "log"))


def run_test_jobs(cluster: Cluster, options: Sequence[str]) -> list[JobOutcome]:
    """Train, save and load each method of `self_test.SETTINGS` in a job of its own.

    The jobs work in a temporary folder within the working folder, which a cluster's nodes share.

    Args:
        cluster: The cluster's settings.
        options: Options for Snakemake, such as a profile.
    """
    with tempfile.TemporaryDirectory(
        prefix="labelspace-doctor-", dir=Path.cwd(), ignore_cleanup_errors=True
    ) as name:
        folder = Path(name)
        rules = PIPELINE / "workflow" / "rules" / "doctor.smk"
        config = {"cluster": cluster.model_dump(), "extra_rules": [str(rules)]}
        write_text(folder / "config" / "config.yaml", yaml.safe_dump(config))
        targets = [f"self-test/{method}.json" for method in SETTINGS]
        command = snakemake_command([*targets, *options, "--retries", "0"])
        with (
            (folder / "log").open("w") as log,
            running(command, cwd=folder, stdout=log, stderr=subprocess.STDOUT),
        ):
            pass
        return [_outcome(method, folder) for method in SETTINGS]
