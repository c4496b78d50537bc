"""Copies of the user's data, from which the workflow reads."""

import os
import re
import shutil
from pathlib import Path

from labelspace.commands.comparison.folder import RESERVED, ComparisonFolder
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.files import atomic, digest, remove, sha256
from labelspace.io.options import DataOptions

COPY_NAME = re.compile(r"(table\d*|valid|test|hierarchy|label_map|\.draft)-")
"""How the name of a copy starts."""


def _files_in(source: Path) -> list[Path]:
    """List the files of a folder that are not hidden, relative to it. A file lists as `.`."""
    if not source.is_dir():
        return [Path()]
    found = []
    for parent, folders, names in os.walk(source, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(path.relative_to(source) for path in found if path.is_file())


def _content_hash(source: Path) -> str:
    return digest({str(name): sha256(source / name) for name in _files_in(source)})


def _endings(source: Path) -> str:
    """Return the part of a file's name that says its format, such as `.csv.gz`."""
    if source.is_dir():
        return ""
    endings = source.suffixes[-2:] if source.suffix.lower() == ".gz" else source.suffixes[-1:]
    return "".join(each.lower() for each in endings if re.fullmatch(r"\.\w+", each, re.ASCII))


def check_locations(data: DataOptions, folder: ComparisonFolder) -> None:
    """Refuse data that the comparison would overwrite, or would add its own files to."""
    for source in data.paths:
        path = Path(os.path.realpath(source))
        if any(path.is_relative_to(folder.path / name) for name in RESERVED):
            raise InputError(
                f"{source} would be overwritten. Move it, or give --out another folder."
            )
        if folder.path.is_relative_to(path):
            raise InputError(f"--out lies within the data, {source}. Give it a folder elsewhere.")


def title_of(data: DataOptions) -> str:
    """What to call the data in a report: the name of its first file, without the folder."""
    first = data.sources[0]
    name = first.absolute().name if isinstance(first, Path) else str(first)
    return (name + data.name.removeprefix(str(first))).encode(errors="replace").decode()


def plan_copies(dataset: Dataset, folder: ComparisonFolder) -> Dataset:
    """Return the data set with the paths that the copies of its files and its splits will have.

    A copy is named by its role and its content. So no character of the user's own name reaches
    the workflow, and the results of other data can never pass for this data's.
    """
    copies = {}
    for key, source in dataset.files.items():
        role = key.removesuffix("_file").replace("file", "table")
        copies[key] = (
            folder.private / f"{role}-{_content_hash(Path(source))}{_endings(Path(source))}"
        )
    return dataset.with_files(copies).model_copy(update={"known_splits": str(folder.splits_file)})


def make_copies(dataset: Dataset, copies: Dataset, folder: ComparisonFolder) -> None:
    """Make the planned copies that are missing or damaged, and delete those of earlier data."""
    for key, name in dataset.files.items():
        source, copy = Path(name), Path(copies.files[key])
        if copy.exists() and _content_hash(copy) in copy.name:
            continue
        with atomic(copy) as draft:
            for file in _files_in(source):
                (draft / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source / file, draft / file)

    in_use = {Path(name).resolve() for name in (*dataset.files.values(), *copies.files.values())}
    for path in folder.private.iterdir():
        if COPY_NAME.match(path.name) and path not in in_use:
            remove(path)
