"""Choose one of an entry's grid points on valid."""

from pathlib import Path

from labelspace.files import write_json
from labelspace.jobs.runs import pick
from labelspace.jobs.script import run


def main(choice: Path, trials: list[Path]) -> None:
    write_json(choice, pick(trials))


if __name__ == "__main__":
    run(main)
