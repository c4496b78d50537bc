"""From a user's table to a leaderboard, a report and a model, by way of a study."""

import logging
import tempfile
from pathlib import Path
from typing import Any

import yaml

from labelspace.automl.planner import Planner
from labelspace.automl.recipe import Request
from labelspace.automl.workload import Hardware, Workload, has_gpu
from labelspace.commands.comparison import inputs, migrations, planning, publishing, workflow
from labelspace.commands.comparison.folder import (
    CONFIG_FILE,
    DATASET,
    STUDY,
    STUDY_FILE,
    ComparisonFolder,
)
from labelspace.commands.comparison.options import CompareOptions
from labelspace.commands.comparison.result import CompareResult
from labelspace.data.rows import Row
from labelspace.datasets import known_splits
from labelspace.datasets.prepare import check_sizes
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.files import digest, write_text
from labelspace.io.audit import Audit
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions
from labelspace.report.results import Mode, Results
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.machine import count_cores
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout

log = logging.getLogger("labelspace")


def _plan(study_text: str, config: dict[str, Any]) -> Layout:
    """Plan the study in a temporary folder, so that a fault in it leaves nothing in `--out`."""
    with tempfile.TemporaryDirectory() as scratch:
        write_text(Path(scratch, STUDY_FILE), study_text)
        given = config | {"study_files": [STUDY_FILE]}
        return Layout(STUDY, load_config(given, folder=Path(scratch)))


def _prepare(
    dataset: Dataset,
    audit: Audit,
    request: Request,
    options: CompareOptions,
    folder: ComparisonFolder,
) -> tuple[Layout, list[Row]]:
    """Check everything that can be refused, and only then write the study and its data.

    Returns:
        The study's files, and the test rows.
    """
    config, title = workflow.workflow_config(options.profile), inputs.title_of(audit.data.options)
    if folder.splits_file.exists():
        known = known_splits.read(folder.splits_file)
    else:
        known = known_splits.of_prepared(folder.prepared)
    known, assigned = known_splits.extend(known, audit.rows, dataset)
    check_sizes(assigned, Path(audit.data.name))

    copies = inputs.plan_copies(dataset, folder)
    gpu = has_gpu(options.profile, Cluster(**config["cluster"]))
    request = planning.with_labels(request, audit, assigned)
    key = digest([copies.model_dump(mode="json"), assigned, title, request, gpu])
    if written := folder.written_study(key):
        print(f"Following the study in {folder.path / STUDY_FILE}.", flush=True)
        study_text = written
    else:
        workload = Workload.of(audit.rows, assigned, audit.tree, request.may_use_encoder)
        planner = Planner(workload, Hardware.of(gpu, folder.path), request)
        study = planning.choose_study(planner, copies, title, options.cores or count_cores())
        study["note"] = planning.note_on_repeats(audit)
        study_text = yaml.safe_dump(study, allow_unicode=True, sort_keys=False)
    layout = _plan(study_text, config)

    folder.claim()
    migrations.add_seen_texts(folder)
    known_splits.write(folder.splits_file, known)
    inputs.make_copies(dataset, copies, folder)
    folder.write_study(study_text, key)
    write_text(folder.path / CONFIG_FILE, yaml.safe_dump(config))
    publishing.discard_stale_results(folder, layout.plan.study.datasets[DATASET])
    return layout, [row for row, split in zip(audit.rows, assigned, strict=True) if split == "test"]


def compare_methods(data: DataOptions, out: Path, options: CompareOptions) -> CompareResult:
    """Train and score several methods, and publish the best model with a leaderboard and a report.

    Args:
        data: The user's data, and how to read it.
        out: The folder to work in. A second comparison there keeps the splits of known texts,
            trains only what has changed, and keeps the earlier model as a version.
        options: What to compare, and where to run it.

    Raises:
        InputError: If the data, the options or the folder are refused, which leaves nothing behind.
            Also if jobs failed and no model is published.
    """
    folder, request = ComparisonFolder(out), options.request
    inputs.check_locations(data, folder)
    with folder.locked() as lock:
        folder.check()
        audit = Audit(read_labelled(data))
        print(audit.headline(), flush=True)
        audit.warn()
        with tempfile.TemporaryDirectory() as scratch:
            dataset = Dataset.of(data, Path(scratch))
            layout, test_rows = _prepare(dataset, audit, request, options, folder)
        label_map = audit.data.label_map
        del audit  # The jobs need the memory.
        succeeded = workflow.run_workflow(folder, lock, options)
        if not succeeded:
            log.error(
                "Error: some jobs failed. Read %s, and run the same command again.", folder.log
            )
        try:
            mode: Mode = "complete" if succeeded else "partial"
            results = Results(layout.plan.outline(), folder.results, mode)
            return publishing.publish(results, folder, options.refit == "all", test_rows, label_map)
        except InputError as error:
            raise InputError(f"{error}\n{publishing.describe_kept(folder)}") from error
