"""The cells of an Excel workbook, as the person who typed them sees them."""

import datetime
import re
import warnings
from collections.abc import Iterator, Sequence
from typing import IO, Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

DAMAGED = (BadZipFile, ParseError)
_ESCAPE = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")


def _shown(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date()
    if isinstance(value, int | float) and re.fullmatch(r"00+|0+\.0+", cell.number_format):
        decimals = len(cell.number_format.partition(".")[2])
        padded = f"{value:0{len(cell.number_format)}.{decimals}f}"
        return padded if float(padded) == value else value
    return value


def _rows(sheet: Any) -> Iterator[tuple[int, Sequence[Any]]]:
    sheet.reset_dimensions()  # Some programs store a wrong size, which would cut rows off.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        yield number, [_shown(cell) for cell in cells]


def sheets(file: IO[bytes]) -> dict[str, Iterator[tuple[int, Sequence[Any]]]]:
    """The numbered rows of each sheet. A formula gives its stored result."""
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
    except KeyError as error:
        raise BadZipFile("it holds no workbook") from error
    return {sheet.title: _rows(sheet) for sheet in book.worksheets}
