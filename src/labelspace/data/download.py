"""Fetching a source's files. What the user has put in place is taken first, and never replaced."""

import logging
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import pooch
import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock

from labelspace.data.parsers.lines import lines
from labelspace.data.sources import File, Source
from labelspace.errors import InputError
from labelspace.files import atomic

log = logging.getLogger("labelspace")
_HUB = re.compile(r"hf://(datasets/)?([^/]+/[^/@]+)(?:@([^/]+))?/(.+)")


def _addresses(file: File, mirror: str | None) -> Iterator[str]:
    from huggingface_hub import hf_hub_url

    if mirror and file.urls:
        yield f"{mirror.rstrip('/')}/{file.path}"
    for url in file.urls:
        if hub := _HUB.fullmatch(url):
            yield hf_hub_url(hub[2], hub[4], repo_type=hub[1] and "dataset", revision=hub[3])
        else:
            yield url


def count_rows(file: File, path: Path) -> int | None:
    """Check the file's format, and count its rows if it has any."""
    try:
        if path.suffix == ".parquet" and file.holds:
            stored = pq.ParquetFile(path)
            names, rows = stored.schema_arrow.names, stored.metadata.num_rows
        elif file.holds:
            with zipfile.ZipFile(path) as archive:
                names, rows = archive.namelist(), None
        elif file.line:
            pattern = re.compile(file.line)
            names, rows = [], sum(bool(pattern.match(line)) for _, line in lines(path))
        else:
            return None
    except (pa.ArrowInvalid, zipfile.BadZipFile, zlib.error, InputError) as error:
        raise ValueError("it is cut short, or of another format") from error
    if rows == 0 or not set(file.holds) <= set(names):
        raise ValueError("it does not hold the expected data")
    return rows


def _download(file: File, target: Path, mirror: str | None) -> list[str]:
    """Try each address in turn. Returns what went wrong, which is nothing on success."""
    faults = []
    for url in _addresses(file, mirror):
        log.info("fetching %s", url)
        try:
            with atomic(target) as draft:
                known = file.sha256 and f"sha256:{file.sha256}"
                pooch.retrieve(
                    url,
                    known,
                    draft.name,
                    draft.parent,
                    downloader=pooch.HTTPDownloader(timeout=30),
                )
                rows = count_rows(file, draft)
                if file.rows not in (None, rows):
                    raise ValueError(f"it has {rows} rows, not {file.rows}")
            return []
        except (OSError, ValueError) as error:
            faults.append(f"{url}: {error!s:.200}")
    return faults or [f"{target} is not there"]


def _check_own(file: File, path: Path) -> None:
    try:
        rows = count_rows(file, path)
    except ValueError as error:
        raise InputError(
            f"{path} cannot be used: {error}. Replace it, or remove it to download it."
        ) from error
    if file.rows not in (None, rows):
        log.warning(
            "%s has %s rows, and upstream's has %s. It is used as it is.", path, rows, file.rows
        )


def _fetch_encoder(name: str, target: Path) -> None:
    from labelspace.features.transformer import open_pretrained

    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_name(f".{target.name}.lock")):
        if target.exists():
            return
        try:
            parts = open_pretrained(name, download=True)
        except InputError as error:
            raise InputError(
                f"{error}\nCheck the name. With no network, put its config.json, weights and "
                f"tokenizer files in {target}."
            ) from error
        with atomic(target) as draft:
            for part in parts:
                part.save_pretrained(draft)


def fetch(source: Source, root: Path, mirror: str | None = None) -> list[str]:
    """Complete one of the layouts under `root`, and return the names of the files to read."""
    pooch.get_logger().setLevel(logging.WARNING)
    if source.encoder and not (root / source.layouts[0][0].path).exists():
        _fetch_encoder(source.encoder, root / source.layouts[0][0].path)
    faults: list[str] = []
    for layout in sorted(
        source.layouts, key=lambda files: -sum((root / f.path).exists() for f in files) / len(files)
    ):
        for file in layout:
            if (root / file.path).exists():
                _check_own(file, root / file.path)
            elif failed := _download(file, root / file.path, mirror):
                faults += failed if file.urls else []
                break
        else:
            return [*(f.path for f in layout), *(n for n in source.optional if (root / n).exists())]
    wanted = (" and ".join(str(root / file.path) for file in layout) for layout in source.layouts)
    raise InputError(
        "".join(f"Could not use {fault}\n" for fault in faults)
        + f"Files are missing. Put in place {'; or else '.join(wanted)}. "
        "The `demo` study needs no data download."
    )
