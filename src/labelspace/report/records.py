"""Records: small copies of runs and of their gold labels, which hold no text and can be committed.

A folder of records has the layout of a study's folder, so `Results` reads both.
"""

import json
import logging
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from labelspace.errors import InputError
from labelspace.evaluation import metrics
from labelspace.evaluation.judge import SCORED_SPLITS
from labelspace.files import atomic, checksums
from labelspace.report import build, staleness
from labelspace.report.convergence import HISTORY
from labelspace.report.definitions import ScoreTable, candidates
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.results import Results

FIGURE_ARTIFACTS = {
    "embeddings": ("embeddings", "anchors"),
    "decision-regions": ("embeddings", "anchors"),
    "class-weights": ("weights",),
    "label-tree": ("similarities",),
}
"""What each kind of figure reads, of its entries' first seeds."""
log = logging.getLogger("labelspace")


def _write_compact_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value) + "\n", encoding="utf-8")


def _copy_columns(source: Path, folder: Path, columns: list[str]) -> None:
    pq.write_table(pq.read_table(source, columns=columns), folder / source.name, compression="zstd")


def _record_data(data: DataFolder, folder: Path) -> None:
    facts = {"settings": data.plan["settings"], **data.facts, "data_hash": data.hash}
    with atomic(folder) as draft:
        draft.mkdir()
        _copy_columns(data.folder / "valid.parquet", draft, ["id", "labels"])
        groups = [] if data.groups is None else ["group"]
        _copy_columns(data.folder / "gold.parquet", draft, ["id", "labels", *groups])
        shutil.copyfile(data.folder / "taxonomy.json", draft / "taxonomy.json")
        _write_compact_json(draft / "dataset.json", facts)


def _read_by_figures(run: RunFolder, results: Results) -> Iterator[str]:
    for name, dataset in results.outline["figures"].items():
        figure = results.definitions.figures[name]
        if dataset == run.data.name and run.seed == 0 and run.plan["name"] in figure.entries:
            yield from FIGURE_ARTIFACTS.get(figure.kind, ())


def _metrics_shown(run: RunFolder, results: Results) -> Iterator[str]:
    """The metrics of this run that a table, a claim or a curve of the study names."""
    definitions, entry, dataset = results.definitions, run.plan["name"], run.data.name
    for name, datasets in results.outline["tables"].items():
        table = definitions.tables[name]
        if dataset in datasets and isinstance(table, ScoreTable) and entry in table.shown([entry]):
            yield from table.metrics or ()
        for claim in definitions.claims_in(name, dataset) if dataset in datasets else ():
            if any(candidates(side, [entry]) for side in claim.sides):
                yield from claim.metrics
    for figure in (definitions.figures[name] for name in results.outline["figures"]):
        if figure.curve and dataset in figure.curve.points and entry in figure.entries:
            yield figure.curve.metric


def artifacts_read(run: RunFolder, results: Results) -> list[Path]:
    """The run's artifacts that the study's figures, tables and claims read."""
    names = set(_read_by_figures(run, results))
    for metric in filter(run.data.has_metric, _metrics_shown(run, results)):
        if metrics.find(metric).needs == "class_weights":
            names.add("weights")
    return [path for path in sorted(run.folder.glob("artifacts/*.npy")) if path.stem in names]


def _record_run(run: RunFolder, folder: Path, artifacts: list[Path]) -> None:
    with atomic(folder) as draft:
        (draft / "artifacts").mkdir(parents=True)
        # Without the evaluator's hashes, the scores are recomputed whenever the record is read.
        scores = {split: run.metrics[split] for split in SCORED_SPLITS}
        _write_compact_json(draft / "metrics.json", scores)
        _copy_columns(run.predictions, draft, ["id", "split", "labels"])
        for path in (*run.folder.glob("run.json"), *run.folder.glob(HISTORY), *artifacts):
            shutil.copyfile(path, draft / path.relative_to(run.folder))


def _holds_other_data(reference: Path, data: DataFolder) -> bool:
    """Whether the records under this data set's name were made from other texts or labels."""
    recorded = DataFolder(reference / "data" / data.name, data.plan, recorded=True)
    if recorded.has_files:
        return (recorded.hash, recorded.gold_hash) != (data.hash, data.gold_hash)
    try:  # Without recorded gold labels, each record is checked against those of `data`.
        for folder in reference.glob(f"runs/{data.name}/*/seed-*"):
            staleness.check_record(RunFolder(folder, data, plan={}, seed=0))
    except InputError:
        return True
    return False


