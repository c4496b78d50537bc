"""The text files inside a public data set's zip archive."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from labelspace.errors import InputError


@contextmanager
def latin1_members(path: Path) -> Iterator[Callable[[str], str]]:
    """Open an archive, and yield a function that gives the text of a member by its name."""

    def read(name: str) -> str:
        try:
            return archive.read(name).decode("latin-1")
        except KeyError as error:
            raise InputError(f"{path} lacks {name}. Use the file as it was published.") from error

    try:
        with zipfile.ZipFile(path) as archive:
            yield read
    except (zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged ({error}). Fetch it again.") from error
