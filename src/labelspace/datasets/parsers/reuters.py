"""Reuters-21578 in the ModApte split with 90 topics, from NLTK's archive."""

import re
from collections.abc import Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.archive import text_members
from labelspace.datasets.parsers.lines import unexpected

INDEX = "reuters/cats.txt"
LINE = re.compile(r"(?P<member>(?P<folder>training|test)/(?P<id>\d+)) (?P<topics>.+)")


def parse(files: Sequence[Path]) -> Parsed:
    """Read `reuters.zip`, whose index has lines like `test/14829 nat-gas crude`."""
    (path,), rows = files, []
    with text_members(path, "latin-1") as read:
        for number, line in enumerate(read(INDEX).rstrip().split("\n"), 1):
            if not (found := LINE.fullmatch(line.strip())):
                raise unexpected(path / INDEX, number, "a story's file name and its topics")
            text = " ".join(read(f"reuters/{found['member']}").split())
            split = "train" if found["folder"] == "training" else "test"
            topics = [(topic,) for topic in found["topics"].split()]
            rows.append(Row(found["id"], text, topics, split))
    return Parsed(rows)
