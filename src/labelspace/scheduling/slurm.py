"""Checking, before any job is submitted, that a Slurm cluster can run and track the jobs."""

import re
import shutil
import subprocess
from dataclasses import dataclass, field

from labelspace.errors import InputError
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.launch import Launch
from labelspace.scheduling.limits import read_limits

MIN_JOB_AGE = 200
"""Seconds for which `squeue` must list a finished job: the plugin polls up to 180 seconds apart."""
_IN_CONFIG = "in config/config.yaml"


@dataclass
class Partition:
    """A partition as `sinfo` describes it.

    Attributes:
        default: Whether jobs that name no partition go here.
        gres: The name and the model (empty if none is declared) of each generic resource.
    """

    default: bool
    gres: set[tuple[str, str]] = field(default_factory=set)

    def models(self, resource: str) -> list[str]:
        return sorted(model for name, model in self.gres if name == resource)


def _ask_slurm(*command: str) -> str:
    if not shutil.which("sinfo"):
        raise InputError("This machine has no Slurm. Drop `--profile slurm` to run the jobs here.")
    try:
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
        if done.returncode == 0:
            return done.stdout
        reason = done.stderr.strip().rpartition("\n")[2]
    except (OSError, subprocess.TimeoutExpired) as error:
        reason = str(error)
    raise InputError(
        f"Slurm does not answer `{command[0]}`: {reason}. Start the run on a login node, or drop "
        "`--profile slurm` to run the jobs here."
    )


def read_partitions() -> dict[str, Partition]:
    """The cluster's partitions by name. `sinfo` prints one line for each kind of node in each."""
    partitions: dict[str, Partition] = {}
    for line in _ask_slurm("sinfo", "--all", "--noheader", "--format=%P|%G").splitlines():
        if line.count("|") != 1:
            continue
        name, gres = line.strip().split("|")
        partition = partitions.setdefault(name.removesuffix("*"), Partition(name.endswith("*")))
        for entry in filter(None, re.sub(r"\(.*?\)", "", gres).split(",")):
            resource, *rest = entry.split(":")  # Such as gpu:4 or gpu:a100:4.
            partition.gres.add((resource, rest[0] if len(rest) > 1 else ""))
    return partitions


def _chosen(partitions: dict[str, Partition], names: str | None) -> dict[str, Partition]:
    """The partitions in a comma-separated list, or the default one."""
    if not names:
        return {name: partition for name, partition in partitions.items() if partition.default}
    for name in names.split(","):
        if name not in partitions:
            raise InputError(
                f"The cluster has no partition {name!r}. Correct `cluster.partition` or "
                f"`cluster.cpu_partition` {_IN_CONFIG}. The partitions are {', '.join(partitions)}."
            )
    return {name: partitions[name] for name in names.split(",")}


def _check_gpus(cluster: Cluster, partitions: dict[str, Partition]) -> None:
    resource, model, _ = cluster.gpu_request
    chosen = _chosen(partitions, cluster.partition)
    models = [each for partition in chosen.values() for each in partition.models(resource)]
    if not chosen or (model in models if model else models):
        return
    offers = [
        f"{name} ({', '.join(each or 'no model named' for each in partition.models('gpu'))})"
        for name, partition in partitions.items()
        if partition.models("gpu")
    ]
    subject = f"The {'' if cluster.partition else 'default '}partition {','.join(chosen)}"
    missing = "GPUs" if resource == "gpu" else f"resource {resource!r}"
    if model:
        missing += f" of the model {model!r}"
    cure = f"Set `cluster.gpus: false` {_IN_CONFIG}, since no partition has any."
    if offers:
        key = "gres" if cluster.gres else "gpu_model"
        keys = "`cluster.partition`" + (f" and `cluster.{key}`" if model or cluster.gres else "")
        cure = (
            f"These have GPUs: {', '.join(offers)}. Set {keys} {_IN_CONFIG} to match one, or set "
            "`cluster.gpus: false` to train on CPUs."
        )
    raise InputError(f"{subject} has no {missing}. {cure}")


def check_partitions(cluster: Cluster, launch: Launch, needs_gpu: bool) -> None:
    """Check that the configured partitions exist, and that the one for GPU jobs has those GPUs.

    Raises:
        InputError: They do not. The message names the partitions that would do.
    """
    partitions = read_partitions()
    for names in (cluster.partition, cluster.cpu_partition):
        _chosen(partitions, names)
    if needs_gpu and cluster.gpus and (cluster.partition or not launch.sets_partition):
        _check_gpus(cluster, partitions)


def time_limit(cluster: Cluster, gpu: bool) -> int:
    """The longest time in minutes that the configuration and Slurm let one job have."""
    names = str(cluster.slurm_resources(gpu).get("slurm_partition", ""))
    partitions = ",".join(_chosen(read_partitions(), names))
    limits = read_limits(partitions, cluster.account or "", cluster.qos or "")
    return min(cluster.max_minutes, limits.minutes or cluster.max_minutes)


def check_job_tracking(cluster: Cluster, launch: Launch) -> str | None:
    """Check that Snakemake will learn of each job's end.

    `squeue` forgets a job after MinJobAge seconds, and `sacct` needs accounting. A job that Slurm
    has forgotten cannot be requeued either.

    Returns:
        A warning if interrupted jobs may not be requeued, or None.

    Raises:
        InputError: Finished jobs could go unnoticed.
    """
    setting = re.search(r"MinJobAge\s*=\s*(\d+)", _ask_slurm("scontrol", "show", "config"))
    job_age = int(setting[1]) if setting else MIN_JOB_AGE
    if job_age >= MIN_JOB_AGE:
        if cluster.accounting or launch.status_command not in (None, "sacct"):
            return None
        raise InputError(
            "Without accounting, Snakemake would wait for finished jobs. Add "
            "`--slurm-status-command squeue` to the command, or to your profile."
        )
    cure = (
        f"The cluster's MinJobAge is {job_age} seconds. Ask its administrator for {MIN_JOB_AGE} "
        "or more."
    )
    if not cluster.accounting:
        raise InputError(f"Without accounting, Snakemake would wait for finished jobs. {cure}")
    if launch.status_command == "squeue":
        raise InputError(
            f"Snakemake could miss finished jobs. {cure} Or use `--slurm-status-command sacct`."
        )
    return f"A job that is preempted or runs out of time may use up one of its retries. {cure}"
