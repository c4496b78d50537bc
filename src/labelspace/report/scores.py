"""Tables of scores: every run of a study, and the papers' tables of methods."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from labelspace.evaluation.intervals import HEADLINE, interval
from labelspace.report import catalogue
from labelspace.report.results import Data, Entry, Results
from labelspace.report.table import Cell, Table

TITLES = {"micro_f1": "Micro-F1", "macro_f1": "Macro-F1"}
OTHER_METRICS = (
    "accuracy",
    "hierarchical_f1",
    "orphan_rate",
    "micro_precision",
    "micro_recall",
    "macro_precision",
    "macro_recall",
)
READING = "Test scores: the mean over seeds ± its standard deviation, where there are several."
PUBLISHED = "The published figure, on the paper's own data, is in parentheses."


class Column(NamedTuple):
    title: str
    data: Data
    metric: str


def record(data: Data, entry: Entry, metric: str) -> dict[str, Any]:
    values = entry.values(metric)
    return {
        "dataset": data.name,
        "method": entry.name,
        "metric": metric,
        "mean": values.mean() if entry.runs else None,
        "std": values.std(ddof=1) if len(values) > 1 else None,
        "seeds": len(values),
        "published": data.published.get(entry.name, {}).get(metric),
        "points": len(entry.plan["points"]) or 1,
        "status": "missing"
        if not entry.runs
        else "older code"
        if entry.older
        else "incomplete"
        if entry.absent
        else "ok",
    }


def shown(found: Mapping[str, Any], results: Results, percent: bool = False) -> str:
    def number(value: float) -> str:
        return f"{100 * value:.2f}" if percent else f"{value:.3f}"

    text = (
        number(found["mean"])
        if found["seeds"]
        else "not run"
        if results.mode == "reference"
        else "missing"
    )
    text += f" ± {number(found['std'])}" if found["seeds"] > 1 else ""
    text += "†" if found["status"] == "older code" else ""
    return text + (f" ({number(found['published'])})" if found["published"] is not None else "")


def _comparison(
    results: Results,
    table: Table,
    columns: Sequence[Column],
    groups: Mapping[str, Mapping[str, str]],
    percent: bool,
    datasets: Sequence[str],
) -> Table:
    """One row a method, with the best of each column in bold."""
    entries = {
        (d, name): e
        for each in groups.values()
        for name in each
        for d in datasets
        if (e := results.entry(d, name))
    }
    found = {
        (column.title, name): record(column.data, entry, column.metric)
        for (dataset, name), entry in entries.items()
        for column in columns
        if column.data.name == dataset
    }
    best = {
        c.title: max((r["mean"] or 0 for (t, _), r in found.items() if t == c.title), default=0)
        for c in columns
    }
    for group, members in groups.items():
        for name, title in members.items():
            if seeds := [str(len(entries[d, name].runs)) for d in datasets if (d, name) in entries]:
                cells = [
                    Cell(shown(r, results, percent), r["mean"] == best[c.title])
                    if (r := found.get((c.title, name)))
                    else Cell("not run")
                    for c in columns
                ]
                table.add(
                    group, title, *cells, "/".join(seeds if len(set(seeds)) > 1 else seeds[:1])
                )
    table.header = ["Model", *(column.title for column in columns), "Seeds"]
    table.records = list(found.values())
    footnotes = [
        note for name, note in catalogue.FOOTNOTES.items() if any(name == n for _, n in entries)
    ]
    published = any(each["published"] is not None for each in table.records)
    reading = f"{READING} {PUBLISHED}" if published else READING
    table.notes = [reading, *results.notes(datasets, entries.values()), *footnotes]
    return table


def lscl(results: Results, datasets: Sequence[str], number: int) -> Table:
    table, columns, ratios = Table(f"LSCL Table {number}: {', '.join(datasets)}", []), [], []
    for data in map(results.data.__getitem__, datasets):
        prefix = f"{data.name} " * (len(datasets) > 1)
        columns.append(Column(f"{prefix}Macro-F1", data, "macro_f1"))
        ratios.append("")
        if data.exists:
            printed = [
                key[3:] for key in data.published.get("elscl", {}) if key[3:] in data.tree.index
            ]
            shares = data.counts("train") / data.facts["sizes"]["train"]
            for name in dict.fromkeys([*printed, *data.tree.names]):
                columns.append(Column(prefix + name, data, f"f1:{name}"))
                ratios.append(f"{shares[data.tree.index[name]]:.3f}")
    table.add("", "Class ratios", *ratios, "")
    _comparison(results, table, columns, catalogue.LSCL_GROUPS, False, datasets)
    for data in (results.data[name] for name in datasets if results.data[name].exists):
        table.records += [
            record(data, e, "micro_f1")
            for e in results.entries(data.name)
            if any(e.name in g for g in catalogue.LSCL_GROUPS.values())
        ]
        table.notes.append(
            "Always answering the majority class scores a macro-F1 of "
            f"{data.majority['macro_f1']:.3f}."
        )
    return table


def by_dataset(
    results: Results,
    datasets: Sequence[str],
    title: str,
    groups: Mapping[str, Mapping[str, str]],
    percent: bool = True,
) -> Table:
    columns = [
        Column(f"{d} {name}", results.data[d], metric)
        for d in datasets
        for metric, name in TITLES.items()
    ]
    return _comparison(results, Table(title, []), columns, groups, percent, datasets)


def _score_records(data: Data, entry: Entry) -> dict[str, dict[str, Any]]:
    found = {metric: record(data, entry, metric) for metric in (*TITLES, *OTHER_METRICS)}
    for metric, each in found.items() if entry.runs else ():
        each["valid"] = entry.values(metric, "valid").mean()
        if metric in HEADLINE:
            low, high = np.clip(interval(entry.resampled(HEADLINE[metric]))[1:], 0, 1)
            each |= {"low": low, "high": high, "majority": data.majority[metric]}
    return found


def everything(results: Results, datasets: Sequence[str]) -> Table:
    """Each data set's entries, best on valid first."""
    deep = any(results.data[name].exists and results.data[name].tree.depth > 1 for name in datasets)
    extra = {"hierarchical_f1": "Hierarchical F1", "orphan_rate": "Orphans"} if deep else {}
    table = Table(
        "Scores",
        [
            "Method",
            "Valid macro-F1",
            "Macro-F1",
            "95% interval",
            "Micro-F1",
            "95% interval",
            *extra.values(),
            "Seeds",
        ],
    )
    for data in map(results.data.__getitem__, datasets):
        for rank, entry in enumerate(results.ranked(data.name)):
            found = _score_records(data, entry)
            cells = [f"{entry.merit:.3f}" if entry.runs else ""]
            for each in map(found.__getitem__, HEADLINE):
                cells += [
                    shown(each | {"published": None}, results),
                    f"{each['low']:.3f} to {each['high']:.3f}" if entry.runs else "",
                ]
            cells += [f"{found[metric]['mean']:.3f}" if entry.runs else "" for metric in extra]
            table.add(
                data.name,
                Cell(entry.name, rank == 0 and bool(entry.runs)),
                *cells,
                str(len(entry.runs)),
            )
            table.records += found.values()
        if data.exists:
            macro, micro = (f"{data.majority[metric]:.3f}" for metric in HEADLINE)
            table.add(
                data.name, "always the majority", "", macro, "", micro, "", *[""] * len(extra), ""
            )
    table.notes = [
        f"{READING} The winner, in bold, is chosen on valid. Intervals cover the draw of test "
        "texts, and of seeds where there are several.",
        *["Orphans is the share of predictions that hold a child without its parent."] * deep,
        *results.notes(datasets, (entry for name in datasets for entry in results.entries(name))),
    ]
    return table
