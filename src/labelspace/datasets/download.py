"""Fetching a source's files. A file that the user has put in place is never replaced."""

import logging
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock

from labelspace.datasets import hub, transfer
from labelspace.datasets.sources import File, Source
from labelspace.datasets.transfer import DownloadError, PartialFile
from labelspace.datasets.verification import verify_download, verify_existing
from labelspace.errors import InputError
from labelspace.files import atomic, digest

log = logging.getLogger("labelspace")

WORK_FOLDER = ".downloads"
"""Holds the locks and the partial files, under the resources folder."""


@contextmanager
def _work_folder(file: File, root: Path) -> Iterator[Path]:
    """Lock `file` against other processes, and yield the folder for its partial downloads."""
    folder = root / WORK_FOLDER / digest(file.path)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        yield folder


def _download_from(url: str, file: File, partial: PartialFile) -> None:
    """Complete `partial` from one address, and verify it. A wrong file is discarded."""
    resumed = partial.size > 0
    if url.startswith(hub.SCHEME):
        shutil.copyfile(hub.download_file(url), partial.path)
    else:
        transfer.download(url, partial, file.path, " ".join(file.checksums(url)) or None)
    try:
        verify_download(file, url, partial.path)
    except ValueError as error:
        partial.discard()
        if not resumed:
            raise DownloadError(str(error)) from error
        _download_from(url, file, partial)  # The bytes from the earlier run may be at fault.


def _download_file(file: File, root: Path, mirror: str | None, failures: list[str]) -> bool:
    """Try each address in turn, adding to `failures`. Returns whether the file is now there."""
    target = root / file.path
    with _work_folder(file, root) as work:
        if target.exists():  # Another process fetched it while this one waited for the lock.
            return True
        for url in file.addresses(mirror):
            if failures:
                log.warning("Could not use %s. Trying %s instead.", failures[-1], url)
            else:
                log.info("Fetching %s", url)
            partial = PartialFile(work / f"{digest(url)}{target.suffix}")
            try:
                _download_from(url, file, partial)
            except DownloadError as error:
                failures.append(f"{url}: {error!s:.300}")
                continue
            if not target.exists():  # The user may have put a file there meanwhile.
                with atomic(target) as draft:
                    shutil.move(partial.path, draft)
            for leftover in work.iterdir():
                leftover.unlink()
            failures.clear()
            return True
    return False


def _download_encoder(name: str, file: File, root: Path) -> None:
    target = root / file.path
    with _work_folder(file, root):
        if target.exists():
            return
        log.info("Fetching the encoder %s", name)
        try:
            with atomic(target) as draft:
                hub.download_encoder(name, draft, transfer.TIMEOUT_SECONDS)
        except DownloadError as error:
            raise InputError(
                f"The encoder {name} cannot be fetched: {error!s:.300}.\nCheck the name. With no "
                f"network, put its config.json, weights and tokenizer files in {target}."
            ) from error


def fetch(source: Source, root: Path, mirror: str | None = None) -> list[str]:
    """Complete one of a source's layouts, trying first the one that is most nearly complete.

    If a layout is complete already, its files are only checked, and the network is not used.

    Args:
        source: What to fetch.
        root: The resources folder.
        mirror: An address to try before each file's own. It serves files by their `path`.

    Returns:
        The files to read, relative to `root`: that layout's, then the optional ones that exist.

    Raises:
        InputError: If no layout can be completed, or a file in place is of the wrong format.

    >>> _ = Path("mine.csv").write_text("text,label")
    >>> fetch(Source(layouts=[[File(path="mine.csv")]]), Path())
    ['mine.csv']
    """
    failures: list[str] = []
    for layout in source.preferred_layouts(root):
        for file in layout:
            if (root / file.path).exists():
                verify_existing(file, root / file.path)
            elif source.encoder:
                _download_encoder(source.encoder, file, root)
            elif not (file.urls and _download_file(file, root, mirror, failures)):
                break
        else:
            optional = [name for name in source.optional if (root / name).exists()]
            return [file.path for file in layout] + optional
    wanted = (" and ".join(str(root / file.path) for file in layout) for layout in source.layouts)
    raise InputError(
        "".join(f"Could not use {failure}\n" for failure in failures)
        + f"Files are missing. Put in place {'; or else '.join(wanted)}. "
        "The `demo` study needs no data download."
    )
