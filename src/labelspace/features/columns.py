"""The categories and numbers in the feature columns, as ids."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from labelspace.data.ragged import Ragged
from labelspace.datasets.resources import Resources
from labelspace.errors import InputError
from labelspace.exported.feature_columns import BINS, FeatureColumn, cells_of, feature_ids, readings
from labelspace.features.base import Featurizer, Spec
from labelspace.files import read_json, write_json

MIN_ROWS_PER_VALUE = 2
MAX_VALUES = 2000
"""The most frequent values of a column are kept."""
MIN_SHARE_OF_NUMBERS = 0.5
"""A column is binned if this share of its different cells are numbers."""


class ColumnsSpec(Spec):
    """The settings of `FeatureCells`. It has none."""

    kind: ClassVar[str] = "columns"
    effort: ClassVar[float] = 0.5

    def at(self, folder: Path) -> "FeatureCells":
        return FeatureCells(self, folder)


def describe_column(cells: Sequence[str], start: int) -> FeatureColumn:
    """Find a column's decimal mark, quantiles and frequent values from its training cells."""
    counts = Counter(cells)
    point, comma = (
        sum(x is not None for x in xs) for xs in zip(*map(readings, counts), strict=True)
    )
    column = FeatureColumn(start, {}, (), decimal_comma=comma > point)
    if max(point, comma) >= max(MIN_SHARE_OF_NUMBERS * len(counts), 2):
        numbers = [each for each in map(column.number, cells) if each is not None]
        edges = np.quantile(numbers, np.arange(1, BINS) / BINS, method="lower")
        column = column._replace(edges=edges.tolist())
    frequent = Counter(sorted(map(column.name, cells))).most_common(MAX_VALUES)
    names = [name for name, rows in frequent if rows >= MIN_ROWS_PER_VALUE]
    return column._replace(values={name: place for place, name in enumerate(names)})


class FeatureCells(Featurizer[ColumnsSpec]):
    """Turns the cells that a text carries into the ids of their values and quantile bins."""

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        columns, size = [], 0
        for cells in zip(*map(cells_of, texts), strict=True):
            columns.append(column := describe_column(cells, size))
            size += column.bins + len(column.values)
        write_json(self.folder / "columns.json", [each._asdict() for each in columns])
        write_json(self.folder / "sizes.json", {"vocabulary": max(size, 1)})

    @cached_property
    def columns(self) -> list[FeatureColumn]:
        """How each column is read."""
        return [FeatureColumn(**each) for each in read_json(self.folder / "columns.json")]

    def transform(self, texts: Sequence[str]) -> Ragged:
        try:
            return Ragged.of_ids([feature_ids(text, self.columns) for text in texts])
        except ValueError as error:
            raise InputError(str(error)) from None
