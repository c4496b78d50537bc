"""The arguments of the commands that put a model to use."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from labelspace.cli.options import LabelMapFile, Model, with_text_options
from labelspace.cli.plugins import add_plugins

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions


@with_text_options
def predict(
    model: Model,
    data: "DataOptions",
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="File to write, whose ending chooses the format, or - for standard output.",
        ),
    ],
    top_k: Annotated[
        int, Option(min=1, help="Number of labels to give per text, the most probable first.")
    ] = 1,
    min_confidence: Annotated[
        float,
        Option(min=0, max=1, help="Leave a prediction empty when its probability is below this."),
    ] = 0,
    precision: Annotated[
        float | None,
        Option(
            metavar="P",
            help="Give each label only where the validation texts show this precision for it, such "
            "as 0.95. On a tree, a parent is given before the prediction is left empty.",
        ),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that mattered most, as key_words.")
    ] = False,
    label_map: LabelMapFile = None,
) -> None:
    """Copy a file's rows, adding a prediction and a confidence to each."""
    from labelspace.commands.predict import predict_file
    from labelspace.model.answers import AnswerOptions

    add_plugins(model)
    options = AnswerOptions(top_k, min_confidence, precision, explain)
    predict_file(model, replace(data, label_map=label_map), out, options)


def export(
    model: Model,
    out: Annotated[Path, Option(metavar="DIR", help="Folder to write.")],
    int8: Annotated[
        bool,
        Option("--int8", help="Store the encoder in 8 bits: smaller, faster and less exact."),
    ] = False,
    fast: Annotated[
        bool,
        Option("--fast", help="As --int8, and run the encoder only where the n-grams are unsure."),
    ] = False,
    label_map: LabelMapFile = None,
) -> None:
    """Write a model as a folder that runs without PyTorch, transformers or labelspace."""
    from labelspace.commands.export import export_model

    add_plugins(model)
    print(export_model(model, out, int8, fast, label_map))
