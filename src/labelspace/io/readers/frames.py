"""Tables that a Python program holds, such as DataFrames. Their rows are numbered from 0."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from labelspace.errors import InputError
from labelspace.exported.cells import as_text, plain
from labelspace.files import read_json, write_text
from labelspace.io.readers.base import Table, name_key, nested_field

ENDING = ".labelspace_frame"
"""The ending of the file in which `compare` hands a DataFrame to its workflow."""
_RENAMED_BY_PANDAS = re.compile(r"(.+)\.[1-9]\d*")


@dataclass(frozen=True, eq=False)
class Frame:
    """A table in memory.

    Attributes:
        name: What to call it in messages.
        header: The names of the columns.
        columns: The values of each column.
    """

    name: str
    header: Sequence[str]
    columns: Sequence[Sequence[Any]]

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, table: Any, name: str) -> Self:
        """Take a DataFrame, a dictionary of columns, or a list of dictionaries."""
        if isinstance(table, Mapping):
            if not all(map(pd.api.types.is_list_like, table.values())):
                raise InputError("A dictionary must hold a list for each column, one item per row.")
            names, columns = list(table), [list(column) for column in table.values()]
            if len(set(map(len, columns))) > 1:
                raise InputError("The dictionary's lists differ in length. Give one item per row.")
        else:
            frame = table if isinstance(table, pd.DataFrame) else pd.DataFrame(table, dtype=object)
            names, columns = list(frame.columns), [column.tolist() for _, column in frame.items()]
        return cls(name, [str(each).strip() for each in names], columns)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        return cls(**read_json(path))

    def save(self, path: Path, wanted: Sequence[str]) -> None:
        """Write the wanted columns, or all if none is named, so that they read back the same."""
        table = read(self, wanted)
        keys, rows = set(map(name_key, wanted)), [cells for _, cells in table.rows]
        places = [n for n, name in enumerate(table.header) if not keys or name_key(name) in keys]
        stored = {
            "name": self.name,
            "header": [table.header[place] for place in places],
            "columns": [[cells[place] for cells in rows] for place in places],
        }
        write_text(path, json.dumps(stored, default=as_text))


Source = Path | Frame


def is_table(value: Any) -> bool:
    """Whether `Frame.of` takes this value."""
    is_records = isinstance(value, list) and value and all(isinstance(x, Mapping) for x in value)
    return isinstance(value, pd.DataFrame | Mapping) or bool(is_records)


def as_source(value: Any, name: str = "the DataFrame") -> Source:
    """A path as a `Path`, and a table in memory as a `Frame` of this name."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if isinstance(value, Frame):
        return value
    if is_table(value):
        return Frame.of(value, name)
    raise InputError(f"The data is a {type(value).__name__}. Give a path or a pandas DataFrame.")


def _spell_out(frame: Frame, name: str, cells: list[Any]) -> None:
    """Decode the bytes of a column that is to be read, and spell its booleans as pandas does."""
    for position, cell in enumerate(cells):
        if isinstance(cell, bool):
            cells[position] = str(cell)
        elif isinstance(cell, bytes):
            try:
                cells[position] = cell.decode("utf-8-sig")
            except UnicodeDecodeError as error:
                raise InputError(
                    f"In {frame}, the bytes of {name!r} at position {position} are not UTF-8. "
                    "Decode them first."
                ) from error


def read(frame: Frame, wanted: Sequence[str]) -> Table:
    """Read every column. Each wanted field of a column of dictionaries becomes one more column."""
    keys, header = set(map(name_key, wanted)), list(frame.header)
    columns = [list(map(plain, column)) for column in frame.columns]
    for place, name in enumerate(frame.header):
        # pandas reads a header that has `Labels` twice as `Labels` and `Labels.1`.
        repeated = _RENAMED_BY_PANDAS.fullmatch(name)
        if repeated and repeated[1] in header[:place] and name_key(name) not in keys:
            header[place] = repeated[1] if name_key(repeated[1]) in keys else name
    for name in wanted:
        outer, dot, inner = name.partition(".")
        if dot and name not in header and outer in header:
            nested = [nested_field(cell, inner) for cell in columns[header.index(outer)]]
            if any(cell is not None for cell in nested):
                header.append(name)
                columns.append(nested)
    for name, column in zip(header, columns, strict=True):
        if name_key(name) in keys:
            _spell_out(frame, name, column)
    return Table(frame, "frame", header, enumerate(zip(*columns, strict=True)))
