"""Labelled texts, and the files of a prepared data set."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pyarrow.parquet as pq
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.files import digest, sha256

CHUNK = 4096
SPLITS = ("train", "valid", "test")


@dataclass(frozen=True)
class Corpus:
    """Raw texts, each with a set of nodes that includes their ancestors."""

    ids: list[str]
    texts: list[str]
    labels: sparse.csr_array
    taxonomy: Taxonomy

    @classmethod
    def load(cls, folder: Path, split: str) -> Self:
        """Read `train` or `valid` of a prepared data set."""
        taxonomy = Taxonomy.load(folder / "taxonomy.json")
        rows = pq.read_table(folder / f"{split}.parquet").to_pydict()
        labels = taxonomy.close(taxonomy.encode(rows["labels"]))
        return cls(rows["id"], rows["text"], labels, taxonomy)


def stream(path: Path) -> Iterator[tuple[list[str], list[str]]]:
    """The ids and texts of a split's file, a chunk at a time."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for chunk in file.iter_batches(CHUNK, columns=["id", "text"]):
            yield chunk["id"].to_pylist(), chunk["text"].to_pylist()


def row_count(path: Path) -> int:
    return int(pq.read_metadata(path).num_rows)


def data_hash(folder: Path) -> str:
    """A hash of all that training may see of a prepared data set, so not of the test labels."""
    names = ["taxonomy.json", *(f"{split}.parquet" for split in SPLITS)]
    return digest([sha256(folder / name) for name in names])
