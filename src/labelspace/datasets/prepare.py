"""The stages from labelled rows to a prepared data set: imbalance and split."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from labelspace.data import splits
from labelspace.data.copies import group_numbers
from labelspace.data.corpus import FEATURES, SPLITS
from labelspace.data.rows import Row, chunks, read_rows, taxonomy_of, write_rows
from labelspace.data.taxonomy import SEPARATOR, Taxonomy
from labelspace.datasets import known_splits as split_record
from labelspace.datasets import sampling
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError, preview
from labelspace.exported.feature_columns import cells_of
from labelspace.files import atomic, read_json, write_json

FILES = {
    "train": {"train.parquet": ["id", "text", "labels"]},
    "valid": {"valid.parquet": ["id", "text", "labels"]},
    "test": {"test.parquet": ["id", "text"], "gold.parquet": ["id", "labels"]},
}
"""Each split's files, with their columns. Test labels lie apart, where training never looks."""
STRINGS = pa.list_(pa.string())
SCHEMA = pa.schema({"id": pa.string(), "text": pa.string(), "labels": STRINGS, FEATURES: STRINGS})


def imbalance(dataset: Dataset, parsed: Path, output: Path) -> None:
    """Write the imbalanced sample that a data set's settings ask for.

    Args:
        dataset: The settings, which must have `imbalance`.
        parsed: The parse stage's rows.
        output: Where to write the sampled rows.
    """
    assert dataset.imbalance
    rows = splits.imbalanced(
        list(read_rows(parsed)), dataset.imbalance.ratio, dataset.imbalance.size, dataset.seed
    )
    with atomic(output) as draft:
        write_rows(rows, draft)


class _Statistics:
    """The counts in `dataset.json`, gathered while the rows stream by."""

    def __init__(self, tree: Taxonomy) -> None:
        self.tree = tree
        self.sizes = Counter[str]()
        self.words = 0
        self.texts_per_label = {split: np.zeros(len(tree), dtype=int) for split in SPLITS}
        self.texts_per_level = {split: np.zeros(tree.depth, dtype=int) for split in SPLITS}

    def add_rows(self, rows: Sequence[Row]) -> None:
        self.sizes.update(row.split for row in rows)
        self.words += sum(len(row.text.split()) for row in rows)

    def add_labels(self, split: str, labels: sparse.csr_array) -> None:
        self.texts_per_label[split] += labels.sum(0)
        for level, nodes in enumerate(self.tree.levels):
            self.texts_per_level[split][level] += np.count_nonzero(labels[:, nodes].sum(1))

    def as_json(self) -> dict[str, Any]:
        return {
            "sizes": dict(self.sizes),
            "words": self.words,
            "counts": {split: self.texts_per_label[split].tolist() for split in SPLITS},
            "levels": {split: self.texts_per_level[split].tolist() for split in SPLITS},
        }


def _assigned(dataset: Dataset, path: Path, known_splits: Path | None) -> Iterator[Row]:
    """Yield the rows with their splits. With `keep_splits` they are never all held in memory."""
    if dataset.keep_splits:
        return read_rows(path)
    rows = list(read_rows(path))
    known = split_record.read(known_splits) if known_splits else None
    names = splits.assign(rows, dataset.valid, dataset.test, dataset.seed, known)
    return (row._replace(split=name) for row, name in zip(rows, names, strict=True))


def _write_splits(
    rows: Iterable[Row], tree: Taxonomy, folder: Path, source: Path, has_features: bool
) -> _Statistics:
    """Write each row to its split's files, which appear only if no split is empty."""
    statistics = _Statistics(tree)
    with ExitStack() as stack:
        writers = {}
        for files in FILES.values():
            for name, columns in files.items():
                draft = stack.enter_context(atomic(folder / name))
                added = [FEATURES] if has_features and "text" in columns else []
                schema = pa.schema(map(SCHEMA.field, columns + added))
                writers[name] = stack.enter_context(pq.ParquetWriter(draft, schema))

        for chunk in chunks(rows):
            statistics.add_rows(chunk)
            for split_name, files in FILES.items():
                part = [row for row in chunk if row.split == split_name]
                if not part:
                    continue
                labels = tree.close(tree.encode(map(SEPARATOR.join, row.paths) for row in part))
                statistics.add_labels(split_name, labels)
                ids, texts = [row.id for row in part], [row.text for row in part]
                cells = list(map(cells_of, texts))
                table = pa.table([ids, texts, tree.decode(labels), cells], schema=SCHEMA)
                for name in files:
                    writers[name].write_table(table.select(writers[name].schema.names))
        check_sizes(statistics.sizes, source)
    return statistics


