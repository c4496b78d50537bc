"""JSON: one object per line, an array of objects, or one object that holds a table."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from labelspace.errors import InputError
from labelspace.io.readers.base import Dialect, Table, nested_field
from labelspace.io.readers.decoding import TextFile

Records = Callable[[], Iterable[tuple[int, dict[str, Any]]]]
"""Gives a file's objects with their numbers, anew at each call."""

_SPACE = re.compile(r"\s*")


class _SpelledNumber(float):
    """A JSON number that keeps its spelling, so that the label 1.10 is not 1.1."""

    __slots__ = ("spelling",)

    def __init__(self, spelling: str) -> None:
        self.spelling = spelling

    def __str__(self) -> str:
        return self.spelling


_DECODER = json.JSONDecoder(parse_float=_SpelledNumber)


def _parse_line(line: str) -> Any:
    try:
        return _DECODER.decode(line)
    except (ValueError, RecursionError):
        return None


def _parse_document(file: TextFile) -> Iterator[Any]:
    """The values in a file, each of which may span many lines."""
    text, position = "".join(file).rstrip(), 0
    while position < len(text):
        space = _SPACE.match(text, position)
        try:
            value, position = _DECODER.raw_decode(text, space.end() if space else position)
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{file.path} is not valid JSON ({error}). Save it as an array of objects, or "
                "with one object per line."
            ) from error
        yield value


def _rows_within(table: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
    """The rows of an object that holds a whole table, as pandas and web services write them."""
    values = list(table.values())
    if any(isinstance(nested_field(table, name), str) for name in wanted):
        return [table]
    if isinstance(table.get("columns"), list) and isinstance(table.get("data"), list):
        rows = (row for row in table["data"] if isinstance(row, list))
        return [dict(zip(map(str, table["columns"]), row, strict=False)) for row in rows]
    lists = [value for value in values if isinstance(value, list)]
    of_objects = [value for value in lists if value and isinstance(value[0], dict)]
    if len(lists) == len(values) and len(set(map(len, lists))) == 1 and lists != of_objects:
        return [dict(zip(table, row, strict=True)) for row in zip(*lists, strict=True)]
    if len(of_objects) == 1:
        return of_objects[0]
    if values and all(isinstance(value, dict) for value in values):
        if not any(key.isdigit() for key in values[0]):
            return values
        return [{name: column.get(key) for name, column in table.items()} for key in values[0]]
    return [table]


def records(path: Path, wanted: Sequence[str], dialect: Dialect, lines: bool = False) -> Records:
    """Open a JSON file in whichever layout it has.

    Args:
        path: The file.
        wanted: The fields that will be read, which tell one row from an object of many rows.
        dialect: With `no_header`, a row may be an array, whose fields are named 1, 2, 3.
        lines: The file's name says JSON Lines, so a file of one object is one row.
    """
    file = TextFile.open(path, dialect.encoding)

    def as_object(value: Any, place: str) -> dict[str, Any]:
        if isinstance(value, list) and dialect.no_header:
            return {str(number): item for number, item in enumerate(value, 1)}
        if isinstance(value, dict):
            return value
        cure = "If each row is an array, add --no-header, and name the columns 1, 2, 3."
        raise InputError(
            f"{path}, {place} is not a JSON object. "
            + (cure if isinstance(value, list) else "Save one object per row.")
        )

    def line_by_line() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield number, as_object(_parse_line(line), f"line {number}")

    start = list(islice(filter(str.strip, file), 2))
    if len(start) == 2 and _parse_line(start[0]) is not None:
        return line_by_line
    values = list(_parse_document(file))
    if len(values) == 1 and isinstance(values[0], list):
        values = values[0]
    elif len(values) == 1 and isinstance(values[0], dict) and not lines:
        values = _rows_within(values[0], wanted)
    objects = [as_object(value, f"item {number}") for number, value in enumerate(values, 1)]
    return lambda: enumerate(objects, 1)


def table_of(path: Path, found: Records, wanted: Sequence[str]) -> Table:
    """A column for each key of any object, and one for each wanted nested field."""
    dotted = [name for name in wanted if "." in name]
    keys: dict[str, None] = {}
    present: set[str] = set()
    for _, record in found():
        keys.update(dict.fromkeys(record))
        present.update(name for name in dotted if nested_field(record, name) is not None)
    if not keys:
        raise InputError(f"{path} is empty. It needs one object per text.")
    nested = [name for name in dotted if name in present and name not in keys]
    rows = (
        (number, [*map(record.get, keys), *(nested_field(record, name) for name in nested)])
        for number, record in found()
    )
    return Table(path, "jsonl", [name.strip() for name in (*keys, *nested)], rows)


def read(path: Path, wanted: Sequence[str], dialect: Dialect, lines: bool = False) -> Table:
    """Read each object as a row."""
    return table_of(path, records(path, wanted, dialect, lines), wanted)
