"""Finds damage inside output folders, where Snakemake does not look."""

from pathlib import Path

from labelspace.files import first_fault, read_json
from labelspace.model.storage import is_intact


def is_damaged(manifest: Path) -> bool:
    """Whether a cache's folder exists, but has lost a file or holds one that has changed.

    Args:
        manifest: The JSON file in that folder which was written last, and whose `files` maps each
            other file to its checksum. Only files that are newer than it are hashed again.
    """
    folder = manifest.parent
    if not folder.is_dir():
        return False
    try:
        saved_at = manifest.stat().st_mtime_ns
        return first_fault(folder, read_json(manifest)["files"], saved_at) is not None
    except (OSError, ValueError, KeyError, TypeError):
        return True


def model_is_damaged(folder: Path) -> bool:
    """Whether a model's folder exists, but has lost a file or holds one that has changed."""
    return folder.is_dir() and not is_intact(folder, quick=True)


def run_is_damaged(run: Path) -> bool:
    """Whether a finished run's record, model or artifacts are no longer whole."""
    if not (run / "run.json").exists():
        return False
    try:
        artifacts = read_json(run / "run.json").get("artifacts", [])
    except ValueError:
        return True
    lost_artifact = not all((run / "artifacts" / name).exists() for name in artifacts)
    return lost_artifact or model_is_damaged(run / "model")
