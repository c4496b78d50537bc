"""The arguments of `labelspace check`."""

from typing import TYPE_CHECKING

from labelspace.cli.options import Json, with_data_options

if TYPE_CHECKING:
    from labelspace.datasets.schema import Dataset


@with_data_options
def check(dataset: "Dataset", json: Json = False) -> None:
    """Show the texts and labels that are read from a file, without training."""
    from labelspace.commands.check import check_dataset

    check_dataset(dataset, json)
