"""The one reader of labelled data: files, DataFrames and Python's values all end up here."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from labelspace.data.copies import input_form
from labelspace.data.rows import Row, taxonomy_of
from labelspace.data.taxonomy import EMPTY_LEVEL, SEPARATOR, LabelPath, Taxonomy
from labelspace.errors import InputError, preview
from labelspace.io import left_out
from labelspace.io.dates import read_times
from labelspace.io.hierarchy import Hierarchy
from labelspace.io.label_cells import BadCell
from labelspace.io.label_map import LabelMap
from labelspace.io.label_paths import LabelPaths
from labelspace.io.labelled import LabelledTable, Record
from labelspace.io.options import Columns, DataOptions
from labelspace.io.readers.base import MissingColumns
from labelspace.io.readers.frames import Source
from labelspace.io.reading import Reading, reading_notes
from labelspace.io.suggest import describe_columns
from labelspace.io.table_copy import TableCopy
from labelspace.io.tables import format_from_ending

T = TypeVar("T")
SPLIT_PREFIXES = {"valid-": "valid", "test-": "test"}


def _sources(options: DataOptions) -> Iterator[tuple[str, Source, Columns]]:
    """Each source of rows, after the prefix of its rows' ids, and with its own options."""

    def format_of(source: Source) -> str | None:
        return format_from_ending(source) if isinstance(source, Path) else "frame"

    roles, columns = options.by_role, options.columns
    sources = {role: source for role, source in roles.items() if "file" in role}
    formats = list(map(format_of, sources.values()))
    first = next((name for name in formats if name != "frame"), None)
    # --format and --delimiter are about the first file, and those with the same ending.
    described = "json" if columns.format == "label-studio" and "json" in formats else first
    for role, source in sources.items():
        prefix = "" if role == "file" else role.removesuffix("_file") + "-"
        changes: dict[str, Any] = {"split": None, "time": None} if prefix in SPLIT_PREFIXES else {}
        if format_of(source) not in (None, described):
            changes |= {"format": None, "delimiter": None}
        yield prefix, source, columns.model_copy(update=changes)


def _merged(rows: Iterable[Row]) -> list[Row]:
    """One row per input within each split and group, with the id and the spelling of the first."""
    found: dict[object, tuple[Row, list[LabelPath]]] = {}
    for row in rows:
        _, paths = found.setdefault((row.split, row.group, input_form(row.text)), (row, []))
        paths += row.paths
    return [row._replace(paths=list(dict.fromkeys(paths))) for row, paths in found.values()]


