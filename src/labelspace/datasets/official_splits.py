"""Changes to a benchmark's training split, which leave its test split exactly as published."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from labelspace.data import splits
from labelspace.data.rows import Row
from labelspace.errors import InputError


def few_shot(rows: Sequence[Row], texts_per_class: int, seed: int) -> list[Row]:
    """Keep a random sample of each class's training rows, and all the other rows.

    Args:
        rows: Rows that name their splits. A row's class is its whole set of labels.
        texts_per_class: How many training rows to keep. A smaller class keeps all of its own.
        seed: Seeds the draw.

    Returns:
        The rows that are kept, in their order.

    >>> rows = [Row(str(n), "text", [("spam",)], "train" if n < 5 else "test") for n in range(8)]
    >>> [row.split for row in few_shot(rows, texts_per_class=2, seed=0)]
    ['train', 'train', 'test', 'test', 'test']
    """
    seen, dropped = Counter[object](), set()
    for position in np.random.default_rng(seed).permutation(len(rows)).tolist():
        if rows[position].split == "train":
            labels = frozenset(rows[position].paths)
            seen[labels] += 1
            if seen[labels] > texts_per_class:
                dropped.add(position)
    return [row for position, row in enumerate(rows) if position not in dropped]


def valid_from_train(rows: Sequence[Row], share: float, seed: int) -> list[Row]:
    """Move a stratified share of the training rows to valid. Repeated texts stay together.

    Args:
        rows: Rows that name their splits, none of which is valid.
        share: The share of the training rows to move.
        seed: Seeds the choice, in which the test rows play no part.

    Returns:
        All the rows, in their order.

    >>> rows = [Row(str(n), f"text {n}", [("spam",)], "train") for n in range(10)]
    >>> [row.split for row in valid_from_train(rows, share=0.2, seed=0)].count("valid")
    2
    """
    if any(row.split == "valid" for row in rows):
        raise InputError("This data set has a valid split of its own. Drop `valid_from_train`.")
    train = [row for row in rows if row.split == "train"]
    chosen = iter(splits.assign(train, valid=share, test=0, seed=seed, near_copies=False))
    return [row._replace(split=next(chosen)) if row.split == "train" else row for row in rows]
