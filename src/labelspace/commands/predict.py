"""`labelspace predict`: copy a table, adding a saved model's answer to each row."""

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from labelspace.errors import InputError
from labelspace.exported.answers import Scorer
from labelspace.io.options import DataOptions
from labelspace.io.output_file import STANDARD_STREAM, is_stream
from labelspace.io.table_output import check_table_output, write_table
from labelspace.io.tables import format_of
from labelspace.io.texts import TextRow, batches, open_texts
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor, model_folder

MAX_BATCH_ROWS = 2048
EXPLAINING_COST = 32
"""An explanation scores about this many versions of a text, so its batches are smaller."""


def _with_answers(
    rows: Iterable[TextRow], answerer: Answerer, scorer: Scorer
) -> Iterator[list[Any]]:
    size = MAX_BATCH_ROWS // EXPLAINING_COST if answerer.options.explain else MAX_BATCH_ROWS
    for batch in batches(rows, size):
        answers = answerer.rows([text for text, _ in batch], scorer)
        for (_, cells), answer in zip(batch, answers, strict=True):
            yield [*cells, *answer.values()]


def _check_out(out: Path, inputs: Iterable[Path], model: Path) -> None:
    for file in inputs:
        if out.exists() and file.exists() and out.samefile(file):
            raise InputError(f"--out is the input, {file}. Name another file.")
    if out.is_dir() or Path(os.path.realpath(out)).is_relative_to(model.resolve()):
        raise InputError(f"--out {out} is a folder, or lies within the model. Name another file.")
    check_table_output(out)


def predict_file(model: Path, data: DataOptions, out: Path, options: AnswerOptions) -> None:
    """Write each row of a table with the model's answer, a batch at a time.

    Args:
        model: A saved model's folder, or a comparison's.
        data: The table, which may be `-` for standard input, and the label map for the answers.
            What it does not say about the text columns comes from the model.
        out: Where to write, in the format that the ending names. `-` is standard output, which
            gets TSV or JSON Lines if the input is that, and otherwise CSV.
        options: What the answers hold.
    """
    folder, kind, (file,) = model_folder(model), None, data.sources
    if out == STANDARD_STREAM:
        told = data.columns.format
        read_as = format_of(Path(f"file.{told}" if told else str(file)))
        out, kind = Path("/dev/stdout"), read_as if read_as in ("tsv", "jsonl") else "csv"
    _check_out(out, data.paths, folder)
    answerer = Answerer(Predictor.load(folder), options, data.label_map)
    with open_texts(data, answerer.reading) as table, answerer.watching() as scorer:
        given = table.schema(infer_types=format_of(out) == "parquet")
        if taken := [field.name for field in answerer.fields() if field.name in given.names]:
            raise InputError(f"{table.path} has a column {taken[0]!r} already. Rename it.")
        rows = _with_answers(table.rows(len(given)), answerer, scorer)
        count = write_table(out, pa.schema([*given, *answerer.fields()]), rows, kind)
    shown = "standard output" if out == Path("/dev/stdout") else out
    print(f"Wrote {count:,} rows to {shown}.", file=sys.stderr if is_stream(out) else sys.stdout)
