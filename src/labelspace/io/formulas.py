"""Keeping text in a CSV or TSV file from being run as a spreadsheet's formula."""

import re

_FORMULA = re.compile(r"'*[\t\r ]*[=+@-]")
_NUMBER = re.compile(r"\s*[+-]\.?\d[\d.,]*([eE][+-]?\d+)?%?\s*")


def guard(cell: str) -> str:
    """Put an apostrophe before text that starts with `=`, `+`, `-` or `@`. Numbers stay exact.

    Text that looks guarded already gets one more, so that `unguard` always restores the cell.

    >>> [guard(cell) for cell in ("=1+1", "-1.5", "'=1+1", "'tis")]
    ["'=1+1", '-1.5', "''=1+1", "'tis"]
    """
    return f"'{cell}" if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def unguard(cell: str) -> str:
    """Take off the apostrophe that `guard` adds, and leave any other cell as it is.

    >>> [unguard(cell) for cell in ("'=1+1", "''=1+1", "'tis", "'-1.5")]
    ['=1+1', "'=1+1", "'tis", "'-1.5"]
    """
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell
