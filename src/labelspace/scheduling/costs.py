"""What the jobs that Snakemake has planned will cost, said before the first of them starts."""

import atexit
import logging
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from snakemake_interface_logger_plugins.common import LogEvent

from labelspace.scheduling.machine import Machine, count_cores
from labelspace.study.layout import Layout

SCRAMBLED_RCV1 = (
    "RCV1 will be read from the free token files, which hold stems in scrambled order. Its scores "
    "cannot be set beside the paper's. With the NIST licence, put Reuters' archive at {archive}."
)


class PlannedJob(NamedTuple):
    """A job that has yet to run, with the estimates that its resources carry."""

    number: int
    rule: str
    wildcards: Mapping[str, str]
    threads: int
    has_gpu: bool
    seconds: float
    output_mb: float


def whole_study(layout: Layout, machine: Machine) -> list[PlannedJob]:
    """The jobs that make a study's feature caches, trials and runs, whether or not they exist."""
    jobs = []
    for number, needs in enumerate(layout.job_needs()):
        threads = machine.threads(needs, count_cores())
        seconds, gpu = needs.seconds(machine.speed(needs, threads)), needs.uses_gpu and machine.gpus
        jobs.append(PlannedJob(number, "", {}, threads, bool(gpu), seconds, needs.disk_bytes / 1e6))
    return jobs


def _hours(seconds: float) -> str:
    return f"{seconds / 3600:,.{0 if seconds >= 36000 or not seconds else 1}f}"


def summary(jobs: Sequence[PlannedJob], machine: Machine) -> str:
    """The GPU-hours, CPU-hours and disk that these jobs need, and how that was estimated."""
    gpu = sum(job.seconds for job in jobs if job.has_gpu)
    cpu = sum(job.seconds * job.threads for job in jobs)
    gigabytes = sum(job.output_mb for job in jobs) / 1000
    basis = (
        "The times are from the steps that `labelspace doctor` timed."
        if machine.speeds
        else "The times are guesses until `labelspace doctor` has timed the methods where they run."
    )
    return (
        f"These {len(jobs):,} jobs need roughly {_hours(gpu)} GPU-hours, {_hours(cpu)} CPU-hours "
        f"and {gigabytes:,.1f} GB of disk. {basis}"
    )


def rcv1_warnings(layout: Layout, datasets: Iterable[str]) -> Iterator[str]:
    """Say so if one of these data sets is RCV1, and will not be the text that the paper used."""
    plan = layout.plan
    if any(plan.study.datasets[name].parser == "rcv1" for name in {*datasets} & {*plan.datasets}):
        for name in plan.config.sources["rcv1"].optional:
            if not (plan.config.resources / name).exists():
                yield SCRAMBLED_RCV1.format(archive=plan.config.resources / name)


def warnings(jobs: Sequence[PlannedJob], layout: Layout, machine: Machine) -> Iterator[str]:
    """What a user should know before these jobs of one study run."""
    plan = layout.plan
    yield from rcv1_warnings(layout, (job.wildcards.get("dataset", "") for job in jobs))
    hours = sum(job.seconds * job.threads for job in jobs) / 3600
    if plan.study.costly and not machine.gpus and hours >= 1:
        runs = sum(job.rule.endswith("train") for job in jobs)
        yield (
            f"Without a GPU, {runs:,} of `{plan.name}`'s runs will take roughly {hours:,.0f} "
            "hours of one CPU core. `labelspace run --help` shows how to run fewer."
        )


class CostReporter(logging.Handler):
    """Reports the cost when Snakemake logs that its plan is ready. A dry run ends with it.

    Args:
        logger: Snakemake's logger.
        jobs_to_run: Gives Snakemake's jobs that have yet to run.
        machine: Where they run.
        layouts: The studies that have been planned, by name.
    """

    def __init__(
        self,
        logger: logging.Logger,
        jobs_to_run: Callable[[], Iterable[Any]],
        machine: Machine,
        layouts: Mapping[str, Layout],
    ) -> None:
        super().__init__()
        self.logger, self.jobs_to_run = logger, jobs_to_run
        self.machine, self.layouts, self.has_reported = machine, layouts, False

    def _planned(self, job: Any) -> PlannedJob:
        resources = dict(job.resources.items())
        return PlannedJob(
            job.jobid,
            job.rule.name,
            job.wildcards_dict,
            job.threads,
            self.machine.cluster.grants_gpu(resources),
            resources.get("estimated_seconds", 0),
            resources.get("output_mb", 0),
        )

    def emit(self, record: logging.LogRecord) -> None:
        if self.has_reported or vars(record).get("event") != LogEvent.RUN_INFO:
            return
        self.has_reported = True
        jobs = [self._planned(job) for job in self.jobs_to_run()]
        notes = [
            f"Warning: {warning}"
            for name, layout in self.layouts.items()
            for warning in warnings(
                [job for job in jobs if job.wildcards.get("study") == name], layout, self.machine
            )
        ]
        cost = summary(jobs, self.machine)
        if not self.machine.launch.runs_jobs:  # Below the list of jobs, and with `--quiet` too.
            atexit.register(print, "", cost, *notes, sep="\n", file=sys.stderr)
            return
        self.logger.info(cost, extra={"job_seconds": {job.number: job.seconds for job in jobs}})
        for note in notes:
            self.logger.warning(note)
