"""Writing a table row by row, in the format that the file's ending names."""

import csv
import datetime
import gzip
import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.data.rows import chunks
from labelspace.errors import InputError
from labelspace.io.formulas import guard
from labelspace.io.output_file import check_output_file, is_stream, open_output
from labelspace.io.tables import as_text, format_from_ending

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
EXCEL_DIGITS, EXCEL_FIRST_YEAR = 15, 1900
OTHER_SPREADSHEETS = (".xls", ".xlsb", ".ods", ".numbers")
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")

Rows = Iterable[Sequence[Any]]


class SheetCell(NamedTuple):
    """A number, date or boolean from a workbook, with its format and the way that it is shown."""

    value: Any
    number_format: str
    displayed: Any


def stored_value(cell: Any) -> Any:
    """Return a cell's value, without the format that it has in a workbook."""
    return cell.value if isinstance(cell, SheetCell) else cell


def _json_value(cell: Any) -> Any:
    """Convert a cell, and all within it, to JSON's types. What JSON lacks becomes text."""
    match cell:
        case SheetCell(value=datetime.date()):
            return as_text(cell.displayed)
        case SheetCell():
            return _json_value(cell.value)
        case None | str() | int():
            return cell
        case float():
            return cell if math.isfinite(cell) else None
        case Decimal() if Decimal(repr(float(cell))) == cell:
            return float(cell)
        case list() | tuple():
            return [_json_value(item) for item in cell]
        case dict():
            return {key: _json_value(item) for key, item in cell.items()}
    return as_text(cell)


def _text_value(cell: Any) -> str:
    """Convert a cell to text that can be stored as UTF-8. A list or a mapping becomes JSON."""
    if isinstance(cell, SheetCell):
        cell = cell.displayed
    text = as_text(_json_value(cell) if isinstance(cell, list | dict) else cell)
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def _excel_can_hold(value: Any) -> bool:
    """Whether Excel has a type, other than text, that holds a value without loss."""
    match value:
        case float():
            return math.isfinite(value)
        case int():
            return bool(abs(value) < 10**EXCEL_DIGITS)
        case Decimal():
            return len(value.normalize().as_tuple().digits) <= EXCEL_DIGITS
        case datetime.date() if value.year < EXCEL_FIRST_YEAR:
            return False
        case datetime.datetime() | datetime.time():
            return value.tzinfo is None
    return isinstance(value, datetime.date | datetime.timedelta)


def _write_workbook(path: Path, file: IO[bytes], names: list[str], rows: Rows) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    book = Workbook(write_only=True)
    sheet = book.create_sheet("predictions")

    def too_large(number: int) -> InputError:
        return InputError(
            f"{path}, row {number}: Excel holds {EXCEL_ROWS:,} rows, {EXCEL_COLUMNS:,} columns and "
            f"{EXCEL_CHARACTERS:,} characters per cell. Give --out a .csv or .parquet file."
        )

    def excel_cell(cell: Any, number: int) -> Any:
        if isinstance(cell, SheetCell):
            formatted = WriteOnlyCell(sheet, cell.value)
            formatted.number_format = cell.number_format
            return formatted
        if cell is None or _excel_can_hold(cell):
            return cell
        text = _NEEDS_ESCAPE.sub(lambda match: f"_x{ord(match[0]):04X}_", _text_value(cell))
        if len(text) > EXCEL_CHARACTERS:
            raise too_large(number)
        text_cell = WriteOnlyCell(sheet, text)
        text_cell.data_type = "s"  # Otherwise "=1+1" would be a formula, and "#N/A" an error.
        return text_cell

    try:
        sheet.append([excel_cell(name or None, 1) for name in names])
        for number, row in enumerate(rows, 2):
            if number > EXCEL_ROWS or len(row) > EXCEL_COLUMNS:
                raise too_large(number)
            sheet.append([excel_cell(cell, number) for cell in row])
    except BaseException:
        sheet.close()
        raise
    book.save(file)


def _arrow_column(path: Path, field: pa.Field, cells: Sequence[Any]) -> pa.Array:
    if field.type == pa.string():
        return pa.array([None if cell is None else _text_value(cell) for cell in cells], field.type)
    try:
        return pa.array(list(map(stored_value, cells)), field.type)
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f"{path}: the column {field.name!r} does not fit one Parquet type ({error}). Give "
            "--out a .jsonl file."
        ) from error


