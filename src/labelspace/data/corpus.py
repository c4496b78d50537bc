"""Labelled texts, and the files of a prepared data set."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow.parquet as pq
from scipy import sparse

from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy
from labelspace.exported.feature_columns import with_cells
from labelspace.files import digest, sha256

CHUNK = 4096
"""The number of rows that are read, featurized or scored at a time."""
MAX_CELLS_PER_CHUNK = 10_000_000
SPLITS = ("train", "valid", "test")
FEATURES = "features"
"""The Parquet column with each text's cells of the feature columns, where there are any."""


def stored_texts(columns: Mapping[str, list[Any]]) -> list[str]:
    """The texts in the columns of a Parquet file, each carrying its feature cells."""
    texts = columns["text"]
    return list(map(with_cells, texts, columns[FEATURES])) if FEATURES in columns else texts


def chunk_size(labels: int) -> int:
    """How many texts to score at a time, so that their texts x labels scores stay small."""
    return max(1, min(CHUNK, MAX_CELLS_PER_CHUNK // labels))


@dataclass(frozen=True)
class Corpus:
    """Raw texts with their labels.

    Attributes:
        ids: The id of each of the N texts.
        texts: The N texts.
        labels: A boolean N x L matrix of each text's nodes, ancestors included. A row may be empty.
        taxonomy: The L nodes.
        folds: Each text's fold, if choices are to be made by cross-validation.
        weights: How much each text counts in training, if not all alike.
        groups: For a test split, a number per text that its copies and its group share.
    """

    ids: list[str]
    texts: list[str]
    labels: sparse.csr_array
    taxonomy: Taxonomy
    folds: np.ndarray | None = None
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def of(
        cls, texts: Sequence[str], paths: Sequence[Sequence[LabelPath]], taxonomy: Taxonomy
    ) -> Self:
        """Build a corpus from texts and each text's label paths. The ids are the positions."""
        labels = taxonomy.close(taxonomy.encode(map(SEPARATOR.join, each) for each in paths))
        return cls([str(row) for row in range(len(texts))], list(texts), labels, taxonomy)

    @classmethod
    def load(cls, folder: Path, split: str) -> Self:
        """Read a split of a prepared data set. Only `test` reads the gold labels."""
        taxonomy = Taxonomy.load(folder / "taxonomy.json")
        rows = pq.read_table(folder / f"{split}.parquet").to_pydict()
        if split == "test":
            rows |= pq.read_table(folder / "gold.parquet").to_pydict()
        labels = taxonomy.close(taxonomy.encode(rows["labels"]))
        folds = np.array(rows["fold"]) if "fold" in rows else None
        groups = np.array(rows["group"]) if "group" in rows else None
        return cls(rows["id"], stored_texts(rows), labels, taxonomy, folds, groups=groups)

    @classmethod
    def join(cls, *parts: "Corpus") -> Self:
        """The texts of several corpora with one taxonomy. It has folds if all of them have."""
        ids = [each for part in parts for each in part.ids]
        texts = [each for part in parts for each in part.texts]
        labels = sparse.vstack([part.labels for part in parts], format="csr")
        known = [part.folds for part in parts if part.folds is not None]
        folds = np.concatenate(known) if len(known) == len(parts) else None
        weights = None
        if any(part.weights is not None for part in parts):
            own = [np.ones(len(part)) if part.weights is None else part.weights for part in parts]
            weights = np.concatenate(own)
        return cls(ids, texts, labels, parts[0].taxonomy, folds, weights)

    def take(self, rows: np.ndarray) -> "Corpus":
        """The texts at these positions, with the same taxonomy."""
        ids, texts = [self.ids[row] for row in rows], [self.texts[row] for row in rows]
        extras = (self.folds, self.weights, self.groups)
        taken = (None if each is None else each[rows] for each in extras)
        return Corpus(ids, texts, self.labels[rows], self.taxonomy, *taken)


def stream(path: Path, size: int = CHUNK) -> Iterator[tuple[list[str], list[str]]]:
    """Yield the ids and texts of a split's Parquet file, `size` rows at a time."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        names = [name for name in ("id", "text", FEATURES) if name in file.schema_arrow.names]
        for chunk in file.iter_batches(size, columns=names):
            columns = chunk.to_pydict()
            yield columns["id"], stored_texts(columns)


def row_count(path: Path) -> int:
    """The number of rows in a Parquet file."""
    return int(pq.read_metadata(path).num_rows)


def data_hash(folder: Path) -> str:
    """A hash of the files of a prepared data set that training reads: all but the test labels."""
    names = ["taxonomy.json", *(f"{split}.parquet" for split in SPLITS)]
    return digest([sha256(folder / name) for name in names])
