"""The forms in which Python programs hold labels.

A form turns labels into the cells that a JSON file would have, for the one reader.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from labelspace.data.taxonomy import EMPTY_LEVEL, SEPARATOR, LabelPath
from labelspace.errors import InputError
from labelspace.io.label_cells import BadCell, are_indicator_rows, as_flag, label_cell, label_name
from labelspace.io.label_paths import LabelPaths
from labelspace.io.label_writer import CONTAINERS, LabelWriter
from labelspace.io.options import Columns
from labelspace.io.reading import Reading


def _is_row(value: Any) -> bool:
    return isinstance(value, list | np.ndarray)


def _is_padding(value: Any) -> bool:
    return value == "" if isinstance(value, str) else pd.isna(value) is True


def _without_padding(levels: Any) -> tuple[Any, ...]:
    path = list(levels)
    while path and _is_padding(path[-1]):
        path.pop()
    return tuple(path)


def _switched_on(marks: Iterable[Sequence[Any]]) -> np.ndarray:
    return np.array([[bool(as_flag(str(mark))) for mark in row] for row in marks])


def _are_marks(rows: Iterable[Sequence[Any]]) -> bool:
    """Whether the rows hold a 0 or a 1 for each label."""
    cells = [tuple(map(str, row)) for row in rows]
    try:
        return are_indicator_rows(list(dict.fromkeys(cells)))
    except BadCell as fault:
        position = cells.index(fault.cell)
        raise InputError(f"The label at position {position}: {fault}.") from fault


def _look_like_levels(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether each label has one position in these lists, and always the same label before it."""
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 2:
        return False
    links = {link for row in rows for link in pairwise([None, *row])}
    return len({child for _, child in links}) == len(links)


