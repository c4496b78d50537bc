"""Reading only the texts of a file, a DataFrame or a list, for a model to answer."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from labelspace.errors import InputError, preview
from labelspace.io.options import Columns, DataOptions
from labelspace.io.readers.base import MissingColumns
from labelspace.io.readers.frames import Frame, Source, as_source, is_table
from labelspace.io.reading import Reading
from labelspace.io.table_copy import TableCopy

MAX_BATCH_CHARACTERS = 5_000_000
STANDARD_INPUT = Path("-")

TextRow = tuple[str, list[Any]]
"""A row's text, and all its cells."""


@contextmanager
def _standard_input() -> Iterator[Path]:
    """A copy of standard input, which can be read more than once."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "standard input")
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), copy.name)) from error


@contextmanager
def open_texts(options: DataOptions, reading: Reading | None = None) -> Iterator[TableCopy]:
    """Open the first source of `options` for streaming its rows, each with its text.

    Args:
        options: The source, which may be `-` for standard input, and what the user said about it.
        reading: How the model's training data was read. Its text columns are read, unless the user
            named others.

    Raises:
        InputError: If the source lacks one of the text columns.
    """
    source, reading = options.sources[0], reading or Reading()
    with ExitStack() as stack:
        if source == STANDARD_INPUT:
            source = stack.enter_context(_standard_input())
        columns = reading.completed(options.columns, source)
        try:
            yield TableCopy(source, columns)
        except MissingColumns as error:
            raise reading.lacking(error) from None


def batches(rows: Iterable[TextRow], max_rows: int) -> Iterator[list[TextRow]]:
    """Consecutive lists of up to `max_rows` rows, or fewer where the texts are very long."""
    batch, characters = [], 0
    for text, cells in rows:
        batch.append((text, cells))
        characters += len(text)
        if len(batch) == max_rows or characters > MAX_BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def text_frame(given: Any) -> Frame:
    """Python's texts as a table. A list, an array or a Series becomes the one column `text`."""
    if is_table(given):
        frame = Frame.of(given, "X")
        is_unnamed = frame.header == ["0"]
        return replace(frame, header=["text"]) if is_unnamed else frame
    if isinstance(given, str | bytes | bytearray):
        raise InputError("Give a list of texts, not one text.")
    if hasattr(given, "__array__") and not isinstance(given, Iterable):
        given = np.asarray(given)
    if hasattr(given, "shape"):
        if not given.shape or given.shape[1:] not in ((), (1,)):
            raise InputError(
                f"The texts have the shape {given.shape}. Give one column of texts, or a DataFrame "
                "if there are several."
            )
        given = np.asarray(given, dtype=object).ravel()
    if not isinstance(given, Iterable):
        raise InputError(f"The texts are a {type(given).__name__}. Give a list of texts.")
    return Frame("X", ["text"], [list(given)])


def read_texts(
    given: Any, reading: Reading | None = None, columns: Columns | None = None
) -> list[str]:
    r"""Read the text of every row. A missing text is the empty string.

    Args:
        given: A `Path`, a DataFrame or a dictionary of columns. Or the texts themselves, as a list,
            an array or a Series of strings, UTF-8 bytes or lists of tokens.
        reading: How the model's training data was read. Its text columns are read, unless the user
            named others. If it has one, a table in memory with only one column is that one.
        columns: What the user said about the data.

    >>> read_texts(["tea", b"caf\xc3\xa9", None, 7, ["two", "tokens"]])
    ['tea', 'café', '', '7', 'two tokens']
    """
    columns, reading = columns or Columns(), reading or Reading()
    source: Source
    if isinstance(given, os.PathLike | Frame):
        source = as_source(given)
    else:
        source = text_frame(given)
        is_only_choice = len(source.header) == len(reading.text) == 1
        if reading.columns.feature and not is_table(given):
            names = preview([*reading.text, *reading.columns.feature])
            raise InputError(f"The model reads the columns {names}. Give a DataFrame with them.")
        if not is_table(given) or (is_only_choice and "text" not in columns.model_fields_set):
            columns = Columns(text=tuple(source.header))
    with open_texts(DataOptions((source,), columns), reading) as table:
        return [text for text, _ in table.rows(len(table.schema(infer_types=False)))]
