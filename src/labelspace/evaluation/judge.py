"""The one evaluator, which scores a predictions file whoever made it."""

from pathlib import Path
from typing import Any

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.metrics import score
from labelspace.evaluation.predictions import read_gold, read_labels


def evaluate(predictions: Path, data: Path) -> dict[str, Any]:
    """The metrics of valid and of test, against a prepared data set."""
    tree, metrics = Taxonomy.load(data / "taxonomy.json"), {}
    for split in ("valid", "test"):
        ids, gold = read_gold(data, split, tree)
        metrics[split] = score(gold, read_labels(predictions, split, ids, tree), tree)
    return metrics
