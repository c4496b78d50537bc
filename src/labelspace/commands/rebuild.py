"""Rebuilds the tables and figures of every recorded study, without data, network or training."""

import logging
from pathlib import Path

from labelspace.commands.script import run
from labelspace.errors import InputError
from labelspace.report import records
from labelspace.report.results import Results
from labelspace.study.configuration import load_config
from labelspace.study.planning import Plan
from labelspace.study.subset import Only


def main(reference: Path = Path("results", "reference")) -> None:
    """Check the records under REFERENCE, and rebuild their tables and figures."""
    config = load_config({}).model_copy(update={"only": Only()})
    folders = sorted(runs.parent for runs in reference.glob("*/runs"))
    if not folders:
        raise InputError(f"{reference} holds no records. Run this in the project's folder.")
    for folder in folders:
        if folder.name in config.study_paths():
            records.rebuild(Results(Plan(folder.name, config).outline(), folder, "reference"))
        else:
            logging.getLogger("labelspace").warning(
                "%s was not rebuilt, since no study has that name. List the study's file under "
                "`study_files` in config/config.yaml.",
                folder,
            )


if __name__ == "__main__":
    run(main)
