"""Seeded splitting that is stratified or goes by time, and keeps copies and groups together."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from labelspace.data.copies import group_numbers, normal_form
from labelspace.data.corpus import SPLITS
from labelspace.data.rows import Row
from labelspace.data.taxonomy import LabelPath
from labelspace.errors import InputError, preview

Unit = list[int]
"""The positions of rows that must stay in one split, as copies or as one group."""

log = logging.getLogger("labelspace")


def text_hash(text: str) -> str:
    """Return a 64-bit hash of the text's normal form, by which its split is remembered."""
    return hashlib.sha256(normal_form(text).encode(errors="replace")).hexdigest()[:16]


def has_own_valid(rows: Sequence[Row]) -> bool:
    """Whether valid is named or goes by time. Cross-validation would undo such a split."""
    return any(row.split == "valid" or row.time is not None for row in rows)


def _units(rows: Sequence[Row], near_copies: bool) -> list[Unit]:
    numbers = group_numbers([row.text for row in rows], [row.group for row in rows], near_copies)
    units = defaultdict(list)
    for position, number in enumerate(numbers.tolist()):
        units[number].append(position)
    return list(units.values())


def _stratify(
    labels: Sequence[Counter[LabelPath]],
    fixed: Sequence[str | None],
    shares: Mapping[str, float],
    seed: int,
) -> list[str]:
    """Choose a split for each unit, going from the rarest labels to the most frequent.

    A label's first unit goes to train, its second to test and its third to valid. Later ones go
    to the split that is furthest below its share.

    Args:
        labels: For each unit, the number of its rows that have each label.
        fixed: For each unit, the split that it must keep, or None. Fixed units count towards
            the shares.
        shares: The share of each split that may be chosen. Ties go to the earlier key.
        seed: Seeds the order of units whose labels are equally rare.
    """
    units_per_label = Counter(label for counts in labels for label in counts)
    rarest = [min(counts, key=units_per_label.__getitem__) for counts in labels]
    order = np.random.default_rng(seed).permutation(len(labels)).tolist()
    order.sort(key=lambda unit: (fixed[unit] is None, units_per_label[rarest[unit]]))
    sizes = {label: dict.fromkeys(SPLITS, 0) for label in units_per_label}

    def best_split(unit: int) -> str:
        if any(sizes[label]["train"] == 0 for label in labels[unit]):
            return "train"
        size, half_unit = sizes[rarest[unit]], labels[unit][rarest[unit]] / 2
        fullness = {
            split: (size[split] + half_unit) / share if size[split] else 0
            for split, share in shares.items()
        }
        return min(fullness, key=fullness.__getitem__)

    chosen = [""] * len(labels)
    for unit in order:
        chosen[unit] = fixed[unit] or best_split(unit)
        for label, count in labels[unit].items():
            sizes[label][chosen[unit]] += count
    return chosen


def _by_time(rows: Sequence[Row], units: Sequence[Unit], shares: Mapping[str, float]) -> list[str]:
    """Choose a split for each unit: train for the oldest, then valid, and test for the newest.

    A unit is as old as its oldest row, so nothing of a test row's unit was known earlier. A row
    without a time counts as the oldest. Units of one time share a split, so each split ends at the
    change of time that is nearest to its share of the rows.
    """
    times = np.array([-np.inf if row.time is None else row.time for row in rows])
    _, moments = np.unique([times[unit].min() for unit in units], return_inverse=True)
    rows_before = np.cumsum([0, *np.bincount(moments, list(map(len, units)))])
    names = [split for split in SPLITS if split in shares]
    if len(rows_before) <= len(names):
        raise InputError(
            f"--time needs {len(names)} different times to fill the splits, and the rows have "
            f"{len(rows_before) - 1}. Copies and groups count by their oldest row. Give a finer "
            "time, or leave it out."
        )
    cuts = [0]
    for done, share in enumerate(np.cumsum([shares[name] for name in names[:-1]]), 1):
        nearest = int(np.abs(rows_before - share * rows_before[-1]).argmin())
        latest = len(rows_before) - 1 - (len(names) - done)
        cuts.append(min(max(nearest, cuts[-1] + 1), latest))
    return [names[place] for place in np.searchsorted(cuts[1:], moments, side="right")]


def _open_shares(rows: Sequence[Row], valid: float, test: float) -> dict[str, float]:
    """Return the shares of train and of the splits that no row names, which come out of train."""
    named = {row.split for row in rows}
    valid = 0 if "valid" in named else valid
    test = 0 if "test" in named else test
    shares = {"train": 1 - valid - test, "test": test, "valid": valid}
    return {split: share for split, share in shares.items() if share}


