"""`labelspace.check`."""

from typing import Any

from labelspace.commands.check import CheckResult, check_data
from labelspace.io.options import DataOptions


def check(data: Any, **options: Any) -> CheckResult:
    """Read labelled data as `compare` would, count its labels, and warn of what may be wrong.

    Args:
        data: A DataFrame or a path, or a list of them, which are read as one table.
        **options: The options of `labelspace check` as keywords, such as `label_sep=";"`. One that
            can be repeated takes a name or a list of names, and one for a file a path or a
            DataFrame. `label_map` may also be a dictionary from old labels to new ones.

    Returns:
        The counts and the findings. It prints as the command's output, has the keys of `--json` as
        attributes, and shows as a table in a notebook. A DataFrame's rows are numbered from 0.

    Raises:
        InputError: If the data or the options cannot be used.

    Examples:
        >>> import pandas as pd
        >>> frame = pd.DataFrame({"body": ["lost card", "no mail"], "team": ["Money", "Login"]})
        >>> check(frame, text="body", label="team").labels
        {'Login': 1, 'Money': 1}
    """
    return check_data(DataOptions.of(data, **options))
