"""The HCL-MTC paper's Figures 1, 3 and 4, and F1 against a label's depth and training count."""

import textwrap

import numpy as np
from matplotlib.figure import Figure

from labelspace.data.corpus import SPLITS
from labelspace.report.results import Data, Run
from labelspace.report.style import COLOURS, MARKERS, figure

WIDEST = (3, 3, 2)
"""How many of a node's children are drawn, by its level: those with the most texts."""


def label_tree(data: Data, run: Run) -> Figure:
    tree, similarities, counts = data.tree, run.artifact("similarities"), data.counts("train")
    heights: dict[int, float] = {}
    leaves: list[int] = []

    def place(node: int, depth: int) -> float:
        children = sorted(np.flatnonzero(tree.parents == node), key=lambda child: -counts[child])
        below = [place(int(child), depth + 1) for child in children[: WIDEST[min(depth, 2)]]]
        leaves.extend([] if below else [node])
        heights[node] = float(np.mean(below)) if below else len(leaves)
        return heights[node]

    place(-1, 0)
    depths = {node: int(tree.depths[node]) if node >= 0 else 0 for node in heights}
    drawn = figure(1.5 + 2.1 * max(depths.values()), 1 + 0.42 * len(leaves))
    axes = drawn.subplots()
    for node, height in heights.items():
        words = (
            textwrap.fill(tree.words(node), 18, max_lines=2, placeholder="…")
            if node >= 0
            else "root"
        )
        box = {
            "boxstyle": "round",
            "facecolor": "white",
            "linewidth": 1.6,
            "edgecolor": COLOURS[depths[node] - 1 if depths[node] < 8 else 0],
        }
        axes.text(depths[node], height, words, ha="center", va="center", bbox=box, fontsize=8)
        if node >= 0:
            above, known = heights[int(tree.parents[node])], np.isfinite(similarities[node])
            fork, width = depths[node] - 0.62, 0.6 + 4 * similarities[node] if known else 0.6
            axes.plot(
                [depths[node] - 1, fork, fork], [above, above, height], color="0.6", linewidth=0.6
            )
            axes.plot(
                [fork, depths[node]],
                [height, height],
                color="0.6",
                linewidth=width,
                solid_capstyle="butt",
            )
            if known:
                axes.annotate(
                    f"{similarities[node]:.2f}",
                    (fork, height),
                    (3, 4),
                    textcoords="offset points",
                    fontsize=8,
                )
    axes.set(xlim=(-0.25, max(depths.values()) + 0.4), ylim=(len(leaves) + 0.6, 0.4))
    axes.set_title(
        f"Part of the {data.name} tree, with each child's\nmean similarity to its parent on valid"
    )
    axes.set_axis_off()
    return drawn


def texts_a_level(data: Data) -> Figure:
    drawn = figure(5.5, 3.4)
    axes, levels = drawn.subplots(), np.arange(1, data.tree.depth + 1)
    for place, split in enumerate(SPLITS):
        bars = axes.bar(
            levels + 0.28 * (place - 1),
            data.facts["levels"][split],
            0.28,
            label=split,
            hatch=("", "//", "..")[place],
            edgecolor="white",
        )
        axes.bar_label(bars, fmt="{:,.0f}", fontsize=6.5)
    axes.set_xticks(
        levels, [f"level {n}\nlabels: {len(nodes)}" for n, nodes in enumerate(data.tree.levels, 1)]
    )
    axes.set(ylabel="texts with a label at that level", title=data.name)
    axes.margins(y=0.1)
    drawn.legend(loc="outside lower center", ncols=3)
    return drawn


def depth_and_rarity(data: Data, *runs: Run) -> Figure:
    drawn, tree, counts = figure(8, 3.6), data.tree, data.counts("train")
    by_depth, by_count = drawn.subplots(1, 2, sharey=True)
    tested = np.flatnonzero(data.counts("test"))
    fifths = [
        part
        for part in np.array_split(tested[counts[tested].argsort(kind="stable")], 5)
        if len(part)
    ]
    levels = [nodes for level in tree.levels if len(nodes := np.intersect1d(level, tested))]
    for marker, run in zip(MARKERS, runs, strict=False):
        f1 = np.array([run.value(f"f1:{name}") for name in tree.names])
        by_depth.plot(
            [f1[nodes].mean() for nodes in levels], marker=marker, label=run.folder.parent.name
        )
        by_count.plot([f1[nodes].mean() for nodes in fifths], marker=marker)
    by_depth.set_xticks(range(len(levels)), [str(tree.depths[nodes[0]]) for nodes in levels])
    by_count.set_xticks(
        range(len(fifths)), [f"{counts[p].min()}-{counts[p].max()}" for p in fifths]
    )
    by_depth.set(xlabel="level of the label", ylabel="mean test F1 of the labels", ylim=(0, 1.02))
    by_count.set(xlabel="training texts of the label, in fifths of the labels")
    drawn.suptitle(f"{data.name}, first seed")
    drawn.legend(loc="outside lower center", ncols=len(runs))
    return drawn
