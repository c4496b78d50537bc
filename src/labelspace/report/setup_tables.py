"""The kinds of table that describe an experiment: its data sets, and an entry's settings."""

from collections.abc import Sequence
from typing import Any

from labelspace.data.corpus import SPLITS
from labelspace.errors import InputError, preview
from labelspace.report.definitions import DatasetTable, SettingsTable
from labelspace.report.folders import DataFolder
from labelspace.report.results import EntryResults, Results
from labelspace.report.table import ResultTable

STATISTICS = {
    "total": "Texts",
    "train": "Train",
    "valid": "Valid",
    "test": "Test",
    "labels": "Labels",
    "depth": "Depth",
    "words": "Words per text",
    "labels_a_text": "Labels per text",
}


def _statistics(data: DataFolder) -> dict[str, float]:
    total = sum(data.facts["sizes"].values())
    return {
        "total": total,
        **data.facts["sizes"],
        "labels": len(data.tree),
        "depth": data.tree.depth,
        "words": data.facts["words"] / total,
        "labels_a_text": sum(data.counts(split).sum() for split in SPLITS) / total,
    }


def _number(value: float) -> str:
    return f"{value:,}" if isinstance(value, int) else f"{value:.2f}"


def statistics(results: Results, definition: DatasetTable, datasets: Sequence[str]) -> ResultTable:
    """The kind `datasets`: each data set's sizes, beside the published ones."""
    table = ResultTable(definition.title, ["Data set", *STATISTICS.values()])
    for data in map(results.dataset, datasets):
        ours = _statistics(data) if data.available else {}
        published, cells = data.published_statistics, []
        for key in STATISTICS:
            text = _number(ours[key]) if ours else "missing"
            cells.append(f"{text} ({_number(published[key])})" if key in published else text)
            row = {"dataset": data.name, "metric": key}
            table.records.append(row | {"mean": ours.get(key), "published": published.get(key)})
        table.add("", data.name, *cells)
    table.notes = [
        "The published figure is in parentheses. Our words are those of the raw text, before "
        "stop words are removed.",
        definition.note,
        *results.notes(datasets),
    ]
    return table


def _settings_used(entry: EntryResults, definition: SettingsTable) -> dict[str, Any]:
    """The settings of the entry's first run, or else those that the study plans."""
    used = dict(entry.plan["points"][0]) if entry.plan["points"] else {}
    if used and entry.runs:
        used |= entry.runs[0].record["settings"]
    if unknown := [name for name in definition.rows if name not in used]:
        raise InputError(
            f"The table {definition.title!r} has rows for {preview(unknown)}, but {entry.name} "
            "has no such settings. Correct `rows` in its definition."
        )
    return used


def settings(results: Results, definition: SettingsTable, datasets: Sequence[str]) -> ResultTable:
    """The kind `settings`: one entry's settings on each data set, beside the published ones."""
    entries = {name: entry for name in datasets if (entry := results.entry(name, definition.entry))}
    used = {name: _settings_used(entry, definition) for name, entry in entries.items()}
    table = ResultTable(definition.title, ["Setting", *used, "Published"])
    for key, row in definition.rows.items():
        values = {dataset: each[key] for dataset, each in used.items()}
        published = "not given" if row.published is None else str(row.published)
        table.add("", row.title, *map(str, values.values()), published)
        table.records += [
            {
                "dataset": dataset,
                "method": definition.entry,
                "metric": key,
                "mean": value if isinstance(value, int | float) else None,
                "published": row.published,
                "value": value,
            }
            for dataset, value in values.items()
        ]
    table.notes = [definition.note, *results.notes(datasets, entries.values())]
    return table
