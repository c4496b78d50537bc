"""The settings file of a baseline that is a rule, and the choice among its grid points."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.counts import Counts
from labelspace.evaluation.predictions import read_gold, read_labels


def best_settings(
    grid: Sequence[dict[str, Any]], trials: Sequence[Path], data: Path
) -> dict[str, Any]:
    """The grid point with the best macro-F1 on valid. A tie goes to the first.

    Args:
        grid: The settings of each point.
        trials: The predictions file of each point. A single point needs none.
        data: The folder of the prepared data set.
    """
    if not trials:
        return grid[0]
    tree = Taxonomy.load(data / "taxonomy.json")
    ids, gold = read_gold(data, "valid", tree)
    scores = [Counts.of(gold, read_labels(each, "valid", ids, tree)).f1.mean() for each in trials]
    return grid[scores.index(max(scores))]
