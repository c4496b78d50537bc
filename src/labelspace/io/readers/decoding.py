"""From the bytes of a file, which may be gzipped, to its text."""

import gzip
import io
import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self, cast

import charset_normalizer

from labelspace.errors import InputError
from labelspace.io.readers.base import MAX_CHARACTERS

ENCODINGS = ["utf_8", "utf_16", "cp1252"]
"""The encodings that are detected, the preferred one first."""
NOT_UNICODE = "%s is not UTF-8, and is read as Windows-1252. If that is wrong, give --encoding."
BINARY_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1\x15", b"\x1f\x8b\x08", b"%PDF-")


def open_bytes(path: Path) -> IO[bytes]:
    """Open a file for reading, through gzip if its name ends in `.gz`."""
    return cast(IO[bytes], gzip.open(path)) if path.suffix.lower() == ".gz" else path.open("rb")


def detect_encoding(path: Path) -> str:
    """The first of `ENCODINGS` in which the whole file is valid."""
    with open_bytes(path) as file:
        # The high threshold keeps valid Unicode, however unusual its characters are.
        matches = charset_normalizer.from_fp(
            cast(io.BufferedReader, file),
            cp_isolation=ENCODINGS,
            threshold=100,
            preemptive_behaviour=False,
        )
    match = min(matches, key=lambda each: ENCODINGS.index(each.encoding), default=None)
    if match is None or (match.encoding == "cp1252" and match.chaos > 0.2):
        raise InputError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Name its encoding with "
            "--encoding (such as cp1251, gb18030 or shift_jis), or save it as UTF-8."
        )
    return match.encoding


@dataclass(frozen=True)
class TextFile:
    """A text file. Each iteration reads its lines again, with their line ends."""

    path: Path
    encoding: str

    @classmethod
    def open(cls, path: Path, encoding: str | None) -> Self:
        """Refuse a binary file, and detect the encoding unless it is given."""
        with open_bytes(path) as file:
            if file.read(8).startswith(BINARY_SIGNATURES):
                raise InputError(
                    f"{path} is not a text file. Save it as .csv, .tsv, .xlsx, .parquet or .jsonl, "
                    "under a name with that ending, and add .gz if it is gzipped."
                )
        detected = encoding or detect_encoding(path)
        if not encoding and detected == "cp1252":
            logging.getLogger("labelspace").warning(NOT_UNICODE, path)
        return cls(path, detected)

    def __iter__(self) -> Iterator[str]:
        with io.TextIOWrapper(open_bytes(self.path), self.encoding, newline="") as file:
            lines = iter(lambda: file.readline(4 * MAX_CHARACTERS), "")
            number = 0
            try:
                for number, line in enumerate(lines, 1):
                    if number == 1 and "\0" in line:
                        raise UnicodeError
                    yield line.removeprefix("\ufeff") if number == 1 else line
            except UnicodeError as error:
                raise InputError(
                    f"{self.path} is not {self.encoding} text, somewhere after line {number}. Name "
                    "its encoding with --encoding (such as cp1252 or utf-16-le), or save it as "
                    "UTF-8."
                ) from error
