"""The longer formulas of the registry: those that read a model's scores or its class weights."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from labelspace.evaluation.confidence import confidence, is_right
from labelspace.evaluation.counts import ratio
from labelspace.evaluation.outcome import Outcome, Statistic, label_mean, mean_of

CALIBRATION_BINS = 15
MAX_CELLS_AT_ONCE = 2_000_000


def _chunks(outcome: Outcome) -> Iterator[tuple[slice, np.ndarray]]:
    """Consecutive rows, with their scores."""
    assert outcome.scores is not None
    step = 1 + MAX_CELLS_AT_ONCE // len(outcome.tree)
    for start in range(0, len(outcome), step):
        yield slice(start, start + step), outcome.scores[start : start + step]


def precision_at(outcome: Outcome, k: int) -> Statistic:
    """The share of a text's k highest-scoring nodes that are true."""
    hits = []
    for rows, scores in _chunks(outcome):
        top = np.argsort(-scores, axis=1, kind="stable")[:, :k]
        hits.append(np.take_along_axis(outcome.gold[rows].toarray(), top, axis=1).sum(1))
    return mean_of(np.concatenate(hits) / k)


def _in_bins(values: np.ndarray, counted: np.ndarray, ends: np.ndarray) -> sparse.csc_array:
    """A matrix of texts x bins, with a 1 for each counted text in the bin of its value."""
    rows = np.flatnonzero(counted).astype(np.int32)
    places = rows, np.searchsorted(ends, values[rows]).astype(np.int32)
    return sparse.csc_array((np.ones(len(rows), bool), places), (len(values), len(ends)))


def average_precision(outcome: Outcome) -> Statistic | None:
    """The mean average precision of the nodes that some text truly has.

    A node's average precision is the mean, over its true texts, of the precision among all texts
    that score as high. So its texts are counted in bins, which start at the true texts' scores.
    """
    assert outcome.scores is not None
    by_node, of_true, of_all = outcome.gold.T.tocsr(), [], []
    for node in np.flatnonzero(outcome.gold.sum(0)):
        scores, is_true = -outcome.scores[:, node], by_node[[node]].toarray()[0]
        ends = np.unique(scores[is_true])
        of_true.append(_in_bins(scores, is_true, ends))
        of_all.append(_in_bins(scores, scores <= ends[-1], ends))
    if not of_all:
        return None
    widths = np.array([each.shape[1] for each in of_all])
    starts = widths.cumsum() - widths

    def as_high(counts: np.ndarray) -> np.ndarray:
        running = counts.cumsum(1)
        return np.asarray(running - np.repeat((running - counts)[:, starts], widths, axis=1))

    def of_sums(sums: np.ndarray) -> np.ndarray:
        true, every = np.split(sums, 2, axis=-1)
        precisions = np.add.reduceat(true * ratio(as_high(true), as_high(every)), starts, axis=1)
        texts = np.add.reduceat(true, starts, axis=1)
        return np.asarray(ratio(ratio(precisions, texts).sum(1), (texts > 0).sum(1)))

    return label_mean(sparse.hstack(of_true + of_all, format="csc"), of_sums, outcome.gold)


def calibration_error(outcome: Outcome) -> Statistic | None:
    """The mean gap between confidence and accuracy, over bins of equal width.

    It is None unless the scores lie between 0 and 1.
    """
    assert outcome.scores is not None
    if outcome.scores.min() < 0 or outcome.scores.max() > 1:
        return None
    tree, predicted, texts = outcome.tree, outcome.predicted, len(outcome)
    confidences = np.concatenate(
        [confidence(each, predicted[rows], tree, not tree.multi) for rows, each in _chunks(outcome)]
    )
    bins = np.searchsorted(np.linspace(0, 1, CALIBRATION_BINS + 1)[1:-1], confidences)
    gaps = confidences.astype(np.float64) - is_right(outcome.gold, predicted, not tree.multi)
    by_bin = sparse.csr_array((gaps, (np.arange(texts), bins)), (texts, CALIBRATION_BINS))
    terms = sparse.hstack([by_bin, sparse.csr_array(np.ones((texts, 1)))], format="csr")
    return Statistic(terms, lambda sums: np.abs(sums[:, :-1]).sum(1) / sums[:, -1])


def _off_diagonal(matrix: np.ndarray) -> Iterator[np.ndarray]:
    """A square matrix's values off its diagonal, a block of rows at a time."""
    block_rows = MAX_CELLS_AT_ONCE // len(matrix)
    for start in range(0, len(matrix), block_rows):
        block = matrix[start : start + block_rows]
        yield block[~np.eye(len(block), len(matrix), k=start, dtype=bool)]


def weight_correlation(outcome: Outcome) -> Statistic | None:
    """Pearson's correlation between a method's class-pair weights and its confusions.

    It is taken over all pairs of two different classes. A pair's confusion is its share of the
    true class's errors. Only the pairs that occur are held, since all others have share 0.
    """
    weights, classes = outcome.class_weights, len(outcome.tree)
    if weights is None or weights.shape != (classes, classes):
        return None
    all_pairs = classes * (classes - 1)
    true, predicted = outcome.gold.argmax(1), outcome.predicted.argmax(1)
    wrong = np.flatnonzero(true != predicted)
    pairs, pair_of_error = np.unique(
        true[wrong].astype(np.int64) * classes + predicted[wrong], return_inverse=True
    )
    pair_true, pair_predicted = np.divmod(pairs, classes)
    errors = sparse.csr_array(
        (np.ones(len(wrong)), (wrong, pair_of_error)), (len(true), len(pairs))
    )
    class_of_pair = sparse.eye_array(classes, format="csr")[pair_true]

    mean = sum(block.sum() for block in _off_diagonal(weights)) / all_pairs
    weight_sum = sum((block - mean).sum(dtype=float) for block in _off_diagonal(weights))
    squares = sum(np.square(block - mean).sum(dtype=float) for block in _off_diagonal(weights))
    weight_norm = np.sqrt(squares, dtype=weights.dtype)
    pair_weights = weights[pair_true, pair_predicted] - mean

    def of_sums(error_counts: np.ndarray) -> np.ndarray:
        shares = ratio(error_counts, (error_counts @ class_of_pair)[:, pair_true])
        mean_share = shares.sum(1) / all_pairs
        covariance = shares @ pair_weights - mean_share * weight_sum
        share_norm = np.sqrt((np.square(shares).sum(1) - all_pairs * mean_share**2).clip(min=0))
        return np.asarray(ratio(covariance, share_norm * weight_norm))

    return Statistic(errors, of_sums)
