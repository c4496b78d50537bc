"""One training job of the workflow, and the `run.json` that records what made its result."""

import platform
import resource
import subprocess
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from labelspace import __version__
from labelspace.data.corpus import data_hash
from labelspace.evaluation import selection
from labelspace.files import content_hash, digest, read_json, sha256, write_json
from labelspace.model.runs import Run, train_run
from labelspace.settings import PIPELINE
from labelspace.study.entries import PlannedEntry
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.devices import hardware, peak_gpu_megabytes

FORMAT = 1
LIBRARIES = ("torch", "transformers", "geoopt", "numpy", "scipy", "scikit-learn")


def current_commit() -> str | None:
    """The checkout's commit, ending in `-dirty` if its code has changed since. Else None."""

    def git(*arguments: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(PIPELINE), *arguments]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    if not (PIPELINE / ".git").exists():
        return None
    try:
        changes = git("status", "--porcelain", "--", "src", "workflow")
        return git("rev-parse", "HEAD") + ("-dirty" if changes else "")
    except (OSError, subprocess.CalledProcessError):  # A compute node may have no git.
        return None


def environment() -> dict[str, Any]:
    """The software and hardware of this process, and the most memory that it has used."""
    bytes_per_unit = 1 if platform.system() == "Darwin" else 1024
    peak_bytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit
    libraries = {name: version(name) for name in LIBRARIES}
    return {
        "versions": {"python": platform.python_version(), "labelspace": __version__, **libraries},
        "hardware": hardware(),
        "peak_memory_mb": round(peak_bytes / 1e6),
        "peak_gpu_memory_mb": peak_gpu_megabytes(),
    }


def run_job(
    entry: PlannedEntry,
    point: int,
    seed: int,
    data: Path,
    members: Sequence[Path],
    folder: Path,
    checkpoints: Path,
) -> dict[str, Any]:
    """Train one grid point of an entry, resuming from its checkpoint if there is one.

    Args:
        entry: The method and its grid.
        point: The place in the grid of the settings to use.
        seed: The seed of all random choices.
        data: The folder of the prepared data set, with its feature caches.
        members: The finished run folders that an ensemble blends.
        folder: Receives the model, the predictions, the history and the artifacts.
        checkpoints: This job's own folder for checkpoints.

    Returns:
        The content of `run.json`.
    """
    started, commit = time.monotonic(), current_commit()
    specs = entry.features[point]
    caches = {spec: data / "features" / name for name, spec in specs.items()}
    inputs = {
        "method": entry.method,
        "settings": entry.settings[point],
        "seed": seed,
        "code_hash": entry.code_hash,
        "data_hash": data_hash(data),
        "features": {cache.name: content_hash(cache / "featurizer") for cache in caches.values()},
        "members": {run.parent.name: read_json(run / "run.json")["key"] for run in members},
    }
    key = digest(inputs)
    run = Run(entry.method, entry.points[point], seed, data, caches, members, entry.keep_scores)
    results = train_run(run, folder, Checkpoints(checkpoints / key, key))
    return {
        "format": FORMAT,
        "key": key,
        **inputs,
        "commit": commit,
        "grid": digest(entry.settings),
        "grid_points": len(entry.points),
        **results,
        "predictions_sha256": sha256(folder / "predictions.parquet"),
        "artifacts": sorted(path.name for path in (folder / "artifacts").iterdir()),
        "seconds": round(time.monotonic() - started, 1),
        **environment(),
    }


def pick(trials: Sequence[Path], choice: Path) -> None:
    """Write to `choice` which trial has the best macro-F1 on valid. A tie goes to the first."""
    scores = [selection.held_out_scores(read_json(trial)) for trial in trials]
    best = int(np.argmax([each["macro_f1"] for each in scores]))
    write_json(choice, {"point": best, "valid": scores})