class LabelForm(LabelWriter):
    """The form in which labels were given. Reading them fills in its attributes.

    >>> form = LabelForm()
    >>> form.read([["Money", "refund"], ["Login", ""]])
    [[('Money', 'refund')], [('Login',)]]
    >>> form.write([[("Login",)]]).tolist()
    [['Login', '']]
    """

    def _text(self, value: Any, row: int) -> str:
        """One label or level as a file would spell it. Its own value is remembered."""
        value = value.item() if isinstance(value, np.generic) else value
        if _is_padding(value):
            return ""
        if not isinstance(value, str | int | float):
            raise InputError(
                f"The label at position {row} is {value!r:.80}. Give a string or a number."
            )
        text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
        if isinstance(self.values.setdefault(text, value), str) != isinstance(value, str):
            raise InputError(f"The label {value} is both a string and a number. Use one type.")
        return text

    def _label(self, label: Any, row: int) -> str | list[str]:
        if not isinstance(label, tuple):
            return self._text(label, row)
        self.tuples |= bool(label)
        return [self._text(level, row) for level in label]

    def _read_matrix(self, labels: Any) -> list[Any]:
        if sparse.issparse(labels) and labels.shape[1] > 1:
            flags = sparse.csr_array(labels, copy=True)
            flags.eliminate_zeros()
            if (flags.data == 1).all():
                return self._read_marks(flags)
        is_frame = isinstance(labels, pd.DataFrame)
        dense = labels.toarray() if sparse.issparse(labels) else labels
        matrix = np.asarray(dense, dtype=object if is_frame else None)
        if matrix.shape[1] == 1:
            return list(matrix[:, 0])
        self.columns = matrix.shape[1]
        # Among marks, a missing value is a blank cell.
        marks = np.where(pd.isna(matrix), 0, matrix) if matrix.dtype.kind in "fO" else matrix
        is_binary = marks.dtype.kind in "biuf" and np.isin(marks, (0, 1)).all()
        values = () if is_binary else set(map(str, marks.flat)) - {"-1", "-1.0"}
        if None in map(as_flag, values) or not (is_binary or _are_marks(marks)):
            return list(map(tuple, matrix))
        if is_frame and all(isinstance(name, str) for name in labels.columns):
            names = list(map(label_name, labels.columns))
            self.names = names if all(names) and len(set(names)) == len(names) else []
        return self._read_marks(marks == 1 if is_binary else _switched_on(marks))

    def _read_marks(self, marks: Any) -> list[Any]:
        flags = sparse.csr_array(marks)
        self.columns, self.indicator = flags.shape[1], True
        paths = self.indicator_paths
        return [[paths[n] for n in flags.indices[a:b]] for a, b in pairwise(flags.indptr)]

    def _read_path_lists(self, rows: list[Any]) -> list[Any]:
        """Each text has a list of paths, which are lists of levels."""
        texts = []
        for number, row in enumerate(rows):
            if not _is_row(row) or not all(map(_is_row, row)):
                raise InputError(
                    f"The label at position {number} is {row!r:.80}, and others are lists of "
                    "paths. Give every text a list of paths, each of them a list of levels."
                )
            self.levels = max([self.levels, *map(len, row)])
            texts.append([path for path in map(_without_padding, row) if path])
        return texts

    def _read_lists(self, rows: list[Any]) -> list[Any]:
        """A list holds a text's labels, unless the lists are marks, or padded rows of levels."""
        lists = [row for row in rows if _is_row(row)]
        if any(_is_row(item) for row in lists for item in row):
            return self._read_path_lists(rows)
        if not lists or len(lists) < len(rows):
            return rows
        padded = any(len(row) > 1 and any(map(_is_padding, row)) for row in lists)
        if not (padded or self.container or self.columns) and _are_marks([*filter(len, lists)]):
            width = max(map(len, lists))
            return self._read_marks(_switched_on(row if len(row) else [0] * width for row in lists))
        if padded or self.columns:
            self.columns = max(map(len, lists))
            return list(map(tuple, lists))
        are_scalars = all(np.isscalar(item) for row in lists for item in row)
        if not self.container and are_scalars and _look_like_levels(lists):
            logging.getLogger("labelspace").warning(
                "Each list in y is read as several labels. If it holds the levels of one label, "
                "pass numpy.array(y)."
            )
        return rows

    def _rows(self, labels: Any) -> list[Any]:
        """For each text, one label or a container of labels. A label that is a tuple is a path."""
        if isinstance(labels, Mapping):
            labels = pd.DataFrame(labels)
        elif hasattr(labels, "__array__") and not isinstance(labels, Iterable):
            labels = np.asarray(labels)
        if isinstance(labels, str) or not np.iterable(labels):
            raise InputError(f"y is {labels!r:.80}. Give a list of labels, one for each text.")
        shape: tuple[int, ...] = getattr(labels, "shape", ())
        if len(shape) == 2:
            return self._read_matrix(labels)
        if len(shape) == 3:
            self.max_paths = shape[1]
        return self._read_lists(list(labels))

    def cells(self, labels: Any) -> list[Any]:
        """Turn labels into cells, and remember their form. `learn` then completes the form.

        Args:
            labels: For N texts: N labels; N lists or sets of labels; an indicator matrix of shape
                (N, labels); rows of levels padded with empty strings, of shape (N, levels); or a
                list of such rows per text, which may be an array of shape (N, paths, levels).

        Returns:
            For each text a label, or a list of labels. A label in a list may be a list of levels.
        """
        rows = self._rows(labels)
        cells: list[Any] = []
        if self.indicator:
            return [list(map(list, paths)) for paths in rows]
        for row, given in enumerate(rows):
            if type(given).__name__ in CONTAINERS:
                self.container = type(given).__name__
                # As paths, they cannot be taken for marks.
                listed = (self._label(label, row) for label in given)
                cells.append(sorted([each] if isinstance(each, str) else each for each in listed))
            else:
                label = self._label(given, row)
                cells.append(label if isinstance(label, str) else [label])
        if self.container and "" in cells:
            raise InputError(
                f"The label at position {cells.index('')} is {rows[cells.index('')]!r}. Give an "
                "empty list if no label applies, and leave out a text that is not labelled yet."
            )
        return cells

    @property
    def options(self) -> Columns:
        """How the reader is to read the cells."""
        is_split = not (self.columns or self.levels)
        has_lists = bool(self.container or self.indicator)
        return Columns(path_sep=self.path_sep if is_split else None, keep_unlabelled=has_lists)

    def learn(self, rows: Iterable[Sequence[LabelPath]]) -> None:
        """Complete the form, from the paths that the reader found for each text."""
        nodes: set[LabelPath] = set()
        for paths in set(map(tuple, rows)):
            nodes.update(paths, ((name,) for path in paths for name in path))
            self.ancestors |= any(path[:-1] in paths for path in paths)
            if paths[1:] and not self.indicator:  # Such as lists that were written as strings.
                self.container = self.container or "list"
        given, self.values = self.values, {}
        separator = self.options.path_sep
        for text, value in given.items():
            levels = text.split(separator) if separator and not self.tuples else [text]
            path = tuple(label_name(level) or EMPTY_LEVEL for level in levels)
            if path not in nodes:
                path = tuple(name.removesuffix(".0") for name in path)
            if path in nodes:
                self.values.setdefault(SEPARATOR.join(path), value)
        self.values = {
            name: value
            for name, value in self.values.items()
            if value != name.replace(SEPARATOR, separator or SEPARATOR)
        }

    def read(self, labels: Any) -> list[list[LabelPath]]:
        """The sorted paths of every text, where none may be left out. The form is remembered."""
        try:
            rows = [(label_cell(cell),) for cell in self.cells(labels)]
            found = LabelPaths(Counter(rows), self.options).paths
        except BadCell as fault:
            raise InputError(f"y cannot be read: {fault}.") from fault
        for position, cells in enumerate(rows):
            if cells not in found or not (found[cells] or self.options.keep_unlabelled):
                raise InputError(
                    f"The label at position {position} is missing, or has no top level. Give one."
                )
        self.learn(found.values())
        return [sorted(found[cells]) for cells in rows]

    def read_again(self, labels: Any, known: Sequence[LabelPath] = ()) -> list[list[LabelPath]]:
        """Read more labels of this form, such as a test set's, without changing the form.

        Args:
            labels: The labels. Rows of levels are known to be such, even if none needs padding.
            known: The model's labels, as which they are spelled: `1` is a model's `1.0`.
        """
        width = 0 if self.indicator else self.columns
        form = LabelForm(self.path_sep, self.container, columns=width)
        rows, names = form.read(labels), {}
        if form.indicator and not form.names:
            names = dict(zip(form.indicator_paths, self.indicator_paths, strict=False))
        reading = Reading(labels=known)
        return [sorted(reading.own_path(names.get(p, p)) for p in paths) for paths in rows]
