"""The kinds of figure for a tree of labels."""

import textwrap
from collections.abc import Sequence
from itertools import count

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from labelspace.data.corpus import SPLITS
from labelspace.evaluation.counts import Counts
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.style import COLUMN_WIDTH, MARKERS, colour, figure
from labelspace.report.wording import counted

ROOT = -1
CHILDREN_DRAWN = (3, 3, 2)
"""How many children of a node are drawn, by its depth. They are those with the most texts."""


def _rows(data: DataFolder) -> dict[int, float]:
    """The row of each node that is drawn. A leaf has its own, and a parent its children's mean."""
    texts, leaf_rows = data.counts("train"), count(1)
    rows: dict[int, float] = {}

    def place(node: int, depth: int) -> float:
        children = np.flatnonzero(data.tree.parents == node).tolist()
        children.sort(key=lambda child: -texts[child])
        limit = CHILDREN_DRAWN[min(depth, len(CHILDREN_DRAWN) - 1)]
        child_rows = [place(child, depth + 1) for child in children[:limit]]
        rows[node] = float(np.mean(child_rows)) if child_rows else next(leaf_rows)
        return rows[node]

    place(ROOT, 0)
    return rows


def _draw_edge(axes: Axes, depth: int, row: float, parent_row: float, similarity: float) -> None:
    """The line from a parent to its child, which is thicker the more similar they are."""
    fork, known = depth - 0.64, np.isfinite(similarity)
    width = 0.6 + 4 * similarity if known else 0.6
    axes.plot([depth - 1, fork, fork], [parent_row, parent_row, row], color="0.6", linewidth=0.6)
    axes.plot([fork, depth], [row, row], color="0.6", linewidth=width, solid_capstyle="butt")
    if known:
        text = f"{similarity:.2f}"
        axes.annotate(text, (fork, row), (2, 4), textcoords="offset points", fontsize=7)


def label_tree(data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]) -> Figure:
    """The largest branches of the tree, with each child's learned similarity to its parent."""
    tree, similarities, rows = data.tree, runs[0].artifact("similarities"), _rows(data)
    depths = {node: 0 if node == ROOT else int(tree.depths[node]) for node in rows}
    deepest, leaves = max(depths.values()), max(rows.values())
    drawn = figure(max(COLUMN_WIDTH, 0.6 + 1.5 * deepest), 0.6 + 0.36 * leaves)
    axes = drawn.subplots()
    for node, row in rows.items():
        depth = depths[node]
        words = "root" if node == ROOT else tree.words(node)
        text = textwrap.fill(words, 14, max_lines=2, placeholder="…")
        box = {"boxstyle": "round", "facecolor": "white", "edgecolor": colour(depth - 1), "lw": 1.6}
        axes.text(depth, row, text, ha="center", va="center", bbox=box, fontsize=7)
        if node != ROOT:
            _draw_edge(axes, depth, row, rows[int(tree.parents[node])], similarities[node])
    axes.set(xlim=(-0.25, deepest + 0.4), ylim=(leaves + 0.6, 0.4))
    axes.set_title(
        f"Part of the {data.name} tree, with each child's\nmean similarity to its parent on valid"
    )
    axes.set_axis_off()
    return drawn


def _draw_texts_per_label(axes: Axes, data: DataFolder) -> None:
    """A dot for each label that has training texts, in a row for each level, with the median."""
    texts = data.counts("train")
    for level, nodes in enumerate(data.tree.levels, 1):
        counts = texts[nodes][texts[nodes] > 0]
        rows = level + np.random.default_rng(0).uniform(-0.22, 0.22, len(counts))
        axes.scatter(counts, rows, s=9, alpha=0.5, color=colour(0), linewidths=0)
        if len(counts):
            median = float(np.median(counts))
            axes.vlines(median, level - 0.28, level + 0.28, color="black", linewidth=1.2)
            axes.text(
                median, level - 0.3, f"median {median:,.0f}", ha="center", va="bottom", size=7
            )
    axes.set(xscale="log", xlabel="training texts of each label")
    axes.set_xlim(0.7, 3 * texts.max())
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.minorticks_off()


def level_counts(data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]) -> Figure:
    """Each split's texts with a label at each level, and the training texts of each label.

    Where every text reaches a leaf, only the second shows that deep labels have fewer texts.
    """
    drawn, height = figure(COLUMN_WIDTH, 1.5 + 1.0 * data.tree.depth), 0.28
    axes, by_label = drawn.subplots(2, 1, sharey=True)
    levels = np.arange(1, data.tree.depth + 1)
    for split, offset, hatch in zip(SPLITS, (-height, 0, height), ("", "//", ".."), strict=True):
        texts = data.facts["levels"][split]
        bars = axes.barh(
            levels + offset, texts, height, label=split, hatch=hatch, edgecolor="white"
        )
        axes.bar_label(bars, fmt="{:,.0f}", padding=2, size=7)
    sizes = (counted(len(nodes), "label") for nodes in data.tree.levels)
    axes.set_yticks(levels, [f"level {n}\n({size})" for n, size in enumerate(sizes, 1)])
    axes.set(xlabel="texts with a label at that level", ylim=(levels[-1] + 0.5, 0.35))
    axes.locator_params(axis="x", nbins=4)
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.margins(x=0.25)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 0.98), ncols=3, columnspacing=1)
    _draw_texts_per_label(by_label, data)
    drawn.suptitle(data.name)
    return drawn


def frequency_bins(texts: np.ndarray, nodes: np.ndarray, bins: int = 5) -> list[np.ndarray]:
    """Group nodes by their numbers of texts, rarest first. Equal numbers share a group.

    >>> frequency_bins(np.array([1, 1, 1, 2, 9]), np.arange(5), bins=3)
    [array([0, 1, 2]), array([3]), array([4])]
    """
    upper_ends = np.quantile(texts[nodes], np.arange(1, bins) / bins, method="inverted_cdf")
    places = np.searchsorted(upper_ends, texts[nodes])
    return [nodes[places == place] for place in np.unique(places)]


def depth_and_frequency(
    data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]
) -> Figure:
    """Each run's mean test F1, by the labels' level and by their number of training texts."""
    drawn, tree, texts = figure(COLUMN_WIDTH, 4.2), data.tree, data.counts("train")
    by_depth, by_frequency = drawn.subplots(2, 1)
    tested = np.flatnonzero(data.counts("test"))
    bins = frequency_bins(texts, tested)
    levels = [nodes for level in tree.levels if len(nodes := np.intersect1d(level, tested))]
    for marker, run, title in zip(MARKERS, runs, titles, strict=False):
        f1 = Counts.of(data.labels(), run.test_labels).f1
        by_depth.plot([f1[nodes].mean() for nodes in levels], marker=marker, label=title)
        by_frequency.plot([f1[nodes].mean() for nodes in bins], marker=marker)
    by_depth.set_xticks(range(len(levels)), [str(tree.depths[nodes[0]]) for nodes in levels])
    ranges = [f"{texts[nodes].min()}-{texts[nodes].max()}\n({len(nodes)})" for nodes in bins]
    by_frequency.set_xticks(range(len(bins)), ranges, size=7)
    by_depth.set(xlabel="level of the label", ylabel="mean test F1")
    by_frequency.set(xlabel="training texts of the label (number of labels)", ylabel="mean test F1")
    drawn.suptitle(f"{data.name}, first seed")
    drawn.legend(loc="outside lower center", ncols=3, columnspacing=1)
    return drawn
