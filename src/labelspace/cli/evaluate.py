"""The arguments of `labelspace evaluate`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from labelspace.cli.options import Json, Model, with_data_options
from labelspace.cli.plugins import add_plugins

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions


@with_data_options
def evaluate(
    model: Model,
    data: "DataOptions",
    against: Annotated[
        Path | None,
        Option(metavar="OTHER", help="Another model, to compare it with on the same texts."),
    ] = None,
    require: Annotated[
        str | None,
        Option(
            metavar="better|not-worse",
            help="Exit with status 1 unless the model is better, or not worse, than the other.",
        ),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Folder for report.html and metrics.json.")
    ] = None,
    json: Json = False,
) -> None:
    """Score a saved model on newly labelled texts, and say whether it got better or worse."""
    from labelspace.upkeep import evaluation_report
    from labelspace.upkeep.scored_model import ScoredModel

    add_plugins(against if against and Path.cwd().is_relative_to(against.resolve()) else model)
    other, failure = ScoredModel.load(against) if against else None, None
    try:
        evaluation = evaluation_report.evaluate(ScoredModel.load(model), data, other, require, out)
    except evaluation_report.RequirementNotMet as error:
        evaluation, failure = error.evaluation, error
    if json:
        print(evaluation.to_json())
    else:
        evaluation.show()
    if failure:
        logging.getLogger("labelspace").error("%s", failure)
        raise Exit(1)
