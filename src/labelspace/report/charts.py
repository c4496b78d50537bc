"""The report's small charts. They hold no label's name, so they stay readable at any number."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from labelspace.evaluation.confidence import is_right
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.results import EntryResults
from labelspace.report.style import MARKERS, figure, svg


def _chart(xlabel: str, ylabel: str) -> tuple[Figure, Axes]:
    drawn = figure(4.4, 3.1, font_size=9)
    axes = drawn.subplots()
    axes.set(xlabel=xlabel, ylabel=ylabel, ylim=(-0.02, 1.02))
    return drawn, axes


def _f1_against_support(diagnostics: Diagnostics) -> Figure:
    drawn, axes = _chart("training texts of the label", "F1")
    tested = (each for each in diagnostics.widest.labels if each.f1 is not None)
    points = sorted({(max(each.training_texts, 1), round(each.f1 or 0, 2)) for each in tested})
    texts, scores = np.transpose(points or [(1, np.nan)])
    axes.scatter(texts, scores, s=18, alpha=0.7)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()
    low, high = np.log10(axes.get_xlim())
    axes.set_xlim(max(10 ** np.floor(low), 0.8), 10 ** np.ceil(high))
    return drawn


def _learning_curves(entries: Sequence[EntryResults]) -> Figure | None:
    drawn, axes = _chart("epoch, or step of the search", "validation macro-F1")
    for entry in entries:
        path = entry.best_run.folder / "history.csv"
        history = pd.read_csv(path) if path.exists() else pd.DataFrame()
        if "valid_macro_f1" in history and len(axes.lines) < len(MARKERS):
            scores, marker = history["valid_macro_f1"], MARKERS[len(axes.lines)]
            axes.plot(history.index + 1, scores, marker=marker, markersize=3, label=entry.name)
    if not axes.lines:
        return None
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(fontsize=8)
    return drawn


def _calibration(confidence: np.ndarray, correct: np.ndarray) -> Figure:
    drawn, axes = _chart("mean confidence of each tenth of the texts", "share right")
    tenths = np.array_split(confidence.argsort(kind="stable"), min(10, len(confidence)))
    mean_confidence = [confidence[rows].mean() for rows in tenths]
    axes.plot([0, 1], [0, 1], color="0.6", linestyle=":")
    axes.plot(mean_confidence, [correct[rows].mean() for rows in tenths], marker="o")
    return drawn


def _coverage(confidence: np.ndarray, correct: np.ndarray) -> Figure:
    drawn, axes = _chart(
        "share of texts answered, surest first (coverage)", "share right (precision)"
    )
    handled = np.unique(np.linspace(1, len(confidence), 200).astype(int))
    correct_so_far = correct[np.argsort(-confidence, kind="stable")].cumsum()
    precision = correct_so_far[handled - 1] / handled
    axes.plot(handled / len(confidence), precision)
    axes.set_ylim(min(precision.min(), 0.9) - 0.02, 1.005)
    return drawn


def charts(
    diagnostics: Diagnostics, entries: Sequence[EntryResults]
) -> Iterator[tuple[str, str, bytes]]:
    """Each chart that the answers and the entries' histories allow: title, explanation and SVG."""
    yield (
        "F1 against training texts",
        "Each dot is a label. If the dots rise to the right, rare labels need more examples.",
        svg(_f1_against_support(diagnostics)),
    )
    if curves := _learning_curves(entries):
        yield "Learning curves", "A line that still rises at its end could gain more.", svg(curves)
    if (confidence := diagnostics.confidence) is not None:
        outcome = diagnostics.outcome
        correct = is_right(outcome.gold, outcome.predicted, diagnostics.one_path)
        yield (
            "Calibration",
            "On the dotted line, answers with a confidence of 0.8 are right 80% of the time.",
            svg(_calibration(confidence, correct)),
        )
        yield (
            "Precision against coverage",
            "This uses one cut-off for all labels. Automatic answers use one for each label.",
            svg(_coverage(confidence, correct)),
        )
