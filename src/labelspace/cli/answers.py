"""The arguments of the commands that put a model to use."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from labelspace.cli.options import (
    Delimiter,
    Encoding,
    Format,
    Model,
    NoHeader,
    Sheet,
    Text,
)
from labelspace.cli.plugins import add_plugins


def predict(
    model: Model,
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="The table or folder to label, or - for standard input."),
    ],
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            help="File to write, whose ending chooses the format, or - for standard output.",
        ),
    ],
    text: Text = None,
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
            help="Answer only where the validation texts show this precision, such as 0.95. On a "
            "tree, a parent is given before the prediction is left empty.",
        ),
    ] = None,
    explain: Annotated[
        bool, Option("--explain", help="Add the words that mattered most, as key_words.")
    ] = False,
    format: Format = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    sheet: Sheet = None,
) -> None:
    """Copy a file's rows, adding a prediction and a confidence to each."""
    from labelspace.commands.predict import predict_file
    from labelspace.io.tables import Dialect
    from labelspace.model.answers import AnswerOptions

    dialect = Dialect.from_options(
        format=format, no_header=no_header, encoding=encoding, delimiter=delimiter, sheet=sheet
    )
    add_plugins(model)
    options = AnswerOptions(top_k, min_confidence, precision, explain)
    predict_file(model, file, text or ["text"], dialect, out, options)


def export(
    model: Model,
    out: Annotated[Path, Option(metavar="DIR", help="Folder to write.")],
    int8: Annotated[
        bool,
        Option("--int8", help="Store the encoder in 8 bits: smaller, faster and less exact."),
    ] = False,
) -> None:
    """Write a model as a folder that runs without PyTorch, transformers or labelspace."""
    from labelspace.commands.export import export_model

    add_plugins(model)
    export_model(model, out, int8)
