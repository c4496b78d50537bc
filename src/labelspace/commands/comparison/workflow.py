"""Configuring and running the workflow in a comparison's folder."""

import logging
from pathlib import Path
from typing import IO, Any

from labelspace.commands.comparison.folder import (
    CONFIG_FILE,
    STUDY_FILE,
    ComparisonFolder,
)
from labelspace.commands.comparison.options import CompareOptions
from labelspace.datasets.resources import user_cache
from labelspace.errors import InputError
from labelspace.files import remove
from labelspace.methods import plugins
from labelspace.scheduling import runner
from labelspace.settings import read_yaml
from labelspace.study.configuration import Config, load_config

ALREADY_SHOWN = ("parse", "split")
"""`compare` reads and splits the data before the workflow does, and warns of it then."""
log = logging.getLogger("labelspace")


def workflow_config(profile: str | None) -> dict[str, Any]:
    """Return the workflow's configuration: `resources`, `plugins`, `cluster` and `mirror`.

    The last two come from the working folder's `config/config.yaml`. That file may belong to
    another tool, so what is not valid in it is ignored, with a warning. The exception is a fault
    in the `cluster` of a file that is plainly ours, when jobs are about to go to that cluster.
    """
    path, found = Path(CONFIG_FILE), {}
    try:
        found = read_yaml(path) if path.exists() else {}
    except InputError:
        log.warning("%s is not a labelspace configuration, and is ignored.", path)
    is_ours = found.keys() <= Config.model_fields.keys()

    given: dict[str, Any] = {}
    for key in found.keys() & {"cluster", "mirror"}:
        try:
            load_config({key: found[key]}, own_file=None)
            given[key] = found[key]
        except InputError as error:
            if key == "cluster" and profile and is_ours:
                raise
            log.warning("The key `%s` is ignored. %s", key, error)
    config = load_config(given, own_file=None)
    return {
        "resources": str(user_cache()),
        "plugins": list(map(str, plugins.files())),
        "cluster": config.cluster.model_dump(),
        "mirror": config.mirror,
    }


def run_workflow(folder: ComparisonFolder, lock: IO[str], options: CompareOptions) -> bool:
    """Run the folder's study, showing its progress and errors. Its whole output goes to a log.

    Args:
        folder: The comparison's folder, which holds the study.
        lock: The lock that the workflow is to hold while it runs.
        options: Where to run it, and how much to show.

    Returns:
        Whether every job succeeded.
    """
    remove(folder.path / ".snakemake" / "locks")  # They are stale, since we hold the folder's lock.
    for name in ("report.html", "tables"):  # Those of the study would be out of date.
        remove(folder.results / name)
    outcome = runner.run_workflow(
        folder.path,
        folder.path / STUDY_FILE,
        cores=options.cores,
        profile=options.profile,
        report=False,  # The comparison writes its own.
        log_file=folder.log,
        verbose=options.verbose,
        silent_rules=ALREADY_SHOWN,
        lock=lock,
    )
    return outcome.status == 0
