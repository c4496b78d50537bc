"""Deciding whether a run has earned the model, leaderboard and report, and writing them."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelspace.automl.fit import add_seen
from labelspace.commands.comparison import versions
from labelspace.commands.comparison.folder import (
    DATASET,
    LEADERBOARD,
    MODEL,
    PUBLISHED,
    REPORT,
    ComparisonFolder,
)
from labelspace.commands.comparison.result import CompareResult
from labelspace.data.corpus import data_hash
from labelspace.data.rows import Row
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.files import digest, read_json, remove, sha256, write_text
from labelspace.io.label_map import LabelMap
from labelspace.model.card import is_edited, write_card
from labelspace.model.manifest import CARD, Manifest
from labelspace.model.seen import Seen
from labelspace.model.storage import copy_model, is_intact, share_files
from labelspace.model.summary import Scores, Summary
from labelspace.report.comparison_page import Comparison
from labelspace.report.folders import RunFolder
from labelspace.report.results import Results

log = logging.getLogger("labelspace")


def discard_stale_results(folder: ComparisonFolder, dataset: Dataset) -> None:
    """Before a run, delete what it must make again and could otherwise be credited with.

    That is the summary and the scores of any other data, and each run whose model is damaged.
    """
    summary = folder.prepared / "dataset.json"
    try:
        is_same_data = read_json(summary)["settings"] == dataset.preparation
    except (OSError, ValueError, KeyError, TypeError):
        is_same_data = False
    for run in sorted(folder.results.glob(f"runs/{DATASET}/*/seed-*")):
        if (run / "run.json").exists() and not is_intact(run / MODEL):
            message = "The model in %s is missing or damaged, so that run is discarded."
            log.warning(message, run)
            remove(run)
        elif not is_same_data:
            remove(run / "metrics.json")
    if not is_same_data:
        remove(summary)
    if not is_intact(folder.model_on_all_splits):
        remove(folder.model_on_all_splits)


def _reason_to_keep(folder: ComparisonFolder, candidate: dict[str, Any]) -> str | None:
    """Say why the best model of a run that partly failed must not replace the published one."""
    if not is_intact(folder.model):
        return None
    published = (folder.state() or {}).get("winner") or {}
    best = f"The best method that finished, {candidate['name']},"
    if published.get("data") != candidate["data"]:
        return f"{best} cannot be compared with the earlier model, whose data may differ"
    if published["valid"] > candidate["valid"]:
        return (
            f"{best} has a macro-F1 of {candidate['valid']:.3f} on valid, and the earlier model "
            f"has {published['valid']:.3f}"
        )
    return None


def _stage_model(
    model: Path, run: RunFolder, title: str, folder: ComparisonFolder, staged: Path
) -> versions.Version:
    """Copy the model, and add what training cannot know: its test scores, number and date."""
    copy_model(model, staged)
    add_seen(staged, Seen.of_run(run.folder, folder.prepared))
    version = versions.next_version(folder, staged)
    scores = Scores(texts=len(run.data.ids()), **run.metrics["test"])
    additions = {"data": title, "test": scores, "version": version.number, "date": version.date}
    additions["warning"] = run.majority_warning
    write_card(staged, Manifest.read(staged), Summary.read(staged).model_copy(update=additions))
    if not version.is_new and is_edited(folder.model):
        shutil.copyfile(folder.model / CARD, staged / CARD)
    if version.previous and is_intact(version.previous):
        share_files(staged, version.previous)
    return version


def publish(
    results: Results,
    folder: ComparisonFolder,
    on_all_splits: bool,
    test_rows: Sequence[Row],
    label_map: LabelMap | None,
) -> CompareResult:
    """Put the winner's model, the leaderboard and the report in the folder, all three or none.

    A complete run always replaces earlier ones. A run that partly failed replaces an earlier model
    only if it scores at least as well on the same valid split.

    Args:
        results: The runs.
        folder: The comparison's folder.
        on_all_splits: Whether a complete run has trained the winner on the test texts too.
        test_rows: Today's test rows, on which the model is judged against the previous one.
        label_map: Renames the previous model's answers.

    Raises:
        InputError: If nothing is published. The message says why.
    """
    finished = [entry for entry in results.ranked(DATASET) if entry.runs]
    if not finished:
        raise InputError("No method finished.")
    name, run = finished[0].chosen or finished[0].name, finished[0].best_run
    is_complete = results.mode == "complete"
    wanted_all_splits, on_all_splits = on_all_splits, on_all_splits and is_complete
    model = folder.model_on_all_splits if on_all_splits else run.folder / MODEL
    if not is_intact(model):
        raise InputError(
            f"The model in {model} is damaged. Run the same command again to retrain it."
        )
    winner = {
        "name": name,
        "title": results.outline["title"],
        "valid": run.held_out_value("macro_f1"),
        "data": digest([data_hash(folder.prepared), sha256(folder.prepared / "gold.parquet")]),
    }
    if not is_complete and (reason := _reason_to_keep(folder, winner)):
        names = ",".join(entry.name for entry in finished if not entry.chosen)
        raise InputError(f"{reason}. To publish it all the same, give --methods {names}.")

    with folder.staging() as staged:
        version = _stage_model(model, run, winner["title"], folder, staged / MODEL)
        previous = versions.verdict(staged / MODEL, version, test_rows, label_map)
        report = Comparison(results, DATASET, on_all_splits, previous, version.number, version.date)
        table = report.table()
        write_text(staged / LEADERBOARD, table.csv())
        write_text(staged / REPORT, report.page())
        folder.replace(staged, version.keep_as, winner=winner, version=version.number)
    if wanted_all_splits and not on_all_splits:
        log.warning("Since jobs failed, this model has not learnt from every row.")
    if version.keep_as:
        log.info("The previous model is kept in %s.", version.keep_as)
    return CompareResult(
        folder.path,
        name,
        version.number,
        version.is_new,
        is_complete,
        previous,
        report.brief,
        table,
    )


def describe_kept(folder: ComparisonFolder) -> str:
    """Say what the folder still holds, after a run that published nothing."""
    kept = [name for name in PUBLISHED if (folder.path / name).exists()]
    if not kept:
        return "Nothing was published."
    winner = (folder.state() or {}).get("winner")
    origin = f" ({winner['name']} on {winner['title']})" if winner else ""
    return f"Nothing was published. Kept from the earlier comparison{origin}: {', '.join(kept)}."
