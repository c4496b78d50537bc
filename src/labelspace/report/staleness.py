"""The one check that keeps a table from showing results that are not the study's.

Snakemake decides what to rerun, but `--touch`, `--rerun-triggers`, a failed job or a copied file
can leave a result in place that is out of date. So tables compare each result with the study.
"""

import math
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from labelspace.errors import InputError
from labelspace.evaluation import judge
from labelspace.evaluation.metrics import all_scores
from labelspace.files import digest
from labelspace.report import migrations
from labelspace.report.folders import DataFolder, RunFolder

UNREADABLE = (ValueError, KeyError, TypeError, OSError)
"""What reading a damaged or foreign file raises."""


def data_mismatch(data: DataFolder) -> str | None:
    """If a data set was prepared with other settings, a message that says how to redo it."""
    if differences := data_differences(data):
        targets = [data.folder / "parsed.parquet", data.folder / "dataset.json"]
        return _message(f"{data.folder} does not match the study", differences, *targets)
    return None


def run_mismatch(
    run: RunFolder, members: Sequence[RunFolder], allow_earlier_release: bool
) -> str | None:
    """Check a finished run against the study, and its metrics against its predictions.

    Args:
        run: The run to check.
        members: The runs that it blends.
        allow_earlier_release: Whether to accept a run whose code cannot be compared.

    Returns:
        None if all is well, or else a message with what differs and the command that reruns.
    """
    differences = run_differences(run, members)
    if not differences and not allow_earlier_release and run.from_earlier_release:
        study = run.folder.parents[3].name
        differences = [f"an earlier release made it, so only the target {study}-partial shows it"]
    if differences:
        return _message(f"{run.folder} does not match the study", differences, run.predictions)
    if differences := metrics_differences(run):
        return _message(f"{run.metrics_file} does not match its run", differences, run.metrics_file)
    return None


def _message(summary: str, differences: Sequence[str], *targets: Path) -> str:
    command = shlex.join(["snakemake", "--cores", "8", "--force", *map(str, targets)])
    return f"{summary}: {'; '.join(differences)}. To make it again, run: {command}"


def _changed_settings(used: Mapping[str, Any], planned: Mapping[str, Any]) -> list[str]:
    """Describe each difference. Settings that did not exist when `used` was stored are skipped."""
    return [
        f"it has {name}={value!r} where the study has {planned.get(name)!r}"
        for name, value in used.items()
        if value != planned.get(name)
    ]


def _flat(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A data set's settings, with those under `columns` moved to the top."""
    flat = dict(settings)
    columns = flat.pop("columns", {})
    return flat | {f"columns.{name}": value for name, value in columns.items()}


def data_differences(data: DataFolder) -> list[str]:
    """How the settings that a data set was prepared with differ from the study's."""
    try:
        used = migrations.dataset_settings(data.folder, data.facts)
    except UNREADABLE as error:
        return [f"its settings cannot be read ({error})"]
    return _changed_settings(_flat(used), _flat(data.plan["settings"]))


def run_differences(run: RunFolder, members: Sequence[RunFolder] = ()) -> list[str]:
    """How a run differs from the one that the study asks for.

    The code is not compared for a record, which names its commit instead, nor for a run of an
    earlier release. A baseline that is a rule has no `run.json`, so it never differs.
    """
    if not run.plan["points"]:
        return []
    try:
        if not run.record:
            return ["it has no run.json"]
        return [*_own_differences(run), *_member_differences(run, members)]
    except UNREADABLE as error:
        return [f"its files cannot be read ({type(error).__name__}: {error})"]


def _own_differences(run: RunFolder) -> Iterator[str]:
    record, points = run.record, run.plan["points"]
    yield from _changed_settings(
        {"method": record["method"], "seed": record["seed"]},
        {"method": run.plan["method"], "seed": run.seed},
    )
    if record["data_hash"] != run.data.hash:
        yield "it was trained on other data"

    is_historical = run.data.recorded or not migrations.has_hashes(record)
    same_grid = (
        record["grid_points"] == len(points) if is_historical else record["grid"] == digest(points)
    )
    nearest = min((_changed_settings(record["settings"], each) for each in points), key=len)
    if nearest:
        yield from nearest
    elif not same_grid:
        yield "it was chosen from another grid of settings"

    can_compare_code = not is_historical and not run.from_earlier_release
    if can_compare_code and record["code_hash"] != run.plan["code_hash"]:
        yield "the method's code has changed"
    if not is_historical and record["predictions_sha256"] != run.predictions_sha256:
        yield "predictions.parquet is not the file that it wrote"


def replaced_members(run: RunFolder, members: Sequence[RunFolder]) -> set[str]:
    """The names of the members that are missing, or are not the runs that `run` blended."""
    blended = run.record.get("members", {})
    return {m.plan["name"] for m in members if blended.get(m.plan["name"]) != m.record.get("key")}


def _member_differences(run: RunFolder, members: Sequence[RunFolder]) -> Iterator[str]:
    replaced = set() if run.data.recorded else replaced_members(run, members)
    for member in members:
        name = member.plan["name"]
        if name in replaced:
            yield f"its member {name} is missing or has been replaced"
        elif member.record and run_differences(member):
            yield f"its member {name} does not match the study"


def metrics_differences(run: RunFolder) -> list[str]:
    """Why `metrics.json` is not the score of the run's predictions against the gold labels.

    The evaluator's hashes settle this. A file without them is checked by scoring again.
    """
    try:
        metrics = run.metrics
        if "predictions_sha256" not in metrics:
            return [] if _recomputes(run) else ["its scores are not those of the predictions"]
        checks = {
            "it scored other predictions": metrics["predictions_sha256"] == run.predictions_sha256,
            "it was scored against other gold labels": metrics["gold_hash"] == run.data.gold_hash,
            "its scores have been edited": metrics["scores_hash"] == judge.scores_hash(metrics),
        }
    except UNREADABLE as error:
        return [f"it cannot be checked ({type(error).__name__}: {error})"]
    return [difference for difference, passed in checks.items() if not passed]


def check_record(run: RunFolder) -> None:
    """Refuse a record that does not belong to the gold labels of `run.data`, or is damaged."""
    if not run.data.has_files:
        raise InputError(
            f"{run.data.folder} lacks the gold labels of its records. Restore it from git, or "
            "prepare that data set and record the study again."
        )
    differences = metrics_differences(run)
    try:
        if run.record.get("data_hash", run.data.hash) != run.data.hash:
            differences = ["it was trained on other data"]
    except UNREADABLE as error:
        differences = [f"its files cannot be read ({error})"]
    if differences:
        raise InputError(
            f"The record {run.folder} fails its check: {'; '.join(differences)}. Restore it from "
            "git, or delete it."
        )


def _recomputes(run: RunFolder) -> bool:
    return all(
        _is_close(run.metrics[split], all_scores(run.outcome_for("accuracy", split)))
        for split in judge.SCORED_SPLITS
    )


def _is_close(stored: Any, computed: Any) -> bool:
    """Whether the figures that both have agree. One that is not stored is computed when used."""
    if isinstance(computed, Mapping):
        return all(_is_close(stored[key], computed[key]) for key in computed if key in stored)
    return math.isclose(stored, computed, abs_tol=1e-9)
