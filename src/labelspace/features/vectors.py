"""Pretrained vectors for a vocabulary, from a GloVe file or a transformer's input table."""

import gzip
import io
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from labelspace.data.resources import is_glove_6b
from labelspace.errors import InputError
from labelspace.features import transformer

UNKNOWN_RANGE = 0.25
GLOVE_SPREAD = 0.4


def _lines(path: Path, name: str) -> Iterator[str]:
    if is_glove_6b(name):
        with zipfile.ZipFile(path) as archive, archive.open(f"{name}.txt") as member:
            yield from io.TextIOWrapper(member, encoding="utf-8")
    else:
        with (gzip.open if path.suffix == ".gz" else open)(
            path, "rt", encoding="utf-8-sig"
        ) as file:
            yield from file


def from_glove(path: Path, name: str, vocabulary: Sequence[str]) -> np.ndarray:
    """One row a word. Words that the file lacks are uniform in +-0.25, as in HiAGM."""
    rows = {word: row for row, word in enumerate(vocabulary)}
    table = None
    for number, line in enumerate(_lines(path, name), 1):
        word, _, numbers = line.partition(" ")
        if table is None:
            if (width := len(numbers.split())) < 2:  # The count and width that word2vec puts first.
                continue
            draw = np.random.default_rng(0).uniform(-1, 1, (len(vocabulary), width))
            table = (UNKNOWN_RANGE * draw).astype(np.float32)
        if word in rows:
            try:
                table[rows[word]] = np.array(numbers.split(), np.float32).reshape(width)
            except ValueError as error:
                raise InputError(
                    f"{path}, line {number}: expected a word and {width} numbers. "
                    "Use a file in GloVe's text format."
                ) from error
    if table is None:
        raise InputError(f"{path} holds no vectors. Use a file in GloVe's text format.")
    return table


def from_encoder(source: Path, vocabulary: Sequence[str]) -> np.ndarray:
    """Each word as the mean of its pieces' input vectors, scaled to GloVe's spread."""
    model, tokenizer = transformer.open_pretrained(source)
    splitter = tokenizer.backend_tokenizer
    splitter.no_padding()
    pieces = model.get_input_embeddings().weight.detach().numpy()
    table = transformer.mean_piece_vectors(pieces - pieces.mean(0), splitter, vocabulary)
    return np.asarray(table * GLOVE_SPREAD / table.std(), dtype=np.float32)
