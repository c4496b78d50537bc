"""Planning the test jobs of `labelspace doctor`, running them, and reading their outcome."""

import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from pydantic import BaseModel

from labelspace.datasets.resources import Resources
from labelspace.files import write_json, write_text
from labelspace.methods import plugins, registry
from labelspace.methods.base.interface import BaseSettings
from labelspace.scheduling import sizing
from labelspace.scheduling.runner import run_workflow
from labelspace.settings import PIPELINE
from labelspace.study.configuration import OWN_CONFIG
from labelspace.study.entries import FINAL
from labelspace.study.layout import Layout

NETWORKS, OTHERS = "networks", "others"
"""The two test jobs. Only the first asks for a GPU."""


class TrialStep(BaseModel):
    """A training step for a test job to take.

    Attributes:
        name: The entry's name in the study.
        step: The name under which its speed is kept.
        tokens: The length of a text.
        labels: The number of nodes in the taxonomy.
        encoder: The folder of the encoder that it trains, if that has been downloaded.
    """

    name: str
    step: str
    method: str
    settings: dict[str, Any]
    tokens: int
    labels: int
    encoder: Path | None


class TrialOutcome(BaseModel):
    """What became of a step, or of a model that was saved and loaded, which has no `step`."""

    name: str
    step: str = ""
    speed: float | None = None
    error: str | None = None


class JobOutcome(BaseModel):
    """A test job's device, and the outcome of all that it tried."""

    device: str
    trials: list[TrialOutcome]


def _downloaded_encoder(method: str, settings: BaseSettings, resources: Path) -> Path | None:
    specs = registry.method(method).model.featurizers(settings)
    needs = (need for spec in specs if spec.stores_encoder for need in spec.needs())
    folders = (Resources(resources).path(need) for need in needs if need.kind == "encoder")
    return next((folder.absolute() for folder in folders if folder.is_dir()), None)


def plan_steps(layout: Layout) -> Iterator[tuple[str, TrialStep]]:
    """The job and the step for each entry: on its slowest data set, at both ends of its grid."""
    plan = layout.plan
    trained = [key for key, entry in plan.runs.items() if entry.points and key[1] != FINAL]
    by_time = sorted(trained, key=lambda key: layout.training_needs(*key).core_seconds)
    for name, dataset in {name: dataset for dataset, name in by_time}.items():
        entry, size = plan.runs[dataset, name], plan.study.datasets[dataset].size
        job = NETWORKS if layout.training_needs(dataset, name).uses_gpu else OTHERS
        for point in sorted({0, len(entry.points) - 1}):
            settings = entry.points[point]
            step = TrialStep(
                name=name,
                step=sizing.step_name(entry.method, settings),
                method=entry.method,
                settings=entry.settings[point],
                tokens=max(round(sizing.tokens_of(size, 1)), 1),
                labels=size.labels,
                encoder=_downloaded_encoder(entry.method, settings, plan.config.resources),
            )
            yield job, step


def run_test_jobs(layout: Layout, profile: str | None) -> tuple[list[JobOutcome], list[str]]:
    """Take a step with every method of a study, in jobs that ask for what its own jobs ask for.

    The jobs work in a temporary folder within the working folder, which a cluster's nodes share.

    Returns:
        The outcome of each job that finished, and the cause of each other's failure.
    """
    steps: dict[str, list[dict[str, Any]]] = {}
    for job, step in plan_steps(layout):
        steps.setdefault(job, []).append(step.model_dump(mode="json"))
    config = {
        "cluster": layout.plan.config.cluster.model_dump(),
        "plugins": [str(file) for file in plugins.files()],
        "extra_rules": [str(PIPELINE / "workflow" / "rules" / "doctor.smk")],
    }
    with tempfile.TemporaryDirectory(
        prefix="labelspace-doctor-", dir=Path.cwd(), ignore_cleanup_errors=True
    ) as name:
        folder, jobs = Path(name), list(steps) or [OTHERS]
        write_text(folder / OWN_CONFIG, yaml.safe_dump(config))
        for job in jobs:
            write_json(folder / "self-test" / f"{job}.steps", steps.get(job, []))
        targets = [f"self-test/{job}.json" for job in jobs]
        run = run_workflow(folder, "doctor", ["--retries", "0", *targets], profile=profile)
        records = (folder / target for target in targets if (folder / target).exists())
        outcomes = [JobOutcome.model_validate_json(each.read_bytes()) for each in records]
    return outcomes, [re.sub(r" Its log is .*", "", cause) for cause in run.errors]  # It is gone.
