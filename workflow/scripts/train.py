"""Train one entry at one seed, or try one point of its grid."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from labelspace.commands.script import run
from labelspace.files import read_json, remove, write_json
from labelspace.scheduling.resuming import checkpoints_in
from labelspace.study.entries import PlannedEntry
from labelspace.study.runs import run_job
from labelspace.training.devices import keep_freed_memory, require_usable_gpu


def main(
    settings: str,
    train: Path,
    record: Path,
    member_records: Annotated[list[Path] | None, Argument()] = None,
    seed: int = 0,
    choice: str = "",
    trial: bool = False,
) -> None:
    keep_freed_memory()
    require_usable_gpu()
    entry = PlannedEntry.from_json(settings)
    point = read_json(Path(choice))["point"] if choice else 0
    members = [each.parent for each in member_records or []]
    study = record.parents[4]
    checkpoints = study.joinpath("checkpoints", *record.parent.parts[-3:])
    folder = record.parent / "scratch" if trial else record.parent
    remove(record.parent / "scratch")
    with checkpoints_in(checkpoints):
        result = run_job(entry, point, seed, train.parent, members, folder, checkpoints)
    remove(record.parent / "scratch")
    write_json(record, result)


if __name__ == "__main__":
    run(main)
