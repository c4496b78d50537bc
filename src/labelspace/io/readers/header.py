"""Finding the header of a grid of cells, which may lie below a title."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from labelspace.errors import InputError
from labelspace.io.readers.base import MissingColumns, as_text, is_blank, name_key

MAX_ROWS_ABOVE_HEADER = 100


class GridRow(NamedTuple):
    number: int
    cells: list[str]


def first_rows(rows: Iterable[tuple[int, Sequence[Any]]]) -> list[GridRow]:
    """The first rows that are not blank, as trimmed text."""
    filled = ((number, cells) for number, cells in rows if not is_blank(cells))
    return [
        GridRow(number, [as_text(cell).strip() for cell in cells])
        for number, cells in islice(filled, MAX_ROWS_ABOVE_HEADER)
    ]


def numbered_header(width: int) -> GridRow:
    """The header of a file that has none: the columns are named 1, 2, 3."""
    return GridRow(0, [str(number) for number in range(1, width + 1)])


def likeliest_header(rows: Iterable[GridRow], wanted: Sequence[str] = ()) -> GridRow:
    """The first row with most of the wanted names. A title of one cell comes last."""
    names = set(map(name_key, wanted))

    def score(row: GridRow) -> tuple[int, bool]:
        return len(names.intersection(map(name_key, row.cells))), sum(map(bool, row.cells)) > 1

    return max(rows, key=score)


def check_not_empty(path: Path, samples: Mapping[str, list[GridRow]]) -> None:
    if not any(samples.values()):
        raise InputError(f"{path} is empty. It needs a header row, then one row per text.")


def find_headers(
    path: Path, samples: Mapping[str, list[GridRow]], wanted: Sequence[str]
) -> dict[str, GridRow]:
    """Look for the wanted columns in each way of reading a file.

    Args:
        path: The file, for messages.
        samples: The first rows under each delimiter, or of each sheet.
        wanted: The names that the header must have.

    Returns:
        The first row that has all the names, for each sample that has such a row.
    """
    names = set(map(name_key, wanted))
    headers = {}
    for key, rows in samples.items():
        matching = [row for row in rows if names <= set(map(name_key, row.cells))]
        if matching:
            headers[key] = matching[0]
    if not headers:
        every_row = (row for rows in samples.values() for row in rows)
        raise MissingColumns(path, wanted, likeliest_header(every_row, wanted).cells)
    return headers
