"""`labelspace run`: running a study from any folder."""

import argparse
import logging
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from labelspace.report import build, terminal
from labelspace.report.results import Results
from labelspace.scheduling.processes import running
from labelspace.scheduling.runner import environment_for, run_workflow, snakemake_command
from labelspace.study.configuration import StudyRequest, load_config, name_or_file
from labelspace.study.layout import Layout

log = logging.getLogger("labelspace")


def _only_runs_the_study(arguments: Sequence[str]) -> bool:
    """Whether the arguments name no target, and no option that asks Snakemake for other output."""
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    for names in (("--cores", "-c"), ("--jobs", "-j"), ("--profile",)):
        parser.add_argument(*names, nargs="?")
    parser.add_argument("--forcerun", "-R", nargs="*")
    parser.add_argument("--forceall", "-F", action="store_true")
    try:
        return not parser.parse_known_args(arguments)[1]
    except argparse.ArgumentError:
        return False


def _show_results(layout: Layout, log_file: Path) -> None:
    root = Path(layout.root)
    terminal.show(build.table(Results(layout.plan.outline(), root, "partial"), "scores"))
    print(f"\nTables: {root / 'tables'}\nReport: {root / 'report.html'}\nLog: {log_file}")


def run_study(
    study: str,
    arguments: Sequence[str],
    only: Mapping[str, Any] | None = None,
    verbose: bool = False,
) -> int:
    """Run a study in the working folder.

    Args:
        study: A study's name or its YAML file, or the target `STUDY-partial` or `STUDY-record`.
        arguments: Further arguments for Snakemake. Targets among them replace the study.
        only: The `datasets`, `methods` and `seeds` to narrow the study to.
        verbose: Whether to show Snakemake's own output, in place of a progress display. It is also
            shown for any target or option that does more than run the whole study.

    Returns:
        Snakemake's exit status.
    """
    chosen = name_or_file(study)
    if isinstance(chosen, str) and chosen.endswith(("-partial", "-record")):
        chosen, arguments = chosen.rpartition("-")[0], [chosen, *arguments]
    request = StudyRequest.of(chosen, only)
    if not any(argument.startswith("--config") for argument in arguments):
        config = request.applied_to(load_config({}))
        config.load_study(config.study)

    if not verbose and _only_runs_the_study(arguments):
        layout = Layout(config.study, config)
        status, _, log_file = run_workflow(Path(), chosen, arguments, only=only)
        if status:
            log.error("Error: the study did not finish. Snakemake's log is %s.", log_file)
        else:
            _show_results(layout, log_file)
    else:
        with running(snakemake_command(arguments), env=environment_for(request)) as process:
            pass
        status = process.returncode
    if status and any(Path(".snakemake", "locks").glob("*")):
        log.error(
            "This folder is locked by another run, or by one that was killed. If none is running, "
            "remove the lock with `labelspace run %s -- --unlock`, and start again.",
            shlex.quote(study),
        )
    return status
