"""Long work in parts, each of which is kept once it is whole, so that a killed job can go on."""

import time
import uuid
from collections.abc import Callable
from pathlib import Path

from labelspace.files import atomic, read_json, remove, write_json

PART = "content"


def make_part(folder: Path, fill: Callable[[Path], object]) -> float:
    """Do a part of a long job, unless an earlier attempt has finished it.

    Args:
        folder: Where the part is kept. It exists only once the part is whole.
        fill: Writes the part's file or folder at the path that it is given. That ends up as
            `folder / PART`.

    Returns:
        The seconds that the part took, in whichever attempt.
    """
    if not folder.exists():
        started = time.monotonic()
        with atomic(folder) as draft:
            draft.mkdir()
            fill(draft / PART)
            write_json(draft / "seconds.json", time.monotonic() - started)
    return float(read_json(folder / "seconds.json"))


def discard_part(folder: Path) -> None:
    """Delete a part, or a folder of parts, so that none is ever found half deleted."""
    remove(folder.rename(folder.with_name(f".draft-{uuid.uuid4().hex[:8]}")))
