"""What each job asks of the machine or the cluster that runs it."""

import math
import os
import platform
import shutil
import statistics
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from labelspace.scheduling import timings
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.launch import Launch
from labelspace.scheduling.sizing import GPU_AS_CORES, Needs

MAX_THREADS = 4
WHOLE_MACHINE = 1_000_000
"""The limit of the resources `cpu_share` and `gpu_share` in profiles/default/config.yaml."""
_DRIVER_FILES = (Path("/dev/nvidiactl"), Path("/dev/kfd"))  # NVIDIA's and AMD's.
_COUNT_GPUS = """
import torch
from labelspace.training.devices import best_device
print(torch.cuda.device_count() if best_device().type == "cuda" else 0)
"""


def count_cores() -> int:
    """The number of CPU cores that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@cache
def count_gpus() -> int:
    """The number of GPUs that PyTorch can use on this machine.

    Where there is a GPU driver, a child process asks PyTorch, so that this one holds no GPU memory.
    """
    if not (shutil.which("nvidia-smi") or any(map(Path.exists, _DRIVER_FILES))):
        return 0
    done = subprocess.run([sys.executable, "-P", "-c", _COUNT_GPUS], stdout=subprocess.PIPE)
    return 0 if done.returncode else int(done.stdout.split()[-1])


@dataclass(frozen=True)
class Machine:
    """Where the jobs run: on this machine, or on a cluster."""

    cluster: Cluster
    launch: Launch

    @property
    def gpus(self) -> int:
        """How many GPUs jobs can use. A cluster counts as 1, since Slurm shares its GPUs out."""
        if not self.cluster.gpus:
            return 0
        return 1 if self.launch.on_cluster else count_gpus()

    @property
    def nodes(self) -> str:
        """Names the hardware that trains networks, under which its measured speeds are kept."""
        request = self.cluster.slurm_resources(bool(self.gpus))
        keys = ("slurm_partition", "gpu_model", "gres", "slurm_extra", "constraint")
        where = [self.launch.executor, *(str(request[key]) for key in keys if key in request)]
        on_gpu = self.gpus and os.environ.get("LABELSPACE_DEVICE") != "cpu"
        place = " ".join(where) if self.launch.on_cluster else platform.node()
        return f"{place}: {'GPU' if on_gpu else 'CPU'}"

    @cached_property
    def speeds(self) -> dict[str, float]:
        """The speed of each kind of training step that `labelspace doctor` has timed here."""
        return timings.read_speeds(self.nodes)

    def speed(self, needs: Needs, threads: int) -> float:
        """How many times as fast as on one CPU core a job's network runs.

        A step that has not been timed gets the median of those that have.
        """
        if not needs.uses_gpu:
            return 1
        if self.speeds:
            return self.speeds.get(needs.step) or statistics.median(self.speeds.values())
        return GPU_AS_CORES if self.gpus else threads

    def threads(self, needs: Needs, max_cores: int) -> int:
        """A job's threads. One job per core is the most efficient, so a small machine gives 1."""
        if not needs.uses_gpu:
            return 1
        if self.launch.inside_job:  # This Snakemake is started with all of the node's cores.
            return int(os.environ.get("SLURM_CPUS_PER_TASK", MAX_THREADS))
        if self.launch.on_cluster:
            return MAX_THREADS
        parallel_jobs = self.gpus or (1 if needs.holds_up_others else 4)
        return max(1, min(MAX_THREADS, min(max_cores, count_cores()) // parallel_jobs))

    def resource_names(self) -> list[str]:
        """Every name that `resources` can return."""
        size = ["runtime", "mem_mb", "estimated_seconds", "output_mb"]
        if not self.launch.on_cluster:
            return [*size, "gpu", "gpu_share", "cpu_share"]
        slurm = self.cluster.slurm_resources(False) | self.cluster.slurm_resources(bool(self.gpus))
        return [*size, *slurm]

    def resources(self, needs: Needs, threads: int, attempt: int) -> dict[str, str | int]:
        """A job's Snakemake resources. Each attempt gets twice the time and memory of the last.

        `estimated_seconds` and `output_mb` ask for nothing. The cost of a plan is their sum.
        """
        gpu, speed = needs.uses_gpu and self.gpus > 0, self.speed(needs, threads)
        size: dict[str, str | int] = {
            "runtime": min(needs.minutes(speed, attempt), self.cluster.max_minutes),
            "mem_mb": int(needs.megabytes * 2 ** (attempt - 1)),
            "estimated_seconds": math.ceil(needs.seconds(speed)),
            "output_mb": math.ceil(needs.disk_bytes / 1e6),
        }
        if self.launch.on_cluster:
            return size | self.cluster.slurm_resources(gpu)
        return size | {
            "gpu": int(gpu),
            "gpu_share": WHOLE_MACHINE // self.gpus if gpu else 0,
            "cpu_share": WHOLE_MACHINE * threads // count_cores(),
        }

    def device(self, resources: Mapping[str, Any]) -> str:
        """The value of `LABELSPACE_DEVICE` for a job with these resources."""
        if os.environ.get("LABELSPACE_DEVICE") == "cpu" or not self.cluster.grants_gpu(resources):
            return "cpu"
        return "gpu" if self.launch.on_cluster else "queue"