class LabelledData:
    """The labelled rows of a data set. `read_labelled` makes it.

    Attributes:
        options: The sources, and the options that they were read with.
        rows: The rows of all the sources. An id is a row's number, or within a folder its file's
            name. After the first source it starts with `file2-`, `valid-`, `test-` or the like.
        skipped: The ids of the rows that were left out, by the reason.
        warnings: What was logged about the rows.
        nodes: The paths in the hierarchy, including those that no row has.
        descriptions: The descriptions in the hierarchy, by node name.
        label_map: The map that was applied to the rows, if there is one.
        notes: How the data was read and writes its separators, for a model to store.
    """

    def __init__(self, options: DataOptions, reading: Reading | None, needs_group: bool) -> None:
        self.options, self.name = options, options.name
        self.warnings: list[str] = []
        self.nodes: list[LabelPath] = []
        self.descriptions: dict[str, str] = {}
        self.label_map: LabelMap | None = None
        self._tables = {
            prefix: LabelledTable(source, own, needs_group)
            for prefix, source, own in _sources(options)
        }
        labels = self._judged(lambda row: row.cells, lambda rows: LabelPaths(rows, options.columns))
        aliases = self._place(labels, reading)
        self.notes: dict[str, Any] = labels.spelling | reading_notes(options.columns, aliases)
        times = self._judged(lambda row: row.time, lambda cells: read_times([*filter(None, cells)]))

        self.skipped: dict[str, list[int | str]] = {}
        parts = {prefix: list(self._rows(prefix, labels, times)) for prefix in self._tables}
        self._report_skipped(parts)
        self.rows = [row for rows in parts.values() for row in rows]
        if options.columns.merge_rows:
            self.rows = _merged(self.rows)
        if options.columns.time:
            self._report_undated()
        del self._tables

    @cached_property
    def taxonomy(self) -> Taxonomy:
        """The tree of the labels. It is refused if there are fewer than two."""
        try:
            return taxonomy_of(self.rows, self.nodes, self.descriptions)
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    @property
    def tables(self) -> dict[str, TableCopy]:
        """Each source with all its rows and cells, by the prefix of its rows' ids."""
        return {
            prefix: TableCopy(source, own, keeps_ragged_rows=True)
            for prefix, source, own in _sources(self.options)
        }

    def _warn(self, message: str) -> None:
        self.warnings.append(message)
        logging.getLogger("labelspace").warning("%s", message)

    def _error_at(self, is_wrong: Callable[[Record], bool], fault: object) -> InputError:
        """An error that names the first wrong row."""
        tables = self._tables.values()
        return next(t.error(row.id, fault) for t in tables for row in t.records if is_wrong(row))

    def _judged(self, cell: Callable[[Record], Any], judge: Callable[[Any], T]) -> T:
        """Judge the different cells of all the sources together, so that all are read one way."""
        try:
            return judge(Counter(cell(row) for t in self._tables.values() for row in t.records))
        except BadCell as fault:
            wrong = fault.cell
            raise self._error_at(lambda row: cell(row) == wrong, fault) from fault

    def _place(self, labels: LabelPaths, reading: Reading | None) -> dict[str, LabelPath]:
        """Move the labels to their paths in the hierarchy or the model, and apply the label map.

        Returns:
            The final path of each name that is not itself that path.
        """
        options = self.options
        written = list(dict.fromkeys(path for paths in labels.paths.values() for path in paths))
        final = {path: path for path in written}
        if tree := options.hierarchy and Hierarchy.read(options.hierarchy):
            final |= {(name,): path for name, path in tree.paths.items()}
            final |= {path: tree.find(path) or path for path in written}
            self.nodes, self.descriptions = tree.nodes, tree.descriptions
            if wrong := [
                SEPARATOR.join(x) for x in written if {*x[:-1]} - {*final[x], EMPTY_LEVEL}
            ]:
                self._warn(
                    f"{tree.source} has other parents than the label columns give for "
                    f"{preview(wrong)}. It is followed."
                )
        if reading:
            final = {path: reading.own_path(placed) for path, placed in final.items()}
        if options.label_map:
            known = [*final.values(), *self.nodes, *(reading.labels if reading else ())]
            mapping = LabelMap.read(options.label_map, options.columns.path_sep).among(known)
            final = {**mapping.moves, **{old: mapping.apply(new) for old, new in final.items()}}
            self.nodes = list(dict.fromkeys(map(mapping.apply, self.nodes)))
            self.label_map, self.descriptions = mapping, mapping.renamed(self.descriptions)
        nodes = {path[:end] for path in self.nodes for end in range(1, len(path) + 1)}
        nodes.update(reading.labels if reading else ())
        if tree and (lost := next((path for path in written if final[path] not in nodes), None)):
            fault = f"{final[lost][-1]!r:.80} is not in {tree.source}. Add it there"
            raise self._error_at(lambda row: lost in labels.paths.get(row.cells, ()), fault)
        for cells, paths in labels.paths.items():
            labels.paths[cells] = list(dict.fromkeys(final[path] for path in paths))
        return {SEPARATOR.join(old): new for old, new in final.items() if old != new}

    def _rows(self, prefix: str, labels: LabelPaths, times: dict[str, float]) -> Iterator[Row]:
        table = self._tables[prefix]
        for row_id, text, cells, split, group, time in table.records:
            paths = labels.paths.get(cells)
            if paths is None or not (paths or table.columns.keep_unlabelled):
                table.skipped[labels.unusable.get(cells, left_out.NO_LABEL)].append(row_id)
            else:
                split = SPLIT_PREFIXES.get(prefix, split)
                yield Row(f"{prefix}{row_id}", text, paths, split, group, times.get(time))

    def _report_skipped(self, parts: dict[str, list[Row]]) -> None:
        """Warn of the rows that are left out, and refuse a split that has no labelled row."""
        labelled = {
            SPLIT_PREFIXES.get(k) for k, rows in parts.items() if any(r.paths for r in rows)
        }
        for prefix, table in self._tables.items():
            reports = left_out.reports(table.skipped)
            if SPLIT_PREFIXES.get(prefix) not in labelled:
                nothing = (
                    "no row has a label" if parts[prefix] else "it has nothing below its header"
                )
                raise InputError(
                    f"{table.source} has no usable row: {'; '.join(reports.values()) or nothing}. "
                    "Each needs a text and a label."
                )
            for reason, ids in table.skipped.items():
                unique_ids = [f"{prefix}{each}" for each in ids] if prefix else ids
                self.skipped.setdefault(reason, []).extend(unique_ids)
                advice = left_out.advice(reason, table, parts[prefix])
                self._warn(f"{table.source}: {reports[reason]}.{advice}")

    def _report_undated(self) -> None:
        rows = [row for row in self.rows if row.split in ("", "train")]
        if undated := [row.id for row in rows if row.time is None]:
            column = self.options.columns.time
            if len(undated) == len(rows):
                raise InputError(f"{self.name}: the column {column!r} is empty. Check --time.")
            self._warn(
                f"{self.name}: rows with no time in {column!r} count as the oldest, and so train "
                f"({len(undated):,}): {preview(undated)}."
            )


def read_labelled(options: DataOptions, reading: Reading | None = None) -> LabelledData:
    """Read labelled data. Rows that are left out are logged as warnings.

    Args:
        options: The sources, and how to read them.
        reading: How a model's training data was read. It fills in the options that the user left
            out, and the labels then come as that model names them.

    Raises:
        InputError: If the data cannot be read. If a column is missing, it describes the others.

    >>> _ = Path("t.csv").write_text("text,label\\nlost card,Money/card\\n")
    >>> row = read_labelled(DataOptions.of("t.csv", path_sep="/")).rows[0]
    >>> row.id, row.text, row.paths
    ('2', 'lost card', [('Money', 'card')])
    """
    told = options
    if reading:
        options = replace(told, columns=reading.completed(told.columns, told.sources[0]))
    try:
        return LabelledData(options, reading, needs_group=bool(told.columns.group))
    except MissingColumns as error:
        if reading:
            raise reading.lacking(error) from None
        if error.path == options.sources[0] and (description := describe_columns(options)):
            raise InputError(f"{error.fault} {description}") from error
        raise
