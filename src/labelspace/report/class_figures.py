"""The kinds of figure for flat classes. Each draws the valid texts of an entry's first seed."""

from collections.abc import Sequence

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from matplotlib.ticker import MaxNLocator
from scipy.spatial.distance import cdist

from labelspace.errors import InputError
from labelspace.evaluation.counts import ratio
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.style import COLUMN_WIDTH, MARKERS, colour, figure

GRID_POINTS = 400
MAX_CLASSES_IN_MATRIX = 40
MAX_CLASSES_WITH_NUMBERS = 12


def _by_frequency(data: DataFolder) -> np.ndarray:
    """The classes, with the most frequent in train first."""
    return np.argsort(-data.counts("train"), kind="stable")


def _points(run: RunFolder, artifact: str) -> np.ndarray:
    points = run.artifact(artifact)
    if points.shape[1:] != (2,):
        raise InputError(f"{run.folder} cannot be drawn in a plane. Give it `dimensions: 2`.")
    if artifact == "embeddings" and len(points) != run.data.labels("valid").shape[0]:
        raise InputError(f"{run.folder} kept only a sample of valid, which is too large to draw.")
    return points


def _draw_texts(axes: Axes, data: DataFolder, points: np.ndarray) -> None:
    classes = data.labels("valid").argmax(1)
    for rank, node in enumerate(_by_frequency(data)):
        x, y = points[classes == node].T
        marker, name = MARKERS[rank % len(MARKERS)], data.tree.names[node]
        axes.scatter(
            x,
            y,
            s=9 if rank else 5,
            alpha=0.8 if rank else 0.35,
            label=name,
            color=colour(rank),
            marker=marker,
            linewidths=0,
        )


def _draw_anchors(axes: Axes, data: DataFolder, anchors: np.ndarray) -> None:
    colours = [colour(rank) for rank in _by_frequency(data).argsort()]
    x, y = anchors.T
    axes.scatter(
        x,
        y,
        s=130,
        c=colours,
        marker="*",
        edgecolors="black",
        linewidths=0.7,
        zorder=5,
        label="label anchor",
    )


def _draw_legend(drawn: Figure, axes: Axes) -> None:
    scatters = [each for each in axes.collections if not hasattr(each, "levels")]
    names = [str(each.get_label()) for each in scatters]
    legend = drawn.legend(
        scatters, names, loc="outside lower center", ncols=3, columnspacing=0.8, handletextpad=0.2
    )
    for handle in legend.legend_handles:
        handle.set(sizes=[45], alpha=1)  # type: ignore[union-attr]


def _along(direction: np.ndarray) -> np.ndarray:
    """The rotation that turns a direction in the plane to the right."""
    angle = np.arctan2(direction[1], direction[0])
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])


def embeddings(data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]) -> Figure:
    """Two runs' embeddings, and the distance between the largest and the smallest class's means.

    Each is turned so that those means lie side by side. The second run's anchors are drawn too.
    """
    drawn, classes = figure(COLUMN_WIDTH, 4.4), data.labels("valid").argmax(1)
    largest, *_, smallest = _by_frequency(data)
    arrow = {"arrowstyle": "<->", "shrinkA": 0, "shrinkB": 0}
    for axes, title, run in zip(drawn.subplots(2, 1), titles, runs, strict=True):
        points = _points(run, "embeddings")
        groups = [points[classes == node] for node in (largest, smallest)]
        means = np.array([group.mean(0) for group in groups])
        gap, rotation = np.linalg.norm(means[0] - means[1]), _along(means[0] - means[1])
        spread = np.mean([np.linalg.norm(group - group.mean(0), axis=1).mean() for group in groups])
        turned = points @ rotation
        _draw_texts(axes, data, turned)
        above = turned[:, 1].max() + 0.1 * np.ptp(turned[:, 1])
        ends = [(x, above) for x in (means @ rotation)[:, 0]]
        axes.annotate("", *ends, arrowprops=arrow)
        axes.update_datalim(ends)
        axes.autoscale_view()
        axes.set_title(
            f"{title}: the class means are {gap:.2f} apart,\n{gap / max(spread, 1e-9):.1f} times "
            "the spread within a class"
        )
        axes.set(ylabel="across, stretched")
    axes.set(xlabel="along the line between the class means")
    _draw_anchors(axes, data, _points(runs[-1], "anchors") @ rotation)
    _draw_legend(drawn, axes)
    return drawn


