"""The arguments of `labelspace compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from typer import Option

from labelspace.cli.options import (
    Verbose,
    with_data_options,
)
from labelspace.cli.plugins import add_plugins

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions


@with_data_options
def compare(
    data: "DataOptions",
    out: Annotated[
        Path, Option(metavar="DIR", help="Folder for the leaderboard, the report and the model.")
    ],
    methods: Annotated[
        str | None,
        Option(metavar="A,B", help="Methods to compare. By default, those that fit the time."),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(
            metavar="N",
            min=0.01,
            help="Time budget on a reference machine with 2 cores, from which the methods and the "
            "encoder are chosen (default: 12).",
        ),
    ] = None,
    refit: Annotated[
        Literal["none", "valid", "all"],
        Option(
            help="Train the winner again, once it is scored: on every row (all), on all but the "
            "test rows (valid), or not at all (none)."
        ),
    ] = "all",
    other: Annotated[
        str | None,
        Option(
            metavar="LABEL",
            help="Catch-all class, which is also predicted when no other class fits a text.",
        ),
    ] = None,
    seeds: Annotated[int, Option(min=1, help="Number of times to train each method.")] = 1,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Pretrained encoder: a Hugging Face name or a local folder. By default it is "
            "chosen by the language of the texts and the time budget.",
        ),
    ] = None,
    cores: Annotated[
        int | None, Option(min=1, help="Number of CPU cores to use. By default, all of them.")
    ] = None,
    profile: Annotated[
        str | None, Option(metavar="slurm", help="Run the jobs under this Snakemake profile.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        Option(
            "--set",
            metavar="METHOD.SETTING=VALUE",
            help="Change a setting of a method, as in tree-anchors.epochs=10. It can be repeated.",
        ),
    ] = None,
    verbose: Verbose = False,
) -> None:
    """Compare methods on labelled texts, and keep the best model."""
    from labelspace.commands.compare import compare_methods
    from labelspace.commands.comparison.options import CompareOptions
    from labelspace.report import terminal

    add_plugins()
    options = CompareOptions.of(
        methods=methods,
        minutes=minutes,
        refit=refit,
        other=other,
        seeds=seeds,
        encoder=encoder,
        set=settings,
        cores=cores,
        profile=profile,
        verbose=verbose,
    )
    result = compare_methods(data, out, options)
    terminal.show(result.table)
    print(f"\n{result}")
    raise typer.Exit(0 if result.is_complete else 1)
