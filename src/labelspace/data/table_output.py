"""Writing a table a row at a time, in the format that the file's name says."""

import csv
import gzip
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from pathlib import Path
from typing import IO, Any, cast

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.data.rows import chunks
from labelspace.data.tables import as_text, format_of
from labelspace.errors import InputError
from labelspace.files import atomic

EXCEL_ROWS, EXCEL_CHARACTERS = 1_048_576, 32_767
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[Sequence[Any]]


def _workbook(path: Path, file: IO[bytes], names: list[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def cell(value: Any, number: int) -> Any:
        if value is None or (isinstance(value, int | float) and abs(value) < 1e15):
            return value
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", as_text(value))
        if len(text) > EXCEL_CHARACTERS or number > EXCEL_ROWS:
            raise InputError(
                f"{path}, row {number}: Excel holds {EXCEL_ROWS:,} rows, and {EXCEL_CHARACTERS:,} "
                "characters a cell. Give --out a .csv or .parquet file."
            )
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"  # Never a formula or an error code.
        return made

    try:
        sheet.append([cell(name, 1) for name in names])
        for number, row in enumerate(rows, 2):
            sheet.append([cell(value, number) for value in row])
    finally:
        book.save(file)


def _parquet(file: IO[bytes], schema: pa.Schema, rows: Rows) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for chunk in chunks(rows):
            columns = (
                [None if v is None else as_text(v) for v in values]
                if field.type == pa.string()
                else values
                for field, values in zip(schema, zip(*chunk, strict=True), strict=True)
            )
            writer.write_table(pa.table(list(columns), schema=schema))


def _json_line(names: list[str], row: Sequence[Any]) -> str:
    finite = (None if isinstance(v, float) and not math.isfinite(v) else v for v in row)
    return json.dumps(dict(zip(names, finite, strict=True)), ensure_ascii=False, default=str) + "\n"


def _text(kind: str, file: IO[bytes], names: list[str], rows: Rows, delimiter: str) -> None:
    with io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="") as text:
        if kind == "jsonl":
            text.writelines(_json_line(names, row) for row in rows)
        else:
            writer = csv.writer(text, delimiter=delimiter)
            writer.writerow(names)
            writer.writerows(map(as_text, row) for row in rows)


def write_table(path: Path, schema: pa.Schema, rows: Rows) -> int:
    """Returns the number of rows. The file appears only when it is whole."""
    kind, counter = format_of(path), count()
    counted: Iterator[Sequence[Any]] = (row for row, _ in zip(rows, counter, strict=False))
    if kind in ("jsonl", "parquet") and len(set(schema.names)) < len(schema):
        raise InputError(
            f"{path} cannot hold two columns of one name. Rename one, or write a .csv file."
        )
    with atomic(path) as draft, draft.open("wb") as raw:
        zipped = path.suffix.lower() == ".gz"
        with cast(IO[bytes], gzip.GzipFile("", "wb", 6, raw)) if zipped else raw as file:
            if kind == "workbook":
                _workbook(path, file, schema.names, counted)
            elif kind == "parquet":
                _parquet(file, schema, counted)
            else:
                _text(kind, file, schema.names, counted, "\t" if kind == "tsv" else ",")
    return next(counter)
