"""The arguments of `labelspace check`."""

from json import dumps
from typing import TYPE_CHECKING

from labelspace.cli.options import Json, with_data_options

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions


@with_data_options
def check(data: "DataOptions", json: Json = False) -> None:
    """Show the texts and labels that are read from files, without training."""
    from labelspace.commands.check import check_data

    result = check_data(data)
    print(dumps(result.to_dict(), indent=1) if json else result)
