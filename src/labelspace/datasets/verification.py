"""Checking that a file is the one that its source describes."""

import hashlib
import logging
import re
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.datasets.parsers.lines import lines
from labelspace.datasets.sources import File
from labelspace.errors import InputError
from labelspace.files import sha256


def _count_rows(file: File, path: Path) -> int | None:
    """Check the file's format, and count its rows if it has any."""
    names: list[str] = []
    rows = None
    try:
        if file.holds and path.suffix == ".parquet":
            table = pq.ParquetFile(path)
            names, rows = table.schema_arrow.names, table.metadata.num_rows
        elif file.holds:
            with zipfile.ZipFile(path) as archive:
                names = archive.namelist()
        elif file.line:
            pattern = re.compile(file.line)
            rows = sum(bool(pattern.match(line)) for _, line in lines(path))
    except (pa.ArrowInvalid, zipfile.BadZipFile, zlib.error, InputError) as error:
        raise ValueError("it is cut short, or of another format") from error
    if rows == 0 or not set(file.holds) <= set(names):
        raise ValueError("it does not hold the expected data")
    return rows


def _md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.md5(usedforsecurity=False)).hexdigest()


def verify_download(file: File, address: str, path: Path) -> None:
    """Raise `ValueError` unless a download from `address` has the checksum, format and rows."""
    if (expected := file.checksums(address)) and sha256(path) not in expected:
        raise ValueError("its SHA-256 checksum is not the expected one")
    if file.md5 and _md5(path) != file.md5.lower():
        raise ValueError("its MD5 checksum is not the expected one")
    rows = _count_rows(file, path)
    if file.rows not in (None, rows):
        raise ValueError(f"it has {rows} rows, not {file.rows}")


def verify_existing(file: File, path: Path) -> None:
    """Raise `InputError` unless `path` has the format of `file`.

    The user may have supplied another version, so a different row count gives only a warning.
    """
    try:
        rows = _count_rows(file, path)
    except ValueError as error:
        raise InputError(
            f"{path} cannot be used: {error}. Replace it, or remove it to download it."
        ) from error
    if file.rows not in (None, rows):
        logging.getLogger("labelspace").warning(
            "%s has %s rows, and upstream's has %s. It is used as it is.", path, rows, file.rows
        )
