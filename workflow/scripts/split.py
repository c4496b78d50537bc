"""Write train, valid, test, the test labels and the taxonomy."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from labelspace.commands.script import run
from labelspace.datasets import prepare
from labelspace.datasets.schema import Dataset


def main(
    settings: str, rows: Path, facts: Path, known_splits: Annotated[Path | None, Argument()] = None
) -> None:
    prepare.split(Dataset.model_validate_json(settings), rows, facts, rows.parent, known_splits)


if __name__ == "__main__":
    run(main)