def assign(
    rows: Sequence[Row],
    valid: float,
    test: float,
    seed: int,
    known: Mapping[str, str] | None = None,
    near_copies: bool = True,
) -> list[str]:
    """Assign each row to train, valid or test.

    Splits that the rows name are kept, and a split that no row names comes out of train: by time
    if the rows have one, and otherwise by a stratified draw. Copies, near-copies and the rows of a
    group always get one split: where they disagree, the first of train, valid and test. Rows with
    no label are stratified as a class of their own.

    Args:
        rows: The labelled rows.
        valid: The share of valid, unless some row names that split.
        test: The share of test, unless some row names that split.
        seed: Seeds the choice.
        known: Earlier splits, by `text_hash`. A text keeps its own unless the rows' named splits
            or their times say otherwise.
        near_copies: Whether near-copies count as copies.

    Returns:
        The name of each row's split.

    Example:
        >>> rows = [Row(str(n), f"text {n}", [("spam",)]) for n in range(10)]
        >>> sorted(Counter(assign(rows, valid=0.2, test=0.1, seed=0)).items())
        [('test', 1), ('train', 7), ('valid', 2)]
    """
    shares = _open_shares(rows, valid, test)
    earlier = [known.get(text_hash(row.text)) if known else None for row in rows]
    splits = _assign_units(rows, _units(rows, near_copies), earlier, shares, seed)
    wanted = {*shares, *(row.split for row in rows if row.split)}
    if near_copies and not wanted <= set(splits):
        apart = _assign_units(rows, _units(rows, False), earlier, shares, seed)
        if wanted <= set(apart):
            splits = apart
            log.warning(
                "Nearly all the texts are near-copies of a few, so they cannot be kept in one "
                "split. Scores will be higher than on new texts. Add texts that differ more."
            )
    _warn_of_moves(rows, splits, earlier, shares)
    return splits


def _assign_units(
    rows: Sequence[Row],
    units: Sequence[Unit],
    earlier: Sequence[str | None],
    shares: Mapping[str, float],
    seed: int,
) -> list[str]:
    splits = [""] * len(rows)
    open_units, fixed, labels = [], [], []
    for unit in units:
        named = min((rows[position].split or "train" for position in unit), key=SPLITS.index)
        for position in unit:
            splits[position] = named
        if named == "train":
            remembered = (earlier[position] for position in unit if earlier[position] in shares)
            open_units.append(unit)
            fixed.append(min(remembered, key=SPLITS.index, default=None))
            labels.append(Counter(path for n in unit for path in rows[n].paths or [()]))

    if open_units and any(row.time is not None for row in rows):
        chosen = _by_time(rows, open_units, shares)
    else:
        chosen = _stratify(labels, fixed, shares, seed)
    for unit, split in zip(open_units, chosen, strict=True):
        for position in unit:
            splits[position] = split
    return splits


def folds(rows: Sequence[Row], count: int, seed: int, near_copies: bool = True) -> np.ndarray:
    """Deal rows into stratified folds. Copies, near-copies and groups are never divided.

    >>> rows = [Row(str(n), f"text {n}", [("spam" if n < 2 else "ham",)]) for n in range(6)]
    >>> sorted(folds(rows, count=2, seed=0)[:2].tolist())
    [0, 1]
    """
    units = _units(rows, near_copies)
    if near_copies and len(units) < count:  # As in `assign`, which warns of it.
        units = _units(rows, False)
    frequency = Counter(path for row in rows for path in row.paths or [()])

    def rarest_label(unit: int) -> tuple[int, LabelPath]:
        paths = (path for position in units[unit] for path in rows[position].paths or [()])
        return min((frequency[path], path) for path in paths)

    order = sorted(np.random.default_rng(seed).permutation(len(units)).tolist(), key=rarest_label)
    assigned = np.zeros(len(rows), dtype=np.int64)
    for turn, unit in enumerate(order):
        assigned[units[unit]] = turn % count
    return assigned


def _warn_of_moves(
    rows: Sequence[Row],
    splits: Sequence[str],
    earlier: Sequence[str | None],
    shares: Mapping[str, float],
) -> None:
    """Name the rows that missed the split that they name, had before, or have by time."""
    moved = defaultdict(list)
    times = (row.time for row, split in zip(rows, splits, strict=True) if split == "test")
    test_start = min((time for time in times if time is not None), default=np.inf)
    for row, split, before in zip(rows, splits, earlier, strict=True):
        if row.split not in ("", "train", split):
            reason = "have a copy, near-copy or group in an earlier split, and are moved there"
        elif row.time is not None and not row.split and split != "test" and row.time > test_start:
            reason = "are new enough to test, but stay with an older copy, near-copy or group"
        elif before in (None, split) or row.time is not None:
            continue
        elif before in shares and split in shares:
            reason = "are now tied to another split by a text or a group, and move towards train"
        else:
            reason = "leave their former split, because the splits that the data names come first"
        moved[reason].append(row.id)
    for reason, ids in moved.items():
        log.warning("%d rows %s: rows %s.", len(ids), reason, preview(ids, 20))


def imbalanced(rows: Sequence[Row], ratio: dict[str, float], size: int, seed: int) -> list[Row]:
    """Draw a sample of distinct texts whose classes stand in a given ratio.

    Args:
        rows: The rows to draw from. Only those with a single top-level label are used.
        ratio: The relative size of each class.
        size: The number of rows to draw.
        seed: Seeds the draw.

    Returns:
        The drawn rows, shuffled.
    """
    distinct: dict[str, Row] = {}
    for row in rows:
        distinct.setdefault(normal_form(row.text), row)
    rng, drawn = np.random.default_rng(seed), []
    boundaries = np.round(size * np.cumsum([0, *ratio.values()]) / sum(ratio.values())).astype(int)
    for name, wanted in zip(ratio, np.diff(boundaries), strict=True):
        pool = [row for row in distinct.values() if row.paths == [(name,)]]
        if len(pool) < wanted:
            raise InputError(
                f"The imbalance needs {wanted:,} distinct texts of class {name!r}, and there are "
                f"{len(pool):,}. Lower its `size`, or change its `ratio`."
            )
        drawn += [pool[position] for position in rng.choice(len(pool), wanted, replace=False)]
    return [drawn[position] for position in rng.permutation(len(drawn))]
