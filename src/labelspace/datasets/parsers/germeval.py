"""GermEval 2018 of Wiegand et al. 2018: German tweets, of which a third are offensive."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.data.taxonomy import LabelPath
from labelspace.datasets.parsers.lines import lines, unexpected

PATHS: dict[tuple[str, ...], LabelPath] = {
    ("OTHER", "OTHER"): ("OTHER",),
    **{("OFFENSE", kind): ("OFFENSE", kind) for kind in ("ABUSE", "INSULT", "PROFANITY")},
}
"""The path of each pair of a coarse and a fine label. The leaves are the task's four classes."""


def _rows(path: Path, split: str) -> Iterator[Row]:
    for number, line in lines(path):
        text, *labels = line.rstrip().rsplit("\t", 2)
        if tuple(labels) not in PATHS:
            raise unexpected(path, number, "a tweet and its two labels, with tabs between them")
        yield Row(f"{split}-{number}", text, [PATHS[tuple(labels)]], split)


def parse(files: Sequence[Path]) -> Parsed:
    """Read the training and test files, which are given in that order."""
    train, test = files
    return Parsed([*_rows(train, "train"), *_rows(test, "test")])
