"""The one step from rows of label cells to paths, for every format and for Python's values.

Some cells cannot be judged alone: `[0, 1]` may be two class numbers or a row of an indicator
matrix, and `1.0` is the class `1` only among whole numbers. So the step takes all the different
rows of cells at once.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence

from labelspace.data.taxonomy import EMPTY_LEVEL, MAX_LEVELS, SEPARATOR, LabelPath
from labelspace.io.label_cells import (
    UNKNOWN_MARK,
    WHOLE_NUMBER,
    BadCell,
    LabelCell,
    as_flag,
    flagged_labels,
    pooled,
    read_column,
)
from labelspace.io.options import Columns

MAX_LABEL_CHARACTERS = 1000
MAX_SHARE_WITH_REPEATS = 0.03
NO_TOP_LEVEL = "with an empty level above a filled one"
UNEQUAL_COUNTS = "with unequal numbers of labels in the label columns"
NAMES_ONCE = ". Columns of label names are read too, if no row has a name twice or a 0 for none"

Cells = tuple[LabelCell, ...]
"""The label cells of one row."""


def _hold_names(rows: Mapping[Cells, int]) -> bool:
    """Whether `label_columns` hold the names of labels, and not a mark for each label.

    Marks that we do not know, such as `ja` and `nein` or ratings, must not pass for names. They
    repeat within a row, or are the same in every row.
    """
    filled = [[cell for cell in cells if cell] for cells in rows]
    values = Counter(cell for cells in filled for cell in cells if isinstance(cell, str))
    marks = sum(n for value, n in values.items() if as_flag(value) is not None)
    are_scores = any(re.fullmatch(r"0[.,]\d*[1-9]\d*", value) for value in values)
    has_filler = "-1" in values or ("0" in values and not all(map(WHOLE_NUMBER.fullmatch, values)))
    pairs = zip(filled, rows.values(), strict=True)
    repeats = sum(count for cells, count in pairs if len(set(cells)) < len(cells))
    return (
        marks <= values.total() / 2
        and not (are_scores or has_filler)
        and repeats <= MAX_SHARE_WITH_REPEATS * sum(rows.values())
        and len({frozenset(cells) for cells in filled if cells}) > 1
    )


def _check_limits(path: LabelPath) -> None:
    if len(path) > MAX_LEVELS:
        raise BadCell(f"a label has over {MAX_LEVELS} levels, which is the limit. Check --path-sep")
    if max(map(len, path)) > MAX_LABEL_CHARACTERS:
        raise BadCell(
            f"a label is over the limit of {MAX_LABEL_CHARACTERS:,} characters. Check --label"
        )


class LabelPaths:
    """The labels of each different row of label cells.

    Args:
        rows: The different rows, with a cell for each label column, and how often each occurs.
        columns: How the labels are written.

    Attributes:
        paths: The paths of each usable row. A row with no label has none.
        unusable: Why each other row is left out.
        spelling: How the data writes each separator, with its spaces, for `predict` to copy.

    Raises:
        BadCell: For a row that stops the reading. Its `cell` is that row.

    >>> found = LabelPaths({("1.0", "a;b"): 1, ("2", ""): 9}, Columns(label_sep=";"))
    >>> list(found.paths.values())
    [[('1', 'a'), ('1', 'b')], [('2',)]]
    """

    def __init__(self, rows: Mapping[Cells, int], columns: Columns) -> None:
        self.columns = columns
        self.paths: dict[Cells, list[LabelPath]] = {}
        self.unusable: dict[Cells, str] = {}
        self.spelling: dict[str, str] = {}
        interpret = self._label_columns if columns.label_columns else self._level_columns
        for cells, levels in zip(rows, interpret(rows), strict=True):
            try:
                self._add(cells, levels)
            except BadCell as fault:
                raise BadCell(str(fault), cells) from fault
        self._drop_decimal_zeros()

    def _label_columns(self, rows: Mapping[Cells, int]) -> Iterator[Cells]:
        names = self.columns.label_columns
        are_names = _hold_names(rows)
        for cells in rows:
            if are_names or any(isinstance(cell, tuple) for cell in cells):
                yield (pooled(cells, self.columns.label_sep),)
                continue
            try:
                yield (flagged_labels(dict(zip(names, cells, strict=True))),)
            except BadCell as fault:
                hint = "" if UNKNOWN_MARK in str(fault) else NAMES_ONCE
                raise BadCell(f"{fault}{hint}", cells) from fault

    def _level_columns(self, rows: Collection[Cells]) -> Iterator[Cells]:
        meanings = []
        for level, column in enumerate(zip(*rows, strict=True)):
            try:
                meanings.append(read_column(dict.fromkeys(column), self.columns.label_sep))
            except BadCell as fault:
                row = next(cells for cells in rows if cells[level] == fault.cell)
                raise BadCell(str(fault), row) from fault
        for cells in rows:
            yield tuple(meaning[cell] for meaning, cell in zip(meanings, cells, strict=True))

    def _split(self, text: str, kind: str) -> list[str]:
        separator = getattr(self.columns, kind)
        if not separator or separator not in text:
            return [text]
        if kind not in self.spelling:
            self.spelling[kind] = re.findall(f" ?{re.escape(separator)} ?", text)[0]
        return [part.strip() for part in text.split(separator)]

    def _partial_paths(self, cell: LabelCell) -> list[list[str]]:
        """The levels that each label of one cell adds to its path."""
        labels = self._split(cell, "label_sep") if isinstance(cell, str) else cell
        paths = [[label] if isinstance(label, str) else label for label in labels if label]
        split = [
            [name for part in path for name in self._split(part, "path_sep")] for path in paths
        ]
        return split or [[""]]

    def _add(self, cells: Cells, levels: Sequence[LabelCell]) -> None:
        """Join the levels. A cell with one label is shared by all the labels of the other cells."""
        columns = [self._partial_paths(cell) for cell in levels]
        counts = {len(column) for column in columns} - {1}
        if len(counts) > 1:
            self.unusable[cells] = UNEQUAL_COUNTS
            return
        paths = []
        for place in range(max(counts, default=1)):
            names = [name for column in columns for name in column[place % len(column)]]
            while names and not names[-1]:
                names.pop()
            if names and not names[0]:
                self.unusable[cells] = NO_TOP_LEVEL
                return
            if path := tuple(name or EMPTY_LEVEL for name in names):
                _check_limits(path)
                paths.append(path)
        self.paths[cells] = paths

    def _drop_decimal_zeros(self) -> None:
        """Read `1.0` as `1` at each level that has only whole numbers. Then split codes."""
        different = {path for paths in self.paths.values() for path in paths}
        names = {(depth, name) for path in different for depth, name in enumerate(path)}
        with_words = {
            depth
            for depth, name in names
            if name != EMPTY_LEVEL and not WHOLE_NUMBER.fullmatch(name)
        }
        final = {
            path: self._split_code(
                tuple(x if n in with_words else x.removesuffix(".0") for n, x in enumerate(path))
            )
            for path in different
        }
        for cells, paths in self.paths.items():
            self.paths[cells] = list(dict.fromkeys(final[path] for path in paths))

    def _split_code(self, path: LabelPath) -> LabelPath:
        code = path[0]
        if path[1:] or SEPARATOR in code:  # It is a path already, such as an answer of ours.
            return path
        return (*(code[:length] for length in self.columns.code_levels if length < len(code)), code)
