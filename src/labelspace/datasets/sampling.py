"""Samples of a training split, for sweeps. The valid and test splits are left as they are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelspace.data.rows import Row
from labelspace.datasets.official_splits import few_shot
from labelspace.datasets.schema import Sample
from labelspace.errors import InputError


def long_tail_sizes(available: Sequence[int], ratio: float) -> np.ndarray:
    """Class sizes that fall by a constant factor, from the first to `ratio` times fewer.

    They add up to the same total at every ratio, up to rounding: the largest that no class runs
    short of. That total exists because the k-th largest class never has more than 1/k of it.

    Args:
        available: How many texts each class has, largest first.
        ratio: The size of the first class over that of the last.

    >>> long_tail_sizes([500, 300, 100], 1), long_tail_sizes([500, 300, 100], 16)
    (array([100, 100, 100]), array([229,  57,  14]))
    """
    ranks = np.arange(len(available))
    total = np.min(np.array(available) * (ranks + 1))
    weights = ratio ** (-ranks / max(len(available) - 1, 1))
    return np.asarray(np.round(total * weights / weights.sum()).clip(min=1).astype(int))


def _long_tail(rows: Sequence[Row], shuffled: Sequence[int], ratio: float) -> list[int]:
    if any(len(rows[position].paths) != 1 for position in shuffled):
        raise InputError(
            "`imbalance_ratio` needs exactly one label per training text. Sweep over `train_size`."
        )
    counts = Counter(rows[position].paths[0] for position in shuffled)
    classes = sorted(counts, key=lambda path: (-counts[path], path))
    sizes = long_tail_sizes([counts[path] for path in classes], ratio)
    room, kept = dict(zip(classes, sizes, strict=True)), []
    for position in shuffled:
        label = rows[position].paths[0]
        if room[label]:
            room[label] -= 1
            kept.append(position)
    return kept


def sampled(rows: Sequence[Row], sample: Sample, seed: int) -> list[Row]:
    """Keep a sample of the training rows, and all the other rows, in their order.

    With one seed, a smaller sample of a class lies within every larger one.

    Raises:
        InputError: If the rows cannot give such a sample.
    """
    if sample.texts_per_class:
        return few_shot(rows, sample.texts_per_class, seed)
    order = np.random.default_rng(seed).permutation(len(rows)).tolist()
    shuffled = [position for position in order if rows[position].split == "train"]
    if sample.imbalance_ratio:
        kept = set(_long_tail(rows, shuffled, sample.imbalance_ratio))
    elif sample.train_size and sample.train_size > len(shuffled):
        raise InputError(
            f"`train_size` is {sample.train_size:,}, and there are only {len(shuffled):,} training "
            "texts. Lower it."
        )
    else:
        kept = set(shuffled[: sample.train_size])
    return [row for position, row in enumerate(rows) if row.split != "train" or position in kept]
