"""Writing predictions in the form in which a Python program gave its labels."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from labelspace.data.taxonomy import EMPTY_LEVEL, SEPARATOR, LabelPath

CONTAINERS = {"list": list, "set": set, "frozenset": frozenset, "ndarray": np.array}


def _objects(items: Sequence[Any]) -> np.ndarray:
    """A one-dimensional array, even of tuples or lists."""
    return np.fromiter(items, dtype=object, count=len(items))


@dataclass
class LabelWriter:
    """Writes paths as Python values of one form.

    Attributes:
        path_sep: The separator between the levels within a string, or None for no splitting.
        container: The name of the type that holds a text's labels, if it may have several.
        tuples: Whether a path is a sequence of levels, and not a string.
        columns: The width of a two-dimensional array, of levels or of indicators.
        indicator: Whether that array holds a 0 or a 1 for each label.
        ancestors: Whether a text's labels include the ancestors of its other labels.
        values: The original value of each label that differs from its name, such as a number.
        levels: With several paths per text, the length to which each path is padded.
        max_paths: The number of paths per text in a three-dimensional array.
        names: The labels of an indicator's columns, if they had names.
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
    names: list[str] = field(default_factory=list)

    @classmethod
    def of_notes(cls, notes: Mapping[str, Any], multi: bool) -> Self:
        """The form of a saved model's labels. Those that came from a file are strings."""
        if "form" in notes:
            return cls(**notes["form"])
        return cls(notes.get("path_sep", SEPARATOR), "list" if multi else None)

    @property
    def notes(self) -> dict[str, Any]:
        """What a saved model stores, for `of_notes`."""
        return {"form": asdict(self), "path_sep": self.path_sep or SEPARATOR}

    @property
    def indicator_paths(self) -> list[LabelPath]:
        """The label of each column of an indicator matrix."""
        names = self.names or map(str, range(self.columns))
        return [(name,) for name in names] if self.indicator else []

    def label(self, path: LabelPath) -> Any:
        """One path in the form in which it was given."""
        if self.tuples:
            return tuple(
                "" if name == EMPTY_LEVEL else self.values.get(name, name) for name in path
            )
        return self.values.get(SEPARATOR.join(path), (self.path_sep or SEPARATOR).join(path))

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
        """An array with one entry for the paths of each text."""
        if self.indicator:
            flags = np.zeros((len(rows), self.columns), dtype=int)
            columns = {path: column for column, path in enumerate(self.indicator_paths)}
            for row, paths in enumerate(rows):
                flags[row, [columns[path] for path in paths]] = 1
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
