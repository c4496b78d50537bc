"""Labels as Python programs hold them, turned into paths and back."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.errors import InputError

CONTAINERS = {"list": list, "set": set, "frozenset": frozenset, "ndarray": np.array}


def _objects(items: Sequence[Any]) -> np.ndarray:
    """A one-dimensional array, even of tuples or lists."""
    return np.fromiter(items, dtype=object, count=len(items))


def _is_row(value: Any) -> bool:
    return isinstance(value, list | np.ndarray)


def _is_padding(value: Any) -> bool:
    return value == "" if isinstance(value, str) else pd.isna(value) is True


def _without_padding(levels: Any) -> tuple[Any, ...]:
    path = list(levels)
    while path and _is_padding(path[-1]):
        path.pop()
    return tuple(path)


def _look_like_levels(rows: Sequence[Sequence[Any]]) -> bool:
    """Whether each label has one position in these lists, and always the same label before it."""
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 2:
        return False
    links = {link for row in rows for link in pairwise([None, *row])}
    return len({child for _, child in links}) == len(links)


@dataclass
class LabelForm:
    """The form in which labels were given, so that predictions can be returned in it.

    Attributes:
        path_sep: The separator between the levels within a string, or None for no splitting.
        container: The name of the type that holds a text's labels, if it may have several.
        tuples: Whether a path is a sequence of levels, and not a string.
        columns: The width of a two-dimensional array, of levels or of indicators.
        indicator: Whether that array holds a 0 or a 1 for each label.
        ancestors: Whether a text's labels include the ancestors of its other labels.
        values: The original value of each label name that was not a string.
        levels: With several paths per text, the length to which each path is padded.
        max_paths: The number of paths per text in a three-dimensional array.

    >>> form = LabelForm()
    >>> form.read([["Money", "refund"], ["Login", ""]])
    [[('Money', 'refund')], [('Login',)]]
    >>> form.write([[("Login",)]]).tolist()
    [['Login', '']]
    """

    path_sep: str | None = SEPARATOR
    container: str | None = None
    tuples: bool = False
    columns: int = 0
    indicator: bool = False
    ancestors: bool = False
    values: dict[str, Any] = field(default_factory=dict)
    levels: int = 0
    max_paths: int = 0

    @classmethod
    def of_notes(cls, notes: Mapping[str, Any], multi: bool) -> Self:
        """The form of a saved model's labels. Those that came from a file are strings."""
        if "form" in notes:
            return cls(**notes["form"])
        return cls(notes.get("path_sep", SEPARATOR), "list" if multi else None)

    @property
    def notes(self) -> dict[str, Any]:
        """What a saved model stores, for `of_notes`."""
        form = asdict(self)
        if not self.levels:  # Earlier releases do not know these keys, and open the other forms.
            del form["levels"], form["max_paths"]
        return {"form": form, "path_sep": self.path_sep or SEPARATOR}

    def _name(self, value: Any, row: int) -> str:
        value = value.item() if isinstance(value, np.generic) else value
        if not isinstance(value, str | int | float) or _is_padding(value):
            raise InputError(
                f"The label at position {row} is {value!r:.80}. Give a string or a number."
            )
        if type(self.values.setdefault(str(value), value)) is not type(value):
            raise InputError(f"The label {value} is both a string and a number. Use one type.")
        return str(value)

    def _path(self, label: Any, row: int) -> LabelPath:
        if isinstance(label, tuple) and (levels := _without_padding(label)):
            self.tuples = True
            return tuple(self._name(level, row) for level in levels)
        parts = label.split(self.path_sep) if isinstance(label, str) and self.path_sep else [label]
        return tuple(self._name(part, row) for part in parts)

    def _read_matrix(self, labels: Any) -> list[Any]:
        if sparse.issparse(labels) and labels.shape[1] > 1:
            flags = sparse.csr_array(labels, copy=True)
            flags.eliminate_zeros()
            if (flags.data == 1).all():
                self.columns, self.indicator = flags.shape[1], True
                return [
                    flags.indices[start:stop].tolist() for start, stop in pairwise(flags.indptr)
                ]
        matrix = labels.toarray() if sparse.issparse(labels) else np.asarray(labels)
        if matrix.shape[1] == 1:
            return list(matrix[:, 0])
        self.columns = matrix.shape[1]
        self.indicator = matrix.dtype.kind in "biuf" and bool(np.isin(matrix, (0, 1)).all())
        if self.indicator:
            return [np.flatnonzero(row).tolist() for row in matrix]
        return [tuple(level for level in row if not _is_padding(level)) for row in matrix]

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
        """A list holds a text's labels, unless padding shows that the lists are rows of levels."""
        lists = [row for row in rows if _is_row(row)]
        if any(_is_row(item) for row in lists for item in row):
            return self._read_path_lists(rows)
        if not lists or len(lists) < len(rows):
            return rows
        padded = any(len(row) > 1 and _is_padding(row[-1]) for row in lists)
        if padded or self.columns:
            self.columns = max(map(len, lists))
            return list(map(tuple, lists))
        if all(np.isscalar(item) for row in lists for item in row) and _look_like_levels(lists):
            logging.getLogger("labelspace").warning(
                "Each list in y is read as several labels. If it holds the levels of one label, "
                "pass numpy.array(y)."
            )
        return rows

    def _rows(self, labels: Any) -> list[Any]:
        """For each text, one label or a container of labels. A label that is a tuple is a path."""
        shape: tuple[int, ...] = getattr(labels, "shape", ())
        if len(shape) == 2:
            return self._read_matrix(labels)
        if len(shape) == 3:
            self.max_paths = shape[1]
        return self._read_lists(list(labels))

    def read(self, labels: Any) -> list[list[LabelPath]]:
        """Turn labels into paths, and remember their form.

        Args:
            labels: For N texts: N labels; N lists or sets of labels; an indicator matrix of shape
                (N, labels); rows of levels padded with empty strings, of shape (N, levels); or a
                list of such rows per text, which may be an array of shape (N, paths, levels).

        Returns:
            The sorted paths of each text.
        """
        found = []
        for row, given in enumerate(self._rows(labels)):
            if type(given).__name__ in CONTAINERS:
                self.container = type(given).__name__
                paths = sorted({self._path(label, row) for label in given})
            else:
                paths = [self._path(given, row)]
            self.ancestors |= any(path[:-1] in paths for path in paths)
            found.append(paths)
        self.values = {name: v for name, v in self.values.items() if not isinstance(v, str)}
        return found

    def read_again(self, labels: Any) -> list[list[LabelPath]]:
        """Read more labels of this form, such as a test set's, without changing the form.

        Rows of levels are then known to be such, even if none of them needs padding.
        """
        return LabelForm(self.path_sep, columns=0 if self.indicator else self.columns).read(labels)

    def label(self, path: LabelPath) -> Any:
        """One path in the form in which it was given."""
        levels = tuple(self.values.get(name, name) for name in path)
        if self.tuples:
            return levels
        return levels[0] if len(levels) == 1 else (self.path_sep or SEPARATOR).join(path)

    def array(self, paths: Sequence[LabelPath]) -> np.ndarray:
        """One label per path. Numbers of one type keep it, and all else is stored as objects."""
        labels = list(map(self.label, paths))
        one_type = not self.tuples and len(set(map(type, labels))) == 1
        return np.array(labels) if one_type and not isinstance(labels[0], str) else _objects(labels)

    def _padded(self, path: LabelPath, length: int) -> list[Any]:
        return [*self.label(path), *[""] * (length - len(path))]

    def _write_path_lists(self, rows: Sequence[Sequence[LabelPath]]) -> np.ndarray:
        lists = [[self._padded(path, self.levels) for path in paths] for paths in rows]
        if not self.max_paths:
            return _objects(lists)
        count = max([self.max_paths, *map(len, lists)])
        filled = [paths + [[""] * self.levels] * (count - len(paths)) for paths in lists]
        return np.array(filled, dtype=object).reshape(-1, count, self.levels)

    def write(self, rows: Sequence[Sequence[LabelPath]]) -> np.ndarray:
        """The inverse of `read`: an array with one entry for the paths of each text."""
        if self.indicator:
            flags = np.zeros((len(rows), self.columns), dtype=int)
            for row, paths in enumerate(rows):
                flags[row, [int(column) for (column,) in paths]] = 1
            return flags
        if self.levels:
            return self._write_path_lists(rows)
        if self.container:
            make: Any = CONTAINERS[self.container]
            return _objects([make([self.label(path) for path in paths]) for paths in rows])
        if self.columns:
            padded = [self._padded(path, self.columns) for (path,) in rows]
            return np.array(padded, dtype=object).reshape(-1, self.columns)
        return self.array([path for (path,) in rows])
