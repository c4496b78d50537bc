"""Whether one set of predictions is better than another, overall and for each label."""

from dataclasses import replace
from typing import Any, Literal

import numpy as np
from scipy import sparse

from labelspace.evaluation import intervals, metrics
from labelspace.evaluation.counts import Counts
from labelspace.evaluation.outcome import Outcome

Verdict = Literal["better", "worse", "level"]
DECIDING = ("accuracy", metrics.HEADLINE)
"""Accuracy speaks for the frequent labels, and macro-F1 for the rare ones."""
REPORTED = (*DECIDING, "macro_f1", "micro_f1")


def main_scores(outcome: Outcome) -> dict[str, float]:
    """The `REPORTED` metrics."""
    found = {name: metrics.value(name, outcome) for name in REPORTED}
    return {name: value for name, value in found.items() if value is not None}


def _verdict(margins: dict[str, intervals.Interval]) -> Verdict:
    """A loss in either metric outweighs a gain in the other, since a gate must not pass it."""
    if any(margins[name].high < 0 for name in DECIDING):
        return "worse"
    return "better" if any(margins[name].low > 0 for name in DECIDING) else "level"


def _on_shared_labels(after: Outcome, before: Outcome) -> tuple[Outcome, Outcome]:
    """Both, without the nodes that only one of them has texts of.

    A larger set of texts has more rare labels, which would lower its mean F1 for no fault.
    """
    is_shared = (after.gold.sum(0) > 0) & (before.gold.sum(0) > 0)
    kept = sparse.diags_array(is_shared, dtype=bool)
    return (
        replace(after, gold=after.gold @ kept, predicted=after.predicted @ kept),
        replace(before, gold=before.gold @ kept, predicted=before.predicted @ kept),
    )


def _label_changes(after: Outcome, before: Outcome, paired: bool) -> list[dict[str, Any]]:
    """The F1 of each most specific label that has texts on both sides, with the worst fall first.

    A label has `moved` if its change is beyond noise, after Holm's correction for their number.
    """
    after, before = after.specific, before.specific
    now, then = (Counts.of(each.gold, each.predicted) for each in (after, before))
    nodes = np.flatnonzero((now.support > 0) & (then.support > 0))
    margins = intervals.label_margins(after, before, nodes, paired)
    corrected = intervals.holm([margin.p_value() for margin in margins])
    figures = zip(nodes, then.f1[nodes], now.f1[nodes], margins, corrected, strict=True)
    changes = [
        {
            "label": after.tree.names[node],
            "before": float(old),
            "after": float(new),
            "interval": [max(margin.low, -1.0), min(margin.high, 1.0)],
            "texts": int(now.support[node]),
            "moved": p_value < intervals.SIGNIFICANCE,
        }
        for node, old, new, margin, p_value in figures
    ]
    return sorted(changes, key=lambda change: change["after"] - change["before"])


def judge(after: Outcome, before: Outcome, paired: bool) -> dict[str, Any]:
    """Compare two sets of predictions on one tree.

    Args:
        after: The predictions that are judged.
        before: Those that they are measured against.
        paired: Whether both are of the same texts, in the same order. If they are not, macro-F1
            is taken over the labels that both have texts of.

    Returns:
        The `verdict`. The `own_scores` of `after`, the `scores` of `before`, and their `margins`
        with 95% `intervals`, each by metric. The change in each of the `labels`, and the
        `moved_labels` among those.
    """
    sides = dict.fromkeys(REPORTED, (after, before))
    if not paired:
        sides[metrics.HEADLINE] = _on_shared_labels(after.specific, before.specific)
        sides["macro_f1"] = _on_shared_labels(after, before)
    found = {name: intervals.margin(name, *pair, paired) for name, pair in sides.items()}
    margins = {name: margin for name, margin in found.items() if margin}
    labels = _label_changes(after, before, paired)
    return {
        "verdict": _verdict(margins),
        "own_scores": {name: metrics.value(name, ours) for name, (ours, _) in sides.items()},
        "scores": {name: metrics.value(name, theirs) for name, (_, theirs) in sides.items()},
        "margins": {name: margin.value for name, margin in margins.items()},
        "intervals": {name: [max(m.low, -1.0), min(m.high, 1.0)] for name, m in margins.items()},
        "moved_labels": [change for change in labels if change["moved"]],
        "labels": labels,
    }
