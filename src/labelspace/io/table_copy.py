"""Reading a table in order to write it out again: every row and cell, with its type."""

import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from labelspace.data.rows import chunks
from labelspace.errors import InputError
from labelspace.exported.cells import joined_text, valid_unicode
from labelspace.exported.feature_columns import with_cells
from labelspace.io.options import Columns
from labelspace.io.readers.base import is_blank
from labelspace.io.readers.decoding import open_bytes
from labelspace.io.readers.frames import Source
from labelspace.io.table_output import SheetCell, stored_value
from labelspace.io.tables import Table, open_table

log = logging.getLogger("labelspace")


@contextmanager
def _without_warnings() -> Iterator[None]:
    """Silence a first pass over a file, since the second pass gives the same warnings."""
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _type_of(cells: Sequence[Any]) -> pa.DataType:
    """Return the Arrow type that holds all of these cells, or else string."""
    values = [stored_value(cell) for cell in cells]
    classes = {type(value) for value in values if value is not None}
    are_numbers = all(each is int or issubclass(each, float) for each in classes)
    if len(classes) == 1 or are_numbers:
        with suppress(pa.ArrowException, OverflowError, UnicodeError):
            return pa.array(values).type
    return pa.string()


def _common_type(first: pa.DataType, second: pa.DataType) -> pa.DataType:
    schemas = [pa.schema({"column": each}) for each in (first, second)]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return pa.string()


def common_schema(schemas: Sequence[pa.Schema]) -> pa.Schema:
    """The columns of several tables, matched by their names."""
    if all(schema.equals(schemas[0]) for schema in schemas):
        return schemas[0]
    types: dict[str, pa.DataType] = {}
    for schema in schemas:
        if len(set(schema.names)) < len(schema):
            raise InputError(
                "The files have different columns, and one has two columns of the same name. "
                "Give each column a name of its own."
            )
        for field in schema:
            types[field.name] = _common_type(types.get(field.name, field.type), field.type)
    return pa.schema(types)


def _storable(kind: pa.DataType) -> pa.DataType:
    """Use string for a column with no value, and for empty objects, which Parquet cannot hold."""
    return pa.string() if kind == pa.null() or "struct<>" in str(kind) else kind


def _full_rows(table: Table, width: int, keeps_ragged: bool) -> Iterator[tuple[int, list[Any]]]:
    """Yield the numbered rows, padded to `width`, without those that only space the file out."""
    held_back: list[int] = []
    for number, cells in table.rows:
        blank = is_blank(cells)
        # In a text file of one column, a blank line is an empty text.
        if blank and table.kind in ("csv", "tsv") and width > 1 and len(cells) != width:
            continue
        if blank and table.kind == "workbook":  # A sheet often ends in rows with only a format.
            held_back.append(number)
            continue
        if len(cells) > width and keeps_ragged:
            cells = [*cells[: width - 1], table.delimiter.join(cells[width - 1 :])]
        if len(cells) > width:
            raise InputError(
                f"{table.path}, row {number} has {len(cells)} cells, and the header {width}. Quote "
                "cells that hold the delimiter, or give --delimiter."
            )
        if 0 < len(cells) < len(table.header) and not keeps_ragged:
            log.warning(
                "%s, row %d is short of cells. They are taken as empty.", table.path, number
            )
        yield from ((earlier, [None] * width) for earlier in held_back)
        held_back = []
        yield number, [*cells, *[None] * (width - len(cells))]


@dataclass(frozen=True)
class TableCopy:
    """A user's table, which can be read more than once.

    Attributes:
        path: The file, folder or DataFrame.
        columns: Where the texts and the features are, and what the user has said about the file.
        keeps_ragged_rows: Whether a row with too many cells is copied, with the surplus in its
            last cell, and not refused. Labelled data leaves such rows out, and has said so.
    """

    path: Source
    columns: Columns
    keeps_ragged_rows: bool = False

    @property
    def _wanted(self) -> list[str]:
        return [*self.columns.text, *self.columns.feature]

    def schema(self, infer_types: bool) -> pa.Schema:
        """Return the columns. Those of a workbook that have cells but no heading are named "".

        Args:
            infer_types: Whether to read the whole table to find each column's type. Otherwise only
                Parquet's columns have a type other than string.
        """
        with _without_warnings():
            with open_table(self.path, self._wanted, self.columns) as table:
                if table.schema is not None:
                    return table.schema
                names = list(table.header)
                if table.kind == "workbook":
                    widths = (len(cells) for _, cells in table.rows if not is_blank(cells))
                    names += [""] * (max(widths, default=0) - len(names))
            types = [pa.null()] * len(names)
            if infer_types and table.kind not in ("csv", "tsv"):
                for chunk in chunks(cells for _, cells in self.rows(len(names))):
                    columns = zip(*chunk, strict=True)
                    types = list(map(_common_type, types, map(_type_of, columns)))
        return pa.schema(zip(names, map(_storable, types), strict=True))

    def rows(self, width: int) -> Iterator[tuple[str, list[Any]]]:
        """Yield each row's text, and its cells padded to `width`."""
        return ((text, cells) for _, text, cells in self.rows_with_ids(width))

    def rows_with_ids(self, width: int) -> Iterator[tuple[int | str, str, list[Any]]]:
        """Yield the same as `rows`, after the id that `LabelledTable` gives the row.

        A workbook's numbers, dates and booleans come as `SheetCell`s.
        """
        with open_table(self.path, self._wanted, self.columns) as table:
            places = [place for name in self.columns.text for place in table.places(name)]
            features = list(map(table.place, self.columns.feature))
            id_place = table.place(table.id_column) if table.id_column else None
            stored_rows = enumerate(self._sheet_rows() if table.kind == "workbook" else (), 1)
            for number, cells in _full_rows(table, width, self.keeps_ragged_rows):
                text = with_cells(joined_text(cells, places), (cells[n] for n in features))
                row_id = number if id_place is None else valid_unicode(cells[id_place])
                stored = next((row for position, row in stored_rows if position == number), ())
                for place, cell in enumerate(stored[:width]):
                    if not isinstance(cell.value, str | None):
                        cells[place] = SheetCell(cell.value, cell.number_format, cells[place])
                yield row_id, text, cells

    def _sheet_rows(self) -> Iterator[Sequence[Any]]:
        """Return openpyxl's own cells of the table's sheet. The reader gives only how they look."""
        import openpyxl

        assert isinstance(self.path, Path)
        with open_bytes(self.path) as file, warnings.catch_warnings(action="ignore"):
            book = openpyxl.load_workbook(io.BytesIO(file.read()), read_only=True, data_only=True)
        *others, last = [sheet.title for sheet in book.worksheets]
        sheet = book[self.columns.sheet or next(filter(self._is_on_sheet, others), last)]
        sheet.reset_dimensions()
        return iter(sheet.iter_rows())

    def _is_on_sheet(self, name: str) -> bool:
        dialect = self.columns.model_copy(update={"sheet": name})
        try:
            with open_table(self.path, self._wanted, dialect):
                return True
        except InputError:
            return False
