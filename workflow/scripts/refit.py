"""Train a data set's best run again: on train and valid as the run `final`, or on all splits."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.files import write_json
from labelspace.study.final import refit_on_all_splits, run_final
from labelspace.training.devices import keep_freed_memory, require_usable_gpu


def main(train: Path, output: Path, records: list[Path], settings: str = "") -> None:
    keep_freed_memory()
    require_usable_gpu()
    candidates = [each.parent for each in records]
    if settings:
        write_json(output, run_final(settings, train.parent, candidates, output.parent))
    else:
        refit_on_all_splits(train.parent, candidates, output)


if __name__ == "__main__":
    run(main)
