"""The options that several commands share. Nothing slow is imported until a command runs."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from labelspace.datasets.schema import Dataset

Model = Annotated[
    Path, Argument(metavar="MODEL", help="A saved model, or the --out folder of compare.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Verbose = Annotated[
    bool, Option("--verbose", help="Show Snakemake's own output, and no progress display.")
]
File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="A CSV, TSV, Excel, Parquet, JSON or JSON Lines file, or a folder of text files.",
    ),
]
Text = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="Column that holds the text (default: text). Repeat the option to join several "
        "columns. Name a nested field with dots, such as data.text.",
    ),
]
Encoding = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Encoding of the file, such as cp1251. UTF-8, UTF-16 and Windows-1252 are detected.",
    ),
]
Delimiter = Annotated[
    str | None,
    Option(
        metavar="S",
        help="Character between the columns, or `tab`. Comma, semicolon, tab and | are detected.",
    ),
]
Sheet = Annotated[str | None, Option(metavar="NAME", help="Sheet to read from a workbook.")]
NoHeader = Annotated[
    bool,
    Option("--no-header", help="The file has no header row. Its columns are named 1, 2, 3, ..."),
]
Format = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="Format of the file, where its ending does not say: csv, tsv, xlsx, parquet, json, "
        "jsonl, fasttext or label-studio.",
    ),
]


def names_in(listed: str | None) -> list[str]:
    """The names in a comma-separated option."""
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _read_data_options(
    file: File,
    text: Text = None,
    label: Annotated[
        list[str] | None,
        Option(
            metavar="COL",
            help="Column that holds the label (default: label). Repeat the option when each "
            "level of a hierarchy has its own column, starting with the top level.",
        ),
    ] = None,
    label_columns: Annotated[
        str | None,
        Option(
            metavar="A,B,C",
            help="Instead of --label: one column per label, holding 0/1, true/false, yes/no or "
            "x/blank.",
        ),
    ] = None,
    path_sep: Annotated[
        str | None,
        Option(
            metavar="S",
            help="Separator between the levels of a label, such as / in Billing/Refund.",
        ),
    ] = None,
    label_sep: Annotated[
        str | None,
        Option(
            metavar="S",
            help="Separator between several labels in one cell, such as ; in billing;login.",
        ),
    ] = None,
    keep_unlabelled: Annotated[
        bool,
        Option(
            "--keep-unlabelled",
            help="Keep texts that have no label, as examples to which no label applies.",
        ),
    ] = False,
    merge_rows: Annotated[
        bool,
        Option("--merge-rows", help="Merge rows with the same text into one with all the labels."),
    ] = False,
    hierarchy: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            help="Tree of the label names: a table with the columns parent, child and optionally "
            "description, or a HiAGM .taxonomy file.",
        ),
    ] = None,
    valid: Annotated[
        Path | None, Option(metavar="FILE", help="File that holds the validation split.")
    ] = None,
    test: Annotated[
        Path | None, Option(metavar="FILE", help="File that holds the test split.")
    ] = None,
    split: Annotated[
        str | None,
        Option(metavar="COL", help="Column that assigns each row to train, valid or test."),
    ] = None,
    group: Annotated[
        str | None,
        Option(
            metavar="COL",
            help="Column that groups rows, such as a customer id. A group is never divided "
            "between splits.",
        ),
    ] = None,
    format: Format = None,
    no_header: NoHeader = False,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    sheet: Sheet = None,
) -> "Dataset":
    """Build a data set from the options that every command on labelled data shares."""
    from labelspace.datasets.schema import Dataset
    from labelspace.io.labelled import Columns

    columns = Columns.from_options(
        text=text,
        label=label,
        label_columns=names_in(label_columns) or None,
        path_sep=path_sep,
        label_sep=label_sep,
        keep_unlabelled=keep_unlabelled,
        merge_rows=merge_rows,
        split=split,
        group=group,
        format=format,
        no_header=no_header,
        encoding=encoding,
        delimiter=delimiter,
        sheet=sheet,
    )
    files = {"file": file, "valid_file": valid, "test_file": test, "hierarchy": hierarchy}
    given: dict[str, Any] = {key: str(path) for key, path in files.items() if path}
    return Dataset(columns=columns, **given)


def with_data_options(command: Callable[..., None]) -> Callable[..., None]:
    """Replace a command's `dataset` parameter by FILE and the data options.

    Typer reads options from a function's signature, so this is how commands share them.
    """
    data_options = inspect.signature(_read_data_options).parameters
    parameters: list[inspect.Parameter] = []
    for own in inspect.signature(command).parameters.values():
        parameters += data_options.values() if own.name == "dataset" else [own]

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        dataset = _read_data_options(**{name: options.pop(name) for name in data_options})
        command(dataset=dataset, **options)

    by_keyword = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    wrapper.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper
