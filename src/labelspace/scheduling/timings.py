"""The speeds that `labelspace doctor` has measured, from which later runs size their jobs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, PositiveFloat, ValidationError

from labelspace.files import write_json

FILE = Path("results", "timings.json")


class Timings(BaseModel):
    """The content of `FILE`.

    Attributes:
        speeds: For each kind of node, and each kind of training step, how many times faster the
            step ran there than the method's own estimate for one CPU core.
    """

    format: Literal[1] = 1
    speeds: dict[str, dict[str, PositiveFloat]] = {}


def _read() -> Timings:
    try:
        return Timings.model_validate_json(FILE.read_bytes())
    except (FileNotFoundError, ValidationError):  # They are only estimates, and can be made again.
        return Timings()


def read_speeds(nodes: str) -> dict[str, float]:
    """The speed of each kind of step that has been timed on these nodes."""
    return _read().speeds.get(nodes, {})


def save_speeds(nodes: str, speeds: Mapping[str, float]) -> None:
    """Add these speeds to those of the working folder."""
    timings = _read()
    timings.speeds[nodes] = timings.speeds.get(nodes, {}) | dict(speeds)
    write_json(FILE, timings.model_dump())
