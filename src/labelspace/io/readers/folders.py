"""A folder per class with a file per text. Nested folders are the levels of a hierarchy."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from labelspace.data.taxonomy import MAX_LEVELS
from labelspace.errors import InputError, preview
from labelspace.io.readers.base import MAX_CHARACTERS, SPLIT_NAMES, Dialect, NumberedRows, Table
from labelspace.io.readers.decoding import (
    BINARY_SIGNATURES,
    NOT_UNICODE,
    TextFile,
    detect_encoding,
    open_bytes,
)

SYSTEM_NAMES = {"__macosx", "thumbs.db", "desktop.ini"}
_TABLE_ENDING = re.compile(r"\.(csv|tsv|xlsx|parquet|jsonl|arrow)(\.gz)?$", re.IGNORECASE)

Parts = tuple[str, ...]


def _files(root: Path, parts: Parts = ()) -> Iterator[Parts]:
    """The relative path of each file in name order, without hidden and system files."""
    folder = root.joinpath(*parts)
    if len(parts) > MAX_LEVELS + 1:
        raise InputError(
            f"{folder} is more than {MAX_LEVELS} levels deep, which is the limit. Check for a link "
            "that leads back to a folder above it."
        )
    for entry in sorted(folder.iterdir()):
        name = entry.name
        if name.startswith(".") or name.endswith("~") or name.lower() in SYSTEM_NAMES:
            continue
        if entry.is_dir():
            yield from _files(root, (*parts, name))
        elif entry.is_file():
            yield (*parts, name)


def _split_folders(root: Path, files: Sequence[Parts]) -> dict[str, str]:
    """The split of each top folder, if they are named like `train` and `test` and hold classes."""
    tops = {parts[0] for parts in files if len(parts) > 1}
    splits = {top: SPLIT_NAMES.get(re.split(r"[-_ ]", top.lower())[-1], "") for top in tops}
    if not any(len(parts) > 2 and splits[parts[0]] == "train" for parts in files):
        return {}
    if all(splits.values()):
        return splits
    if {"valid", "test"}.intersection(splits.values()):
        logging.getLogger("labelspace").warning(
            "%s: the folders %s are all read as labels. If some are splits, give the training "
            "folder as the file, and the others as --valid and --test.",
            root,
            preview(sorted(tops)),
        )
    return {}


def _text_file(path: Path, encoding: str | None) -> TextFile:
    with open_bytes(path) as file:
        if file.read(8).startswith(BINARY_SIGNATURES):
            raise InputError(f"{path} is not a text file. Save it as plain text, or move it away.")
    if path.stat().st_size > 4 * MAX_CHARACTERS:
        raise InputError(
            f"{path} has over {MAX_CHARACTERS:,} characters, which is the limit. Shorten it."
        )
    return TextFile(path, encoding or detect_encoding(path))


def _rows(root: Path, files: Sequence[Parts], encoding: str | None) -> NumberedRows:
    splits, not_unicode = _split_folders(root, files), []
    for number, parts in enumerate(files, 1):
        file, name = _text_file(root.joinpath(*parts), encoding), "/".join(parts)
        if not encoding and file.encoding == "cp1252":
            not_unicode.append(name)
        split = splits.get(parts[0], "")
        levels = list(parts[1:-1] if split else parts[:-1])
        yield number, [name, "".join(file), [levels] if levels else [], split]
    if not_unicode:
        logging.getLogger("labelspace").warning(NOT_UNICODE, f"In {root}, {preview(not_unicode)}")


def read(path: Path, wanted: Sequence[str], dialect: Dialect) -> Table:
    """Read each file as a row with the columns `file`, `text`, `label` and `split`."""
    files = list(_files(path))
    if not files:
        raise InputError(f"{path} is empty. It needs a folder per class, with a file per text.")
    tables = ["/".join(parts) for parts in files if _TABLE_ENDING.search(parts[-1])]
    if len(tables) >= len(files) / 2:
        raise InputError(
            f"{path} holds tables ({preview(tables)}), and not a file per text. Give the training "
            "table as the file, and the others as --valid and --test."
        )
    header, rows = ["file", "text", "label", "split"], _rows(path, files, dialect.encoding)
    return Table(path, "folder", header, rows, id_column="file", split_column="split")
