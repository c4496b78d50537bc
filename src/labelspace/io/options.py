"""The data options: what a user says about the data, at the command line or in Python."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PositiveInt, ValidationInfo, field_validator, model_validator

from labelspace.errors import InputError, preview
from labelspace.io.readers.base import Dialect, name_key
from labelspace.io.readers.frames import Frame, Source, as_source


class Columns(Dialect):
    """Which columns of a table hold the texts and the labels, and how labels are written."""

    text: tuple[str, ...] = Field(
        ("text",), min_length=1, description="Columns that are joined into the text."
    )
    feature: tuple[str, ...] = Field(
        (), description="Columns of categories or numbers that the model may use beside the text."
    )
    label: tuple[str, ...] = Field(
        ("label",), min_length=1, description="The label column, or one per level, top first."
    )
    label_columns: tuple[str, ...] = Field(
        (),
        description="Instead of `label`: one column per label, holding 0/1 or the like, or "
        "columns that each hold the name of one of a text's labels.",
    )
    path_sep: str | None = Field(
        None, min_length=1, description="Separator between the levels of a label."
    )
    label_sep: str | None = Field(
        None, min_length=1, description="Separator between several labels in one cell."
    )
    code_levels: tuple[PositiveInt, ...] = Field(
        (), description="The levels of a code are its prefixes of these lengths, and then itself."
    )
    keep_unlabelled: bool = Field(
        False, description="Keep texts with no label, as examples to which no label applies."
    )
    merge_rows: bool = Field(False, description="Merge the labels of rows with the same text.")
    split: str | None = Field(None, description="Column that holds train, valid or test.")
    group: str | None = Field(
        None, description="Column that groups rows. A group is never divided between splits."
    )
    time: str | None = Field(
        None, description="Column of dates. The oldest rows train, and the newest test."
    )

    @field_validator("text", "feature", "label", "label_columns", "code_levels", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, str) and field.field_name in ("label_columns", "code_levels"):
            return [part.strip() for part in value.split(",") if part.strip()]
        return [value] if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _do_not_conflict(self) -> Self:
        if self.path_sep and self.path_sep == self.label_sep:
            raise ValueError("--path-sep and --label-sep are the same. Give each its own separator")
        if self.label_columns and self.label != ("label",):
            raise ValueError("give either --label or --label-columns")
        if list(self.code_levels) != sorted(set(self.code_levels)):
            raise ValueError("--code-levels must be lengths that grow, such as 1,2")
        if self.code_levels and (self.path_sep or self.label[1:]):
            raise ValueError("--code-levels gives the levels. Leave out --path-sep or more --label")
        taken = (*self.text, *(self.label_columns or self.label), self.split)
        if both := [name for name in self.feature if name_key(name) in map(name_key, taken)]:
            raise ValueError(
                f"--feature {both[0]} is the column of the text, the label or the split. Name "
                "another column"
            )
        return self


@dataclass(frozen=True)
class DataOptions:
    """A user's data, and how to read it.

    Attributes:
        sources: The files, folders or DataFrames, which are read as one table.
        columns: Where the texts and labels are. It knows which of its fields the user gave.
        valid: The source of the validation split, if it has its own.
        test: The source of the test split, if it has its own.
        hierarchy: The tree in which the label names lie.
        label_map: A table of old and new labels.
    """

    sources: tuple[Source, ...]
    columns: Columns = Columns()  # noqa: RUF009 (it is frozen)
    valid: Source | None = None
    test: Source | None = None
    hierarchy: Source | None = None
    label_map: Source | None = None

    @classmethod
    def of(cls, data: Any, /, **options: Any) -> Self:
        """Validate the data options, given as keywords. Those that are None are left out.

        Args:
            data: A path or a DataFrame, or a list of them.
            **options: The options of `labelspace check`, such as `label_sep=";"`. One that can be
                repeated takes a name or a list of names, and one for a file a path or a DataFrame.
                `label_map` may also be a dictionary from old labels to new ones.

        >>> DataOptions.of("tickets.csv", text=["title", "body"], label="team").columns.label
        ('team',)
        """
        keys = ("valid", "test", "hierarchy", "label_map")
        if unknown := [name for name in options if name not in {*keys, *Columns.model_fields}]:
            raise InputError(
                f"There is no option {preview(unknown)}. The options for the data are "
                f"{', '.join([*Columns.model_fields, *keys])}."
            )
        given = {key: value for key in keys if (value := options.pop(key, None)) is not None}
        others = {key: as_option_source(value, key) for key, value in given.items()}
        is_list = isinstance(data, list | tuple) and not any(isinstance(x, Mapping) for x in data)
        listed = list(data) if is_list else [data]
        if not listed:
            raise InputError("No data is given. Give a path or a DataFrame.")
        names = [
            f"DataFrame {n + 1}" if listed[1:] else "the DataFrame" for n in range(len(listed))
        ]
        sources = tuple(map(as_source, listed, names))
        files = [os.path.realpath(source) for source in sources if isinstance(source, Path)]
        if twice := [name for name in dict.fromkeys(files) if files.count(name) > 1]:
            raise InputError(f"{twice[0]} is given twice. Give each file once.")
        return cls(sources, Columns.from_options(**options), **others)

    @property
    def name(self) -> str:
        """What to call the data in a message or a title."""
        first, *others = map(str, self.sources)
        return f"{first} and {len(others)} more" if others else first

    @property
    def by_role(self) -> dict[str, Source]:
        """Every source, as `file`, `file2`, `valid_file`, `test_file`, `hierarchy`, `label_map`."""
        roles: dict[str, Source | None] = dict(numbered_files(self.sources))
        roles |= {"valid_file": self.valid, "test_file": self.test}
        roles |= {"hierarchy": self.hierarchy, "label_map": self.label_map}
        return {role: source for role, source in roles.items() if source is not None}

    @property
    def paths(self) -> list[Path]:
        """Every file and folder that is read."""
        return [source for source in self.by_role.values() if isinstance(source, Path)]


def numbered_files(files: Any) -> dict[str, Any]:
    """The files of one table, by their roles `file`, `file2`, `file3` and so on."""
    return {f"file{n}" if n > 1 else "file": file for n, file in enumerate(files, 1)}


def as_option_source(value: Any, option: str) -> Source:
    """The source that an option names. A dictionary for `label_map` becomes its table."""
    if option == "label_map" and isinstance(value, Mapping):
        return Frame("the label map", ["old", "new"], [list(value), list(value.values())])
    return as_source(value, f"the DataFrame for {option}")
