"""Delimited text: CSV, TSV and their relatives."""

import csv
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import dropwhile, islice
from pathlib import Path
from typing import Any

from labelspace.errors import InputError, preview
from labelspace.io.formulas import unguard
from labelspace.io.readers import header as headers
from labelspace.io.readers.base import MAX_CHARACTERS, Dialect, NumberedRows, Table
from labelspace.io.readers.decoding import TextFile
from labelspace.io.readers.header import GridRow
from labelspace.io.readers.tab_separated import TabSeparated

DELIMITERS = ",;\t|"
SAMPLE_LINES = 5000


def _csv_rows(path: Path, lines: Iterable[str], delimiter: str, **style: Any) -> NumberedRows:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, delimiter=delimiter, **style), 1):
            yield number, cells
    except csv.Error as error:
        raise InputError(
            f"{path}, row {number + 1}: {error}. A cell holds at most {MAX_CHARACTERS:,} "
            "characters. One that starts with a quote must end with one, and any quote within it "
            "must be doubled."
        ) from error


def _unguarded(rows: NumberedRows) -> NumberedRows:
    """Take off the apostrophe that keeps a spreadsheet from running a cell as a formula."""
    return ((number, list(map(unguard, cells))) for number, cells in rows)


def _candidates(dialect: Dialect, tsv: bool) -> str:
    """The delimiters to try, the likeliest first."""
    given = "\t" if dialect.delimiter in ("\\t", "tab") else dialect.delimiter
    if given is None:
        return "\t" + DELIMITERS if tsv else DELIMITERS
    if len(given) != 1 or given in '"\r\n':
        raise InputError(f"--delimiter must be one character, or `tab`, and not {given!r}.")
    return given


def _by_names(
    path: Path, samples: Mapping[str, list[GridRow]], wanted: Sequence[str]
) -> tuple[str, GridRow]:
    """The delimiter under which some row has the wanted names, and that row."""
    found = headers.find_headers(path, samples, wanted)
    splitting = [delimiter for delimiter, row in found.items() if len(row.cells) > 1]
    if len(splitting) > 1:
        raise InputError(
            f"The header of {path} can be split at any of {preview(splitting)}. Choose one with "
            "--delimiter."
        )
    delimiter = [*splitting, *found][0]
    return delimiter, found[delimiter]


def _without_title(rows: list[GridRow]) -> list[GridRow]:
    """Drop a first row of one cell, if it stands above a table."""
    is_title = rows[2:] and len(rows[0].cells) == 1 and all(row.cells[1:] for row in rows[1:])
    return rows[1:] if is_title else rows


def _by_shape(
    path: Path, samples: Mapping[str, list[GridRow]], wanted: Sequence[str], tsv: bool
) -> tuple[str, int]:
    """The delimiter that gives most rows one width, and that width."""
    needed = max((int(name) for name in wanted if name.isdecimal()), default=1)
    widths, scores = {}, {}
    for delimiter, rows in samples.items():
        if rows:
            width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
            share = count / len(rows)
            widths[delimiter] = width
            scores[delimiter] = (width >= needed, width > 1 and share >= 0.75, share)
    best = [delimiter for delimiter, score in scores.items() if score == max(scores.values())]
    if "\t" in best and (tsv or widths["\t"] > 1 or widths[best[0]] == 1):
        best = ["\t"]  # Texts often hold commas and semicolons, and seldom tabs.
    if len(best) > 1 and widths[best[0]] > 1:
        raise InputError(
            f"The rows of {path} can be split at any of {preview(best)}. Choose one with "
            "--delimiter."
        )
    return best[0], widths[best[0]]


def read(path: Path, wanted: Sequence[str], dialect: Dialect, tsv: bool = False) -> Table:
    """Read the table below the first row that has the wanted columns."""
    csv.field_size_limit(MAX_CHARACTERS)
    file = TextFile.open(path, dialect.encoding)
    start = list(islice(file, SAMPLE_LINES))
    samples = {
        delimiter: headers.first_rows(
            _unguarded(_csv_rows(path, start, delimiter, skipinitialspace=True))
        )
        for delimiter in _candidates(dialect, tsv)
    }
    headers.check_not_empty(path, samples)
    if wanted and not dialect.no_header:
        delimiter, header = _by_names(path, samples, wanted)
        first = header
    else:
        if not dialect.no_header:
            samples = {delimiter: _without_title(rows) for delimiter, rows in samples.items()}
        delimiter, width = _by_shape(path, samples, wanted, tsv)
        first = next(row for row in samples[delimiter] if len(row.cells) == width)
        header = headers.numbered_header(width) if dialect.no_header else first

    # Where the first row has a space after each delimiter, a quote after a space opens a cell.
    as_written = dict(islice(_unguarded(_csv_rows(path, start, delimiter)), first.number))
    spaced = as_written.get(first.number) != first.cells
    # A quoted header shows that the file follows the rules of CSV.
    quotes_are_csv = dialect.format == "csv" or (start[0].startswith('"') and header.number == 1)
    if delimiter == "\t" and not quotes_are_csv:
        rows = TabSeparated(file, len(header.cells), spaced).rows()
    else:
        rows = _csv_rows(path, file, delimiter, strict=True, skipinitialspace=spaced)
    below_header = dropwhile(lambda row: row[0] <= header.number, _unguarded(rows))
    return Table(path, "tsv" if tsv else "csv", header.cells, below_header, delimiter=delimiter)
