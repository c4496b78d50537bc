"""The kind of table that judges claims: each is a margin with an interval and a verdict."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from labelspace.evaluation import metrics
from labelspace.evaluation.intervals import SIGNIFICANCE, holm
from labelspace.report import convergence
from labelspace.report.definitions import BestEntry, ClaimDefinition, ClaimTable, candidates
from labelspace.report.folders import DataFolder
from labelspace.report.results import EntryResults, Results
from labelspace.report.scores import UNDEFINED, UNDEFINED_NOTE
from labelspace.report.table import ResultTable

MARGIN_NOTE = (
    "Margins are in points (100 x the measure) on test, and a positive one favours the first "
    "entry. The verdict follows the p-value, which is two-sided and is corrected by Holm's method "
    "for the {count} comparisons in this table. Each interval stands alone, without that "
    "correction. With one seed, both leave out the noise of training."
)
NO_VERDICT = "no verdict"
LOWER_NOTE = "Where a lower value is better, a negative margin favours the first entry."


class Claim(NamedTuple):
    """A claim that the first entry's score, less the second's if any, is better than `bound`."""

    text: str
    data: DataFolder
    metric: str
    entries: list[EntryResults]
    bound: float
    published: float | None


def _sign(metric: str) -> int:
    return -1 if metrics.find(metric).lower_is_better else 1


def _choose(results: Results, data: DataFolder, side: str | BestEntry) -> EntryResults | None:
    """The entry that one side of a claim means, or None if there is none on this data set."""
    if isinstance(side, str):
        return results.entry(data.name, side)
    if not data.has_metric(side.by):
        return None
    entries = (results.entry(data.name, n) for n in candidates(side, results.names(data.name)))

    def standing(entry: EntryResults) -> tuple[bool, float]:
        return bool(entry.runs), _sign(side.by) * entry.valid_score(side.by)

    return max(filter(None, entries), key=standing, default=None)


def _published_score(data: DataFolder, metric: str, wanted: str | BestEntry) -> float | None:
    """The published score of an entry, or the best of several if all of them have one."""
    names = [wanted] if isinstance(wanted, str) else wanted.among
    published = (data.published_scores.get(name, {}) for name in names)
    scores = [each[metric] for each in published if metric in each]
    best = max(scores, key=lambda score: _sign(metric) * score, default=None)
    return best if len(scores) == len(names) else None


def _claims(results: Results, data: DataFolder, definition: ClaimDefinition) -> Iterator[Claim]:
    """The claim for each of its metrics, if this data set has the entries that it needs."""
    sides = definition.sides
    if not all(candidates(side, results.names(data.name)) for side in sides):
        return
    entries = [entry for side in sides if (entry := _choose(results, data, side))]
    if len(entries) < len(sides):
        return
    text = definition.wording.replace("{entry}", entries[0].name)
    text = text.replace("{rival}", entries[-1].name)
    for metric in map(data.plain_name, filter(data.has_metric, definition.metrics)):
        scores = [_published_score(data, metric, side) for side in sides]
        known = [score for score in scores if score is not None]
        published = known[0] - known[1] if len(known) == 2 else None
        bound = -_sign(metric) * (definition.within or 0)
        yield Claim(text, data, metric, entries, bound, published)


def _measured(claim: Claim) -> dict[str, Any]:
    """A claim's row of the CSV. Its verdict and corrected p-value depend on the other claims."""
    row = {
        "dataset": claim.data.name,
        "method": " - ".join(entry.name for entry in claim.entries),
        "metric": claim.metric,
        "seeds": min(len(entry.runs) for entry in claim.entries),
        "published": claim.published,
        "claim": claim.text,
    }
    if not row["seeds"]:
        return row | {"verdict": "not run"}
    entry, *rival = claim.entries
    margin = entry.margin(claim.metric, *rival) if rival else entry.estimate(claim.metric)
    if not margin:
        return row | {"verdict": UNDEFINED}
    row |= {"mean": margin.value, "low": margin.low, "high": margin.high, "bound": claim.bound}
    if any(entry.still_rising for entry in claim.entries):
        return row | {"verdict": NO_VERDICT}
    return row | {"p_value": margin.p_value(claim.bound)}


def _judge(rows: Sequence[dict[str, Any]]) -> None:
    """Add the corrected p-value and the verdict to the row of each claim that was measured."""
    for row, corrected in zip(rows, holm([row["p_value"] for row in rows]), strict=True):
        is_better = _sign(row["metric"]) * (row["mean"] - row["bound"]) > 0
        direction = "holds" if is_better else "reversed"
        row["corrected_p_value"] = corrected
        row["verdict"] = direction if corrected < SIGNIFICANCE else "within noise"


def _p_value_text(p_value: float | None) -> str:
    if p_value is None:
        return ""
    return f"{p_value:.3f}" if p_value >= 0.001 else "below 0.001"


def _cells(claim: Claim, row: dict[str, Any], with_published: bool) -> list[str]:
    cells = [claim.text, claim.metric]
    if with_published:
        cells.append("" if claim.published is None else f"{100 * claim.published:+.2f}")
    if "mean" in row:
        mean, low, high = (f"{100 * row[key]:+.1f}" for key in ("mean", "low", "high"))
        cells += [mean, f"{low} to {high}", _p_value_text(row.get("corrected_p_value"))]
    else:
        cells += ["", "", ""]
    seeds = "/".join(str(len(entry.runs)) for entry in claim.entries)
    mark = "†" if any(entry.differs for entry in claim.entries) else ""
    mark += convergence.MARK if row["verdict"] == NO_VERDICT else ""
    return [*cells, seeds, row["verdict"] + mark]


def claims(
    results: Results, name: str, definition: ClaimTable, datasets: Sequence[str]
) -> ResultTable:
    """The kind `claims`: every claim whose `table` is `name`, on each data set where it applies."""
    found = [
        claim
        for data in map(results.dataset, datasets)
        for each in results.definitions.claims_in(name, data.name)
        for claim in _claims(results, data, each)
    ]
    rows = list(map(_measured, found))
    measured = [row for row in rows if "p_value" in row]
    _judge(measured)

    margins = ["Published margin", "Our margin"] if definition.published else ["Margin"]
    header = ["Claim", "Measure", *margins, "95% interval", "p", "Seeds", "Verdict"]
    table = ResultTable(definition.title, header, records=rows, title_columns=2)
    for claim, row in zip(found, rows, strict=True):
        table.add(claim.data.name, *_cells(claim, row, definition.published))
    entries = [entry for claim in found for entry in claim.entries]
    margin_note = MARGIN_NOTE.format(count=len(measured))
    table.notes = [
        margin_note,
        LOWER_NOTE if any(_sign(claim.metric) < 0 for claim in found) else "",
        UNDEFINED_NOTE if any(row["verdict"] == UNDEFINED for row in rows) else "",
        definition.note,
        *results.notes(datasets, entries),
    ]
    return table
