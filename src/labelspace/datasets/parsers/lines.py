"""The numbered lines of a public data set's text file."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from labelspace.errors import InputError


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """The number and the text of each line that is not blank, without its line end."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            yield from ((n, line.rstrip("\n")) for n, line in enumerate(file, 1) if line.strip())
    except (UnicodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path} is cut short or is not UTF-8 ({error}). Fetch it again."
        ) from error


def unexpected(path: Path, number: int, expected: str) -> InputError:
    """The error for a line that is not in the layout of the published file."""
    return InputError(
        f"{path}, line {number}: expected {expected}. Use the file as it was published."
    )
