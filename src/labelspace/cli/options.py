"""The options that several commands share. Nothing slow is imported until a command runs."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

if TYPE_CHECKING:
    from labelspace.io.options import DataOptions

Command = Callable[..., None]
Model = Annotated[
    Path, Argument(metavar="MODEL", help="A saved model, or the --out folder of compare.")
]
Json = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Verbose = Annotated[
    bool, Option("--verbose", help="Show Snakemake's own output, and no progress display.")
]
Files = Annotated[
    list[Path],
    Argument(
        metavar="FILE...",
        help="A CSV, TSV, Excel, Parquet, JSON or JSON Lines file, or a folder of text files. "
        "Several are read as one table.",
    ),
]
Text = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="Column that holds the text (default: text, or the model's own). Repeat the option "
        "to join several columns. Name a nested field with dots, such as data.text.",
    ),
]
Feature = Annotated[
    list[str] | None,
    Option(
        metavar="COL",
        help="Column that holds a category or a number, which the model may use beside the text "
        "(default: none, or the model's own). Repeat the option for several columns.",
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
SkipRows = Annotated[
    int | None,
    Option(metavar="N", min=0, help="Number of rows below the header that are no data."),
]
LabelMapFile = Annotated[
    Path | None,
    Option(
        metavar="FILE",
        help="Table with the columns old and new, which renames labels. Several old labels may "
        "share a new one. A model's answers are renamed too.",
    ),
]


def names_in(listed: str | None) -> list[str]:
    """The names in a comma-separated option."""
    return [name.strip() for name in (listed or "").split(",") if name.strip()]


def _data_options(
    files: Files,
    text: Text = None,
    feature: Feature = None,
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
            "x/blank. Or columns that each hold the name of one of a text's labels.",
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
    code_levels: Annotated[
        str | None,
        Option(
            metavar="1,2",
            help="The levels of a code are its prefixes of these lengths, and then the whole code.",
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
            "description, a list of ids and paths, or a HiAGM .taxonomy file.",
        ),
    ] = None,
    label_map: LabelMapFile = None,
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
    time: Annotated[
        str | None,
        Option(metavar="COL", help="Column of dates. The oldest rows train, and the newest test."),
    ] = None,
) -> None:
    """The options of every command on labelled data. Only this signature is used."""


def _text_options(
    file: Annotated[
        Path,
        Argument(metavar="FILE", help="The table or folder of texts, or - for standard input."),
    ],
    text: Text = None,
    feature: Feature = None,
) -> None:
    """The options of every command on texts without labels. Only this signature is used."""


def _dialect_options(
    format: Format = None,
    no_header: NoHeader = False,
    skip_rows: SkipRows = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    sheet: Sheet = None,
) -> None:
    """The options that say how a file is written. Only this signature is used."""


def _data_of(given: dict[str, Any]) -> "DataOptions":
    from labelspace.io.options import DataOptions

    files = given.pop("files", None) or given.pop("file")
    # A flag that is off was not given, so that a model's own reading can switch it on.
    return DataOptions.of(files, **{k: v for k, v in given.items() if v is not False and v != []})


def _with_options(own_options: Callable[..., None], command: Command) -> Command:
    """Replace a command's `data` parameter by shared options.

    Typer reads options from a function's signature, so this is how commands share them.
    """
    shared = {
        **inspect.signature(own_options).parameters,
        **inspect.signature(_dialect_options).parameters,
    }
    parameters: list[inspect.Parameter] = []
    for own in inspect.signature(command).parameters.values():
        parameters += shared.values() if own.name == "data" else [own]

    @functools.wraps(command)
    def wrapper(**options: Any) -> None:
        data = _data_of({name: options.pop(name) for name in shared})
        command(data=data, **options)

    by_keyword = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
    wrapper.__signature__ = inspect.Signature(by_keyword)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
    return wrapper


def with_data_options(command: Command) -> Command:
    """Give a command on labelled data its parameter `data`, from FILE... and the data options."""
    return _with_options(_data_options, command)


def with_text_options(command: Command) -> Command:
    """Give a command on texts its parameter `data`, from FILE, --text and the file's dialect."""
    return _with_options(_text_options, command)
