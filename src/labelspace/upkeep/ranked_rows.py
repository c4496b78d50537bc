"""The result of `review` and `select`: a user's rows in a new order, each with a suggestion."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import pandas as pd
import pyarrow as pa
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.io.output_file import STANDARD_STREAM, check_output_file, is_stream, open_output
from labelspace.io.table_output import check_table_output, stored_value, write_table
from labelspace.io.tables import format_from_ending
from labelspace.model.answers import LabelCells
from labelspace.upkeep import label_studio


class InputRow(NamedTuple):
    """A row's position among all the input's rows, its text, and its cells."""

    position: int
    text: str
    cells: list[Any]


@dataclass(frozen=True)
class Destination:
    """Where ranked rows go.

    Attributes:
        out: A file, whose ending chooses the format, or `-` for standard output. None is nowhere.
        label_studio: Whether `out` gets Label Studio tasks, and not a table.
        label_config: A file for the labelling configuration that fits those tasks.
    """

    out: Path | None = None
    label_studio: bool = False
    label_config: Path | None = None

    @classmethod
    def of(cls, out: str | Path | None, label_studio: bool, config: str | Path | None) -> Self:
        """Take paths that may be strings."""
        return cls(Path(out) if out else None, label_studio, Path(config) if config else None)

    def __str__(self) -> str:
        return "standard output" if self.out == STANDARD_STREAM else str(self.out)

    @property
    def needs_types(self) -> bool:
        """Whether the format stores a type for each column."""
        return bool(self.out and format_from_ending(self.out) == "parquet")

    def check(self, inputs: Iterable[Path]) -> None:
        """Raise an `InputError` if writing would fail, or change one of these files or folders."""
        out, config = self.out, self.label_config
        if config and not self.label_studio:
            raise InputError("--label-config is for Label Studio tasks. Add --label-studio.")
        if self.label_studio and not (out and (is_stream(out) or out.suffix.lower() == ".json")):
            raise InputError("Label Studio imports tasks from JSON. Give --out a .json file.")
        if out and config and os.path.realpath(out) == os.path.realpath(config):
            raise InputError("--out and --label-config are the same. Name two files.")
        if out:
            check_table_output(out)
        if config:
            check_output_file(config)
        for path in (each for each in inputs if each != STANDARD_STREAM and each.exists()):
            for option, target in (("--out", out), ("--label-config", config)):
                if target and not is_stream(target) and _lies_in(target, path):
                    raise InputError(f"{option} would change the input, {path}. Name another file.")


def _lies_in(target: Path, path: Path) -> bool:
    is_inside = Path(os.path.realpath(target)).is_relative_to(path.resolve())
    return is_inside or (target.exists() and target.samefile(path))


def check_free(names: Sequence[str], schema: pa.Schema, data: str) -> None:
    """Raise an `InputError` if the data has a column of one of these names."""
    if taken := [name for name in names if name in schema.names]:
        raise InputError(f"{data} has a column {taken[0]!r} already. Rename or remove it.")


@dataclass(frozen=True)
class RankedRows:
    """Rows of the input, the most important first.

    Attributes:
        schema: The input's columns.
        rows: The N rows.
        suggestions: The predicted nodes of the first M rows, as M x L. The others have none.
        taxonomy: The L nodes.
        notes: How the user's data writes labels.
        suspicion: For a review, how likely each of those M rows' label is wrong.
    """

    schema: pa.Schema
    rows: Sequence[InputRow]
    suggestions: sparse.csr_array
    taxonomy: Taxonomy
    notes: Mapping[str, Any]
    suspicion: Sequence[float] | None = None

    def _added(self) -> dict[pa.Field, list[Any]]:
        """The cells of each added column."""
        cells = LabelCells(self.taxonomy, self.notes)
        added = {pa.field("suggestion", cells.type): cells.of(self.suggestions)}
        if self.suspicion is not None:
            added[pa.field("suspicion", pa.float64())] = [round(x, 6) for x in self.suspicion]
        padding = [None] * (len(self.rows) - self.suggestions.shape[0])
        return {field: column + padding for field, column in added.items()}

    def frame(self, data: Any = None) -> pd.DataFrame:
        """The rows with the added columns. The index is each row's position in the input.

        Args:
            data: The input. If it is a DataFrame of all the rows, its index and types are kept.
        """
        positions = [row.position for row in self.rows]
        if isinstance(data, pd.Series):
            data = data.to_frame("text" if data.name is None else data.name)
        if isinstance(data, pd.DataFrame) and max(positions) < len(data):
            table = data.iloc[positions]
        else:
            cells = [list(map(stored_value, row.cells)) for row in self.rows]
            table = pd.DataFrame(cells, positions, self.schema.names)
        return table.assign(**{field.name: column for field, column in self._added().items()})

    def write(self, destination: Destination) -> None:
        """Write the rows with the added columns, or else as tasks, if there is a place for them."""
        if destination.out and destination.label_studio:
            self._write_tasks(destination.out, destination.label_config)
        elif destination.out:
            added = self._added()
            pairs = zip(self.rows, *added.values(), strict=True)
            rows = ([*row.cells, *more] for row, *more in pairs)
            write_table(destination.out, pa.schema([*self.schema, *added]), rows)

    def _write_tasks(self, out: Path, config: Path | None) -> None:
        """Write a task for each row that has a text. Its `data` holds all the input's columns."""
        names = [name or f"column_{n}" for n, name in enumerate(self.schema.names, 1)]
        if len(set(names)) < len(names):
            raise InputError(f"{out} cannot hold two columns of one name. Rename one.")
        tree, place = self.taxonomy, names.index("text") if "text" in names else None
        suggested = tree.decode(tree.specific(self.suggestions))
        suggested += [[]] * (len(self.rows) - len(suggested))
        pairs = [pair for pair in zip(self.rows, suggested, strict=True) if pair[0].text]
        # A task shows one field. It is `text`, unless a column of that name holds something else.
        is_whole = place is None or all(str(r.cells[place]).strip() == r.text for r, _ in pairs)
        field, tasks = "text" if is_whole else "whole_text", []
        for row, labels in pairs:
            data = dict(zip(names, row.cells, strict=True)) | {field: row.text}
            task = label_studio.task(data, [tree.paths[tree.index[x]] for x in labels], tree)
            tasks.append([task["data"], task["predictions"]])
        write_table(
            out, pa.schema({"data": pa.string(), "predictions": pa.string()}), tasks, "json"
        )
        if config:
            with open_output(config) as file:
                file.write(label_studio.labelling_config(tree, field).encode())
