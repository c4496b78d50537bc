"""BANKING77 of Casanueva et al. 2020: customer queries with 77 intents, in two CSV files."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.lines import lines, unexpected

HEADER = ["text", "category"]


def _rows(path: Path, split: str) -> Iterator[Row]:
    numbered = list(lines(path))
    reader = csv.reader(line + "\n" for _, line in numbered)  # A query may span several lines.
    if next(reader, None) != HEADER:
        raise unexpected(path, 1, f"the header {','.join(HEADER)}")
    for position, cells in enumerate(reader, 1):
        if len(cells) != len(HEADER) or not all(cells):
            raise unexpected(path, numbered[reader.line_num - 1][0], "a query and its intent")
        text, intent = cells
        yield Row(f"{split}-{position}", text.strip(), [(intent,)], split)


def parse(files: Sequence[Path]) -> Parsed:
    """Read the train and test files, which are given in that order."""
    train, test = files
    return Parsed([*_rows(train, "train"), *_rows(test, "test")])
