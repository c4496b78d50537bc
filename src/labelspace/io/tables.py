"""Opening a user's file or folder as a table, with the reader of its format."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pyarrow as pa

from labelspace.errors import InputError
from labelspace.io.readers import (
    delimited,
    fasttext,
    folders,
    json_records,
    label_studio,
    parquet,
    workbook,
)
from labelspace.io.readers.base import Dialect, MissingColumns, Table, as_text, name_key

__all__ = ["Dialect", "Table", "as_text", "format_from_ending", "format_of", "open_table"]

READERS: dict[str, Callable[[Path, Sequence[str], Dialect], Table]] = {
    "csv": delimited.read,
    "tsv": partial(delimited.read, tsv=True),
    "xlsx": workbook.read,
    "parquet": parquet.read,
    "json": json_records.read,
    "jsonl": partial(json_records.read, lines=True),
    "fasttext": fasttext.read,
    "label-studio": label_studio.read,
}
ENDINGS = {
    ".csv": "csv",
    ".json": "json",
    **dict.fromkeys((".tsv", ".tab"), "tsv"),
    **dict.fromkeys((".xlsx", ".xlsm"), "xlsx"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
}
DAMAGED = (gzip.BadGzipFile, zlib.error, EOFError, pa.ArrowInvalid, *workbook.DAMAGED)


def format_from_ending(path: Path) -> str | None:
    """The `--format` that a file's ending implies, if any.

    >>> format_from_ending(Path("a.TSV.gz")), format_from_ending(Path("a.txt"))
    ('tsv', None)
    """
    return ENDINGS.get(Path(path.name.lower().removesuffix(".gz")).suffix)


def format_of(path: Path) -> str:
    """The kind of table to write to `path`: `csv`, `tsv`, `workbook`, `parquet` or `jsonl`."""
    name = format_from_ending(path) or "csv"
    return {"xlsx": "workbook", "json": "jsonl"}.get(name, name)


@contextmanager
def open_table(path: Path, wanted: Sequence[str], dialect: Dialect) -> Iterator[Table]:
    """Open a table, whose rows are to be read within the `with` block.

    Args:
        path: A file in any format of `READERS`, or a folder of text files.
        wanted: The columns that the table must have. They locate the header below any title.
        dialect: What the user has said about the file.

    Raises:
        InputError: If the file is missing or damaged, or lacks a wanted column.

    >>> _ = Path("t.csv").write_text("Tickets\\ntext;label\\nhello;a\\n")
    >>> with open_table(Path("t.csv"), ["text"], Dialect()) as table:
    ...     table.header, list(table.rows)
    (['text', 'label'], [(3, ['hello', 'a'])])
    """
    if not path.is_file() and not path.is_dir():
        raise InputError(f"There is no file {path}. Check its name and folder.")
    try:
        "".encode(dialect.encoding or "utf-8")
    except LookupError as error:
        raise InputError(
            f"--encoding {dialect.encoding} is unknown. Try utf-8 or cp1252."
        ) from error
    name = dialect.format or format_from_ending(path) or "csv"
    read = folders.read if path.is_dir() else READERS[name]
    try:
        table = read(path, wanted, dialect)
        if not set(map(name_key, wanted)) <= set(map(name_key, table.header)):
            raise MissingColumns(path, wanted, table.header)
        yield table
    except RecursionError as error:
        raise InputError(f"{path} has a value that is nested too deeply. Flatten it.") from error
    except DAMAGED as error:
        raise InputError(
            f"{path} is damaged, or is not what its name says ({error}). Save or copy it again."
        ) from error
