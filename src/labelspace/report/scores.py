"""The kinds of table that show chosen entries side by side."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from labelspace.evaluation import metrics
from labelspace.evaluation.intervals import SIGNIFICANCE, holm
from labelspace.report import convergence
from labelspace.report.definitions import ADDED, ScoreTable
from labelspace.report.folders import DataFolder
from labelspace.report.results import EntryResults, Results
from labelspace.report.table import Cell, ResultTable

MAIN_METRICS = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
MEAN_NOTE = "Test scores: the mean over seeds ± its standard deviation, where there are several."
PUBLISHED_NOTE = "The published figure, on the paper's own data, is in parentheses."
WORSE, BETTER = "*", "↑"
STAR_NOTE = (
    f"{WORSE} marks a score that is worse than that of the table's best entry on valid "
    f"({{references}}), and {BETTER} one that is better, at the 5% level, with Holm's correction "
    "within each column."
)
NOT_RUN = "not run"
UNDEFINED = "n/a"
UNDEFINED_NOTE = (
    f"{UNDEFINED} marks a metric that covers no label, or that needs scores which the run did not "
    "store. A rule writes them in the column `scores`, and a large split needs `keep_scores`."
)


class Column(NamedTuple):
    title: str
    data: DataFolder
    metric: str


def _status(entry: EntryResults) -> str:
    if not entry.runs:
        return "missing"
    if entry.differs:
        return "other settings"
    return "incomplete" if entry.absent else "ok"


def summary_of(data: DataFolder, entry: EntryResults, metric: str) -> dict[str, Any]:
    """An entry's test score as a row of the CSV."""
    values = entry.values(metric)
    return {
        "dataset": data.name,
        "method": entry.name,
        "metric": metric,
        "mean": values.mean() if len(values) else None,
        "std": values.std(ddof=1) if len(values) > 1 else None,
        "seeds": len(values),
        "published": data.published_scores.get(entry.name, {}).get(metric),
        "points": entry.grid_points,
        "status": UNDEFINED if entry.runs and not len(values) else _status(entry),
        "still_rising": entry.still_rising,
    }


def cell_text(summary: Mapping[str, Any], results: Results, percent: bool = False) -> str:
    """A summary as a table's cell: the mean, its deviation, marks and the published figure."""

    def number(key: str) -> str:
        return f"{100 * summary[key]:.2f}" if percent else f"{summary[key]:.3f}"

    if summary["status"] in (UNDEFINED, NOT_RUN):
        no_result = str(summary["status"])
    else:
        no_result = NOT_RUN if results.mode == "reference" else "missing"
    text = number("mean") if summary["seeds"] else no_result
    if summary["seeds"] > 1:
        text += f" ± {number('std')}"
    if summary.get("corrected_p_value", 1) < SIGNIFICANCE:
        text += BETTER if summary["is_better"] else WORSE
    if summary["status"] == "other settings":
        text += "†"
    if summary["seeds"] and summary["still_rising"]:
        text += convergence.MARK
    if summary["published"] is not None:
        text += f" ({number('published')})"
    return text


def _tests(
    column: Column, reference: EntryResults, others: Sequence[EntryResults]
) -> dict[str, dict[str, Any]]:
    """For each other entry, the CSV's columns on its difference from the reference."""
    found = {entry.name: entry.margin(column.metric, reference) for entry in others}
    margins = {name: margin for name, margin in found.items() if margin}
    corrected = holm([margin.p_value() for margin in margins.values()])
    lower_is_better = metrics.find(column.metric).lower_is_better
    return {
        name: {
            "compared_with": reference.name,
            "corrected_p_value": p_value,
            "is_better": margin.value < 0 if lower_is_better else margin.value > 0,
        }
        for (name, margin), p_value in zip(margins.items(), corrected, strict=True)
    }


