"""The files from outside the workflow that its rules take as input."""

import re
from contextlib import suppress
from pathlib import Path

from labelspace.datasets.resources import user_cache
from labelspace.datasets.sources import Source
from labelspace.files import digest

MAX_FILES_LISTED = 100


def source_name(source: Source) -> str:
    """A name for a source that can stand in a file name."""
    first_file = Path(source.layouts[0][0].path).name
    readable = re.sub(r"[^A-Za-z0-9_.-]+", "-", first_file)
    return f"{readable}-{digest(source.model_dump(mode='json'))[:8]}"


def watched_paths(path: Path) -> list[Path]:
    """The paths whose change means that a file or a folder has changed.

    A folder stands for its files. With many of them, the newest and the subfolders are enough.
    """
    if not path.is_dir():
        return [path]
    inside = [each for each in sorted(path.rglob("*")) if not _is_hidden(each.relative_to(path))]
    files = [each for each in inside if each.is_file()]
    if len(files) <= MAX_FILES_LISTED:
        return files or [path]
    folders = [path, *(each for each in inside if each.is_dir())]
    return [*folders, max(files, key=lambda file: file.stat().st_mtime_ns)]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


def as_input(path: Path) -> str:
    """A path for a rule's input. Snakemake reads braces as a wildcard, so those get a link."""
    if "{" not in str(path):
        return str(path)
    link = user_cache() / "links" / digest(str(path.absolute()))
    link.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        link.symlink_to(path.absolute())
    return str(link)


def present_files(source: Source, root: Path) -> list[str] | None:
    """The paths to watch for a source under `root`, or None if it must still be downloaded."""
    for layout in source.layouts:
        paths = [root / file.path for file in layout]
        if all(path.exists() for path in paths):
            paths += [root / name for name in source.optional if (root / name).exists()]
            return [as_input(each) for path in paths for each in watched_paths(path)]
    return None
