"""`labelspace predict`: copy a table, adding a saved model's answer to each row."""

import os
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa

from labelspace.errors import InputError
from labelspace.io.output_file import is_stream
from labelspace.io.table_copy import TableCopy
from labelspace.io.table_output import write_table
from labelspace.io.tables import Dialect, format_of
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor, model_folder

MAX_BATCH_ROWS = 2048
MAX_BATCH_CHARACTERS = 5_000_000
MAX_BATCH_SCORES = 5_000_000
EXPLAINING_COST = 32
"""An explanation scores about this many versions of a text, so its batches are smaller."""
STANDARD_STREAM = Path("-")

TextRow = tuple[str, list[Any]]


def _batches(rows: Iterable[TextRow], max_rows: int) -> Iterator[list[TextRow]]:
    batch, characters = [], 0
    for text, cells in rows:
        batch.append((text, cells))
        characters += len(text)
        if len(batch) == max_rows or characters > MAX_BATCH_CHARACTERS:
            yield batch
            batch, characters = [], 0
    if batch:
        yield batch


def _with_answers(rows: Iterable[TextRow], added: Answerer) -> Iterator[list[Any]]:
    most = MAX_BATCH_ROWS // EXPLAINING_COST if added.options.explain else MAX_BATCH_ROWS
    for batch in _batches(rows, min(most, 1 + MAX_BATCH_SCORES // len(added.taxonomy))):
        answers = added.rows([text for text, _ in batch])
        for (_, cells), answer in zip(batch, answers, strict=True):
            yield [*cells, *answer.values()]


@contextmanager
def _as_file(path: Path) -> Iterator[Path]:
    """A file that can be read more than once: `path`, or for `-` a copy of standard input."""
    if path != STANDARD_STREAM:
        yield path
        return
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "standard input")
        with copy.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield copy
        except InputError as error:
            raise InputError(str(error).replace(str(copy), copy.name)) from error


def predict_file(
    model: Path,
    file: Path,
    columns: Sequence[str],
    dialect: Dialect,
    out: Path,
    options: AnswerOptions,
) -> None:
    """Write each row of a table with the model's prediction and confidence, a batch at a time.

    Args:
        model: A saved model's folder, or a comparison's.
        file: The table to label, or `-` for standard input.
        columns: Its text columns.
        dialect: What the user has said about the file.
        out: Where to write, in the format that the ending names. `-` is standard output, which
            gets TSV or JSON Lines if the input is that, and otherwise CSV.
        options: What the answers hold.
    """
    folder, kind = model_folder(model), format_of(out)
    if out == STANDARD_STREAM:
        read_as = format_of(Path(f"file.{dialect.format}") if dialect.format else file)
        out, kind = Path("/dev/stdout"), read_as if read_as in ("tsv", "jsonl") else "csv"
    if out.exists() and file.exists() and out.samefile(file):
        raise InputError(f"--out is the input, {file}. Name another file.")
    if out.is_dir() or Path(os.path.realpath(out)).is_relative_to(folder.resolve()):
        raise InputError(f"--out {out} is a folder, or lies within the model. Name another file.")
    added = Answerer(Predictor.load(folder), options)
    with _as_file(file) as readable:
        table = TableCopy(readable, columns, dialect)
        given = table.schema(infer_types=kind == "parquet")
        if taken := [field.name for field in added.fields() if field.name in given.names]:
            raise InputError(f"{readable} has a column {taken[0]!r} already. Rename or remove it.")
        rows = _with_answers(table.rows(len(given)), added)
        count = write_table(out, pa.schema([*given, *added.fields()]), rows, kind)
    shown = "standard output" if out == Path("/dev/stdout") else out
    print(f"Wrote {count:,} rows to {shown}.", file=sys.stderr if is_stream(out) else sys.stdout)
