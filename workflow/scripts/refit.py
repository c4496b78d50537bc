"""Train a data set's best run again: on train and valid as the run `final`, or on all splits."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.files import write_json
from labelspace.scheduling.resuming import checkpoints_in
from labelspace.study.entries import FINAL
from labelspace.study.final import refit_on_all_splits, run_final
from labelspace.training.devices import keep_freed_memory, require_usable_gpu


def main(train: Path, output: Path, records: list[Path], settings: str = "") -> None:
    keep_freed_memory()
    require_usable_gpu()
    data, candidates = train.parent, [each.parent for each in records]
    checkpoints = (
        data.parents[1] / "checkpoints" / data.name / FINAL / ("valid" if settings else "all")
    )
    with checkpoints_in(checkpoints):
        if settings:
            write_json(output, run_final(settings, data, candidates, output.parent, checkpoints))
        else:
            refit_on_all_splits(data, candidates, output, checkpoints)


if __name__ == "__main__":
    run(main)
