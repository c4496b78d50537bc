"""Picking the text, label, split and group cells out of one table."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import Field, model_validator

from labelspace.errors import InputError
from labelspace.io.cells import joined_text, valid_unicode
from labelspace.io.label_cells import (
    BadLabel,
    LabelCell,
    UnusableRow,
    class_name,
    flagged_labels,
    label_cell,
)
from labelspace.io.readers.base import MAX_CHARACTERS, SPLIT_NAMES, is_blank
from labelspace.io.tables import Dialect, Table, as_text, open_table

__all__ = ["Columns", "LabelledTable", "Record", "joined_text"]

_text_label_cell = lru_cache(4096)(label_cell)


class Columns(Dialect):
    """Which columns of a table hold the texts and the labels, and how labels are written."""

    text: tuple[str, ...] = Field(
        ("text",), min_length=1, description="Columns that are joined into the text."
    )
    label: tuple[str, ...] = Field(
        ("label",), min_length=1, description="The label column, or one per level, top first."
    )
    label_columns: tuple[str, ...] = Field(
        (), description="Instead of `label`: one column per label, holding 0/1 or the like."
    )
    path_sep: str | None = Field(
        None, min_length=1, description="Separator between the levels of a label."
    )
    label_sep: str | None = Field(
        None, min_length=1, description="Separator between several labels in one cell."
    )
    keep_unlabelled: bool = Field(
        False, description="Keep texts with no label, as examples to which no label applies."
    )
    merge_rows: bool = Field(False, description="Merge the labels of rows with the same text.")
    split: str | None = Field(None, description="Column that holds train, valid or test.")
    group: str | None = Field(
        None, description="Column that groups rows. A group is never divided between splits."
    )

    @model_validator(mode="after")
    def _do_not_conflict(self) -> Self:
        if self.path_sep and self.path_sep == self.label_sep:
            raise ValueError("--path-sep and --label-sep are the same. Give each its own separator")
        if self.label_columns and self.label != ("label",):
            raise ValueError("give either --label or --label-columns")
        return self


class Record(NamedTuple):
    """A row whose label cells are not interpreted yet. Its id is its number, or its file's name."""

    id: int | str
    text: str
    cells: tuple[LabelCell, ...]
    split: str
    group: str


class LabelledTable:
    """The usable rows of one file or folder.

    Attributes:
        records: The rows that have a text.
        skipped: The ids of the other rows, by the reason for leaving them out.
    """

    def __init__(self, path: Path, columns: Columns) -> None:
        self.path, self.columns = path, columns
        self.records: list[Record] = []
        self.skipped: dict[str, list[int | str]] = defaultdict(list)
        self._distinct_cells: dict[tuple[LabelCell, ...], tuple[LabelCell, ...]] = {}
        self._has_nested_text = False
        labels = columns.label_columns or columns.label
        wanted = [*columns.text, *labels, *filter(None, (columns.split, columns.group))]
        with open_table(path, wanted, columns) as table:
            self._locate_columns(table, labels)
            for number, cells in table.rows:
                if not is_blank(cells):
                    self._add_row(table, number, cells)
        if self._has_nested_text:
            logging.getLogger("labelspace").warning(
                "%s: some texts are nested objects, and are read as JSON. To read one field, name "
                "it with dots, as in --text data.text.",
                path,
            )

    def error(self, row: int | str, fault: object) -> InputError:
        """An error that names the file and the row."""
        return InputError(f"{self.path}, row {row}: {fault}.")

    def _locate_columns(self, table: Table, labels: Sequence[str]) -> None:
        self._texts = [table.place(name) for name in self.columns.text]
        self._labels = [table.place(name) for name in labels]
        if set(self._texts) & set(self._labels):
            raise InputError(
                f"{self.path}: one column is given as both --text and --label. Choose one."
            )
        split = self.columns.split or table.split_column
        optional = (table.id_column, split, self.columns.group, table.annotated_column)
        self._id, self._split, self._group, self._annotated = (
            table.place(name) if name else None for name in optional
        )

    def _add_row(self, table: Table, number: int, cells: Sequence[Any]) -> None:
        row_id = number if self._id is None else valid_unicode(cells[self._id])
        try:
            text = self._text(table, cells)
            labels = self._label_cells(table, cells)
            split = self._optional_cell(table, cells, self._split).lower()
            if split and split not in SPLIT_NAMES:
                raise BadLabel(f"its split is {split!r:.80}. Use train, valid or test")
        except UnusableRow as reason:
            self.skipped[str(reason)].append(row_id)
        except BadLabel as fault:
            raise self.error(row_id, fault) from fault
        else:
            if len(text) > MAX_CHARACTERS:
                limit = f"{MAX_CHARACTERS:,} characters, which is the limit"
                raise self.error(row_id, f"its text has over {limit}. Shorten it")
            group = self._optional_cell(table, cells, self._group)
            self.records.append(Record(row_id, text, labels, SPLIT_NAMES.get(split, ""), group))

    def _text(self, table: Table, cells: Sequence[Any]) -> str:
        width = len(table.header)
        if len(cells) != width:
            raise UnusableRow(
                f"with other than the header's {width} cells (quote cells that hold the delimiter, "
                "or give --delimiter)"
            )
        pairs = zip(cells, table.header, strict=False)
        if not self.columns.no_header and all(as_text(a).strip() == b for a, b in pairs):
            raise UnusableRow("repeating the header")
        if self._annotated is not None and not cells[self._annotated]:
            raise UnusableRow("with no annotation")
        if not (text := joined_text(cells, self._texts)):
            raise UnusableRow("with no text")
        if text.startswith("{") and not all(isinstance(cells[n], str) for n in self._texts):
            self._has_nested_text = True
        return text

    @staticmethod
    def _cell(table: Table, cells: Sequence[Any], place: int) -> Any:
        names = table.class_names.get(table.header[place])
        return class_name(cells[place], names) if names else cells[place]

    def _optional_cell(self, table: Table, cells: Sequence[Any], place: int | None) -> str:
        if place is None:
            return ""
        return valid_unicode(as_text(self._cell(table, cells, place)).strip())

    def _label_cells(self, table: Table, cells: Sequence[Any]) -> tuple[LabelCell, ...]:
        if self.columns.label_columns:
            flags = zip(self.columns.label_columns, self._labels, strict=True)
            found = [flagged_labels({name: cells[place] for name, place in flags})]
        else:
            values = [self._cell(table, cells, place) for place in self._labels]
            found = [_text_label_cell(v) if isinstance(v, str) else label_cell(v) for v in values]
        key = tuple(found)
        return self._distinct_cells.setdefault(key, key)  # Rows with equal labels share one tuple.
