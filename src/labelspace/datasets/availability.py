"""Finding out whether a source could be fetched, without downloading it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from labelspace.datasets import hub, transfer
from labelspace.datasets.sources import File, Source
from labelspace.datasets.transfer import DownloadError
from labelspace.datasets.verification import verify_existing
from labelspace.errors import InputError

MAX_PARALLEL_PROBES = 8


@dataclass(frozen=True)
class AddressCheck:
    """Whether one file can be had from one place.

    Attributes:
        path: The file, as its source names it.
        address: The URL or the encoder's name, or None where only the disk was checked.
        error: Why the file cannot be had from there, or None if it can.
        size: Its size in bytes, where known.
    """

    path: str
    address: str | None
    error: str | None = None
    size: int | None = None


@dataclass(frozen=True)
class SourceCheck:
    """What `fetch` would make of a source.

    Attributes:
        ok: Whether a layout is complete, or can be completed.
        in_place: Whether a layout is complete already. No address was asked in that case.
        bytes_to_download: The sum of the known sizes of the files that would be downloaded.
        addresses: The result for each file on disk and each address, in the order of use.
    """

    ok: bool
    in_place: bool
    bytes_to_download: int
    addresses: list[AddressCheck]


def _check_disk(file: File, path: Path) -> AddressCheck:
    if not path.exists():
        return AddressCheck(file.path, None, f"{path} is missing, and has no address.", file.size)
    try:
        verify_existing(file, path)
    except InputError as error:
        return AddressCheck(file.path, None, str(error))
    return AddressCheck(file.path, None, size=path.stat().st_size if path.is_file() else None)


def _check_address(file: File, address: str, is_encoder: bool, timeout: float) -> AddressCheck:
    try:
        if is_encoder:
            size = hub.probe_encoder(address, timeout)
        elif address.startswith(hub.SCHEME):
            size = hub.probe_file(address, timeout)
        else:
            size = transfer.probe(address, timeout)
    except DownloadError as error:
        return AddressCheck(file.path, address, f"{error!s:.300}", file.size)
    return AddressCheck(file.path, address, size=size or file.size)


def check_source(
    source: Source, root: Path, mirror: str | None = None, timeout: float = 10
) -> SourceCheck:
    """Say whether a source is in place, or which of its addresses answer. Nothing is written.

    A Hub file or encoder also counts as available if the Hugging Face cache holds it.

    Args:
        source: What to check.
        root: The resources folder.
        mirror: An address to try before each file's own.
        timeout: Seconds to wait for each address.

    >>> check = check_source(Source(layouts=[[File(path="absent.csv")]]), Path())
    >>> check.ok, check.addresses[0].error
    (False, 'absent.csv is missing, and has no address.')
    """
    layouts = source.preferred_layouts(root)
    complete = all((root / file.path).exists() for file in layouts[0])
    if complete:
        layouts = layouts[:1]

    places: list[tuple[File, str | None]] = []
    for file in (file for layout in layouts for file in layout):
        addresses = [source.encoder] if source.encoder else file.addresses(mirror)
        if (root / file.path).exists() or not addresses:
            places.append((file, None))
        else:
            places.extend((file, address) for address in addresses)

    def check(place: tuple[File, str | None]) -> AddressCheck:
        file, address = place
        if address is None:
            return _check_disk(file, root / file.path)
        return _check_address(file, address, bool(source.encoder), timeout)

    with ThreadPoolExecutor(MAX_PARALLEL_PROBES) as pool:
        checks = list(pool.map(check, places))

    first_working = {each.path: each for each in reversed(checks) if each.error is None}
    for layout in layouts:
        if all(file.path in first_working for file in layout):
            used = [first_working[file.path] for file in layout]
            size = sum(each.size or 0 for each in used if each.address)
            return SourceCheck(True, complete, size, checks)
        on_disk = [file for file in layout if (root / file.path).exists()]
        if any(file.path not in first_working for file in on_disk):
            break  # `fetch` stops at a file of the wrong format, and tries no other layout.
    listed_size = sum(file.size or 0 for file in layouts[0] if not (root / file.path).exists())
    return SourceCheck(False, False, listed_size, checks)
