"""The one evaluator, which scores a predictions file whoever made it."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.metrics import all_scores
from labelspace.evaluation.outcome import Outcome
from labelspace.evaluation.predictions import read_gold, read_labels, read_scores
from labelspace.files import digest, read_json, sha256

SCORED_SPLITS = ("valid", "test")
Gold = Mapping[str, tuple[list[str], sparse.csr_array]]
"""For valid and for test, the texts' ids and their true labels (texts x nodes)."""


def gold_hash(gold: Gold, tree: Taxonomy) -> str:
    """A hash of the ids and true labels. It does not depend on the texts or on a file's bytes."""
    parts = [digest(tree.names)]
    for split in SCORED_SPLITS:
        ids, labels = gold[split]
        positions = np.stack(labels.nonzero()).astype("<i8")
        parts += [digest(ids), hashlib.sha256(positions.tobytes()).hexdigest()]
    return digest(parts)


def scores_hash(metrics: Mapping[str, Any]) -> str:
    """A hash of the scores in `metrics.json`, by which a later edit is noticed."""
    return digest([metrics.get(split) for split in SCORED_SPLITS])


def class_weights(run: Path) -> np.ndarray | None:
    """The weights for pairs of classes that the run in this folder saved, if it saved any."""
    path = run / "artifacts" / "weights.npy"
    return np.asarray(np.load(path, mmap_mode="r")) if path.exists() else None


def evaluate(predictions: Path, data: Path) -> dict[str, Any]:
    """Score a predictions file against a prepared data set.

    Args:
        predictions: A Parquet file with the columns `id`, `split`, `labels` and perhaps `scores`.
        data: The folder of the prepared data set.

    Returns:
        The content of `metrics.json`: the scores under `valid` and `test`, and the hashes
        `predictions_sha256`, `gold_hash` and `scores_hash`, which tie them to their inputs.

    Raises:
        InputError: If the file does not hold exactly one row with known labels for each text.
    """
    tree = Taxonomy.load(data / "taxonomy.json")
    gold = {split: read_gold(data, split, tree) for split in SCORED_SPLITS}
    facts = data / "dataset.json"
    counts = np.array(read_json(facts)["counts"]["train"]) if facts.exists() else None
    weights = class_weights(predictions.parent)
    metrics: dict[str, Any] = {}
    for split, (ids, labels) in gold.items():
        predicted = read_labels(predictions, split, ids, tree)
        scores = read_scores(predictions, split, ids, len(tree))
        outcome = Outcome(tree, labels, predicted, counts, scores, class_weights=weights)
        metrics[split] = all_scores(outcome)
    return metrics | {
        "predictions_sha256": sha256(predictions),
        "gold_hash": gold_hash(gold, tree),
        "scores_hash": scores_hash(metrics),
    }