def _published_only(column: Column, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """A row of the CSV for each of these entries that has a published score in this column."""
    scores = {name: column.data.published_scores.get(name, {}).get(column.metric) for name in names}
    row = {"dataset": column.data.name, "metric": column.metric, "mean": None, "seeds": 0}
    return {
        name: row | {"method": name, "published": score, "status": NOT_RUN}
        for name, score in scores.items()
        if score is not None
    }


def _column_summaries(column: Column, entries: Sequence[EntryResults]) -> dict[str, dict[str, Any]]:
    """Each entry's row of the CSV for one column, with its test against the best on valid."""
    summaries = {entry.name: summary_of(column.data, entry, column.metric) for entry in entries}
    finished = [entry for entry in entries if entry.runs]
    if len(finished) > 1:
        reference = max(finished, key=EntryResults.valid_score)
        others = [entry for entry in finished if entry is not reference]
        for name, test in _tests(column, reference, others).items():
            summaries[name] |= test
    return summaries


def _cells(
    summaries: Mapping[str, Mapping[str, Any]], results: Results, percent: bool
) -> dict[str, Cell]:
    """One column's cells by entry, with the best in bold."""
    known = [each for each in summaries.values() if each["mean"] is not None]
    choose = min if known and metrics.find(known[0]["metric"]).lower_is_better else max
    best = choose((each["mean"] for each in known), default=-1)
    return {
        name: Cell(cell_text(summary, results, percent), bold=summary["mean"] == best)
        for name, summary in summaries.items()
    }


def _groups(definition: ScoreTable, names: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Each row's group, entry and title. Entries that the definition does not name come last."""
    for group, titles in definition.groups.items():
        yield from ((group, name, title) for name, title in titles.items() if name in names)
    heading = ADDED if definition.named else ""
    yield from ((heading, name, name) for name in names if name not in definition.named)


def _score_notes(summaries: Sequence[Mapping[str, Any]]) -> list[str]:
    has_published = any(each["published"] is not None for each in summaries)
    references = {
        each["dataset"]: each["compared_with"] for each in summaries if "compared_with" in each
    }
    named = ", ".join(f"{name} on {dataset}" for dataset, name in references.items())
    return [
        f"{MEAN_NOTE} {PUBLISHED_NOTE}" if has_published else MEAN_NOTE,
        STAR_NOTE.format(references=named) if references else "",
        UNDEFINED_NOTE if any(each["status"] == UNDEFINED for each in summaries) else "",
    ]


def _compare(
    results: Results, definition: ScoreTable, datasets: Sequence[str], columns: Sequence[Column]
) -> tuple[ResultTable, list[EntryResults]]:
    """A table with one row per entry and each column's best in bold, and the entries shown."""
    names = definition.shown(results.names(*datasets))
    entries = [
        entry for name in names for dataset in datasets if (entry := results.entry(dataset, name))
    ]
    summaries = [
        _published_only(column, names)
        | _column_summaries(column, [e for e in entries if e.plan["dataset"] == column.data.name])
        for column in columns
    ]
    cells = [_cells(each, results, definition.percent) for each in summaries]

    table = ResultTable(definition.title, ["Model", *(column.title for column in columns), "Seeds"])
    for group, name, title in _groups(definition, names):
        seeds = [str(len(entry.runs)) for entry in entries if entry.name == name]
        if seeds or any(name in each for each in cells):
            seed_text = "/".join(seeds if len(set(seeds)) > 1 else seeds[:1]) or "0"
            table.add(group, title, *(each.get(name, NOT_RUN) for each in cells), seed_text)
    table.records = [each[name] for name in names for each in summaries if name in each]

    shown = {name for each in cells for name in each}
    table.notes = [
        *_score_notes(table.records),
        definition.note,
        *results.notes(datasets, entries),
        *(note for name, note in definition.footnotes.items() if name in shown),
    ]
    return table, entries


def by_dataset(results: Results, definition: ScoreTable, datasets: Sequence[str]) -> ResultTable:
    """The kind `scores`: some metrics on each data set."""
    columns = [
        Column(f"{name} {metrics.title(metric)}", results.dataset(name), metric)
        for name in datasets
        for metric in definition.metrics or MAIN_METRICS
    ]
    table = _compare(results, definition, datasets, columns)[0]
    table.column_groups = ["", *(column.data.name for column in columns), ""]
    return table


def _classes_in_published_order(data: DataFolder) -> list[str]:
    names = (metric for scores in data.published_scores.values() for metric in scores)
    published = [metric.removeprefix("f1:") for metric in names if metric.startswith("f1:")]
    known = [name for name in published if name in data.tree.index]
    return list(dict.fromkeys([*known, *data.tree.names]))


def by_class(results: Results, definition: ScoreTable, datasets: Sequence[str]) -> ResultTable:
    """The kind `class-scores`: macro-F1 and each class's F1, under its share of train."""
    columns, ratios = [], []
    for data in map(results.dataset, datasets):
        prefix = f"{data.name} " if len(datasets) > 1 else ""
        for metric in dict.fromkeys(["macro_f1", *(definition.metrics or ())]):
            columns.append(Column(prefix + metrics.title(metric), data, metric))
            ratios.append("")
        if data.available:
            shares = data.counts("train") / data.facts["sizes"]["train"]
            for name in _classes_in_published_order(data):
                columns.append(Column(prefix + name, data, f"f1:{name}"))
                ratios.append(f"{shares[data.tree.index[name]]:.3f}")

    table, entries = _compare(results, definition, datasets, columns)
    if len(datasets) > 1:
        table.column_groups = ["", *(column.data.name for column in columns), ""]
    ratio_row = [Cell(text) for text in ("Class ratios", *ratios, "")]
    table.groups = {"": [ratio_row, *table.groups.pop("", [])], **table.groups}
    for data in map(results.dataset, datasets):
        if data.available:
            if "micro_f1" not in (definition.metrics or ()):
                own = (entry for entry in entries if entry.plan["dataset"] == data.name)
                table.records += [summary_of(data, entry, "micro_f1") for entry in own]
            table.notes.append(
                "Always answering the majority class scores a macro-F1 of "
                f"{data.majority_scores['macro_f1']:.3f}."
            )
    return table