def _draw_space(
    axes: Axes,
    data: DataFolder,
    run: RunFolder,
    centre: np.ndarray,
    radius: float,
    hyperbolic: bool = False,
) -> None:
    """Shade a square by the nearest anchor, and draw the texts and the anchors over it."""
    anchors = _points(run, "anchors")
    x, y = np.meshgrid(*np.linspace(centre - radius, centre + radius, GRID_POINTS).T)
    # In the Poincaré disk, the distance to an anchor a rises with |x - a|^2 / (1 - |a|^2).
    scale = 1 - np.square(anchors).sum(1) if hyperbolic else 1
    grid_rows = np.stack([x, y], axis=-1)
    nearest = [(cdist(row, anchors, "sqeuclidean") / scale).argmin(1) for row in grid_rows]
    ranks = _by_frequency(data).argsort()[np.array(nearest)]
    ranks = np.ma.masked_where(hyperbolic & (x**2 + y**2 > 1), ranks)
    colours = [colour(rank) for rank in range(len(anchors))]
    axes.contourf(x, y, ranks, np.arange(len(anchors) + 1) - 0.5, colors=colours, alpha=0.13)
    _draw_texts(axes, data, _points(run, "embeddings"))
    _draw_anchors(axes, data, anchors)


def _draw_inset(axes: Axes, data: DataFolder, run: RunFolder) -> None:
    """Enlarge the area around the anchors, if they would otherwise overlap."""
    anchors = _points(run, "anchors")
    centre, radius = anchors.mean(0), 1.5 * np.ptp(anchors, axis=0).max()
    if 0 < radius < np.ptp(axes.get_xlim()) / 12:
        inset = axes.inset_axes((0.66, 0.66, 0.32, 0.32), xticks=[], yticks=[])
        _draw_space(inset, data, run, centre, radius)
        (left, bottom), (right, top) = centre - radius, centre + radius
        inset.set(xlim=(left, right), ylim=(bottom, top))
        inset.spines[:].set_visible(True)
        axes.indicate_inset_zoom(inset, edgecolor="black")


def decision_regions(data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]) -> Figure:
    """The region of each label anchor: the first run's in the plane, the second's in the disk."""
    drawn, (euclidean, hyperbolic) = figure(COLUMN_WIDTH, 6.2), runs
    plane, disk = drawn.subplots(2, 1)

    points = np.vstack([_points(euclidean, "embeddings"), _points(euclidean, "anchors")])
    centre = (points.min(0) + points.max(0)) / 2
    _draw_space(plane, data, euclidean, centre, radius=0.55 * np.ptp(points, axis=0).max())
    plane.set_aspect("equal")
    _draw_inset(plane, data, euclidean)
    plane.set(title=f"{titles[0]} in the plane", xlabel="dimension 1", ylabel="dimension 2")

    _draw_space(disk, data, hyperbolic, np.zeros(2), radius=1.05, hyperbolic=True)
    disk.set_aspect("equal")
    disk.add_patch(Circle((0, 0), 1, fill=False))
    disk.set_title(f"{titles[1]} in the Poincaré disk")
    disk.set_axis_off()
    _draw_legend(drawn, plane)
    return drawn


def class_weights(data: DataFolder, runs: Sequence[RunFolder], titles: Sequence[str]) -> Figure:
    """A run's learned weight for each pair of classes, beside its confusions on valid."""
    shown, (run,) = np.sort(_by_frequency(data)[:MAX_CLASSES_IN_MATRIX]), runs
    enlarged = max(1, min(len(shown) / 7, 2.2))
    drawn = figure(COLUMN_WIDTH * enlarged, 5 * enlarged)
    names = [data.tree.names[node] for node in shown]
    diagonal = np.eye(len(shown), dtype=bool)

    confusions = data.labels("valid")[:, shown].T.astype(int) @ run.predicted("valid")
    counts = confusions[:, shown].toarray()
    errors_per_class = confusions.sum(1) - counts.diagonal()
    shares = ratio(counts, errors_per_class[:, None])
    colours = colormaps["Blues"].with_extremes(bad="0.8")
    panels = {
        "The learned weights W": (run.artifact("weights")[np.ix_(shown, shown)], "rival class"),
        "Each class's share of its errors, on valid": (shares, "predicted class"),
    }
    for axes, (title, (values, xlabel)) in zip(drawn.subplots(2, 1), panels.items(), strict=True):
        values = np.ma.masked_where(diagonal, values)
        image = axes.imshow(values, cmap=colours, aspect="auto")
        drawn.colorbar(image, ax=axes, pad=0.03, ticks=MaxNLocator(4))
        if len(shown) <= MAX_CLASSES_WITH_NUMBERS:
            for row, column in np.argwhere(~diagonal):
                ink = "white" if image.norm(values[row, column]) > 0.6 else "black"
                text = f"{values[row, column]:.2f}"
                axes.text(column, row, text, ha="center", va="center", color=ink, size=7)
        axes.set_xticks(range(len(shown)), names, rotation=30, ha="right")
        axes.set_yticks(range(len(shown)), names)
        axes.set(title=title, xlabel=xlabel, ylabel="true class")
    if len(shown) < len(data.tree):
        drawn.suptitle(f"The {len(shown)} most frequent of {len(data.tree):,} classes")
    return drawn
