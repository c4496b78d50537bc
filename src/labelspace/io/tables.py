"""Opening a user's file, folder or DataFrame as a table, with the reader of its format."""

import gzip
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path

import pyarrow as pa

from labelspace.errors import InputError
from labelspace.exported.cells import as_text
from labelspace.io.readers import (
    delimited,
    fasttext,
    folders,
    frames,
    json_records,
    label_studio,
    parquet,
    workbook,
)
from labelspace.io.readers.base import Dialect, MissingColumns, Table, is_blank
from labelspace.io.readers.frames import Frame, Source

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


def _read(source: Source, wanted: Sequence[str], dialect: Dialect) -> Table:
    if isinstance(source, Frame):
        return frames.read(source, wanted)
    if source.is_dir():
        return folders.read(source, wanted, dialect)
    if not source.is_file():
        raise InputError(f"There is no file {source}. Check its name and folder.")
    if source.suffix == frames.ENDING:
        return frames.read(Frame.load(source), wanted)
    name = dialect.format or format_from_ending(source) or "csv"
    if not dialect.format and "json" in name and label_studio.is_export(source, wanted, dialect):
        name = "label-studio"
    return READERS[name](source, wanted, dialect)


@contextmanager
def open_table(
    source: Source, wanted: Sequence[str], dialect: Dialect, labels: Sequence[str] = ()
) -> Iterator[Table]:
    """Open a table, whose rows are to be read within the `with` block.

    Args:
        source: A file in any format of `READERS`, a folder of text files, or a table in memory.
        wanted: The columns that the table must have. They locate the header below any title.
        dialect: What the user has said about the file.
        labels: More wanted columns, which hold labels unless the table has annotations.

    Raises:
        InputError: If the file is missing or damaged, or lacks a wanted column.

    >>> _ = Path("t.csv").write_text("Tickets\\ntext;label\\nhello;a\\n")
    >>> with open_table(Path("t.csv"), ["text"], Dialect()) as table:
    ...     table.header, list(table.rows)
    (['text', 'label'], [(3, ['hello', 'a'])])
    """
    try:
        "".encode(dialect.encoding or "utf-8")
    except LookupError as error:
        raise InputError(
            f"--encoding {dialect.encoding} is unknown. Try utf-8 or cp1252."
        ) from error
    try:
        table = _read(source, [*wanted, *labels], dialect)
        needed = [*wanted, *table.label_names(labels)] if labels else wanted
        if not all(map(table.has, needed)):
            raise MissingColumns(source, needed, table.header)
        list(islice((row for row in table.rows if not is_blank(row[1])), dialect.skip_rows))
        yield table
    except RecursionError as error:
        raise InputError(f"{source} has a value that is nested too deeply. Flatten it.") from error
    except DAMAGED as error:
        raise InputError(
            f"{source} is damaged, or is not what its name says ({error}). Save or copy it again."
        ) from error
