"""The figure of a sweep: a metric against a property of the training set."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from labelspace.errors import InputError
from labelspace.evaluation import metrics
from labelspace.report.definitions import Curve
from labelspace.report.results import EntryResults
from labelspace.report.style import COLUMN_WIDTH, MARKERS, colour, figure


def _estimate(entry: EntryResults, metric: str) -> tuple[float, float, float]:
    if not (estimate := entry.estimate(metric)):
        raise InputError(
            f"{entry.name} has no {metric} on {entry.plan['dataset']}: it has no meaning there, "
            "or needs scores that the runs or their records do not store. Choose another metric."
        )
    return estimate.value, estimate.low, estimate.high


def curve(
    axes_of: Curve, entries: Sequence[Sequence[EntryResults]], titles: Sequence[str]
) -> Figure:
    """Each method's mean test score at each point, in a band of its 95% interval.

    Args:
        axes_of: The points, and what the axes show.
        entries: For each point, the entries in the order of `titles`.
        titles: The methods' names.
    """
    drawn = figure(COLUMN_WIDTH, 2.6)
    axes, x = drawn.subplots(), list(axes_of.points.values())
    lines = []
    for number, own in enumerate(zip(*entries, strict=True)):
        mean, low, high = np.transpose([_estimate(entry, axes_of.metric) for entry in own])
        marker = MARKERS[number % len(MARKERS)]
        lines += axes.plot(x, mean, marker=marker, markersize=4, color=colour(number))
        axes.fill_between(x, low, high, color=colour(number), alpha=0.15, linewidth=0)
    axes.set_xscale("log" if min(x) > 0 else "linear")
    axes.minorticks_off()
    axes.set_xticks(x, [f"{value:,.10g}" for value in x])
    axes.set(xlabel=axes_of.axis, ylabel=f"{metrics.title(axes_of.metric)} on test")
    drawn.legend(lines, titles, loc="outside lower center", ncols=3, columnspacing=1)
    return drawn
