"""Fetch whichever of a source's files are not in the resources folder."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.datasets.download import fetch
from labelspace.datasets.sources import Source


def main(resources: Path, source: str, mirror: str = "") -> None:
    fetch(Source.model_validate_json(source), resources, mirror)


if __name__ == "__main__":
    run(main)
