"""Replacing the content of a folder that a user named, without losing anything of theirs.

A folder that we write has an index: a JSON file, written last, whose `files` maps every other file
to its checksum. Only what the index vouches for is ever deleted.
"""

import re
import shutil
import uuid
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import Any

from labelspace.errors import InputError, preview
from labelspace.files import checksums, digest, first_fault, read_json, remove, write_json

SNAKEMAKE_TIMESTAMP = ".snakemake_timestamp"
MAX_SECONDS_TO_WRITE_INDEX = 10
_DISPOSABLE = re.compile(r"(__pycache__|\.draft-[0-9a-f]{8})(/|$)")


def entries(folder: Path) -> dict[str, Path]:
    """The files, folders and links under `folder`, by relative name, without Snakemake's marker."""
    found = (path for path in sorted(folder.rglob("*")) if path.name != SNAKEMAKE_TIMESTAMP)
    return {path.relative_to(folder).as_posix(): path for path in found}


def foreign_entries(folder: Path, own_files: Collection[str]) -> list[str]:
    """What `folder` holds besides `own_files` and the folders that lead to them."""
    own_folders = {str(parent) for name in own_files for parent in PurePosixPath(name).parents}
    return [
        name
        for name, path in entries(folder).items()
        if not _DISPOSABLE.match(name)
        and (path.is_symlink() or name not in (own_folders if path.is_dir() else own_files))
    ]


def write_index(folder: Path, name: str, content: Mapping[str, Any]) -> None:
    """Complete a folder with its index: `content`, the other files' checksums, and its own."""
    files = {key: value for key, value in checksums(folder).items() if key != name}
    write_json(folder / name, {**content, "files": files})
    written = read_json(folder / name)
    write_json(folder / name, written | {"checksum": digest(written)})


def _is_edited(index: Path, content: dict[str, Any]) -> bool:
    if "checksum" in content:
        return bool(content.pop("checksum") != digest(content))
    # An export of format 1 has no checksum of its index, which it wrote right after its files.
    listed = [index.parent / name for name in content["files"]]
    newest = max(path.stat().st_mtime for path in listed if path.exists())
    return index.stat().st_mtime > newest + MAX_SECONDS_TO_WRITE_INDEX


def unchanged_files(folder: Path, index: str) -> set[str]:
    """The files in `folder` that we wrote and nobody has edited, according to its index."""
    with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
        content = read_json(folder / index)
        listed = content["files"].items()
        unchanged = {name for name, sha in listed if not first_fault(folder, {name: sha})}
        return unchanged if _is_edited(folder / index, content) else unchanged | {index}
    return set()


def check_replaceable(target: Path, own_files: Collection[str], kind: str) -> None:
    """Raise an `InputError` unless `target` is new, empty, or holds nothing but `own_files`.

    Args:
        target: The folder that the user named.
        own_files: The files in it that may be deleted.
        kind: What such a folder is, for the message, such as "an earlier export".
    """
    cure = "Name a new or an empty folder."
    existing = next(path for path in (target, *target.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise InputError(f"{existing} is a file, and is not {kind}. {cure}")
    if foreign := foreign_entries(target, own_files):
        raise InputError(
            f"{target} is not {kind} alone: replacing it would delete {preview(foreign)}, which "
            f"labelspace did not write or which has been edited. {cure}"
        )


def check_output_folder(target: Path, index: str, kind: str) -> None:
    """`check_replaceable` for a folder whose index, the file `index`, came from `write_index`."""
    check_replaceable(target, unchanged_files(target, index), kind)


def move_into(folder: Path, draft: Path, names: Sequence[str]) -> None:
    """Replace the entries `names` of `folder` with those of `draft`, all of them or none.

    Every old entry leaves before a new one comes, and the last name leaves first and comes last.
    So even a crash leaves no mixed set, and the old entries are then in a folder `previous-...`.
    A name that `draft` lacks is deleted. Both folders must be on one file system.
    """
    previous = draft.with_name(f"previous-{uuid.uuid4().hex[:8]}")
    moves = [(folder / name, previous / name) for name in reversed(names)]
    moves += [(draft / name, folder / name) for name in names]

    def move_back(source: Path, target: Path) -> None:
        if target.exists() and not source.exists():
            target.rename(source)

    previous.mkdir()
    with ExitStack() as undo:
        undo.callback(previous.rmdir)
        for source, target in moves:
            if source.exists():
                undo.callback(move_back, source, target)
                source.rename(target)
        undo.pop_all()
    shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def replacing_folder(
    target: Path, index: str, kind: str, own_files: Callable[[Path], Collection[str]] | None = None
) -> Iterator[Path]:
    """Yield an empty draft folder, whose content replaces that of `target` if the block succeeds.

    An existing folder stays the same folder, so it may be the working folder or a mount point.

    Args:
        target: A new path, an empty folder, or an earlier output of this kind.
        index: The name of the file that completes such a folder.
        kind: What such a folder is, for messages, such as "an earlier export".
        own_files: Gives the files of a folder that may be deleted. By default they are those that
            its index vouches for.

    Raises:
        InputError: If `target` holds anything else. It then stays as it was.
    """

    def own() -> Collection[str]:
        return own_files(target) if own_files else unchanged_files(target, index)

    check_replaceable(target, own(), kind)
    folder = target.resolve()
    is_new = not folder.exists()
    draft = (folder.parent if is_new else folder) / f".draft-{uuid.uuid4().hex[:8]}"
    try:
        draft.mkdir(parents=True)
        yield draft
        check_replaceable(target, own(), kind)  # Writing takes time, and a file may have come.
        if not folder.exists():
            draft.rename(folder)
            return
        names = {path.name for each in (folder, draft) for path in each.iterdir()}
        move_into(folder, draft, [*sorted(names - {index, draft.name}), index])
    finally:
        remove(draft)
