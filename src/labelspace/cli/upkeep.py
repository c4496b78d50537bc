"""The arguments of the commands that keep a model right."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from labelspace.cli.options import (
    with_data_options,
)

if TYPE_CHECKING:
    from labelspace.datasets.schema import Dataset


@with_data_options
def review(
    dataset: "Dataset",
    out: Annotated[
        Path, Option(metavar="FILE", help="File to write. Its ending chooses the format.")
    ],
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Pretrained encoder: a Hugging Face name or a local folder. By default it is "
            "chosen by the language and the number of the texts.",
        ),
    ] = None,
) -> None:
    """Copy a file's rows with the likeliest label errors first, each with a suggestion."""
    from labelspace.commands.review import review_labels

    review_labels(dataset, out, encoder)
