"""The cells of an Excel workbook, as the person who typed them sees them."""

import datetime
import io
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import tee
from pathlib import Path
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from labelspace.errors import InputError, preview
from labelspace.io.readers import header as headers
from labelspace.io.readers.base import Dialect, NumberedRows, Table, is_blank
from labelspace.io.readers.decoding import open_bytes

DAMAGED = (BadZipFile, ParseError)
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_ZERO_PADDED = re.compile(r"00+|0+\.0+")
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]{1,3})(\d+):[A-Z]+(\d+)["']""")


def _displayed_value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, int | float) and _ZERO_PADDED.fullmatch(cell.number_format):
        decimals = len(cell.number_format.partition(".")[2])
        padded = f"{value:0{len(cell.number_format)}.{decimals}f}"
        return padded if float(padded) == value else value
    return value


def _rows(sheet: Any) -> NumberedRows:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_displayed_value(cell) for cell in cells]


def sheets(file: IO[bytes]) -> dict[str, NumberedRows]:
    """The numbered rows of each sheet, by its name. A formula gives its stored result."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except KeyError as error:
        raise BadZipFile("it holds no workbook") from error
    return {sheet.title: _rows(sheet) for sheet in book.worksheets}


def _merged_ranges(content: bytes, title: str) -> Iterator[tuple[int, int, int]]:
    """The first column, the first row and the last row of each range of merged cells.

    openpyxl gives these only if it loads every cell of every sheet into memory.
    """
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import column_index_from_string

    reader = ExcelReader(io.BytesIO(content), read_only=True, keep_links=False)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        reader.read_manifest()
        reader.read_workbook()
        parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    markup = reader.archive.read(parts[title])
    for column, first, last in _MERGED.findall(markup):
        yield column_index_from_string(column.decode()) - 1, int(first), int(last)


def _filled_down(rows: NumberedRows, merged: Iterator[tuple[int, int, int]]) -> NumberedRows:
    """Give each row that a merged cell spans its value, which is stored only in the first."""
    starting = defaultdict(list)
    for column, first, last in merged:
        starting[first].append((column, last))
    spanning: list[tuple[int, int, Any]] = []
    for number, stored in rows:
        cells = list(stored)
        spanning = [each for each in spanning if number <= each[1]]
        for column, _, value in spanning if not is_blank(cells) else ():
            cells += [None] * (column + 1 - len(cells))
            cells[column] = value
        spanning += [(c, last, cells[c]) for c, last in starting.get(number, ()) if c < len(cells)]
        yield number, cells


def _table(path: Path, header: headers.GridRow, sheet: NumberedRows) -> Table:
    """Cells beyond the last heading are kept, in columns whose names are empty."""
    rows = [(number, list(cells)) for number, cells in sheet if number > header.number]
    for _, cells in rows:
        while cells and cells[-1] is None:
            cells.pop()
    width = max([len(header.cells), *(len(cells) for _, cells in rows)])
    names = header.cells + [""] * (width - len(header.cells))
    padded = ((number, cells + [None] * (width - len(cells))) for number, cells in rows)
    return Table(path, "workbook", names, padded)


def read(path: Path, wanted: Sequence[str], dialect: Dialect) -> Table:
    """Read the sheet that has the wanted columns. If none are wanted, read the longest."""
    with open_bytes(path) as file:
        content = file.read()
    book = sheets(io.BytesIO(content))
    if dialect.sheet is not None:
        if dialect.sheet not in book:
            raise InputError(
                f"{path} has no sheet {dialect.sheet!r}. Give --sheet one of {preview(book, 40)}."
            )
        book = {dialect.sheet: book[dialect.sheet]}
    samples = {}
    for name in book:
        book[name], start = tee(book[name])
        if sample := headers.first_rows(start):
            samples[name] = sample
    headers.check_not_empty(path, samples)

    if dialect.no_header:
        widths = {name: max(len(row.cells) for row in rows) for name, rows in samples.items()}
        found = {name: headers.numbered_header(width) for name, width in widths.items()}
    elif wanted:
        found = headers.find_headers(path, samples, wanted)
    else:
        longest = max(samples, key=lambda name: len(samples[name]))
        found = {longest: headers.likeliest_header(samples[longest])}
    if len(found) > 1:
        raise InputError(
            f"In {path}, the sheets {preview(found)} all have these columns. Choose with --sheet."
        )
    ((name, header),) = found.items()
    merged = (each for each in _merged_ranges(content, name) if each[1] > header.number)
    return _table(path, header, _filled_down(book[name], merged))
