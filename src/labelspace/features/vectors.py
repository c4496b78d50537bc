"""Pretrained vectors for a vocabulary, from a GloVe file or a transformer's input table."""

import gzip
import io
import logging
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from labelspace.datasets.resources import is_glove_6b
from labelspace.errors import InputError
from labelspace.features.pretrained import open_pretrained
from labelspace.features.transformer import mean_piece_vectors

UNKNOWN_RANGE = 0.25
GLOVE_STD = 0.4
_CURE = "Use a UTF-8 text file in GloVe's format: a word and its numbers on each line."


def _lines(path: Path, name: str) -> Iterator[str]:
    try:
        if is_glove_6b(name):
            with zipfile.ZipFile(path) as archive, archive.open(f"{name}.txt") as member:
                yield from io.TextIOWrapper(member, encoding="utf-8")
        else:
            open_file = gzip.open if path.suffix == ".gz" else open
            with open_file(path, "rt", encoding="utf-8-sig") as file:
                yield from file
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. {_CURE}") from error
    except (EOFError, KeyError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged or incomplete ({error}). Fetch it again.") from error


def _parse_vector(numbers: str, width: int, path: Path, line_number: int) -> np.ndarray:
    try:
        return np.asarray_chkfinite(numbers.split(), np.float32).reshape(width)
    except ValueError as error:
        raise InputError(
            f"{path}, line {line_number}: expected a word and {width} numbers. {_CURE}"
        ) from error


def from_glove(path: Path, name: str, vocabulary: Sequence[str]) -> np.ndarray:
    """Look words up in a file of vectors. Those that it lacks are uniform in +-0.25, as in HiAGM.

    Args:
        path: A text file, perhaps gzipped, or Stanford's archive.
        name: The setting `vectors`, which picks a member of that archive.
        vocabulary: V words.

    Returns:
        A V x width array in float32.

    >>> _ = Path("mine.txt").write_text("saw 1 2\\napple 3 4\\n")
    >>> from_glove(Path("mine.txt"), "mine.txt", ["apple", "saw"]).tolist()
    [[3.0, 4.0], [1.0, 2.0]]
    """
    wanted, found, width = set(vocabulary), {}, 0
    for line_number, line in enumerate(_lines(path, name), 1):
        word, _, numbers = line.lstrip(" ").partition(" ")
        if not width:
            if len(numbers.split()) < 2:  # word2vec files begin with their count and width.
                continue
            width = len(numbers.split())
            _parse_vector(numbers, width, path, line_number)  # Refuses a file of another kind.
        if word in wanted:
            found[word] = _parse_vector(numbers, width, path, line_number)
    if not width:
        raise InputError(f"{path} holds no vectors. {_CURE}")
    if not found:
        logging.getLogger("labelspace").warning(
            "%s has none of the training texts' words, so all word vectors start at random.", path
        )
    draw = np.random.default_rng(0).uniform(-1, 1, (len(vocabulary), width))
    table = (UNKNOWN_RANGE * draw).astype(np.float32)
    for word, row in {word: row for row, word in enumerate(vocabulary)}.items():
        if word in found:
            table[row] = found[word]
    return table


def from_encoder(source: Path, vocabulary: Sequence[str]) -> np.ndarray:
    """Give each word the mean of its pieces' input vectors, centred and scaled like GloVe's.

    Args:
        source: The encoder's Hugging Face folder.
        vocabulary: V words.

    Returns:
        A V x width array in float32.
    """
    model, tokenizer = open_pretrained(source)
    backend = tokenizer.backend_tokenizer
    backend.no_padding()
    pieces = model.get_input_embeddings().weight.detach().numpy()
    table = mean_piece_vectors(pieces - pieces.mean(0), backend, vocabulary)
    return np.asarray(table * GLOVE_STD / table.std(), dtype=np.float32)
