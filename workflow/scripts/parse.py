"""Check a source's files, and read them into labelled rows."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.datasets import parsing
from labelspace.datasets.download import fetch
from labelspace.datasets.schema import Dataset
from labelspace.datasets.sources import Source


def main(resources: Path, settings: str, rows: Path, source: str = "") -> None:
    names = fetch(Source.model_validate_json(source), resources) if source else []
    parsing.parse(Dataset.model_validate_json(settings), [resources / name for name in names], rows)


if __name__ == "__main__":
    run(main)
