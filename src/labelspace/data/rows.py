"""What every parser gives: labelled rows, which are stored until they are split."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.data.corpus import CHUNK
from labelspace.data.taxonomy import LabelPath

T = TypeVar("T")

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "paths": pa.list_(pa.list_(pa.string())),
        "split": pa.string(),
        "group": pa.string(),
    }
)


class Row(NamedTuple):
    """`split` and `group` are empty where the source does not give them."""

    id: str
    text: str
    paths: Sequence[LabelPath]
    split: str = ""
    group: str = ""


@dataclass
class Parsed:
    """`nodes` adds labels that may have no text, and `note` goes under the tables.

    `spelling` says how the source wrote its labels.
    """

    rows: Iterable[Row]
    nodes: Iterable[LabelPath] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)
    note: str = ""
    spelling: Mapping[str, Any] = field(default_factory=dict)


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def write_rows(rows: Iterable[Row], path: Path) -> None:
    with pq.ParquetWriter(path, SCHEMA) as writer:
        for chunk in chunks(rows):
            writer.write_table(pa.table(list(zip(*chunk, strict=True)), schema=SCHEMA))


def read_rows(path: Path) -> Iterator[Row]:
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for chunk in file.iter_batches(CHUNK):
            for name, text, paths, split, group in zip(*chunk.to_pydict().values(), strict=True):
                yield Row(name, text, [tuple(each) for each in paths], split, group)


def has_several(paths: Sequence[LabelPath]) -> bool:
    """Whether the paths branch. A path together with its own ancestors is one path."""
    longest = max(paths, key=len, default=())
    return any(path != longest[: len(path)] for path in paths)
