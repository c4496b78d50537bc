"""The LSCL paper's Figures 1, 3 and 4. Each draws the valid texts of an entry's first seed."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from scipy.spatial.distance import cdist

from labelspace.evaluation.metrics import ratio
from labelspace.evaluation.predictions import read_gold, read_labels
from labelspace.report.results import Data, Run
from labelspace.report.style import COLOURS, MARKERS, figure

GRID = 400


def _classes(data: Data) -> np.ndarray:
    return np.asarray(read_gold(data.folder, "valid", data.tree)[1].argmax(1))


def _commonest_first(data: Data) -> np.ndarray:
    return np.argsort(-data.counts("train"), kind="stable")


def _scatter(axes: Axes, data: Data, points: np.ndarray) -> None:
    classes = _classes(data)
    for rank, node in enumerate(_commonest_first(data)):
        look: dict[str, Any] = {
            "color": COLOURS[rank % 8],
            "marker": MARKERS[rank % 8],
            "linewidths": 0,
        }
        axes.scatter(
            points[classes == node, 0],
            points[classes == node, 1],
            s=11,
            alpha=0.6,
            label=data.tree.names[node],
            **look,
        )


def _anchors(axes: Axes, data: Data, anchors: np.ndarray) -> None:
    colours = [COLOURS[rank % 8] for rank in _commonest_first(data).argsort()]
    axes.scatter(
        anchors[:, 0],
        anchors[:, 1],
        s=220,
        c=colours,
        marker="*",
        edgecolors="black",
        zorder=5,
        label="label anchor",
    )


def _legend(drawn: Figure, axes: Axes) -> None:
    handles = [each for each in axes.collections if not hasattr(each, "levels")]
    legend = drawn.legend(
        handles,
        [str(each.get_label()) for each in handles],
        loc="outside lower center",
        ncols=8,
        markerscale=1.0,
    )
    for handle in legend.legend_handles:
        handle.set_sizes([60])  # type: ignore[union-attr]


def embedding_spaces(data: Data, scl: Run, lscl: Run) -> Figure:
    drawn, classes = figure(8, 4), _classes(data)
    largest, *_, smallest = _commonest_first(data)
    for axes, title, run in zip(drawn.subplots(1, 2), ("SCL", "LSCL"), (scl, lscl), strict=True):
        points = run.artifact("embeddings")
        _scatter(axes, data, points)
        ends = np.stack([points[classes == node].mean(0) for node in (largest, smallest)])
        gap = np.linalg.norm(ends[0] - ends[1])
        spread = np.mean(
            [
                np.linalg.norm(points[classes == n] - end, axis=1).mean()
                for n, end in zip((largest, smallest), ends, strict=True)
            ]
        )
        axes.annotate(
            "",
            ends[0],
            ends[1],
            arrowprops={"arrowstyle": "<->", "linewidth": 1.5, "shrinkA": 0, "shrinkB": 0},
            zorder=6,
        )
        axes.set_title(
            f"{title}: the class means are {gap:.2f} apart,\n{gap / max(spread, 1e-9):.1f} times "
            "the spread within a class"
        )
        axes.set(xlabel="dimension 1", ylabel="dimension 2")
        axes.set_aspect("equal", adjustable="datalim")
    _anchors(axes, data, lscl.artifact("anchors"))
    _legend(drawn, axes)
    return drawn


def _regions(
    axes: Axes, data: Data, anchors: np.ndarray, low: np.ndarray, high: np.ndarray, disk: bool
) -> None:
    x, y = np.meshgrid(*np.linspace(low, high, GRID).T)
    far = cdist(np.stack([x.ravel(), y.ravel()], 1), anchors, "sqeuclidean")
    if disk:  # Hyperbolic distance to an anchor a rises with |x - a|^2 / (1 - |a|^2).
        far /= 1 - np.square(anchors).sum(1)
    ranks = _commonest_first(data).argsort()[far.argmin(1)].reshape(x.shape)
    ranks = np.ma.masked_where(disk & (x**2 + y**2 > 1), ranks)
    colours = [COLOURS[rank % 8] for rank in range(len(anchors))]
    axes.contourf(x, y, ranks, np.arange(len(anchors) + 1) - 0.5, colors=colours, alpha=0.13)


def _close_up(axes: Axes, data: Data, run: Run) -> None:
    """An inset round the anchors, if the texts lie so far out that the anchors would overlap."""
    anchors = run.artifact("anchors")
    centre, half = anchors.mean(0), 1.5 * np.ptp(anchors, axis=0).max()
    if 0 < half < np.ptp(axes.get_xlim()) / 12:
        (left, bottom), (right, top) = centre - half, centre + half
        inset = axes.inset_axes((0.66, 0.66, 0.32, 0.32), xticks=[], yticks=[])
        _regions(inset, data, anchors, centre - half, centre + half, False)
        _scatter(inset, data, run.artifact("embeddings"))
        _anchors(inset, data, anchors)
        inset.set(xlim=(left, right), ylim=(bottom, top))
        inset.spines[:].set_visible(True)
        axes.indicate_inset_zoom(inset, edgecolor="black")


def decision_regions(data: Data, euclidean: Run, hyperbolic: Run) -> Figure:
    drawn = figure(8, 4.8)
    plane, disk = drawn.subplots(1, 2)
    for axes, run in ((plane, euclidean), (disk, hyperbolic)):
        points, anchors = run.artifact("embeddings"), run.artifact("anchors")
        together = np.vstack([points, anchors])
        centre, half = (
            (together.min(0) + together.max(0)) / 2,
            0.55 * np.ptp(together, axis=0).max(),
        )
        if axes is disk:
            centre, half = np.zeros(2), 1.05
        _regions(axes, data, anchors, centre - half, centre + half, axes is disk)
        _scatter(axes, data, points)
        _anchors(axes, data, anchors)
        axes.set_aspect("equal")
    _close_up(plane, data, euclidean)
    plane.set(title="ELSCL in the plane", xlabel="dimension 1", ylabel="dimension 2")
    disk.add_patch(Circle((0, 0), 1, fill=False))
    disk.set_title("HLSCL in the Poincaré disk")
    disk.set_axis_off()
    _legend(drawn, plane)
    return drawn


def class_weights(data: Data, run: Run) -> Figure:
    tree, drawn = data.tree, figure(10, 4.2)
    ids, gold = read_gold(data.folder, "valid", tree)
    predicted = read_labels(run.folder / "predictions.parquet", "valid", ids, tree)
    own = np.eye(len(tree), dtype=bool)
    errors = (gold.T.astype(int) @ predicted).toarray() * ~own
    shares = ratio(errors, errors.sum(1, keepdims=True))
    panels = {
        "The learned weights W": (run.artifact("weights"), "rival class"),
        "Confusions on valid: each class's errors": (shares, "predicted class"),
    }
    for axes, (title, (values, across)) in zip(drawn.subplots(1, 2), panels.items(), strict=True):
        image = axes.imshow(np.ma.masked_where(own, values), cmap="Blues")
        for row, column in np.argwhere(~own) if len(tree) <= 12 else ():
            colour = "white" if image.norm(values[row, column]) > 0.6 else "black"
            axes.text(
                column, row, f"{values[row, column]:.2f}", ha="center", va="center", color=colour
            )
        axes.set_xticks(range(len(tree)), tree.names, rotation=45, ha="right")
        axes.set_yticks(range(len(tree)), tree.names)
        axes.set(title=title, xlabel=across, ylabel="true class")
        drawn.colorbar(image, ax=axes, shrink=0.7, label="share of the row")
    return drawn
