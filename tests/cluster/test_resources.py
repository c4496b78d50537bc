"""What jobs ask for, on this machine and on a cluster."""

from types import SimpleNamespace

import pytest
from snakemake_executor_plugin_slurm.utils import set_gres_string
from snakemake_executor_plugin_slurm.validation import validate_slurm_extra

from labelspace.datasets.schema import Size
from labelspace.errors import InputError
from labelspace.scheduling import machine, sizing, timings
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.launch import Launch, read_launch
from labelspace.scheduling.machine import Machine
from labelspace.scheduling.sizing import Needs
from labelspace.settings import PIPELINE, read_yaml
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout
from labelspace.study.planning import Plan
from project import write_yaml

NETWORK, COUNTING = Needs(1e6, 4000, uses_gpu=True), Needs(60, 4000, uses_gpu=False)


class Resources(dict):
    """As Snakemake's resources, these can be read as items and as attributes."""

    __getattr__ = dict.get


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PWD", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home"))
    for name in ("SNAKEMAKE_PROFILE", "SNAKEMAKE_SLURM_PARTITIONS", "LABELSPACE_DEVICE"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("-j 2", Launch()),
        ("demo --cores all --jobs 2 --config executor=slurm", Launch()),
        ("-np --sdm conda", Launch(runs_jobs=False, conda=True)),
        ("--deployment-method conda --mode remote", Launch(conda=True)),
        ("-e slurm -j 9", Launch("slurm")),
        (
            "--executor slurm --slurm-status-command squeue",
            Launch("slurm", status_command="squeue"),
        ),
        ("--profile mine", Launch("slurm", sets_partition=True)),
        ("--profile=mine --unlock", Launch("slurm", runs_jobs=False, sets_partition=True)),
        ("--profile mine --executor local", Launch(sets_partition=True)),
        ("--profile own.yaml --profile mine", Launch("slurm", conda=True, sets_partition=True)),
        ("--workflow-profile site", Launch("slurm")),
    ],
)
def test_the_executor_is_read_from_the_command_line_and_profiles(tmp_path, arguments, expected):
    mine = {"executor": "slurm", "default-resources": {"slurm_partition": "gpu"}}
    write_yaml(tmp_path / "home/snakemake/mine/config.v8+.yaml", mine)
    write_yaml(tmp_path / "own.yaml", {"executor": "local", "use-conda": True})
    write_yaml(tmp_path / "profiles/site/profile.yaml", {"executor": "slurm"})
    assert read_launch(arguments.split()) == expected


def test_the_profile_can_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SNAKEMAKE_PROFILE", str(PIPELINE / "slurm"))
    assert read_launch([]).on_cluster
    assert not read_launch(["--profile", "none"]).on_cluster


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, "--gpus=1"),
        ({"gpu_model": "a100"}, "--gpus=a100:1"),
        ({"gpu_model": "a100-80gb"}, "--gpus-per-node=a100-80gb:1"),
        ({"gres": "gpu:1"}, "--gres=gpu:1"),
        ({"gres": "shard:2"}, "--gres=shard:2"),
        ({"gres": "gpu:v100-32:1"}, "--gpus-per-node=v100-32:1"),
        ({"gpu_model": "a100", "gpus": False}, ""),
    ],
)
def test_the_slurm_plugin_makes_one_request_for_a_gpu(settings, expected):
    cluster = Machine(Cluster(**settings), Launch("slurm"))
    for needs, request in ((NETWORK, expected), (COUNTING, "")):
        job = SimpleNamespace(resources=Resources(cluster.resources(needs, 4, attempt=1)))
        validate_slurm_extra(job)
        assert (set_gres_string(job) + job.resources.get("slurm_extra", "")).strip() == request
        assert cluster.device(job.resources) == ("gpu" if request else "cpu")
        assert set(job.resources) <= set(cluster.resource_names())


def test_a_constraint_is_for_gpu_jobs_unless_there_are_none():
    assert Cluster(constraint="a|b").slurm_resources(gpu=True)["constraint"] == "a|b"
    assert "constraint" not in Cluster(constraint="a|b").slurm_resources(gpu=False)
    assert "constraint" in Cluster(constraint="a|b", gpus=False).slurm_resources(gpu=False)


