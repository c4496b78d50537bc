"""The options of a valid or test file."""

from pathlib import Path

from labelspace.io.options import Columns
from labelspace.io.tables import format_from_ending

SPLIT_FILES = {"valid_file": "valid", "test_file": "test"}


def columns_for(path: Path, main: Path, columns: Columns) -> Columns:
    """The options for a valid or test file, whose own ending may name another format."""
    changes: dict[str, None] = {"split": None}
    if format_from_ending(path) not in (None, format_from_ending(main)):
        changes |= {"format": None, "delimiter": None}
    return columns.model_copy(update=changes)
