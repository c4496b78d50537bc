"""Whether a cluster job that was stopped has made progress, so that it is worth continuing.

A job notes where it keeps its checkpoints. The login node then looks there for a newer file.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from labelspace.files import remove, write_text

NOTES_VARIABLE = "LABELSPACE_JOB_NOTES"
"""Names the folder in which a run on Slurm keeps notes on its jobs."""


def notes_folder() -> Path:
    """The folder of this run's notes."""
    return Path(os.environ[NOTES_VARIABLE])


def _note(job: str) -> Path:
    return notes_folder() / f"{job}.checkpoints"


@contextmanager
def checkpoints_in(folder: Path) -> Iterator[None]:
    """Declare that this job saves its progress under `folder`, which is removed if it succeeds."""
    if NOTES_VARIABLE in os.environ and (job := os.getenv("SLURM_JOB_ID")):
        write_text(_note(job), str(folder.absolute()))
    yield
    remove(folder)


def made_progress(job: str) -> bool:
    """Whether a Slurm job's last attempt saved a checkpoint. An attempt counts only once."""
    note = _note(job)
    if not note.exists():
        return False
    started, folder = note.stat().st_mtime_ns, Path(note.read_text(encoding="utf-8"))
    note.unlink()
    return any(
        path.is_file() and path.stat().st_mtime_ns > started
        for path in folder.rglob("*")
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)  # A draft.
    )