@pytest.mark.parametrize(
    "settings", [{"gpu_model": "a100; reboot"}, {"gres": "a b"}, {"gres": "gpu", "gpu_model": "a"}]
)
def test_a_gpu_request_that_slurm_cannot_take_is_refused(settings):
    with pytest.raises(InputError, match="cluster"):
        load_config({"cluster": settings})


def test_the_time_limit_caps_every_attempt(tmp_path):
    write_yaml(tmp_path / "config/config.yaml", {"cluster": {"max_minutes": 90}})
    cluster = Machine(load_config({}).cluster, Launch("slurm"))
    assert cluster.resources(NETWORK, 4, attempt=1)["runtime"] == 90
    assert [cluster.resources(COUNTING, 1, n)["runtime"] for n in (1, 2, 4)] == [22, 44, 90]


@pytest.mark.parametrize(("cores", "gpus"), [(2, 1), (5, 3), (64, 7), (256, 16)])
def test_local_jobs_fill_the_gpus_and_cores_and_no_more(monkeypatch, cores, gpus):
    monkeypatch.setattr(machine, "count_cores", lambda: cores)
    monkeypatch.setattr(machine, "count_gpus", lambda: gpus)
    limits = read_yaml(PIPELINE / "profiles/default/config.yaml")["resources"]
    local = Machine(Cluster(), Launch())
    training = local.resources(NETWORK, local.threads(NETWORK, cores), attempt=1)
    assert limits["gpu_share"] // training["gpu_share"] == gpus
    assert limits["cpu_share"] // training["cpu_share"] >= gpus
    assert limits["cpu_share"] // local.resources(COUNTING, 1, attempt=1)["cpu_share"] == cores
    assert local.device(training) == "queue"

    without = Machine(Cluster(gpus=False), Launch())
    assert without.device(without.resources(NETWORK, 1, attempt=1)) == "cpu"


def test_estimates_grow_with_the_labels_and_the_seeds():
    plan = Plan("demo", load_config({}))
    entry = plan.runs["icd-chapters", "tfidf-linear"]

    def seconds_for_more_texts(labels):
        few, many = (sizing.for_training(entry, Size(test=n, labels=labels)) for n in (1, 10**6))
        return many.core_seconds - few.core_seconds

    assert seconds_for_more_texts(10_000) > 2 * seconds_for_more_texts(10)
    once, repeated = (
        Layout("demo", load_config({"studies": {"demo": {"seeds": n}}})) for n in (1, 5)
    )
    assert repeated.disk_bytes() > 2 * once.disk_bytes()


def test_scoring_many_texts_is_sized_by_the_model():
    plan, cluster = Plan("paper", load_config({})), Machine(Cluster(), Launch("slurm"))
    size = plan.study.datasets["rcv1"].size

    def scoring_seconds(name):
        sizes = (size, size.model_copy(update={"test": 1}))
        needs = (sizing.for_training(plan.runs["rcv1", name], each) for each in sizes)
        many, one = (cluster.resources(each, 4, 1)["estimated_seconds"] for each in needs)
        return many - one

    assert 70 < scoring_seconds("cnn") < scoring_seconds("sgm")


def test_measured_speeds_size_the_jobs_of_the_nodes_on_which_they_were_measured():
    def seconds(step, partition="fast"):
        cluster = Machine(Cluster(partition=partition), Launch("slurm"))
        needs = NETWORK._replace(step=step, serial_seconds=100)
        return cluster.resources(needs, 4, attempt=1)["estimated_seconds"]

    guess, nodes = seconds("cnn"), Machine(Cluster(partition="fast"), Launch("slurm")).nodes
    timings.save_speeds(nodes, {"cnn": 9999, "rnn": 1})
    timings.save_speeds(nodes, {"rnn": 10, "rcnn": 100})
    assert [seconds(step) for step in ("cnn", "rnn", "untimed")] == [200, 100_090, 10_099]
    assert seconds("cnn", partition="other") == guess == 25_098
