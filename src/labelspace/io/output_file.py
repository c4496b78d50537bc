"""Opening the path that a user gave for output, which may be a link, a pipe or a device."""

import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from labelspace.errors import InputError
from labelspace.files import atomic

STANDARD_STREAM = Path("-")
MAX_LINKS = 40


def _descriptor(path: Path) -> int | None:
    """Return the number of the open file that a path such as `/dev/stdout` stands for."""
    if path == STANDARD_STREAM:
        return 1
    for _ in range(MAX_LINKS):
        if path.name.isdigit() and os.path.realpath(path.parent) == os.path.realpath("/dev/fd"):
            return int(path.name)
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


def is_stream(path: Path) -> bool:
    """Whether a path is a pipe, a device or an open descriptor, and not a file of its own."""
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def check_output_file(path: Path) -> None:
    """Raise an `InputError` if `open_output` could not write `path`. Call it before slow work."""
    if path.is_dir() and path != STANDARD_STREAM:
        raise InputError(f"{path} is a folder. Name a file, such as {path / 'rows.csv'}.")
    if is_stream(path):
        return
    target = Path(os.path.realpath(path))
    existing = next(each for each in (target, *target.parents) if os.path.lexists(each))
    if existing != target and not existing.is_dir():
        raise InputError(f"{path} cannot be written, since {existing} is a file. Name another.")
    if not os.access(existing, os.W_OK):
        raise InputError(f"{path} cannot be written, since {existing} is read-only. Name another.")


@contextmanager
def _replacing(target: Path, old: os.stat_result | None) -> Iterator[IO[bytes]]:
    """Write a draft with the old file's owner and mode, and rename it when it is whole."""
    with atomic(target) as draft, draft.open("wb") as file:
        if old:
            for owner, group in ((-1, old.st_gid), (old.st_uid, -1)):
                with suppress(OSError):  # Only some users may give a file away.
                    os.chown(draft, owner, group)
            with suppress(PermissionError):  # Some file systems have no modes.
                draft.chmod(stat.S_IMODE(old.st_mode))
        yield file


def _copy_over(source: Path, target: Path) -> None:
    """Overwrite a file without first emptying it, so that it keeps the disk space that it has."""
    with source.open("rb") as content, target.open("r+b") as file:
        shutil.copyfileobj(content, file)
        file.truncate()
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _overwriting(target: Path) -> Iterator[IO[bytes]]:
    """Write a draft, and copy it into the target. If that fails, put the old content back."""
    with tempfile.TemporaryDirectory(prefix="labelspace-") as scratch:
        draft, backup = Path(scratch, "draft"), Path(scratch, "backup")
        with draft.open("wb") as file:
            yield file
        shutil.copyfile(target, backup)
        try:
            _copy_over(draft, target)
        except BaseException:
            _copy_over(backup, target)
            raise


@contextmanager
def open_output(path: Path) -> Iterator[IO[bytes]]:
    """Open a path for writing, without changing what kind of thing it is.

    A pipe or a device is written to directly, and `-` is standard output. A symbolic link stays,
    and its target is written. A file keeps its mode and its hard links, and changes only if the
    block succeeds.
    """
    check_output_file(path)
    if is_stream(path):
        descriptor = _descriptor(path)
        with path.open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as file:
            yield file
        return
    target = Path(os.path.realpath(path))
    old = target.stat() if os.path.lexists(target) else None
    in_place = old is not None and (old.st_nlink > 1 or not os.access(target.parent, os.W_OK))
    with _overwriting(target) if in_place else _replacing(target, old) as file:
        yield file
