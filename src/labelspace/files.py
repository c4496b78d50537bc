"""Writing files so that a half-written one never passes for finished, and hashing them."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def remove(path: Path) -> None:
    """Delete a file or a folder, if it is there."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a draft path, which becomes `path` (a file or a folder) if the block succeeds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex[:8]}{path.suffix}")
    try:
        yield draft
        if draft.is_dir():
            remove(path)
        draft.replace(path)
    finally:
        remove(draft)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text, replacing the file only once all of it is written."""
    with atomic(path) as draft:
        draft.write_text(text, encoding="utf-8")


def write_json(path: Path, value: Any) -> None:
    """Write a JSON value, replacing the file only once all of it is written."""
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    return json.loads(path.read_text(encoding="utf-8"))


def _link_file(source: str | Path, target: str | Path) -> None:
    try:
        os.link(source, target)
    except OSError:  # Another file system, or one without hard links.
        shutil.copyfile(source, target)


def link(source: Path, target: Path) -> None:
    """Copy a file or a folder to `target`, by hard links where the file system allows."""
    with atomic(target) as draft:
        if source.is_dir():
            shutil.copytree(source, draft, copy_function=_link_file)
        else:
            _link_file(source, draft)


def digest(value: Any) -> str:
    """A short hash of a JSON value, whatever the order of its keys."""
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:16]


def sha256(path: Path) -> str:
    """The SHA-256 of a file's content, in hexadecimal."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksums(folder: Path) -> dict[str, str]:
    """The hash of each file under `folder`, by its relative path."""
    found = sorted(path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): sha256(path) for path in found}


def first_fault(folder: Path, files: Mapping[str, str], since_ns: int | None = None) -> str | None:
    """Check a folder against its checksums. Say what is wrong, or return None if nothing is.

    Args:
        folder: The folder to check.
        files: The SHA-256 of each file that it must hold, by relative path.
        since_ns: If given, only the files that were modified after this time are hashed.
    """
    for name, checksum in files.items():
        path = folder / name
        if not path.is_file():
            return f"{name} is missing"
        if (since_ns is None or path.stat().st_mtime_ns > since_ns) and sha256(path) != checksum:
            return f"{name} has changed since it was saved"
    return None


def content_hash(path: Path) -> str:
    """A hash of a file's or a folder's content, wherever it lies."""
    return digest(checksums(path) if path.is_dir() else sha256(path))
