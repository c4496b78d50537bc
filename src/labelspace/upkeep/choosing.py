"""Choosing the texts that are most worth labelling: unsure or unfamiliar ones, and varied."""

import heapq
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from labelspace.data.copies import group_numbers
from labelspace.evaluation.decisions import Decision
from labelspace.model.predictor import Predictor
from labelspace.model.seen import Seen
from labelspace.model.watch import Watch

CANDIDATES_PER_PICK = 8
MIN_CANDIDATES = 300
MAX_PICKS_AT_ONCE = 600
"""More are picked in rounds, since a round compares every pair of its candidates."""


def uncertainty(decision: Decision, scores: np.ndarray) -> np.ndarray:
    """For each row of N x L scores, from 0 to 1: how nearly the answer was another one.

    With one path per text, it is 1 minus the margin between the two likeliest labels. With several
    labels, it is 1 minus the least margin between a label's presence and its absence.
    """
    probabilities = decision.end_probabilities(scores)
    if not decision.one_path:
        return np.asarray(1 - np.abs(2 * probabilities - 1).min(1))
    top_two = np.sort(probabilities, 1)[:, -2:]
    return np.asarray(1 - top_two[:, -1] + top_two[:, 0])


def cover(vectors: np.ndarray, worth: np.ndarray, count: int) -> list[int]:
    """Pick texts one by one, each standing for as much as possible of what is not yet covered.

    This is greedy facility location. With S the cosines, and c_j the highest cosine between text j
    and a picked text, the next pick is the text i with the largest

        worth_i * sum over j of worth_j * max(0, S_ij - c_j)

    Args:
        vectors: The unit vectors of N texts.
        worth: N numbers, none of them negative.
        count: How many to pick, at most N.

    >>> cover(np.array([[1, 0], [1, 0], [0, 1.0]]), np.array([1, 0.9, 0.5]), 2)
    [0, 2]
    """
    cosines, covered = vectors @ vectors.T, np.zeros(len(vectors), vectors.dtype)
    np.fill_diagonal(cosines, 1)  # Also for a text without words, whose vector is zero.

    def entry(row: int) -> tuple[float, int]:
        return -float(worth[row] * (worth @ np.maximum(cosines[row] - covered, 0))), row

    queue, picked = sorted(map(entry, range(len(vectors)))), list[int]()
    while len(picked) < count:
        # Gains only fall, so a text whose fresh gain still leads the queue is the best.
        fresh = entry(heapq.heappop(queue)[1])
        if queue and queue[0] < fresh:
            heapq.heappush(queue, fresh)
        else:
            picked.append(fresh[1])
            covered = np.maximum(covered, cosines[fresh[1]])
    return picked


def _is_redundant(predictor: Predictor, texts: Sequence[str]) -> np.ndarray:
    """Whether each text is a copy or a near-copy of an earlier one, or of a labelled one."""
    redundant = np.ones(len(texts), bool)
    redundant[np.unique(group_numbers(texts), return_index=True)[1]] = False
    seen = Seen.read(predictor.folder)
    return redundant | seen.knows(texts) if seen else redundant


def choose(
    predictor: Predictor, texts: Sequence[str], count: int
) -> tuple[np.ndarray, sparse.csr_array]:
    """Choose the texts whose labels would teach a model most.

    A text's worth is its uncertainty plus (1 - its percentile of familiarity)^4. That of a copy,
    and of a text that the model has learnt from, is 0. `cover` picks among the worthiest.

    Args:
        predictor: The model.
        texts: One or more texts without labels.
        count: How many to choose, at most all.

    Returns:
        The positions of the chosen texts, the most useful first, and their predicted nodes.
    """
    watch, is_redundant = Watch(predictor), _is_redundant(predictor, texts)
    most = max(MIN_CANDIDATES, CANDIDATES_PER_PICK * count)
    rows, worth, vectors, labels = np.zeros(0, int), np.zeros(0), list[np.ndarray](), []
    start = 0
    for seen in watch.observe(texts):
        new_rows = start + np.arange(len(seen.scores))
        own = uncertainty(watch.decision, seen.scores) + (1 - seen.percentiles) ** 4
        worth = np.concatenate([worth, np.where(is_redundant[new_rows], 0, own + 1e-6)])
        best = np.argsort(-worth, kind="stable")[:most]
        rows, worth = np.concatenate([rows, new_rows])[best], worth[best]
        vectors = [np.concatenate([*vectors, seen.vectors])[best]]
        labels.append(seen.labels)
        start += len(new_rows)

    left, picked = np.arange(len(rows)), list[int]()
    while picks := min(MAX_PICKS_AT_ONCE, count - len(picked), len(left)):
        candidates = left[: max(MIN_CANDIDATES, CANDIDATES_PER_PICK * picks)]
        picked += candidates[cover(vectors[0][candidates], worth[candidates], picks)].tolist()
        left = np.setdiff1d(left, picked)
    return rows[picked], sparse.vstack(labels, format="csr")[rows[picked]]
