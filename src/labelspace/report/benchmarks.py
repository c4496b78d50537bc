"""The kind of table that shows each data set in its own metrics, beside published figures."""

from collections.abc import Mapping, Sequence
from typing import Any

from labelspace.report.definitions import BenchmarkTable
from labelspace.report.folders import DataFolder
from labelspace.report.results import EntryResults, Results
from labelspace.report.scores import MAIN_METRICS, MEAN_NOTE, cell_text, summary_of
from labelspace.report.table import Cell, ResultTable

NOTE = (
    f"{MEAN_NOTE} They run from 0 to 100. The winner on valid is in bold. The last column "
    "holds other people's published figures, which we did not measure. A second-hand figure was "
    "read in a later paper or repository, and not in the original."
)


def _published_rows(data: DataFolder, metric: str) -> list[dict[str, Any]]:
    """A row of the CSV for each published figure. It has no `mean`, which is for our runs."""
    return [
        {
            "dataset": data.name,
            "method": system["system"],
            "metric": metric,
            "seeds": 0,
            "published": system["scores"][metric],
            "status": "published, second-hand" if system.get("second_hand") else "published",
        }
        for system in data.published_systems
        if metric in system["scores"]
    ]


def _published_text(row: Mapping[str, Any]) -> str:
    mark = " (second-hand)" if row["status"].endswith("second-hand") else ""
    return f"{row['method']}: {100 * row['published']:g}{mark}"


def benchmarks(
    results: Results, definition: BenchmarkTable, datasets: Sequence[str]
) -> ResultTable:
    """The kind `benchmarks`: one row per data set and metric, and one column per entry."""
    names = definition.shown(results.names(*datasets))
    table = ResultTable(
        definition.title, ["Data set", "Metric", *names, "Published"], title_columns=2
    )
    shown: list[EntryResults] = []
    for data in map(results.dataset, datasets):
        entries = results.ranked(data.name, among=names)
        winner = next((entry.name for entry in entries if entry.runs), None)
        shown += entries
        for metric, title in definition.metrics.get(data.name, MAIN_METRICS).items():
            summaries = {entry.name: summary_of(data, entry, metric) for entry in entries}
            cells = dict.fromkeys(names, Cell("not run"))
            for name, summary in summaries.items():
                text = cell_text(summary | {"published": None}, results, percent=True)
                cells[name] = Cell(text, bold=name == winner)
            published = _published_rows(data, metric)
            published_text = "; ".join(map(_published_text, published))
            table.add("", data.name, title, *cells.values(), published_text)
            table.records += [*summaries.values(), *published]
    table.notes = [NOTE, definition.note, *results.notes(datasets, shown)]
    return table
