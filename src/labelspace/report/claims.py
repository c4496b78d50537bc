"""Each claim, the two papers' and our own, as a margin with an interval and a computed verdict."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.evaluation.intervals import HEADLINE, Interval, Resampler, interval
from labelspace.evaluation.metrics import Counts, ratio
from labelspace.report.catalogue import CONTROLS
from labelspace.report.results import Data, Entry, Results, Run
from labelspace.report.table import Table

LSCL_BASELINES = ("setconv", "gile", "bertgcn", "scl", "kcl")
RIVALS = {
    "elscl": {
        **{name: f"LSCL beats {name}" for name in LSCL_BASELINES},
        "hlscl": "Euclidean beats hyperbolic",
        "ce": "LSCL beats plain cross-entropy",
    },
    "hcl-mtc": {
        "hiagm-tp": "HCL-MTC beats HiAGM-TP",
        "hcl-mtc-no-similarity": "The similarity helps",
        "hcl-mtc-no-contrastive": "The contrastive loss helps",
    },
}
METRICS = {"elscl": ["macro_f1"], "hcl-mtc": ["micro_f1", "macro_f1"]}


class Claim(NamedTuple):
    """It holds if the margin of the first entry over the second, if any, is above 0."""

    words: str
    measure: str
    entries: tuple[Entry, ...]
    values: Callable[[Entry], np.ndarray]
    published: float | None = None

    def margin(self) -> Interval | None:
        return (
            interval(*map(self.values, self.entries)) if all(e.runs for e in self.entries) else None
        )


def _of_counts(statistic: Callable[[Counts], np.ndarray]) -> Callable[[Entry], np.ndarray]:
    return lambda entry: entry.resampled(statistic)


def _printed(data: Data, metric: str, ours: str, *rivals: str) -> float | None:
    found = [data.published.get(name, {}).get(metric) for name in (ours, *rivals)]
    known = [value for value in found if value is not None]
    return known[0] - max(known[1:]) if len(known) == len(found) else None


def _agreement(run: Run) -> np.ndarray:
    """The correlation of W with each class's shares of its errors, off the diagonal."""
    classes, gold = len(run.data.tree), run.data.test[1]
    pairs = gold.argmax(1) * classes + run.predicted().argmax(1)
    marks = sparse.eye_array(classes**2, format="csr")[pairs]
    rivals = ~np.eye(classes, dtype=bool)
    errors = Resampler.of(marks).sums().reshape(-1, classes, classes) * rivals
    x, y = ratio(errors, errors.sum(-1, keepdims=True))[:, rivals], run.artifact("weights")[rivals]
    x, y = x - x.mean(1, keepdims=True), y - y.mean()
    return np.asarray(ratio(x @ y, np.linalg.norm(x, axis=1) * np.linalg.norm(y)))


def _papers_claims(results: Results, data: Data) -> Iterator[Claim]:
    entries = {entry.name: entry for entry in results.entries(data.name)}
    for ours, rivals in RIVALS.items():
        for rival, words in rivals.items():
            for metric in METRICS[ours] if {ours, rival} <= set(entries) else ():
                pair, printed = (entries[ours], entries[rival]), _printed(data, metric, ours, rival)
                yield Claim(words, metric, pair, _of_counts(HEADLINE[metric]), printed)
    if not data.exists:
        return
    tree, largest = data.tree, int(data.counts("train").argmax())
    if "elscl" in entries and (others := [entries[n] for n in LSCL_BASELINES if n in entries]):
        metric = f"f1:{tree.names[largest]}"
        best = max(others, key=lambda e: e.values(metric, "valid").mean() if e.runs else -1)
        values, printed = (
            _of_counts(lambda c: c.f1[:, largest]),
            _printed(data, metric, "elscl", *LSCL_BASELINES),
        )
        yield Claim(
            "The majority class loses nothing", metric, (entries["elscl"], best), values, printed
        )
    if len(tree) == 2 and {"hlscl-2d", "elscl-2d"} <= set(entries):
        pair = (entries["hlscl-2d"], entries["elscl-2d"])
        values = _of_counts(lambda c: -np.abs(c.recall[:, 0] - c.recall[:, 1]))
        yield Claim(
            "Hyperbolic space divides two classes more evenly", "recall_evenness", pair, values
        )
    if len(tree) > 2 and "lscl-w" in entries:
        yield Claim(
            "W follows the confusions",
            "correlation",
            (entries["lscl-w"],),
            lambda e: np.stack(list(map(_agreement, e.runs))),
        )
    if tree.depth > 1 and {"hcl-mtc", "hiagm-tp"} <= set(entries):
        pair, deep = (entries["hcl-mtc"], entries["hiagm-tp"]), tree.depths > 1
        values = _of_counts(lambda c: c.f1[:, deep].mean(1) - c.f1[:, ~deep].mean(1))
        yield Claim("The gain lies in deep labels", "deep_less_top_f1", pair, values)


