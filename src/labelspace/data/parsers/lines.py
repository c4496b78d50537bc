"""The numbered lines of an upstream text file."""

import gzip
from collections.abc import Iterator
from pathlib import Path

from labelspace.errors import InputError


def lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, without their line ends."""
    try:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            yield from ((n, line.rstrip("\n")) for n, line in enumerate(file, 1) if line.strip())
    except (UnicodeError, EOFError, gzip.BadGzipFile) as error:
        raise InputError(
            f"{path} is cut short or is not UTF-8 ({error}). Fetch it again."
        ) from error


def unexpected(path: Path, number: int, expected: str) -> InputError:
    return InputError(
        f"{path}, line {number}: expected {expected}. Use the file as upstream has it."
    )
