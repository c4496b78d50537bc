"""fastText's format: one text per line, with each label as a word that starts with `__label__`."""

import re
from collections.abc import Sequence
from pathlib import Path

from labelspace.io.readers.base import Dialect, NumberedRows, Table
from labelspace.io.readers.decoding import TextFile

PREFIX = "__label__"
_LABEL = re.compile(rf"(?<!\S){PREFIX}(\S+)\s*")


def _rows(file: TextFile) -> NumberedRows:
    for number, line in enumerate(file, 1):
        if line.strip():
            yield number, [_LABEL.sub("", line).strip(), _LABEL.findall(line)]


def read(path: Path, wanted: Sequence[str], dialect: Dialect) -> Table:
    """Read each line as a row with the columns `text` and `label`."""
    return Table(path, "fasttext", ["text", "label"], _rows(TextFile.open(path, dialect.encoding)))