def _write_parquet(path: Path, file: IO[bytes], schema: pa.Schema, rows: Rows) -> None:
    with pq.ParquetWriter(file, schema) as writer:
        for chunk in chunks(rows):
            columns = zip(schema, zip(*chunk, strict=True), strict=True)
            arrays = [_arrow_column(path, field, cells) for field, cells in columns]
            writer.write_table(pa.table(arrays, schema=schema))


def _write_json(text: IO[str], names: list[str], rows: Rows, as_lines: bool) -> None:
    """Write one object per row, either each on a line of its own or together as an array."""
    records = (dict(zip(names, map(_json_value, row), strict=True)) for row in rows)
    lines = (json.dumps(record, ensure_ascii=False) for record in records)
    if as_lines:
        text.writelines(f"{line}\n" for line in lines)
        return
    text.write("[")
    text.writelines(f"{',' if number else ''}\n{line}" for number, line in enumerate(lines))
    text.write("\n]\n")


def _write_delimited(text: IO[str], rows: Rows, delimiter: str, is_guarded: bool) -> None:
    def shown(cell: Any) -> str:
        is_number = isinstance(stored_value(cell), int | float | Decimal)
        return guard(_text_value(cell)) if is_guarded and not is_number else _text_value(cell)

    csv.writer(text, delimiter=delimiter).writerows(map(shown, row) for row in rows)


def check_table_output(path: Path) -> None:
    """Raise an `InputError` if `write_table` could not write `path`. Call it before slow work."""
    check_output_file(path)
    if path.suffix.lower() in OTHER_SPREADSHEETS:
        raise InputError(f"{path}: labelspace cannot write that format. Name a .xlsx or .csv file.")


def _with_unique_names(path: Path, schema: pa.Schema) -> pa.Schema:
    """Name the columns that have no heading, for a format that finds a column by its name."""
    fields = [each.with_name(each.name or f"column_{n}") for n, each in enumerate(schema, 1)]
    if len({field.name for field in fields}) < len(fields):
        raise InputError(
            f"{path} cannot hold two columns of one name. Rename one, or write a .csv file."
        )
    return pa.schema(fields)


def write_table(path: Path, schema: pa.Schema, rows: Rows, kind: str | None = None) -> int:
    """Write a table as CSV, TSV, Excel, Parquet, JSON or JSON Lines, and gzip it for a `.gz` name.

    In a CSV or TSV file, text that a spreadsheet would run as a formula gets an apostrophe before
    it. Standard output and other streams get the text exactly.

    Args:
        path: Where to write, or `-` for standard output. A file changes only once it is whole.
        schema: The columns. Only Parquet uses their types. Elsewhere a cell keeps its own type, if
            the format has it.
        rows: The cells of each row, as many as there are columns.
        kind: The format, if it is not the one that the ending names. The last resort is CSV.

    Returns:
        The number of rows written.
    """
    check_table_output(path)
    kind, row_count = kind or format_from_ending(path) or "csv", 0
    if kind in ("json", "jsonl", "parquet"):
        schema = _with_unique_names(path, schema)

    def counted_rows() -> Iterator[Sequence[Any]]:
        nonlocal row_count
        for row in rows:
            row_count += 1
            yield row

    with ExitStack() as stack:
        file = stack.enter_context(open_output(path))
        if path.suffix.lower() == ".gz":
            file = cast(IO[bytes], stack.enter_context(gzip.GzipFile("", "wb", 6, file)))
        if kind in ("xlsx", "workbook"):
            _write_workbook(path, file, schema.names, counted_rows())
        elif kind == "parquet":
            _write_parquet(path, file, schema, counted_rows())
        else:
            text = io.TextIOWrapper(file, "utf-8", errors="backslashreplace", newline="")
            stack.enter_context(text)
            if kind in ("json", "jsonl"):
                _write_json(text, schema.names, counted_rows(), as_lines=kind == "jsonl")
            else:
                lines = chain([schema.names], counted_rows())
                _write_delimited(text, lines, "\t" if kind == "tsv" else ",", not is_stream(path))
    return row_count
