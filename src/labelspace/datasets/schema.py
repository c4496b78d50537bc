"""A data set's settings."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    model_validator,
)

from labelspace.io.options import Columns, DataOptions, numbered_files
from labelspace.io.readers.frames import ENDING, Frame

Parser = Literal[
    "table",
    "emotion",
    "marc",
    "wos",
    "rcv1",
    "icd-chapters",
    "icd-sections",
    "banking77",
    "clinc150-imbalanced",
    "trec",
    "goemotions",
    "germeval2018",
    "reuters90",
    "hallmarks-of-cancer",
    "chemical-exposure",
]
OTHER_FILES = ("valid_file", "test_file", "hierarchy", "label_map")


class Strict(BaseModel):
    """Settings that cannot be changed, and in which an unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid")


class Imbalance(Strict):
    """A sample of a data set whose classes stand in a given ratio."""

    ratio: dict[str, PositiveFloat] = Field(
        min_length=2, description="Relative size of each class, by its name."
    )
    size: PositiveInt = Field(description="Number of distinct texts to draw.")


class Sample(Strict):
    """A sample of the training split. Give one of the three keys."""

    train_size: PositiveInt | None = Field(None, description="Keep this many texts.")
    texts_per_class: PositiveInt | None = Field(None, description="Keep this many of each class.")
    imbalance_ratio: float | None = Field(
        None, ge=1, description="Keep this many times more of the largest class than the smallest."
    )

    @model_validator(mode="after")
    def _has_one_key(self) -> Self:
        if len(self.model_dump(exclude_none=True)) != 1:
            raise ValueError("give one of `train_size`, `texts_per_class` and `imbalance_ratio`")
        return self


class Size(Strict):
    """Rough figures, from which a job's time and memory are estimated before the data is read."""

    train: PositiveInt = Field(30_000, description="Number of training texts.")
    test: PositiveInt = Field(10_000, description="Number of test texts.")
    words: PositiveInt = Field(150, description="Mean number of words per text.")
    labels: PositiveInt = Field(150, description="Number of labels over all levels.")


def _file_settings(files: Mapping[str, str | Path]) -> dict[str, Any]:
    """The keys of a `Dataset` that name these files."""
    table = tuple(str(path) for role, path in files.items() if role not in OTHER_FILES)
    others = {role: str(path) for role, path in files.items() if role in OTHER_FILES}
    return {"file": table if table[1:] else table[0], **others}


class Dataset(Strict):
    """Where a data set comes from, and how it is split.

    >>> Dataset(file="train.csv", test_file="test.csv").files
    {'file': 'train.csv', 'test_file': 'test.csv'}
    """

    parser: Parser = Field("table", description="A public data set, or `table` for your own file.")
    file: str | tuple[str, ...] | None = Field(
        None, description="File or folder that holds the labelled texts, or a list of them."
    )
    columns: Columns = Field(Columns(), description="How to read the texts and labels.")
    valid_file: str | None = Field(None, description="File or folder of the validation split.")
    test_file: str | None = Field(None, description="File or folder of the test split.")
    hierarchy: str | None = Field(None, description="File that arranges the labels in a tree.")
    label_map: str | None = Field(None, description="Table of `old` and `new` labels.")
    known_splits: str | None = Field(
        None, description="File with the splits of texts seen before, which they keep."
    )
    imbalance: Imbalance | None = Field(None, description="Draw an imbalanced sample first.")
    valid: float = Field(0.15, gt=0, lt=0.5, description="Share of the texts for validation.")
    test: float = Field(0.15, gt=0, lt=0.5, description="Share of the texts for the test split.")
    folds: int | None = Field(
        None,
        ge=2,
        description="Make every choice by cross-validation over train and valid, in this many "
        "folds, and not on valid alone. Each method is then trained that many times more.",
    )
    seed: NonNegativeInt = Field(0, description="Seed of the split and of the imbalanced sample.")
    keep_splits: bool = Field(
        False, description="Use the source's splits exactly, even where a text is in two of them."
    )
    valid_from_train: bool = Field(
        False,
        description="With `keep_splits`, for a source without a valid split: move the share "
        "`valid` of its training texts there.",
    )
    texts_per_class: PositiveInt | None = Field(
        None,
        description="With `keep_splits`: keep only this many training texts of each class. "
        "`valid_from_train` takes its share from these.",
    )
    sample: Sample | None = Field(None, description="After the split, keep a sample of train.")
    size: Size = Field(Size(), description="Rough size of the data, for sizing jobs.")
    published_as: str | None = Field(
        None, description="Name under which published scores for this data are listed."
    )
    note: str = Field("", description="Remark that is shown under the tables of this data set.")

    @model_validator(mode="after")
    def _keys_fit_together(self) -> Self:
        if (self.parser == "table") != bool(self.file):
            raise ValueError(
                "give either `file`, for a table, or the `parser` of a public data set"
            )
        if (self.valid_file or self.test_file) and not self.file:
            raise ValueError("`valid_file` and `test_file` need a `file`")
        if (self.valid_from_train or self.texts_per_class) and not self.keep_splits:
            raise ValueError("`valid_from_train` and `texts_per_class` need `keep_splits`")
        return self

    @property
    def files(self) -> dict[str, str]:
        """The files or folders that the parse stage reads, by the key that names each."""
        listed = [self.file] if isinstance(self.file, str) else self.file or ()
        others = {key: getattr(self, key) for key in OTHER_FILES if getattr(self, key)}
        return numbered_files(listed) | others

    def with_files(self, files: Mapping[str, str | Path]) -> Self:
        """The same data set in other files, which are given by all the keys of `files`."""
        return self.model_copy(update=_file_settings(files))

    @classmethod
    def of(cls, options: DataOptions, scratch: Path) -> Self:
        """The data set of a user's data. A DataFrame is written to a file in `scratch`."""
        columns, files = options.columns, {}
        named = [*columns.text, *columns.feature, *(columns.label_columns or columns.label)]
        named += filter(None, (columns.split, columns.group, columns.time))
        for role, source in options.by_role.items():
            files[role] = scratch / f"{role}{ENDING}" if isinstance(source, Frame) else source
            if isinstance(source, Frame):
                source.save(files[role], named if "file" in role else ())
        return cls(columns=columns, **_file_settings(files))

    @property
    def options(self) -> DataOptions:
        """The data options that read this data set's files."""
        files = {role: Path(name) for role, name in self.files.items()}
        valid, test, hierarchy, label_map = (files.pop(key, None) for key in OTHER_FILES)
        return DataOptions(tuple(files.values()), self.columns, valid, test, hierarchy, label_map)

    @property
    def preparation(self) -> dict[str, object]:
        """The settings that shape the prepared files."""
        return self.model_dump(mode="json", exclude={"size", "published_as", "note"})
