"""Take and time a step with each of some methods, for `labelspace doctor`."""

from pathlib import Path

from labelspace.commands.doctor_jobs import NETWORKS, JobOutcome, TrialStep
from labelspace.commands.script import run
from labelspace.files import read_json, write_text
from labelspace.training.devices import hardware, keep_freed_memory, require_usable_gpu


def main(steps: Path, record: Path) -> None:
    keep_freed_memory()
    require_usable_gpu()
    from labelspace.commands.self_test import try_methods  # This imports torch.

    planned = [TrialStep(**each) for each in read_json(steps)]
    trials = list(try_methods(planned, record.with_suffix(""), record.stem == NETWORKS))
    outcome = JobOutcome(device=str(hardware()["gpu"] or "the CPU"), trials=trials)
    write_text(record, outcome.model_dump_json())


if __name__ == "__main__":
    run(main)
