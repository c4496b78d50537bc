"""How a model's training data was read, which it stores so that later data is read alike."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy
from labelspace.errors import InputError, preview
from labelspace.io.label_cells import label_key
from labelspace.io.options import Columns
from labelspace.io.readers.base import Dialect, MissingColumns
from labelspace.io.readers.frames import Source
from labelspace.io.tables import open_table

KEY = "reading"
"""The key in a model's notes."""
FORMAT = 1
STORED = {
    *("text", "feature", "label", "label_columns", "path_sep", "label_sep", "code_levels"),
    *("keep_unlabelled", "merge_rows", "group", "no_header"),
}
"""The options that describe the data. The others describe one file, or one comparison's splits."""
EXCLUSIVE = (("label", "label_columns"), ("path_sep", "code_levels"))


def reading_notes(columns: Columns, aliases: Mapping[str, LabelPath]) -> dict[str, Any]:
    """What a model stores about how its data was read, for `Reading.of`."""
    options = columns.model_dump(mode="json", include=STORED, exclude_defaults=True)
    paths = {name: list(path) for name, path in sorted(aliases.items())}
    return {KEY: {"format": FORMAT, "columns": options, "aliases": paths}}


@dataclass(frozen=True)
class Reading:
    """How to read data for a model. One from an earlier release reads with the defaults.

    Attributes:
        columns: The options that its training data was read with.
        aliases: The path of each label that its data wrote otherwise, such as by a bare name or an
            id of the hierarchy, or by an old name of the label map.
        labels: The paths of its labels.
    """

    columns: Columns = Columns()  # noqa: RUF009 (it is frozen)
    aliases: Mapping[str, Sequence[str]] = field(default_factory=dict)
    labels: Sequence[LabelPath] = ()

    @classmethod
    def of(cls, notes: Mapping[str, Any], taxonomy: Taxonomy | None = None) -> Self:
        """The reading of the model that has these notes and this taxonomy."""
        stored = notes.get(KEY, {})
        if stored.get("format", FORMAT) > FORMAT:
            raise InputError("The model was written by a newer labelspace. Upgrade to use it.")
        columns = Columns.from_options(**stored.get("columns", {}))
        return cls(columns, stored.get("aliases", {}), taxonomy.paths if taxonomy else ())

    @property
    def text(self) -> tuple[str, ...]:
        """The columns that make up a text."""
        return self.columns.text

    @property
    def level_columns(self) -> tuple[str, ...]:
        """The column of each level, if the levels had columns of their own."""
        return self.columns.label if self.columns.label[1:] else ()

    def completed(self, told: Columns, source: Source) -> Columns:
        """The options that the user gave for `source`, and the model's own for the rest."""
        given = told.model_dump(exclude_unset=True)
        own = self.columns.model_dump(exclude_defaults=True)
        replaced = [name for names in EXCLUSIVE if given.keys() & set(names) for name in names]
        if told.label[1:]:
            replaced.append("code_levels")
        separators = {told.path_sep, told.label_sep}
        replaced += [name for name in ("path_sep", "label_sep") if own.get(name) in separators]
        if own.get("no_header") and ("text" in given or _has_header(source, told)):
            replaced.append("no_header")
        if told.feature and len(told.feature) != len(self.columns.feature):
            raise InputError(
                f"The model was trained with {preview(self.columns.feature) or 'no column'} as "
                "--feature. Name as many columns, in the same order, or leave the option out."
            )
        return Columns.from_options(**{k: v for k, v in own.items() if k not in replaced} | given)

    def lacking(self, error: MissingColumns) -> InputError:
        """The error for data that lacks a column, which says what the model was trained on."""
        if not set(error.absent).isdisjoint(self.text):
            option, columns = "--text", self.text
        elif not set(error.absent).isdisjoint(self.columns.feature):
            option, columns = "--feature", self.columns.feature
        else:
            option, columns = "--label", self.columns.label_columns or self.columns.label
        if not self.columns.model_fields_set or set(error.absent).isdisjoint(columns):
            return error
        return InputError(
            f"{error.fault} The model was trained on {' and '.join(map(repr, columns))}, and reads "
            f"the same. {error.found} Add what is missing, or name other columns with {option}."
        )

    @cached_property
    def _paths(self) -> dict[str, LabelPath]:
        aliases = {name: tuple(path) for name, path in self.aliases.items()}
        loosely = {label_key(path): path for path in self.labels}
        return aliases | loosely | {SEPARATOR.join(path): path for path in self.labels}

    def own_path(self, path: LabelPath) -> LabelPath:
        """The model's own path for a label, however the data writes it. Others stay as they are."""
        for name in (SEPARATOR.join(path), label_key(path)):
            if name in self._paths:
                return self._paths[name]
        return path


def _has_header(source: Source, dialect: Dialect) -> bool:
    """Whether a source has the usual header, so that its first row cannot be a text."""
    try:
        with open_table(source, ["text"], dialect):
            return True
    except InputError:
        return False
