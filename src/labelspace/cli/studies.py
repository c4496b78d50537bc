"""The arguments of the commands for studies."""

from typing import Annotated

import typer
from typer import Argument, Option

from labelspace.cli.options import Verbose, names_in
from labelspace.cli.plugins import add_plugins


def run(
    context: typer.Context,
    study: Annotated[str, Argument(help="The name of a study, or the path of its YAML file.")],
    datasets: Annotated[
        str | None, Option(metavar="A,B", help="Run only on these data sets.")
    ] = None,
    methods: Annotated[str | None, Option(metavar="A,B", help="Run only these entries.")] = None,
    seeds: Annotated[int | None, Option(min=1, help="Run at most this many seeds.")] = None,
    verbose: Verbose = False,
) -> None:
    """Run a study in the current folder. Arguments after `--` are passed to Snakemake."""
    from labelspace.commands.run import run_study

    only = {"datasets": names_in(datasets), "methods": names_in(methods), "seeds": seeds}
    raise typer.Exit(run_study(study, context.args, only, verbose))


def methods(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="The method to describe.")] = None,
) -> None:
    """List the methods, or describe one method and its settings."""
    from labelspace.commands.methods import show_methods

    add_plugins()
    show_methods(name)


def doctor(
    profile: Annotated[
        str | None, Option(metavar="slurm", help="Run the test jobs under this Snakemake profile.")
    ] = None,
    study: Annotated[
        str | None,
        Option(metavar="NAME", help="The study to check. By default, the one in the config."),
    ] = None,
) -> None:
    """Check in a few minutes whether a long run will work, and what it will cost."""
    from labelspace.commands.doctor import run_doctor

    raise typer.Exit(run_doctor(profile, study))
