"""Train, save and load a tiny model for `labelspace doctor`, and record the hardware."""

from pathlib import Path

from labelspace.commands.script import run
from labelspace.commands.self_test import train_save_and_load
from labelspace.files import write_json
from labelspace.training.devices import hardware, require_usable_gpu


def main(method: str, record: Path) -> None:
    require_usable_gpu()
    train_save_and_load(method, record.parent / method)
    write_json(record, hardware())


if __name__ == "__main__":
    run(main)