def _add_folds(dataset: Dataset, path: Path, folder: Path) -> None:
    """Add the column `fold` to the written train and valid splits."""
    assert dataset.folds
    files = [folder / "train.parquet", folder / "valid.parquet"]
    tables = [pq.read_table(file) for file in files]
    ids = {each for table in tables for each in table["id"].to_pylist()}
    rows = [row for row in read_rows(path) if row.id in ids]
    # A benchmark's folds are part of its protocol, as its splits are.
    folds = splits.folds(rows, dataset.folds, dataset.seed, near_copies=not dataset.keep_splits)
    if not folds.any():
        raise InputError(f"{path}: train and valid hold only one distinct text. Drop `folds`.")
    fold_of = {row.id: fold for row, fold in zip(rows, folds.tolist(), strict=True)}
    for file, table in zip(files, tables, strict=True):
        column = [fold_of[each] for each in table["id"].to_pylist()]
        with atomic(file) as draft:
            pq.write_table(table.append_column("fold", pa.array(column)), draft)


def _add_test_groups(path: Path, folder: Path) -> None:
    """Add the column `group` to the test labels, so that intervals resample whole groups."""
    gold = pq.read_table(folder / "gold.parquet")
    rows = pq.read_table(path, columns=["id", "text", "group"])
    texts = (text for chunk in rows["text"].chunks for text in chunk.to_pylist())
    numbers = group_numbers(texts, rows["group"].to_pylist())
    places = pc.index_in(gold["id"], rows["id"].combine_chunks()).to_numpy()
    with atomic(folder / "gold.parquet") as draft:
        pq.write_table(gold.append_column("group", pa.array(numbers[places])), draft)


def split(
    dataset: Dataset, rows: Path, facts_file: Path, folder: Path, known_splits: Path | None = None
) -> None:
    """Write a prepared data set: its splits, `taxonomy.json` and `dataset.json`.

    Args:
        dataset: The data set's settings.
        rows: The rows from the parse or the imbalance stage.
        facts_file: The JSON file in which the parse stage left what else it found.
        folder: Where to write.
        known_splits: A record of earlier splits, whose texts keep them. It is only read.
    """
    facts = read_json(facts_file)
    tree = taxonomy_of(read_rows(rows), facts["nodes"], facts["descriptions"])
    assigned: Iterable[Row] = _assigned(dataset, rows, known_splits)
    if dataset.sample:
        assigned = sampling.sampled(list(assigned), dataset.sample, dataset.seed)
    statistics = _write_splits(assigned, tree, folder, rows, bool(dataset.columns.feature))
    if not dataset.keep_splits:
        _add_test_groups(rows, folder)
    if dataset.folds:
        _add_folds(dataset, rows, folder)
    tree.save(folder / "taxonomy.json")
    unseen = np.flatnonzero(statistics.texts_per_label["train"] == 0)
    if len(unseen):
        logging.getLogger("labelspace").warning(
            "No training text has %s. They are kept, and count in macro-F1.",
            preview(tree.names[node] for node in unseen),
        )
    origin = {"settings": dataset.preparation, "note": facts["note"], "spelling": facts["spelling"]}
    write_json(folder / "dataset.json", statistics.as_json() | origin)


def check_sizes(names: Iterable[str], source: Path) -> None:
    """Refuse data in which a split is empty, or a row has no split.

    Args:
        names: Each row's split, or a `Counter` of them.
        source: The file to name in the message.
    """
    sizes = Counter(names)
    if sizes[""]:
        raise InputError(
            f"{source}: {sizes['']:,} rows name no split. Fill them in, or drop `keep_splits`."
        )
    if empty := [name for name in SPLITS if not sizes[name]]:
        raise InputError(
            f"{source}: no text is left for {' or '.join(empty)}. Some label needs three or more "
            "distinct texts, in different groups. Add rows, or check the label, split and group "
            "columns."
        )
