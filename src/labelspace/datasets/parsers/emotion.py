"""The emotion data of Saravia et al. 2018: three `text;label` files, or three Parquet files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow.parquet as pq

from labelspace.data.corpus import SPLITS
from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.lines import lines, unexpected

CLASSES = ("sadness", "joy", "love", "anger", "fear", "surprise")


def _pairs(path: Path) -> Iterator[tuple[str, str]]:
    if path.suffix == ".parquet":
        yield from ((row["text"], CLASSES[row["label"]]) for row in pq.read_table(path).to_pylist())
        return
    for number, line in lines(path):
        text, _, label = line.rpartition(";")
        if label.strip() not in CLASSES:
            raise unexpected(path, number, "a text, a semicolon and one of the six emotions")
        yield text, label.strip()


def parse(files: Sequence[Path]) -> Parsed:
    """Read the train, valid and test files, which are given in that order."""
    return Parsed(
        Row(f"{split}-{number}", text, [(label,)], split)
        for split, path in zip(SPLITS, files, strict=True)
        for number, (text, label) in enumerate(_pairs(path))
    )
