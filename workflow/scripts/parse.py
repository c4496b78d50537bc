"""Read a source's files into labelled rows."""

from pathlib import Path

from labelspace.data import prepare
from labelspace.data.datasets import Dataset
from labelspace.files import read_json
from labelspace.jobs.script import run


def main(resources: Path, recipe: Path, rows: Path, receipt: str = "") -> None:
    files = [resources / name for name in read_json(Path(receipt))["used"]] if receipt else []
    prepare.parse(Dataset(**read_json(recipe)["dataset"]), files, rows)


if __name__ == "__main__":
    run(main)
