"""The arguments of `labelspace evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from labelspace.cli.options import (
    Json,
    Model,
    with_data_options,
)
from labelspace.cli.plugins import add_plugins

if TYPE_CHECKING:
    from labelspace.datasets.schema import Dataset


@with_data_options
def evaluate(
    model: Model,
    dataset: "Dataset",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for report.html and metrics.json.")
    ] = None,
    json: Json = False,
) -> None:
    """Score a saved model on newly labelled texts."""
    from labelspace.commands.evaluate import evaluate_model

    add_plugins(model)
    evaluate_model(model, dataset, out, json)
