"""From a user's table to a leaderboard, a report and a model, by way of a study."""

import logging
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from labelspace.automl.recipe import Planner, Request
from labelspace.automl.workload import Hardware, Workload, has_gpu
from labelspace.commands.check import Audit
from labelspace.commands.comparison import inputs, migrations, planning, publishing, workflow
from labelspace.commands.comparison.folder import (
    CONFIG_FILE,
    DATASET,
    STUDY,
    STUDY_FILE,
    ComparisonFolder,
)
from labelspace.datasets import known_splits
from labelspace.datasets.prepare import check_sizes
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.files import digest, write_text
from labelspace.report.results import Mode, Results
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.machine import count_cores
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout

log = logging.getLogger("labelspace")


class CompareOptions(NamedTuple):
    """The options of `compare` that are not about the data.

    Attributes:
        request: What to train.
        cores: The number of cores to use, or None for all.
        profile: A Snakemake profile, such as `slurm`.
        verbose: Whether to show Snakemake's own output.
    """

    request: Request = Request()
    cores: int | None = None
    profile: str | None = None
    verbose: bool = False


def _plan(study_text: str, config: dict[str, Any]) -> Layout:
    """Plan the study in a temporary folder, so that a fault in it leaves nothing in `--out`."""
    with tempfile.TemporaryDirectory() as scratch:
        write_text(Path(scratch, STUDY_FILE), study_text)
        return Layout(
            STUDY, load_config(config | {"study_files": [STUDY_FILE]}, folder=Path(scratch))
        )


def _prepare(
    dataset: Dataset, options: CompareOptions, folder: ComparisonFolder, cores: int
) -> Layout:
    """Check everything that can be refused, and only then write the study and its data."""
    config = workflow.workflow_config(options.profile)
    audit = Audit(dataset)
    print(audit.headline(), flush=True)
    audit.warn()

    if folder.splits_file.exists():
        known = known_splits.read(folder.splits_file)
    else:
        known = known_splits.of_prepared(folder.prepared)
    known, assigned = known_splits.extend(known, audit.rows, dataset)
    check_sizes(assigned, audit.path)

    copies = inputs.plan_copies(dataset, folder)
    gpu = has_gpu(options.profile, Cluster(**config["cluster"]))
    request = planning.with_labels(options.request, audit, assigned)
    key = digest([copies.model_dump(mode="json"), assigned, audit.path.name, request, gpu])
    if written := folder.written_study(key):
        print(f"Following the study in {folder.path / STUDY_FILE}.", flush=True)
        study_text = written
    else:
        workload = Workload.of(audit.rows, assigned, audit.tree)
        planner = Planner(workload, Hardware.of(gpu, folder.path), request)
        study = planning.choose_study(planner, copies, audit.path, cores)
        study_text = yaml.safe_dump(study, allow_unicode=True, sort_keys=False)
    layout = _plan(study_text, config)

    folder.claim()
    migrations.add_seen_texts(folder)
    known_splits.write(folder.splits_file, known)
    inputs.make_copies(dataset, copies, folder)
    folder.write_study(study_text, key)
    write_text(folder.path / CONFIG_FILE, yaml.safe_dump(config))
    publishing.discard_stale_results(folder, layout.plan.study.datasets[DATASET])
    return layout


def compare_methods(dataset: Dataset, out: Path, options: CompareOptions) -> int:
    """Train and score several methods, and publish the best model with a leaderboard and a report.

    Args:
        dataset: The user's files, and how to read them.
        out: The folder to work in. A second comparison there keeps the splits of known texts, and
            trains only what has changed.
        options: What to compare, and where to run it.

    Returns:
        The exit status: 0 if every job succeeded and the winner was published, otherwise 1.

    Raises:
        InputError: If the data, the options or the folder are refused. Nothing is left behind.
    """
    folder, cores = ComparisonFolder(out), options.cores or count_cores()
    inputs.check_locations(dataset, folder)
    with folder.locked() as lock:
        folder.check()
        layout = _prepare(dataset, options, folder, cores)
        succeeded = workflow.run_workflow(
            folder, layout, lock, cores, options.profile, options.verbose
        )
        if not succeeded:
            log.error(
                "Error: some jobs failed. Read %s, and run the same command again.", folder.log
            )
        try:
            mode: Mode = "complete" if succeeded else "partial"
            results = Results(layout.plan.outline(), folder.results, mode)
            publishing.publish(results, folder, on_all_splits=options.request.refit == "all")
        except InputError as error:
            log.error("Error: %s\n%s", error, publishing.describe_kept(folder))
            return 1
    return 0 if succeeded else 1