def _is_unchanged(record: RunFolder, run: RunFolder, artifacts: list[Path]) -> bool:
    """Whether a record already has the settings, artifacts and predicted labels of a newer run."""
    if not all((record.folder / "artifacts" / path.name).exists() for path in artifacts):
        return False
    if record.still_rising is None and run.still_rising is not None:
        return False
    if staleness.run_differences(record) or staleness.metrics_differences(record):
        return False
    return not any((record.predicted(split) != run.predicted(split)).nnz for split in SCORED_SPLITS)


def _record_dataset(results: Results, data: DataFolder, reference: Path) -> Counter[str]:
    recorded = DataFolder(reference / "data" / data.name, data.plan, recorded=True)
    if not recorded.has_files or staleness.data_differences(recorded):
        _record_data(data, recorded.folder)
    outcomes = Counter[str]()
    for entry in results.entries(data.name):
        outcomes["without a current run"] += len(entry.absent)
        for run in entry.runs:
            folder = reference / run.folder.relative_to(results.root)
            artifacts = artifacts_read(run, results)
            if _is_unchanged(RunFolder(folder, recorded, run.plan, run.seed), run, artifacts):
                outcomes["unchanged"] += 1
                continue
            outcome = "replaced" if folder.exists() else "added"
            _record_run(run, folder, artifacts)
            outcomes[outcome] += 1
            log.info("%s: %s", outcome.capitalize(), folder)
    return outcomes


def record(results: Results, reference: Path) -> None:
    """Record a study's current runs, and rebuild the tables and figures from all the records.

    A record is replaced only by a run on the same data with other settings or predictions.
    Nothing is deleted, and the log says what was done.

    Args:
        results: The study's results, in the mode `partial`.
        reference: The study's folder of records.

    Raises:
        InputError: After recording the rest, if some data set is not that of its records.
    """
    if results.outline.get("left_out"):
        raise InputError(
            "The tables of the records cover the whole study. Record without `only`, --datasets, "
            "--methods and --seeds. Runs that do not exist are skipped."
        )
    refused = []
    for data in map(results.dataset, results.outline["datasets"]):
        if not data.available:
            log.info("%s: nothing was recorded, since its data is missing or outdated.", data.name)
        elif _holds_other_data(reference, data):
            refused.append(data.name)
        else:
            outcomes = +_record_dataset(results, data, reference)
            log.info("%s: %s.", data.name, ", ".join(f"{n} {k}" for k, n in outcomes.items()))
    if refused and not all((reference / "data" / name).exists() for name in refused):
        log.info("The tables and figures were left as they are.")
    else:
        rebuild(Results(results.outline, reference, "reference"))
    if refused:
        folders = [reference / part / name for name in refused for part in ("data", "runs")]
        raise InputError(
            f"Nothing was recorded for {', '.join(refused)}, because the existing records were "
            f"made from other data. To replace them, delete {', '.join(map(str, folders))}, and "
            "record again. To keep both, give the data set another name."
        )


def rebuild(records: Results) -> None:
    """Check every record of a study, and write the tables and figures beside them.

    Args:
        records: A folder of records, in the mode `reference`.

    Raises:
        InputError: If there is no record, or one fails its check. Nothing is written then.
    """
    root = records.root
    entries = [entry for name in records.outline["datasets"] for entry in records.entries(name)]
    runs = [run for entry in entries for run in entry.runs]
    if not runs:
        raise InputError(
            f"{root} holds no record of this study, so no table or figure was written. Run the "
            f"study, and then its target {records.outline['name']}-record."
        )
    before = checksums(root)
    tables, figures = build.write_all(records, root)
    changed = [name for name, value in checksums(root).items() if before.get(name) != value]

    log.info("%s: the scores of %d records match their predictions.", root, len(runs))
    commits = Counter(run.record.get("commit") or "not known" for run in runs)
    for commit, count in commits.most_common():
        log.info("  commit %s: %d", commit, count)
    if unused := len(list(root.glob("runs/*/*/seed-*"))) - len(runs):
        log.info("%d more records are kept, but the study does not list them.", unused)
    log.info("Rebuilt %d tables and %d figures.", tables, figures)
    log.info("Files that changed: %s.", ", ".join(changed) or "none")
