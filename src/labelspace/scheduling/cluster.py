"""The settings of a Slurm cluster, and the Snakemake resources that they stand for."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import ConfigDict, Field, PositiveInt, model_validator

from labelspace.datasets.schema import Strict

_GPUS_PER_NODE = "--gpus-per-node="


class Cluster(Strict):
    """The `cluster` section of the configuration."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    partition: str | None = Field(None, description="Partition for jobs, if not the default one.")
    cpu_partition: str | None = Field(None, description="Partition for jobs that need no GPU.")
    account: str | None = Field(None, description="Account that the jobs are charged to.")
    qos: str | None = Field(None, description="Quality of service of the jobs.")
    gpu_model: str | None = Field(
        None, pattern=r"^[\w.-]+$", description="GPU type as `sinfo -o %G` shows it, such as a100."
    )
    gres: str | None = Field(
        None,
        pattern=r"^\w+(:[\w.]+)?(:\d+)?$|^gpu:[\w.-]+(:\d+)?$",
        description="Ask for the GPU with this --gres, such as gpu:1, instead of --gpus=1.",
    )
    constraint: str | None = Field(
        None, description="Node features for GPU jobs. With `gpus: false`, for every job."
    )
    gpus: bool = Field(True, description="Whether jobs use GPUs, on a cluster or on this machine.")
    accounting: bool = Field(True, description="Whether the cluster's `sacct` command works.")
    max_minutes: PositiveInt = Field(
        48 * 60, description="Longest time limit that a job asks for, in minutes."
    )

    @model_validator(mode="after")
    def _asks_for_gpus_in_one_way(self) -> Self:
        if self.gres and self.gpu_model:
            raise ValueError("give gres or gpu_model, not both. A gres names a model as gpu:a100:1")
        return self

    @property
    def gpu_request(self) -> tuple[str, str | None, int]:
        """What a GPU job asks Slurm for: the generic resource's name, its model and a count.

        >>> Cluster(gres="gpu:a100:2").gpu_request, Cluster().gpu_request
        (('gpu', 'a100', 2), ('gpu', None, 1))
        """
        name, *rest = (self.gres or "gpu").split(":")
        count = int(rest.pop()) if rest and rest[-1].isdigit() else 1
        return name, rest[0] if rest else self.gpu_model, count

    def slurm_resources(self, gpu: bool) -> dict[str, str | int]:
        """The resources from which Snakemake's Slurm plugin builds a job's `sbatch` command.

        Args:
            gpu: Whether the job runs on a GPU.

        Returns:
            Only what has been set, so that a profile's default resources apply to the rest.

        >>> Cluster(partition="big", cpu_partition="small").slurm_resources(gpu=False)
        {'gpu': 0, 'slurm_partition': 'small'}
        """
        resources: dict[str, str | int | None] = {
            "gpu": 0,
            "slurm_partition": self.partition if gpu else self.cpu_partition or self.partition,
            "slurm_account": self.account,
            "qos": self.qos,
            "constraint": self.constraint if gpu or not self.gpus else None,
        }
        if gpu:
            _, model, count = self.gpu_request
            if model and "-" in model:
                # The plugin refuses a hyphen in `gpu_model` and `gres`, but passes this on.
                resources["slurm_extra"] = f"{_GPUS_PER_NODE}{model}:{count}"
            elif self.gres:
                resources["gres"] = self.gres
            else:
                resources |= {"gpu": 1, "gpu_model": model}
        return {
            name: value for name, value in resources.items() if value is not None and value != ""
        }

    def grants_gpu(self, resources: Mapping[str, Any]) -> bool:
        """Whether a job with these resources, which the user may have changed, is given a GPU."""
        gres = str(resources.get("gres", ""))
        return bool(
            resources.get("gpu")
            or gres.startswith("gpu")
            or gres == self.gres
            or _GPUS_PER_NODE in str(resources.get("slurm_extra", ""))
        )
