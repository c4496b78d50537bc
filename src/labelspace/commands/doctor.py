"""`labelspace doctor`: checking in a few minutes whether a long run will work."""

import os
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import torch

from labelspace.commands.doctor_jobs import JobOutcome, run_test_jobs
from labelspace.datasets.availability import AddressCheck, SourceCheck, check_source
from labelspace.datasets.sources import Source
from labelspace.errors import InputError
from labelspace.scheduling import costs, slurm, timings
from labelspace.scheduling.launch import read_launch
from labelspace.scheduling.machine import Machine
from labelspace.scheduling.runner import profile_path
from labelspace.study.configuration import Config, StudyRequest, load_config, name_or_file
from labelspace.study.layout import Layout
from labelspace.training.cuda import computation_problem, driver_problem, gpu_is_present

SETTINGS_CURE = "Correct the `cluster` settings in config/config.yaml."
SETUP_CURE = (
    "If that names no cure, check that labelspace is installed with its pinned dependencies, and "
    "that the job can reach both the environment and this folder."
)


class Finding(NamedTuple):
    """One line of the report. The message of a warning or a failure ends with its cure."""

    status: Literal["ok", "warning", "FAILED"]
    message: str


def _gigabytes(size: float) -> str:
    return f"{size / 1e9:,.1f} GB"


def _describe_fault(check: AddressCheck) -> str:
    return f"{check.address}: {check.error}" if check.address else str(check.error)


def _nearest_existing(path: Path) -> Path:
    path = path.resolve()
    return next(folder for folder in (path, *path.parents) if folder.exists())


@dataclass
class Doctor:
    """The checks. Each yields its findings, or raises an error whose message names the cure."""

    config: Config
    study: str
    profile: str | None

    def __post_init__(self) -> None:
        options = ["--profile", profile_path(self.profile)] if self.profile else []
        self.machine = Machine(self.config.cluster, read_launch(options))

    @cached_property
    def layout(self) -> Layout:
        return Layout(self.study, self.config)

    @cached_property
    def source_checks(self) -> list[tuple[Source, SourceCheck]]:
        """The availability of each of the study's data sets, encoders, vectors and stop words."""
        sources, config = list(self.layout.sources.values()), self.config
        with ThreadPoolExecutor() as pool:
            checks = pool.map(lambda s: check_source(s, config.resources, config.mirror), sources)
            return list(zip(sources, checks, strict=True))

    def device(self) -> Iterator[Finding]:
        if not self.config.cluster.gpus or os.environ.get("LABELSPACE_DEVICE") == "cpu":
            yield Finding("ok", "Jobs will use the CPU, as you have asked.")
        elif self.machine.launch.on_cluster:
            yield Finding("ok", "Jobs will ask the cluster for a GPU. The test jobs try one.")
        elif gpu_is_present():
            problem = driver_problem() or computation_problem(torch.device("cuda"))
            if problem:
                raise InputError(f"{problem} Or set `cluster.gpus: false` to use the CPU.")
            names = map(torch.cuda.get_device_name, range(torch.cuda.device_count()))
            yield Finding("ok", f"Jobs will use {', '.join(names)}.")
        else:
            yield Finding("ok", "There is no GPU, so jobs will use the CPU.")
            if self.layout.plan.study.costly:
                yield Finding(
                    "warning",
                    f"`{self.study}` is meant for GPUs. Find one, or use `--profile slurm`.",
                )

    def partitions(self) -> Iterator[Finding]:
        cluster, launch = self.config.cluster, self.machine.launch
        jobs = self.layout.job_needs()
        slurm.check_partitions(cluster, launch, any(needs.uses_gpu for needs in jobs))
        yield Finding("ok", "The partitions offer what the jobs ask for.")
        for gpu in sorted({needs.uses_gpu and cluster.gpus for needs in jobs}):
            yield Finding(
                "ok",
                f"A {'GPU' if gpu else 'CPU'} job gets up to {slurm.time_limit(cluster, gpu):,} "
                "minutes at a time. One that needs longer goes on from its checkpoint.",
            )

    def tracking(self) -> Iterator[Finding]:
        if warning := slurm.check_job_tracking(self.config.cluster, self.machine.launch):
            yield Finding("warning", warning)
        else:
            yield Finding("ok", "Snakemake will notice finished and cancelled jobs.")

    def downloads(self) -> Iterator[Finding]:
        for source, check in self.source_checks:
            name = source.encoder or source.layouts[0][0].path
            if check.in_place and check.ok:
                yield Finding("ok", f"{name} is in place.")
                continue
            faults = [_describe_fault(each) for each in check.addresses if each.error]
            if check.ok:
                yield Finding("ok", f"{name} can be downloaded.")
                for fault in faults:
                    yield Finding("warning", f"{fault.rstrip('.')}. Another address will be used.")
                continue
            paths = (str(self.config.resources / file.path) for file in source.layouts[0])
            cure = f"Put {' and '.join(paths)} in place yourself"
            if any(each.address for each in check.addresses):
                cure += ", or check the network and `mirror` in config/config.yaml"
            yield Finding("FAILED", "\n    ".join([f"{name} cannot be had.", *faults, f"{cure}."]))

    def disk(self) -> Iterator[Finding]:
        results = Path(self.layout.root)
        # Runs share an encoder's weights by hard link, so each inode counts once.
        written = {status.st_ino: status.st_size for status in map(Path.lstat, results.rglob("*"))}
        needs = {
            results: max(self.layout.disk_bytes() - sum(written.values()), 0),
            self.config.resources: sum(c.bytes_to_download for _, c in self.source_checks),
        }
        file_systems: dict[int, list[Path]] = {}
        for folder in needs:
            file_systems.setdefault(_nearest_existing(folder).stat().st_dev, []).append(folder)
        for folders in file_systems.values():
            need = sum(needs[folder] for folder in folders)
            free = shutil.disk_usage(_nearest_existing(folders[0])).free
            message = (
                f"Roughly {_gigabytes(need)} will be written to {' and '.join(map(str, folders))}, "
                f"and {_gigabytes(free)} is free."
            )
            if free < need:
                yield Finding("FAILED", f"{message} Free some space, or work on a larger disk.")
            else:
                yield Finding("ok", message)

    def training(self) -> Iterator[Finding]:
        if self.machine.launch.executor == "slurm":
            try:
                list(self.partitions())
                slurm.check_job_tracking(self.config.cluster, self.machine.launch)
            except InputError as error:
                raise InputError(f"No test job was submitted. {error}") from error
            print("Submitting the test jobs. They may have to wait in the queue.", flush=True)
        jobs, failures = run_test_jobs(self.layout, self.profile)
        for cause in failures:
            cure = SETTINGS_CURE if "sbatch" in cause or "account" in cause else SETUP_CURE
            yield Finding("FAILED", f"{cause}\n{cure}".replace("\n", "\n    "))
        for job in jobs:
            yield from _job_findings(job)
        timed = [(each.speed, each.step) for job in jobs for each in job.trials if each.speed]
        if timed:  # Of several entries with one kind of step, the slowest counts.
            speeds = {step: speed for speed, step in sorted(timed, reverse=True)}
            timings.save_speeds(self.machine.nodes, speeds)
            message = f"{len(speeds)} kinds of step were timed, and kept in {timings.FILE}."
            yield Finding("ok", f"{message} Later runs size their jobs from that.")

    def cost(self) -> Iterator[Finding]:
        machine = replace(self.machine)  # It reads the new timings.
        yield Finding("ok", costs.summary(costs.whole_study(self.layout, machine), machine))
        for warning in costs.rcv1_warnings(self.layout, self.layout.plan.datasets):
            yield Finding("warning", warning)


