"""The record of each text's split, which keeps later comparisons on the same splits.

The file is JSON: `format`, and for each split a sorted list of text hashes. It holds no text.
"""

import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from labelspace.data import splits
from labelspace.data.corpus import SPLITS, stream
from labelspace.data.rows import Row
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.files import read_json, write_json

FORMAT = 1


def read(path: Path) -> dict[str, str]:
    """Read a record, as a mapping from `splits.text_hash` to the name of a split."""
    try:
        stored = read_json(path)
        is_readable = stored["format"] <= FORMAT
        known = {key: split for split in SPLITS for key in stored[split]} if is_readable else {}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f"{path}, the record of earlier splits, is damaged. Restore it, or delete it."
        ) from error
    if not is_readable:
        raise InputError(f"{path} was written by a newer labelspace. Upgrade to open it.")
    return known


def write(path: Path, known: Mapping[str, str]) -> None:
    """Write a record. A file that already says the same is not touched, so nothing reruns."""
    if path.exists() and read(path) == known:
        return
    hashes = {split: sorted(key for key in known if known[key] == split) for split in SPLITS}
    write_json(path, {"format": FORMAT, **hashes})


def of_prepared(folder: Path) -> dict[str, str]:
    """Recover a record from a prepared data set's folder. Files that are missing add nothing."""
    known: dict[str, str] = {}
    for split in SPLITS:
        path = folder / f"{split}.parquet"
        try:
            for _, texts in stream(path) if path.exists() else ():
                known.update((splits.text_hash(text), split) for text in texts)
        except ValueError as error:
            raise InputError(
                f"{path} is damaged, so its texts cannot keep their split. Restore or delete it."
            ) from error
    return known


def extend(
    known: Mapping[str, str], rows: Sequence[Row], dataset: Dataset
) -> tuple[dict[str, str], list[str]]:
    """Split the rows so that known texts stay where they are, and add the outcome to the record.

    Texts that are no longer among the rows stay in the record, in case they come back. If the
    known splits would leave some split empty, which no comparison can use, all rows are split anew.

    Args:
        known: The record so far, which may be empty.
        rows: The labelled rows.
        dataset: Gives the shares and the seed.

    Returns:
        The new record, and each row's split. Given that record, `splits.assign` repeats them.
    """
    assigned = splits.assign(rows, dataset.valid, dataset.test, dataset.seed, known)
    empty = [split for split in SPLITS if split not in assigned]
    if known and empty:
        assigned = splits.assign(rows, dataset.valid, dataset.test, dataset.seed)
        if set(assigned) == set(SPLITS):
            logging.getLogger("labelspace").warning(
                "The former splits leave no text for %s, so the rows are split anew. "
                "Do not compare these scores with earlier ones.",
                " or ".join(empty),
            )
    hashes = (splits.text_hash(row.text) for row in rows)
    return {**known, **dict(zip(hashes, assigned, strict=True))}, assigned
