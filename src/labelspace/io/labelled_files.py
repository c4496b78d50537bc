"""Reading all the files of a user's data set into labelled rows."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from labelspace.data.copies import normal_form
from labelspace.data.rows import Row
from labelspace.data.taxonomy import MAX_LEVELS, SEPARATOR, LabelPath
from labelspace.errors import InputError, preview
from labelspace.io.hierarchy import Hierarchy
from labelspace.io.label_cells import BadLabel, LabelCell, PathBuilder, UnusableRow, read_column
from labelspace.io.labelled import Columns, LabelledTable
from labelspace.io.tables import format_from_ending

MAX_LABEL_CHARACTERS = 1000
NO_LABEL = "with no label"
SPLIT_FILES = {"valid_file": "valid", "test_file": "test"}
log = logging.getLogger("labelspace")


def columns_for(path: Path, main: Path, columns: Columns) -> Columns:
    """The options for a valid or test file, whose own ending may name another format."""
    changes: dict[str, None] = {"split": None}
    if format_from_ending(path) not in (None, format_from_ending(main)):
        changes |= {"format": None, "delimiter": None}
    return columns.model_copy(update=changes)


def _merged(rows: Iterable[Row]) -> list[Row]:
    """One row per text within each split and group, with the id and the spelling of the first."""
    found: dict[tuple[str, str, str], tuple[Row, list[LabelPath]]] = {}
    for row in rows:
        _, paths = found.setdefault((row.split, row.group, normal_form(row.text)), (row, []))
        paths += row.paths
    return [row._replace(paths=list(dict.fromkeys(paths))) for row, paths in found.values()]


def _check_limits(paths: Iterable[LabelPath]) -> None:
    for path in paths:
        if len(path) > MAX_LEVELS:
            raise BadLabel(
                f"a label has over {MAX_LEVELS} levels, which is the limit. Check --path-sep"
            )
        if max(map(len, path)) > MAX_LABEL_CHARACTERS:
            raise BadLabel(
                f"a label is over the limit of {MAX_LABEL_CHARACTERS:,} characters. Check --label"
            )


class LabelledFiles:
    """The labelled rows of a data set. Rows that are left out are logged as warnings.

    Args:
        columns: Where the texts and labels are.
        paths: A path for `file`, and optionally for `valid_file`, `test_file` and `hierarchy`.

    Attributes:
        rows: The rows of all the files. An id is a row's number, or within a folder its file's
            name. In a valid or test file it starts with `valid-` or `test-`.
        skipped: The ids of the rows that were left out, by the reason.
        nodes: The paths in the hierarchy, including those that no row has.
        descriptions: The descriptions in the hierarchy, by node name.
        spelling: How the files write their separators.

    >>> _ = Path("t.csv").write_text("text,label\\nlost card,Money/card\\n")
    >>> LabelledFiles(Columns(path_sep="/"), {"file": Path("t.csv")}).rows
    [Row(id='2', text='lost card', paths=[('Money', 'card')], split='', group='')]
    """

    def __init__(self, columns: Columns, paths: Mapping[str, Path]) -> None:
        self._columns = columns
        self._hierarchy = Hierarchy.read(paths["hierarchy"]) if "hierarchy" in paths else None
        self.nodes = list(self._hierarchy.paths.values()) if self._hierarchy else []
        self.descriptions = self._hierarchy.descriptions if self._hierarchy else {}
        self._builder = PathBuilder(columns.path_sep, columns.label_sep)
        self.spelling = self._builder.spelling
        self._misplaced: dict[str, None] = {}

        main = paths["file"]
        tables = {"": LabelledTable(main, columns)}
        for key, split in SPLIT_FILES.items():
            if key in paths:
                tables[split] = LabelledTable(paths[key], columns_for(paths[key], main, columns))
        self._meanings = self._read_label_columns(list(tables.values()))

        self.rows: list[Row] = []
        self.skipped: dict[str, list[int | str]] = {}
        for split, table in tables.items():
            rows = list(self._rows(table, split))
            self._report_skipped(table, split, rows)
            self.rows += _merged(rows) if columns.merge_rows else rows
        if self._hierarchy and self._misplaced:
            message = "%s has other parents than the label columns give for %s. It is followed."
            log.warning(message, self._hierarchy.source, preview(self._misplaced))

    def _read_label_columns(self, tables: list[LabelledTable]) -> list[dict[LabelCell, LabelCell]]:
        """Each label column is read in one way over all the files."""
        distinct = {record.cells: None for table in tables for record in table.records}
        meanings = []
        for level, cells in enumerate(zip(*distinct, strict=True)):
            try:
                meanings.append(read_column(dict.fromkeys(cells), self._columns.label_sep))
            except BadLabel as fault:
                errors = (
                    table.error(record.id, fault)
                    for table in tables
                    for record in table.records
                    if record.cells[level] == fault.cell
                )
                raise next(errors) from fault
        return meanings

    def _paths(self, cells: tuple[LabelCell, ...]) -> list[LabelPath]:
        levels = [meaning[cell] for meaning, cell in zip(self._meanings, cells, strict=True)]
        paths = self._builder.paths(levels)
        if not paths and not self._columns.keep_unlabelled:
            raise UnusableRow(NO_LABEL)
        _check_limits(paths)
        if self._hierarchy is None:
            return paths
        placed = []
        for path in paths:
            if (full_path := self._hierarchy.paths.get(path[-1])) is None:
                raise BadLabel(f"{path[-1]!r:.80} is not in {self._hierarchy.source}. Add it there")
            if not set(path) <= set(full_path):
                self._misplaced[SEPARATOR.join(path)] = None
            placed.append(full_path)
        return list(dict.fromkeys(placed))

    def _rows(self, table: LabelledTable, split: str) -> Iterator[Row]:
        known: dict[tuple[LabelCell, ...], list[LabelPath]] = {}
        prefix = f"{split}-" if split else ""
        for row_id, text, cells, own_split, group in table.records:
            try:
                if cells not in known:
                    known[cells] = self._paths(cells)
            except UnusableRow as reason:
                table.skipped[str(reason)].append(row_id)
            except BadLabel as fault:
                raise table.error(row_id, fault) from fault
            else:
                yield Row(f"{prefix}{row_id}", text, known[cells], split or own_split, group)

    def _report_skipped(self, table: LabelledTable, split: str, rows: list[Row]) -> None:
        reports = {}
        for reason, ids in table.skipped.items():
            noun = "rows" if len(ids) > 1 else "row"
            reports[reason] = f"left out {len(ids):,} {noun} {reason}: {noun} {preview(ids, 20)}"
            unique_ids = [f"{split}-{each}" for each in ids] if split else ids
            self.skipped.setdefault(reason, []).extend(unique_ids)
        if not any(row.paths for row in rows):
            nothing = "no row has a label" if rows else "it has nothing below its header"
            why = "; ".join(reports.values()) or nothing
            raise InputError(
                f"{table.path} has no usable row: {why}. Each needs a text and a label."
            )
        for reason, report in reports.items():
            cure = " To keep texts to which no label applies, add --keep-unlabelled."
            log.warning("%s: %s.%s", table.path, report, cure if reason == NO_LABEL else "")