def _job_findings(job: JobOutcome) -> Iterator[Finding]:
    failed = {trial.name: trial.error for trial in job.trials if trial.error}
    for name, error in failed.items():
        yield Finding("FAILED", f"{name} does not run on {job.device}: {error}")
    passed = [trial for trial in job.trials if trial.name not in failed]
    for trial in passed:
        if not trial.step:
            yield Finding("ok", f"{trial.name} was trained, saved and loaded on {job.device}.")
    if names := dict.fromkeys(trial.name for trial in passed if trial.step):
        yield Finding("ok", f"A step was taken on {job.device} with {', '.join(names)}.")


def _findings(check: Callable[[], Iterator[Finding]]) -> Iterator[Finding]:
    """Turn a check's error into a finding, so that the other checks still run."""
    try:
        yield from check()
    except (InputError, OSError) as error:
        yield Finding("FAILED", str(error))


def run_doctor(profile: str | None, study: str | None) -> int:
    """Run every check, and print a line for each finding.

    Args:
        profile: The Snakemake profile for the test jobs, or None to run them on this machine.
        study: A study's name or YAML file. None means the study that the configuration names.

    Returns:
        The exit status: 1 if a check failed, and otherwise 0.
    """
    request = StudyRequest.of(name_or_file(study)) if study else StudyRequest()
    config = request.applied_to(load_config({}))
    doctor = Doctor(config, config.study, profile)
    config.load_study(doctor.study)
    on_slurm = doctor.machine.launch.executor == "slurm"
    cluster_checks = [doctor.partitions, doctor.tracking] if on_slurm else []
    failures = 0
    checks = [doctor.device, *cluster_checks, doctor.downloads, doctor.disk, doctor.training]
    for check in (*checks, doctor.cost):
        for finding in _findings(check):
            print(f"{finding.status:8}{check.__name__}: {finding.message}", flush=True)
            failures += finding.status == "FAILED"
    if failures:
        print(f"\n`{doctor.study}` is not ready to run. Cure the failures above first.")
        return 1
    print(f"\n`{doctor.study}` is ready to run.")
    return 0
