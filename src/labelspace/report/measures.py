"""The metrics that a claim can be judged by, each with its bootstrap over the test texts."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.evaluation.intervals import HEADLINE, MAX_BATCH_CELLS, Resampler
from labelspace.evaluation.label_metrics import is_label_metric
from labelspace.evaluation.metrics import Counts, ratio
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.results import EntryResults


class Measure(NamedTuple):
    """A metric's name in tables, and a function that gives its seeds x (1 + resamples) values."""

    name: str
    resampled: Callable[[EntryResults], np.ndarray]


def _of_counts(name: str, statistic: Callable[[Counts], np.ndarray]) -> Measure:
    return Measure(name, lambda entry: entry.resampled(statistic))


def measure(metric: str, data: DataFolder) -> Measure | None:
    """How a metric is computed on a data set, or None if it has no meaning there."""
    if metric in HEADLINE:
        return _of_counts(metric, HEADLINE[metric])
    if not data.available:
        return None
    tree = data.tree
    if is_label_metric(metric) and (computed := data.metric(metric)):

        def resampled(entry: EntryResults) -> np.ndarray:
            return np.stack([computed.resampled(data.labels(), r.test_labels) for r in entry.runs])

        return Measure(metric, resampled)
    if metric == "majority_f1":
        largest = int(data.counts("train").argmax())
        return _of_counts(f"f1:{tree.names[largest]}", lambda counts: counts.f1[:, largest])
    if metric == "recall_evenness" and len(tree) == 2:
        return _of_counts(metric, lambda counts: -np.abs(counts.recall[:, 0] - counts.recall[:, 1]))
    if metric == "deep_less_top_f1" and tree.depth > 1:
        deep = tree.depths > 1
        return _of_counts(
            metric, lambda counts: counts.f1[:, deep].mean(1) - counts.f1[:, ~deep].mean(1)
        )
    if metric == "correlation" and tree.kind == "flat" and len(tree) > 2:
        return Measure(metric, lambda entry: np.stack([_correlation(run) for run in entry.runs]))
    return None


def _off_diagonal(matrix: np.ndarray) -> Iterator[np.ndarray]:
    """A square matrix's values off its diagonal, a block of rows at a time."""
    block_rows = MAX_BATCH_CELLS // len(matrix)
    for start in range(0, len(matrix), block_rows):
        block = matrix[start : start + block_rows]
        yield block[~np.eye(len(block), len(matrix), k=start, dtype=bool)]


def _correlation(run: RunFolder) -> np.ndarray:
    """Bootstrap Pearson's correlation between the run's class-pair weights and its confusions.

    It is taken over all pairs of two different classes. A pair's confusion is its share of the
    true class's test errors. Only the pairs that occur are held, since all others have share 0.
    """
    classes = len(run.data.tree)
    all_pairs = classes * (classes - 1)
    true, predicted = run.data.labels().argmax(1), run.predicted().argmax(1)
    wrong = np.flatnonzero(true != predicted)
    pairs, pair_of_error = np.unique(
        true[wrong].astype(np.int64) * classes + predicted[wrong], return_inverse=True
    )
    pair_true, pair_predicted = np.divmod(pairs, classes)
    errors = sparse.csr_array(
        (np.ones(len(wrong)), (wrong, pair_of_error)), (len(true), len(pairs))
    )
    class_of_pair = sparse.eye_array(classes, format="csr")[pair_true]

    weights = run.artifact("weights")
    mean = sum(block.sum() for block in _off_diagonal(weights)) / all_pairs
    weight_sum = sum((block - mean).sum(dtype=float) for block in _off_diagonal(weights))
    squares = sum(np.square(block - mean).sum(dtype=float) for block in _off_diagonal(weights))
    weight_norm = np.sqrt(squares, dtype=weights.dtype)
    pair_weights = weights[pair_true, pair_predicted] - mean

    def statistic(error_counts: np.ndarray) -> np.ndarray:
        shares = ratio(error_counts, (error_counts @ class_of_pair)[:, pair_true])
        mean_share = shares.sum(1) / all_pairs
        covariance = shares @ pair_weights - mean_share * weight_sum
        share_norm = np.sqrt((np.square(shares).sum(1) - all_pairs * mean_share**2).clip(min=0))
        return np.asarray(ratio(covariance, share_norm * weight_norm))

    return Resampler.of(errors).apply(statistic)