def _our_claims(results: Results, data: Data) -> Iterator[Claim]:
    entries = {entry.name: entry for entry in results.ranked(data.name)}
    best = next((name for name in entries if name not in CONTROLS), None)
    pairs = [("tree-anchors", "frozen-head"), (best, "tfidf-linear"), (best, "finetune")]
    for ours, rival in pairs:
        if ours in entries and rival in entries:
            pair = (entries[ours], entries[rival])
            for metric, statistic in HEADLINE.items():
                yield Claim(f"{ours} beats {rival}", metric, pair, _of_counts(statistic))


def _judged(
    results: Results,
    datasets: Sequence[str],
    title: str,
    claims: Callable[[Results, Data], Iterator[Claim]],
    note: str,
    published: bool,
) -> Table:
    margins = ["Published margin", "Our margin"] if published else ["Margin"]
    table = Table(title, ["Claim", "Measure", *margins, "95% interval", "Seeds", "Verdict"])
    used: list[Entry] = []
    for data in map(results.data.__getitem__, datasets):
        for claim in claims(results, data):
            found, used = claim.margin(), [*used, *claim.entries]
            verdict = found.verdict if found else "not run"
            ours = (
                [f"{100 * found.value:+.1f}", f"{100 * found.low:+.1f} to {100 * found.high:+.1f}"]
                if found
                else ["", ""]
            )
            printed = "" if claim.published is None else f"{100 * claim.published:+.2f}"
            seeds, older = (
                [len(entry.runs) for entry in claim.entries],
                any(e.older for e in claim.entries),
            )
            table.add(
                data.name,
                claim.words,
                claim.measure,
                *[printed] * published,
                *ours,
                "/".join(map(str, seeds)),
                verdict + "†" * older,
            )
            table.records.append(
                {
                    "dataset": data.name,
                    "method": " - ".join(entry.name for entry in claim.entries),
                    "metric": claim.measure,
                    "seeds": min(seeds),
                    "published": claim.published,
                    "claim": claim.words,
                    **dict(zip(("mean", "low", "high"), found or (), strict=False)),
                    "verdict": verdict,
                }
            )
    table.notes = [
        "Margins are in points (100 x the measure) on test, and a positive one is as claimed. A "
        "claim holds if its interval lies above 0, and is reversed if below. With one seed, the "
        "interval leaves out the noise of training.",
        note,
        *results.notes(datasets, used),
    ]
    return table


def claims(results: Results, datasets: Sequence[str]) -> Table:
    note = (
        "The majority class is compared with the baseline that is best on it on valid. "
        "recall_evenness is minus the gap between the two classes' recalls, in two dimensions. "
        "correlation is between W and each class's shares of its test errors. deep_less_top_f1 "
        "is the mean F1 below the top level less that at the top level."
    )
    return _judged(results, datasets, "The papers' claims", _papers_claims, note, published=True)


def general_claims(results: Results, datasets: Sequence[str]) -> Table:
    title = "The general methods against their controls"
    note = "The entry set against tfidf-linear and finetune is the best of the others on valid."
    return _judged(results, datasets, title, _our_claims, note, published=False)
