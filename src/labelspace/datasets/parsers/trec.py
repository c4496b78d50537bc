"""The TREC questions of Li and Roth 2002, from NLTK's archive: 6 types with 50 leaves."""

import re
from collections.abc import Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.archive import text_members
from labelspace.datasets.parsers.lines import unexpected

LINE = re.compile(r"(?P<leaf>(?P<type>[A-Z]+):[a-z]+) (?P<question>.+)")


def parse(files: Sequence[Path]) -> Parsed:
    """Read `qc.zip`, whose lines look like `NUM:date When did it rain ?`."""
    (path,), rows = files, []
    with text_members(path, "latin-1") as read:
        for split in ("train", "test"):
            member = f"qc/{split}.txt"
            for number, line in enumerate(read(member).rstrip().split("\n"), 1):
                if not (found := LINE.fullmatch(line.strip())):
                    raise unexpected(path / member, number, "TYPE:leaf, a space and a question")
                label = (found["type"], found["leaf"])
                rows.append(Row(f"{split}-{number}", found["question"], [label], split))
    return Parsed(rows)
