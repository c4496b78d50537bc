"""HTTP downloads that retry, and that resume where an earlier attempt or run stopped.

Resuming is why this module exists. pooch starts every attempt from the first byte, and GloVe's
862 MB may never arrive in one piece over a connection that drops.
"""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx2

from labelspace import __version__
from labelspace.datasets.progress import DownloadProgress
from labelspace.files import read_json, write_json

log = logging.getLogger("labelspace")

USER_AGENT = f"labelspace/{__version__}"
"""Some hosts refuse the default agents of Python's HTTP libraries."""
TIMEOUT_SECONDS = 30
RETRY_DELAYS = (1.0, 2.0)
"""Seconds before each retry. The count starts again whenever an attempt gets further."""
TEMPORARY_STATUSES = {408, 429, 500, 502, 503, 504}


class DownloadError(Exception):
    """One address did not give the file. Another address may."""


class TemporaryError(DownloadError):
    """A failure that may not happen again, such as a timeout or a dropped connection."""


class PartialFile:
    """The bytes received so far from one address, and the version of the file that they are from.

    Args:
        path: Where the bytes are kept. The version is kept in a JSON file beside it.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._version_path = path.with_name(f"{path.name}.version.json")

    @property
    def size(self) -> int:
        return self.path.stat().st_size if self.path.exists() else 0

    @property
    def version(self) -> str | None:
        """The version that the server reported, or None if it reported none."""
        return read_json(self._version_path) if self._version_path.exists() else None

    def restart(self, version: str | None) -> None:
        """Empty the file, to receive `version` from its first byte."""
        self.path.write_bytes(b"")
        write_json(self._version_path, version)

    def discard(self) -> None:
        self.path.unlink(missing_ok=True)
        self._version_path.unlink(missing_ok=True)


@contextmanager
def _get(url: str, start: int, timeout: float) -> Iterator[httpx2.Response]:
    """Request the file from byte `start` on. Any failure is raised as a `DownloadError`."""
    headers = {"User-Agent": USER_AGENT, "Accept-Encoding": "identity"}
    if start:
        headers["Range"] = f"bytes={start}-"
    try:
        with httpx2.stream(
            "GET", url, headers=headers, timeout=timeout, follow_redirects=True
        ) as response:
            range_refused = start > 0 and response.status_code == 416
            if not (response.is_success or range_refused):
                temporary = response.status_code in TEMPORARY_STATUSES
                reason = f"the server answered {response.status_code} {response.reason_phrase}"
                raise TemporaryError(reason) if temporary else DownloadError(reason)
            yield response
    except (httpx2.NetworkError, httpx2.TimeoutException, httpx2.RemoteProtocolError) as error:
        raise TemporaryError(f"the connection failed ({error})") from error
    except (httpx2.HTTPError, httpx2.InvalidURL) as error:
        raise DownloadError(str(error)) from error


def _total_size(response: httpx2.Response) -> int | None:
    """The size of the whole file, also where the response holds only its end."""
    size = response.headers.get("Content-Range") or response.headers.get("Content-Length", "")
    total = size.rpartition("/")[2]
    return int(total) if total.isdecimal() else None


def _version(response: httpx2.Response, checksum: str | None) -> str | None:
    """A string that changes when the file does, or None if a change could not be noticed."""
    validator = response.headers.get("ETag") or response.headers.get("Last-Modified") or checksum
    return f"{validator} {_total_size(response)}" if validator else None


def _append(response: httpx2.Response, partial: PartialFile, name: str) -> None:
    total = _total_size(response)
    bar = DownloadProgress(desc=name, total=total, initial=partial.size)
    with bar, partial.path.open("ab") as file:
        for chunk in response.iter_raw():
            bar.update(file.write(chunk))
    if total not in (None, partial.size):
        raise TemporaryError(f"{partial.size:,} bytes arrived, and the file has {total:,}")


def _receive(url: str, partial: PartialFile, name: str, checksum: str | None) -> None:
    """Make one attempt to complete `partial`."""
    start = partial.size if partial.version else 0
    with _get(url, start, TIMEOUT_SECONDS) as response:
        version = _version(response, checksum)
        if not start or response.status_code == 200:  # A server may ignore `Range`.
            partial.restart(version)
            return _append(response, partial, name)
        continues = response.headers.get("Content-Range", "").startswith(f"bytes {start}-")
        if continues and version == partial.version:
            log.info("Resuming %s after %s bytes.", name, f"{start:,}")
            return _append(response, partial, name)
    log.info("The partial download of %s no longer fits the server's file. Starting again.", name)
    partial.discard()
    return _receive(url, partial, name, checksum)


def download(url: str, partial: PartialFile, name: str, checksum: str | None = None) -> None:
    """Complete `partial` from `url`. The caller must hold a lock on it.

    Args:
        url: An HTTP or HTTPS address.
        partial: What has been received so far. It is kept when the download fails.
        name: What to call the file in the log.
        checksum: The checksum that the caller will verify, if it has one. That makes it safe to
            resume from a server that sends neither `ETag` nor `Last-Modified`.

    Raises:
        DownloadError: If the server refuses, or the retries are used up.
    """
    failures, furthest = 0, partial.size
    while True:
        try:
            return _receive(url, partial, name, checksum)
        except TemporaryError as error:
            if partial.size > furthest:
                failures, furthest = 0, partial.size
            if failures == len(RETRY_DELAYS):
                raise
            log.warning("Retrying %s in %g s: %s.", url, RETRY_DELAYS[failures], error)
            time.sleep(RETRY_DELAYS[failures])
            failures += 1


def probe(url: str, timeout: float) -> int | None:
    """Check that `url` answers with a file, without reading it.

    This sends GET, since addresses that redirect to signed storage often refuse HEAD.

    Returns:
        The file's size in bytes, if the server gives it.

    Raises:
        DownloadError: If it does not answer, or answers with a web page.
    """
    with _get(url, 0, timeout) as response:
        if response.headers.get("Content-Type", "").startswith("text/html"):
            raise DownloadError("the server answered with a web page instead of the file")
        return _total_size(response)
