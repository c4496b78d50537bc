"""Draw rows in a given class ratio."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.datasets import prepare
from labelspace.datasets.schema import Dataset


def main(settings: str, rows: Path, drawn: Path) -> None:
    prepare.imbalance(Dataset.model_validate_json(settings), rows, drawn)


if __name__ == "__main__":
    run(main)
