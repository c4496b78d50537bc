"""GoEmotions of Demszky et al. 2020: Reddit comments, each with one or more of 28 labels."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.corpus import SPLITS
from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.lines import lines, unexpected

EMOTIONS = (
    "admiration amusement anger annoyance approval caring confusion curiosity desire "
    "disappointment disapproval disgust embarrassment excitement fear gratitude grief joy love "
    "nervousness optimism pride realization relief remorse sadness surprise neutral"
)
"""The labels, in the order of their numbers in the files."""


def _unquoted(text: str) -> str:
    """A comment that holds a quotation mark is quoted as in a CSV file."""
    return text[1:-1].replace('""', '"') if text.startswith('"') and text.endswith('"') else text


def _rows(path: Path, split: str) -> Iterator[Row]:
    names = {str(number): name for number, name in enumerate(EMOTIONS.split())}
    for number, line in lines(path):
        try:
            text, numbers, _ = line.split("\t")
            labels = [(names[each],) for each in numbers.split(",")]
        except (ValueError, KeyError) as error:
            expected = "a text, label numbers from 0 to 27 and an id, with tabs between them"
            raise unexpected(path, number, expected) from error
        yield Row(f"{split}-{number}", _unquoted(text), labels, split)


def parse(files: Sequence[Path]) -> Parsed:
    """Read the train, dev and test files, which are given in that order."""
    return Parsed(
        row for split, path in zip(SPLITS, files, strict=True) for row in _rows(path, split)
    )
