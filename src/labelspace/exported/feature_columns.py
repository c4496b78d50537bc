"""The cells that a model reads beside a text. An export gets a copy of this file."""

import math
import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from .cells import as_text, valid_unicode

BINS = 128
BINS_MERGED = (1, 4, 16, 64)
"""A number is binned once for each of these, so that close numbers share what is learnt."""

_DECORATION = re.compile(r"[\s'\u2019%$\u00a2-\u00a5\u20a0-\u20bf]")
_WITH_POINT = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}|\d*)(?:\.\d*)?(?:e[-+]?\d+)?")
_SWAP_MARKS = str.maketrans(",.", ".,")


class Text(str):
    """A text that carries its row's cells of the feature columns.

    To everything that splits, compares, shows or encodes texts, it is the text alone.
    """

    cells: tuple[str, ...] = ()


def with_cells(text: str, cells: Iterable[Any]) -> str:
    """Attach the cells of the feature columns to a text. With no cells it stays as it is.

    >>> cells_of(with_cells("Late again", [" Chat", 12.5, None]))
    ('chat', '12.5', '')
    """
    written = tuple(" ".join(valid_unicode(as_text(cell)).casefold().split()) for cell in cells)
    if not written:
        return text
    carrier = Text(text)
    carrier.cells = written
    return carrier


def cells_of(text: str) -> tuple[str, ...]:
    """The cells that a text carries, if any."""
    return text.cells if isinstance(text, Text) else ()


def readings(cell: str) -> tuple[float | None, float | None]:
    """A cell's number if the decimal mark is a point, and its number if that is a comma.

    >>> readings("$1,200.50"), readings("12,5 %"), readings("1,200"), readings("chat")
    ((1200.5, None), (None, 12.5), (1200.0, 1.2), (None, None))
    """

    def with_point(text: str) -> float | None:
        if not _WITH_POINT.fullmatch(text):
            return None
        try:
            number = float(text.replace(",", ""))
        except ValueError:
            return None
        return number if math.isfinite(number) else None

    bare = _DECORATION.sub("", cell).replace("\u2212", "-")
    bare = f"-{bare[1:-1]}" if bare[:1] + bare[-1:] == "()" else bare
    return with_point(bare), with_point(bare.translate(_SWAP_MARKS))


class FeatureColumn(NamedTuple):
    """How the cells of one column become ids.

    Attributes:
        start: Its first id. The bins come first, and then the values.
        values: The place of each value that several training rows had, by its `name`.
        edges: The upper ends of all bins but the last, if the column holds numbers.
        decimal_comma: Whether the column's training cells read 1,200 as 1.2.
    """

    start: int
    values: dict[str, int]
    edges: Sequence[float]
    decimal_comma: bool

    @property
    def bins(self) -> int:
        """The number of its ids that stand for bins."""
        return sum(BINS // merged for merged in BINS_MERGED) if self.edges else 0

    def number(self, cell: str) -> float | None:
        """A cell's number, if it holds one."""
        found = [each for each in readings(cell) if each is not None]
        return found[-1 if self.decimal_comma else 0] if found else None

    def name(self, cell: str) -> str:
        """A cell as a category. 3 and 3.0 are the same one."""
        number = self.number(cell)
        return repr(number) if number is not None and abs(number) < 2**53 else cell

    def ids(self, cell: str) -> list[int]:
        """The ids of a cell's bins and of its value. An unknown category has none."""
        ids, start = [], self.start
        if self.edges and (number := self.number(cell)) is not None:
            for merged in BINS_MERGED:
                ids.append(start + bisect_left(self.edges, number) // merged)
                start += BINS // merged
        place = self.values.get(self.name(cell))
        return ids if place is None else [*ids, self.start + self.bins + place]


def feature_ids(text: str, columns: Sequence[FeatureColumn]) -> list[int]:
    """The ids of all the cells that a text carries. An empty text needs no cells."""
    cells = cells_of(text)
    if text and len(cells) != len(columns):
        raise ValueError(
            f"The model reads {len(columns)} feature columns beside the text, and got "
            f"{len(cells)}. Give it the same columns, in the same order."
        )
    return [each for pair in zip(columns, cells, strict=False) for each in pair[0].ids(pair[1])]
