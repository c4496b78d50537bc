"""The checks before a run, on stand-ins for Slurm's commands."""

import pytest
from snakemake.profiles import ProfileConfigFileParser

from labelspace.errors import InputError
from labelspace.scheduling import slurm
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.launch import Launch, read_launch
from labelspace.settings import PIPELINE

pytestmark = pytest.mark.usefixtures("fake_slurm")
SLURM = Launch("slurm")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({}, r"default partition short has no GPUs.*gpu \(a100-80gb, t4, v100\), old \(no model"),
        ({"partition": "gpu", "gpu_model": "a100"}, "no GPUs of the model 'a100'.*gpu_model"),
        ({"partition": "old", "gres": "gpu:t4:1"}, "no GPUs of the model 't4'.*cluster.gres"),
        ({"partition": "old", "gres": "shard:1"}, "no resource 'shard'"),
        ({"partition": "gpu", "cpu_partition": "shrt"}, "no partition 'shrt'.*short, gpu, old"),
    ],
)
def test_a_partition_that_lacks_the_gpus_is_refused(settings, message):
    with pytest.raises(InputError, match=message):
        slurm.check_partitions(Cluster(**settings), SLURM, needs_gpu=True)


@pytest.mark.parametrize(
    ("settings", "launch", "needs_gpu"),
    [
        ({"partition": "old"}, SLURM, True),
        ({"partition": "short,gpu", "gpu_model": "a100-80gb"}, SLURM, True),
        ({"partition": "gpu", "gres": "shard:2"}, SLURM, True),
        ({"gpus": False}, SLURM, True),
        ({}, SLURM, False),
        ({}, Launch("slurm", sets_partition=True), True),
    ],
)
def test_a_request_that_can_be_met_passes(settings, launch, needs_gpu):
    assert slurm.check_partitions(Cluster(**settings), launch, needs_gpu) is None


def test_a_cluster_without_gpus_is_told_to_use_cpus(fake_slurm):
    fake_slurm(partitions="all*|(null)\n")
    with pytest.raises(InputError, match=r"`cluster.gpus: false`.*no partition has any"):
        slurm.check_partitions(Cluster(), SLURM, needs_gpu=True)


@pytest.mark.parametrize("job_age", [30, slurm.MIN_JOB_AGE - 1, slurm.MIN_JOB_AGE, 300])
def test_the_profile_uses_squeue_only_if_it_remembers_jobs_long_enough(fake_slurm, job_age):
    fake_slurm(job_age=job_age)
    with (PIPELINE / "slurm/config.yaml").open() as profile:
        status_command = ProfileConfigFileParser().parse(profile)["slurm-status-command"]
    launch = read_launch(["--profile", str(PIPELINE / "slurm")])
    warning = slurm.check_job_tracking(Cluster(), launch)
    if job_age >= slurm.MIN_JOB_AGE:
        assert (status_command, warning) == ("squeue", None)
        assert slurm.check_job_tracking(Cluster(accounting=False), launch) is None
    else:
        assert status_command == "sacct"
        assert f"MinJobAge is {job_age} seconds" in warning
        with pytest.raises(InputError, match="MinJobAge"):
            slurm.check_job_tracking(Cluster(accounting=False), launch)


def test_without_accounting_another_profile_is_told_to_use_squeue():
    assert slurm.check_job_tracking(Cluster(), SLURM) is None
    with pytest.raises(InputError, match="--slurm-status-command squeue"):
        slurm.check_job_tracking(Cluster(accounting=False), SLURM)
