"""What the readers share: their options, the table that they return, and its cells."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from labelspace.errors import InputError, explain, preview
from labelspace.exported.cells import as_text

MAX_CHARACTERS = 10_000_000
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "val", "validation", "dev"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
}

Format = Literal["csv", "tsv", "xlsx", "parquet", "json", "jsonl", "fasttext", "label-studio"]
NumberedRows = Iterator[tuple[int, Sequence[Any]]]


class Dialect(BaseModel):
    """How a file is written. Whatever is left out is detected."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)
    encoding: str | None = Field(None, description="Encoding of a text file, such as cp1251.")
    delimiter: str | None = Field(None, description="Character between the columns, or `tab`.")
    sheet: str | None = Field(None, description="Sheet to read from a workbook.")
    no_header: bool = Field(False, description="There is no header. Columns are named 1, 2, 3.")
    skip_rows: NonNegativeInt = Field(0, description="Rows below the header that are no data.")
    format: Format | None = Field(None, description="Format, where the ending does not say.")

    @classmethod
    def from_options(cls, **options: Any) -> Self:
        """Validate a user's options. Those that are None keep their defaults."""
        try:
            return cls(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            raise InputError(f"The options are not valid: {explain(error)}.") from error


class MissingColumns(InputError):
    """A file lacks a column that was asked for."""

    def __init__(self, path: object, wanted: Sequence[str], header: Sequence[str]) -> None:
        present = set(map(name_key, header))
        self.path, self.absent = path, [name for name in wanted if name_key(name) not in present]
        self.fault = f"{path} has no column {preview(self.absent)}."
        self.found = f"The columns found are {preview(header, 40)}."
        cure = "Name one of those. If they look wrong, give --delimiter, --encoding or --format."
        if not isinstance(path, Path):
            cure = "Name one of those."
        elif all(name.isdigit() for name in self.absent) and "1" not in header:
            cure = "To name columns by their position, add --no-header."
        super().__init__(f"{self.fault} {self.found} {cure}")


@dataclass
class Table:
    """A header and the rows below it.

    Attributes:
        path: The file, folder or DataFrame that is read.
        kind: `csv`, `tsv`, `workbook`, `parquet`, `jsonl` (any JSON), `fasttext`, `folder`
            or `frame`.
        header: The names of the columns.
        rows: Each row's number, as a spreadsheet or an editor shows it, and its cells. Blank rows
            are included. In delimited text, a row may have more or fewer cells than the header.
        schema: The columns' types, for Parquet.
        class_names: For each column that holds class numbers, the names of the classes.
        id_column: The column that names a row better than its number does.
        split_column: The column that holds the split, where the format itself has splits.
        annotated_column: The column that is false for a text which nobody has labelled yet.
        answer_columns: The columns that hold annotators' answers, all of them pooled in the first.
        delimiter: The character between the cells of delimited text.
    """

    path: object
    kind: str
    header: list[str]
    rows: NumberedRows
    schema: pa.Schema | None = None
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    id_column: str | None = None
    split_column: str | None = None
    annotated_column: str | None = None
    answer_columns: Sequence[str] = ()
    delimiter: str = ""

    @property
    def is_grid(self) -> bool:
        """Whether the header is a row like the others, so that it may take up several."""
        return self.kind in ("csv", "tsv", "workbook", "frame")

    def has(self, name: str) -> bool:
        """Whether there is a column of this name."""
        return name_key(name) in map(name_key, self.header)

    def places(self, name: str) -> list[int]:
        """Where the columns of a name are. Case and outer spaces count only to tell two apart."""
        exact = [n for n, column in enumerate(self.header) if column == name.strip()]
        similar = [n for n, column in enumerate(self.header) if name_key(column) == name_key(name)]
        if not similar:
            raise MissingColumns(self.path, [name], self.header)
        return exact or similar

    def place(self, name: str) -> int:
        """The position of the one column of a name."""
        first, *others = self.places(name)
        if others:
            raise InputError(
                f"{self.path} has {1 + len(others)} columns named {name!r}, and only texts and "
                "labels can fill several. Give the one that you mean a name of its own."
            )
        return first

    def label_names(self, asked: Sequence[str]) -> Sequence[str]:
        """The columns to read labels from. Annotations outdate any labels that a task came with."""
        answers = set(map(name_key, self.answer_columns))
        return (
            self.answer_columns[:1] if answers and not {*map(name_key, asked)} <= answers else asked
        )


def is_blank(cells: Sequence[Any]) -> bool:
    """Whether a row holds nothing but white space."""
    return not any(as_text(cell).strip() for cell in cells)


def name_key(name: Any) -> str:
    """A column's name without its case and outer spaces, for matching."""
    return as_text(name).strip().casefold()


def nested_field(record: Any, dotted_name: str) -> Any:
    """The value at a dotted name, or None. A list of objects gives the list of their values.

    >>> nested_field({"tags": [{"name": "a"}, {"name": "b"}]}, "tags.name")
    ['a', 'b']
    """
    value = record
    for key in dotted_name.split("."):
        if isinstance(value, list):
            value = [item[key] for item in value if isinstance(item, dict) and key in item] or None
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value
