"""The labelled rows that every parser returns, and the file that holds them until the split."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.data.corpus import CHUNK, FEATURES, stored_texts
from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy
from labelspace.errors import InputError, preview
from labelspace.exported.feature_columns import cells_of

T = TypeVar("T")

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "text": pa.string(),
        "paths": pa.list_(pa.list_(pa.string())),
        "split": pa.string(),
        "group": pa.string(),
        "time": pa.float64(),
        FEATURES: pa.list_(pa.string()),
    }
)


class Row(NamedTuple):
    """One labelled text.

    Attributes:
        id: A name for the row that is unique in its data set.
        text: The raw text. It carries the cells of the feature columns, if there are any.
        paths: Its labels, each from the top level down. It is empty if no label applies.
        split: `train`, `valid` or `test`, or empty if the source does not say.
        group: Rows that share a group stay in one split. It is empty if there is none.
        time: When the text was written, if the splits are to go by time. Only the order counts.
    """

    id: str
    text: str
    paths: Sequence[LabelPath]
    split: str = ""
    group: str = ""
    time: float | None = None


@dataclass
class Parsed:
    """The result of parsing a data set.

    Attributes:
        rows: The rows, which may be iterated only once.
        nodes: Labels that belong to the taxonomy even if no row has them.
        descriptions: What each label means, by node name.
        note: A remark about the source, which is shown under the tables.
        spelling: How the source was read, and how it writes its labels. A model stores this.
    """

    rows: Iterable[Row]
    nodes: Iterable[LabelPath] = ()
    descriptions: Mapping[str, str] = field(default_factory=dict)
    note: str = ""
    spelling: Mapping[str, Any] = field(default_factory=dict)


def chunks(items: Iterable[T], size: int = CHUNK) -> Iterator[list[T]]:
    """Consecutive lists of `size` items, of which the last may be shorter.

    >>> list(chunks(range(5), 2))
    [[0, 1], [2, 3], [4]]
    """
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])


def write_rows(rows: Iterable[Row], path: Path) -> None:
    """Write rows to a Parquet file, one chunk at a time."""
    with pq.ParquetWriter(path, SCHEMA) as writer:
        for chunk in chunks(rows):
            columns = [*zip(*chunk, strict=True), [cells_of(row.text) for row in chunk]]
            writer.write_table(pa.table(columns, schema=SCHEMA))


def read_rows(path: Path) -> Iterator[Row]:
    """Stream the rows that `write_rows` stored."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for chunk in file.iter_batches(CHUNK):
            columns = chunk.to_pydict()
            columns["text"] = stored_texts(columns)
            for name, text, paths, *rest in zip(*(columns[n] for n in Row._fields), strict=True):
                yield Row(name, text, [tuple(each) for each in paths], *rest)


def has_several(paths: Sequence[LabelPath]) -> bool:
    """Whether the paths branch. A path together with its own ancestors is one path.

    >>> has_several([("a",), ("a", "x")]), has_several([("a", "x"), ("a", "y")])
    (False, True)
    """
    longest = max(paths, key=len, default=())
    return any(path != longest[: len(path)] for path in paths)


def taxonomy_of(
    rows: Iterable[Row],
    nodes: Iterable[Sequence[str]] = (),
    descriptions: dict[str, str] | None = None,
) -> Taxonomy:
    """Build the tree of the rows' labels.

    Args:
        rows: The labelled rows. One with several labels, or with none, makes the tree multi-label.
        nodes: The paths of more labels, which need not have a text.
        descriptions: What each label means, by its name.

    Raises:
        InputError: If there are fewer than two labels.
    """
    paths, multi = set(map(tuple, nodes)), False
    for row in rows:
        paths.update(row.paths)
        multi = multi or not row.paths or has_several(row.paths)
    if len(paths) < 2:
        names = preview(map(SEPARATOR.join, paths))
        found = f"The only label is {names}" if paths else "No text has a label"
        raise InputError(f"{found}. A classifier needs two or more.")
    return Taxonomy.of(paths, multi, descriptions)
