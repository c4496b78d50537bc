"""The kind of table that ranks every entry of a data set."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from labelspace.evaluation.metrics import HEADLINE
from labelspace.report.definitions import Leaderboard
from labelspace.report.folders import DataFolder
from labelspace.report.results import EntryResults, Results
from labelspace.report.scores import MAIN_METRICS, MEAN_NOTE, cell_text, summary_of
from labelspace.report.table import Cell, ResultTable

TREE_METRICS = {"hierarchical_f1": "Hierarchical F1", "orphan_rate": "Orphans"}
CSV_METRICS = (
    *MAIN_METRICS,
    "accuracy",
    *TREE_METRICS,
    "micro_precision",
    "micro_recall",
    "macro_precision",
    "macro_recall",
)
COSTS = {
    "training_seconds": "Training (s)",
    "model_megabytes": "Size (MB)",
    "texts_per_second": "Texts/s",
}
NOTE = (
    f"{MEAN_NOTE} The winner, in bold, is chosen on valid. Intervals cover the draw of test texts, "
    "and of seeds where there are several. Leaf accuracy is the share of texts whose most specific "
    "labels are all right."
)
TREE_NOTE = "Orphans is the share of predictions that hold a child without its parent."
COSTS_NOTE = (
    "Training time and texts per second were measured in these jobs. They include the encoder, "
    "and a blend's members."
)


def _summary(data: DataFolder, entry: EntryResults, metric: str) -> dict[str, Any]:
    summary = summary_of(data, entry, metric)
    if entry.runs:
        summary["valid"] = entry.valid_score(metric)
    if metric in (*MAIN_METRICS, HEADLINE) and (estimate := entry.estimate(metric)):
        ends = {"low": estimate.low, "high": estimate.high}
        summary |= ends | {"majority": data.majority_scores[metric]}
    return summary


def costs_of(entry: EntryResults) -> dict[str, float]:
    """The means over the seeds that recorded their costs. It is empty if none did."""
    recorded = [run.record["costs"] for run in entry.runs if "costs" in run.record]
    if not recorded:
        return {}
    seconds_per_text = fmean(sum(each["seconds_per_text"].values()) for each in recorded)
    return {
        "training_seconds": round(fmean(sum(each["seconds"].values()) for each in recorded), 1),
        "model_megabytes": round(fmean(each["model_bytes"] for each in recorded) / 1e6, 1),
        "texts_per_second": round(1 / seconds_per_text, 1),
    }


def records_of(
    data: DataFolder, entry: EntryResults, with_costs: bool, more_metrics: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """An entry's rows of the CSV, one per metric."""
    costs = costs_of(entry) if with_costs else {}
    return [_summary(data, entry, name) | costs for name in (*CSV_METRICS, *more_metrics)]


def leaderboard(results: Results, definition: Leaderboard, datasets: Sequence[str]) -> ResultTable:
    """The kind `leaderboard`: every entry of each data set, with the best on valid first."""
    has_tree = any(
        data.available and data.tree.depth > 1 for data in map(results.dataset, datasets)
    )
    plain_metrics = {"accuracy": "Leaf accuracy", **(TREE_METRICS if has_tree else {})}
    cost_titles = COSTS if definition.costs else {}
    header = ["Method", "Valid macro-F1", "Macro-F1", "95% interval", "Micro-F1", "95% interval"]
    header += [*plain_metrics.values(), *cost_titles.values(), "Seeds"]
    table = ResultTable(definition.title, header)

    for data in map(results.dataset, datasets):
        for rank, entry in enumerate(results.ranked(data.name)):
            summaries = {each["metric"]: each for each in records_of(data, entry, definition.costs)}
            costs = costs_of(entry) if definition.costs else {}
            table.records += summaries.values()
            cells = [f"{entry.valid_score():.3f}" if entry.runs else ""]
            for summary in (summaries["macro_f1"], summaries["micro_f1"]):
                cells.append(cell_text(summary | {"published": None}, results))
                cells.append(f"{summary['low']:.3f} to {summary['high']:.3f}" if entry.runs else "")
            cells += [
                f"{summaries[name]['mean']:.3f}" if entry.runs else "" for name in plain_metrics
            ]
            cells += [f"{costs[name]:,.1f}" if costs else "" for name in cost_titles]
            title = Cell(entry.name, bold=rank == 0 and bool(entry.runs))
            table.add(data.name, title, *cells, str(len(entry.runs)))
        if data.available:
            macro, micro = (
                f"{data.majority_scores[name]:.3f}" for name in ("macro_f1", "micro_f1")
            )
            table.add(data.name, "always the majority", "", macro, "", micro)

    entries = [entry for name in datasets for entry in results.entries(name)]
    table.notes = [
        NOTE,
        TREE_NOTE if has_tree else "",
        COSTS_NOTE if definition.costs else "",
        definition.note,
        *results.notes(datasets, entries),
    ]
    return table
