"""Parquet, with the class names that Hugging Face `datasets` stores in its metadata."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.errors import InputError
from labelspace.io.readers.base import Dialect, NumberedRows, Table, name_key, nested_field
from labelspace.io.readers.decoding import open_bytes

BATCH_ROWS = 4096


def _class_labels(name: str, feature: Any) -> Iterator[tuple[str, list[str]]]:
    """The dotted name and class names of each ClassLabel within a Hugging Face feature."""
    if isinstance(feature, list) and feature:
        yield from _class_labels(name, feature[0])
    elif not isinstance(feature, dict):
        return
    elif feature.get("_type") == "ClassLabel":
        if isinstance(feature.get("names"), list):
            yield name, [str(each) for each in feature["names"]]
    elif "_type" in feature:  # A Sequence or a List holds one feature.
        yield from _class_labels(name, feature.get("feature"))
    else:
        for key, inner in feature.items():
            yield from _class_labels(f"{name}.{key}" if name else key, inner)


def _class_names(path: Path, schema: pa.Schema) -> dict[str, list[str]]:
    try:
        metadata = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    except ValueError as error:
        raise InputError(f"{path} has damaged Hugging Face metadata. Export it again.") from error
    return dict(_class_labels("", nested_field(metadata, "info.features")))


def _nested_names(name: str, kind: pa.DataType) -> Iterator[str]:
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        yield from _nested_names(name, kind.value_type)
    elif pa.types.is_struct(kind):
        for inner in kind:
            yield f"{name}.{inner.name}"
            yield from _nested_names(f"{name}.{inner.name}", inner.type)


def _values(path: Path, name: str, column: pa.Array, is_wanted: bool) -> list[Any]:
    """A column's cells. Binary cells that are to be read as text must be UTF-8."""
    try:
        if is_wanted and (pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)):
            column.cast(pa.large_string())
        return column.to_pylist()
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{path}: the column {name!r} cannot be read as text ({error}). Name another column, "
            "or store this one as UTF-8 strings."
        ) from error


def _rows(path: Path, wanted: Sequence[str], nested: Sequence[str]) -> NumberedRows:
    keys, first_row = set(map(name_key, wanted)), 1
    with open_bytes(path) as file:
        for batch in pq.ParquetFile(file, pre_buffer=False).iter_batches(BATCH_ROWS):
            names = batch.schema.names
            columns = [
                _values(path, name, column, name_key(name) in keys)
                for name, column in zip(names, batch.columns, strict=True)
            ]
            for number, cells in enumerate(zip(*columns, strict=True), first_row):
                record = dict(zip(names, cells, strict=True)) if nested else None
                yield number, [*cells, *(nested_field(record, name) for name in nested)]
            first_row += len(batch)


def read(path: Path, wanted: Sequence[str], dialect: Dialect) -> Table:
    """Read every column. Each wanted field of a nested column becomes one more column."""
    with open_bytes(path) as file:
        schema = pq.ParquetFile(file).schema_arrow
    available = {name for column in schema for name in _nested_names(column.name, column.type)}
    nested = [name for name in wanted if name in available and name not in schema.names]
    for name in nested:
        schema = schema.append(pa.field(name, pa.string()))
    header = [name.strip() for name in schema.names]
    rows = _rows(path, wanted, nested)
    return Table(path, "parquet", header, rows, schema, _class_names(path, schema))
