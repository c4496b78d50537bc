"""The arguments of the commands that keep a model right."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from labelspace.cli.options import Json, Model, with_data_options, with_text_options
from labelspace.cli.plugins import add_plugins

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions

Out = Annotated[
    Path,
    Option(metavar="FILE", help="File to write. Its ending chooses the format. - prints CSV."),
]
LabelStudio = Annotated[
    bool,
    Option(
        "--label-studio",
        help="Write Label Studio tasks, with the suggestion filled in. --out is then a .json file.",
    ),
]
LabelConfig = Annotated[
    Path | None,
    Option(metavar="FILE", help="Also write the XML labelling configuration for those tasks."),
]


@with_data_options
def review(
    data: "DataOptions",
    out: Out,
    encoder: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="Pretrained encoder: a Hugging Face name or a local folder. By default it is "
            "chosen as compare chooses it.",
        ),
    ] = None,
    minutes: Annotated[
        float | None,
        Option(metavar="M", help="Time budget, by which the encoder is chosen (default: 12)."),
    ] = None,
    label_studio: LabelStudio = False,
    label_config: LabelConfig = None,
) -> None:
    """Copy a file's rows with the likeliest label errors first, each with a suggestion."""
    from labelspace.commands.review import review_labels
    from labelspace.upkeep.ranked_rows import Destination

    review_labels(data, Destination(out, label_studio, label_config), encoder, minutes)


@with_text_options
def drift(
    model: Model,
    data: "DataOptions",
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for report.html and drift.json.")
    ] = None,
    json: Json = False,
) -> None:
    """Say how new texts differ from those that a model learnt from. They need no labels."""
    from labelspace.commands.drift import show_drift

    add_plugins(model)
    show_drift(model, data, out, json)


@with_text_options
def select(
    model: Model,
    data: "DataOptions",
    rows: Annotated[int, Option(metavar="N", help="How many rows to choose.")],
    out: Out,
    label_studio: LabelStudio = False,
    label_config: LabelConfig = None,
) -> None:
    """Copy the rows that are most worth labelling, the most useful first, with a suggestion."""
    from labelspace.commands.select import select_rows
    from labelspace.upkeep.ranked_rows import Destination

    add_plugins(model)
    select_rows(model, data, rows, Destination(out, label_studio, label_config))
