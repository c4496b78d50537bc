"""The text files inside a public data set's zip archive."""

import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from labelspace.errors import InputError


@contextmanager
def text_members(
    path: Path, encoding: str, in_folder: bool = False
) -> Iterator[Callable[[str], str]]:
    """Open an archive, and yield a function that gives the text of a member by its name.

    With `in_folder`, names start below the archive's one top folder, whatever that is called.
    """

    def read(name: str) -> str:
        try:
            return archive.read(top + name).decode(encoding)
        except KeyError as error:
            raise InputError(f"{path} lacks {name}. Use the file as it was published.") from error

    try:
        with zipfile.ZipFile(path) as archive:
            first = next(iter(archive.namelist()), "")
            top = f"{first.partition('/')[0]}/" if in_folder else ""
            yield read
    except (zipfile.BadZipFile, zlib.error, UnicodeError) as error:
        raise InputError(f"{path} is damaged ({error}). Fetch it again.") from error
