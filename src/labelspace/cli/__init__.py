"""The `labelspace` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import sys
from typing import Annotated

import typer
from typer import Option

from labelspace import __version__
from labelspace.cli import answers, check, compare, evaluate, studies, upkeep
from labelspace.commands.script import (
    clean_up_when_terminated,
    collect_garbage_less_often,
    plain_errors,
)

app = typer.Typer(
    help="Text classification with imbalanced or hierarchical labels.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})(
    studies.run
)
app.command()(studies.methods)
app.command()(studies.doctor)
app.command()(check.check)
app.command()(compare.compare)
app.command()(answers.predict)
app.command()(evaluate.evaluate)
app.command()(upkeep.review)
app.command()(upkeep.drift)
app.command()(upkeep.select)
app.command()(answers.export)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"labelspace {__version__}")
        raise typer.Exit


@app.callback()
def _common_options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # A label may be beyond the terminal's encoding.
        sys.stdout.reconfigure(errors="backslashreplace")
    collect_garbage_less_often()
    clean_up_when_terminated()
    with plain_errors():
        app()
