"""Picking the text, feature, label, split, group and time cells out of one table."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from labelspace.errors import InputError
from labelspace.exported.cells import joined_text, valid_unicode
from labelspace.exported.feature_columns import with_cells
from labelspace.io.label_cells import BadCell, LabelCell, as_flag, class_name, label_cell, pooled
from labelspace.io.label_paths import Cells
from labelspace.io.options import Columns
from labelspace.io.readers.base import MAX_CHARACTERS, SPLIT_NAMES, is_blank
from labelspace.io.readers.frames import Source
from labelspace.io.tables import Table, as_text, open_table

MAX_HEADER_ROWS = 3
NO_TEXT = "with no text"

_text_label_cell = lru_cache(4096)(label_cell)


class Record(NamedTuple):
    """A row whose label cells are not interpreted yet. Its id is its number, or its file's name."""

    id: int | str
    text: str
    cells: Cells
    split: str
    group: str
    time: str


class LabelledTable:
    """The usable rows of one source.

    Args:
        source: A file, a folder or a DataFrame.
        columns: Where its texts and labels are.
        needs_group: Whether the table is refused if it lacks the column `columns.group`.

    Attributes:
        records: The rows that have a text.
        skipped: The ids of the other rows, by the reason for leaving them out.
    """

    def __init__(self, source: Source, columns: Columns, needs_group: bool = True) -> None:
        self.source, self.columns = source, columns
        self.records: list[Record] = []
        self.skipped: dict[str, list[int | str]] = defaultdict(list)
        self._distinct_cells: dict[Cells, Cells] = {}
        self._has_nested_text = False
        labels = columns.label_columns or columns.label
        others = (columns.split, columns.group if needs_group else None, columns.time)
        wanted = [*columns.text, *columns.feature, *filter(None, others)]
        with open_table(source, wanted, columns, labels) as table:
            self._locate_columns(table, labels)
            filled = (row for row in table.rows if not is_blank(row[1]))
            for count, (number, cells) in enumerate(filled, 1 + columns.skip_rows):
                row_id = number if self._id is None else valid_unicode(cells[self._id])
                try:
                    self._add_row(table, row_id, cells)
                except BadCell as fault:
                    may_be_header = table.is_grid and 1 < count <= MAX_HEADER_ROWS
                    hint = f". If the header goes on to this row, --skip-rows {count} leaves it out"
                    raise self.error(row_id, f"{fault}{hint if may_be_header else ''}") from fault
        if self._has_nested_text:
            logging.getLogger("labelspace").warning(
                "%s: some texts are nested objects, and are read as JSON. To read one field, name "
                "it with dots, as in --text data.text.",
                source,
            )

    def error(self, row: int | str, fault: object) -> InputError:
        """An error that names the source and the row."""
        return InputError(f"{self.source}, row {row}: {fault}.")

    def _locate_columns(self, table: Table, labels: Sequence[str]) -> None:
        columns = self.columns
        self._texts = [place for name in columns.text for place in table.places(name)]
        self._features = list(map(table.place, columns.feature))
        self._labels = [table.places(name) for name in table.label_names(labels)]
        self._padding = ("",) * (len(labels) - len(self._labels))
        if not set(self._texts).isdisjoint(place for each in self._labels for place in each):
            raise InputError(
                f"{self.source}: one column is given as both --text and --label. Choose one."
            )
        group = columns.group if columns.group and table.has(columns.group) else None
        split = columns.split or table.split_column
        optional = (table.id_column, split, group, columns.time, table.annotated_column)
        self._id, self._split, self._group, self._time, self._annotated = (
            table.place(name) if name else None for name in optional
        )

    def _add_row(self, table: Table, row_id: int | str, cells: Sequence[Any]) -> None:
        text = "" if (fault := self._fault(table, cells)) else joined_text(cells, self._texts)
        if not text:
            self.skipped[fault or NO_TEXT].append(row_id)
            return
        if len(text) > MAX_CHARACTERS:
            limit = f"{MAX_CHARACTERS:,} characters, which is the limit"
            raise self.error(row_id, f"its text has over {limit}. Shorten it")
        if text.startswith("{") and not all(isinstance(cells[n], str) for n in self._texts):
            self._has_nested_text = True
        labels = (*(self._label_cell(table, cells, each) for each in self._labels), *self._padding)
        labels = self._distinct_cells.setdefault(labels, labels)  # Equal rows share one tuple.
        split, group, time = (
            "" if place is None else valid_unicode(as_text(_named(table, cells, place)).strip())
            for place in (self._split, self._group, self._time)
        )
        if split and split.lower() not in SPLIT_NAMES:
            raise BadCell(f"its split is {split.lower()!r:.80}. Use train, valid or test")
        split = SPLIT_NAMES.get(split.lower(), "")
        text = with_cells(text, (cells[place] for place in self._features))
        self.records.append(Record(row_id, text, labels, split, group, time))

    def _fault(self, table: Table, cells: Sequence[Any]) -> str:
        """Why a row is left out, worded as the end of "left out N rows ...", or else nothing."""
        if len(cells) != len(table.header):
            return (
                f"with other than the header's {len(table.header)} cells (quote cells that hold "
                "the delimiter, or give --delimiter)"
            )
        pairs = zip(cells, table.header, strict=True)
        if not self.columns.no_header and all(as_text(a).strip() == b for a, b in pairs):
            return "repeating the header"
        if self._annotated is not None and not cells[self._annotated]:
            return "with no annotation"
        return ""

    def _label_cell(self, table: Table, cells: Sequence[Any], places: list[int]) -> LabelCell:
        """The cell of one label column. Columns that share a name each hold one of the labels."""
        may_be_marks = bool(self.columns.label_columns)
        values = (_named(table, cells, place, may_be_marks) for place in places)
        found = [_text_label_cell(v) if isinstance(v, str) else label_cell(v) for v in values]
        if not found[1:]:
            return found[0]
        if may_be_marks and None not in map(as_flag, found):
            return next(filter(as_flag, found), found[0])
        return pooled(found, self.columns.label_sep)


def _named(table: Table, cells: Sequence[Any], place: int, may_be_mark: bool = False) -> Any:
    """A cell, with its class number replaced by the name. Two classes may stay a 0 and a 1."""
    names = table.class_names.get(table.header[place])
    is_named = names and not (may_be_mark and len(names) == 2)
    return class_name(cells[place], names or ()) if is_named else cells[place]
