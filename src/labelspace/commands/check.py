"""The `check` command: what is read from a user's files, and what may be wrong with it."""

import json
import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from labelspace.commands.hints import missing_options
from labelspace.commands.suggest import describe_columns
from labelspace.data.copies import normal_form
from labelspace.data.rows import Row, taxonomy_of
from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError, preview
from labelspace.io.labelled_files import LabelledFiles
from labelspace.io.readers.base import MissingColumns

MIN_TO_SCORE = 10
CUT_WORDS = 95
"""Encoders read 128 word pieces by default, which is about this many words."""
CUT_CHARACTERS = 700
MAX_LINES = 200
MAX_LOOKALIKES = 20


def _lookalike_key(name: str) -> object:
    """A key that two labels share if a person would take them for the same."""
    normalised = unicodedata.normalize("NFKC", name)
    visible = normal_form("".join(c for c in normalised if unicodedata.category(c) != "Cf"))
    with suppress(ArithmeticError):
        if (number := Decimal(visible)).is_finite():
            return number
    return visible.rstrip(".")


def read_dataset(dataset: Dataset) -> LabelledFiles:
    """Read a user's files. If a column is missing, the error describes those that there are."""
    paths = {key: Path(name) for key, name in dataset.files.items()}
    try:
        return LabelledFiles(dataset.columns, paths)
    except MissingColumns as error:
        if error.path == paths["file"] and (description := describe_columns(dataset)):
            raise InputError(f"{error.fault} {description}") from error
        raise


class Audit:
    """Reads a user's data set, and counts and checks its labels.

    Args:
        dataset: The files, as paths from the working folder, and how to read them.

    Attributes:
        rows: The labelled rows of all the files.
        tree: Their taxonomy.
        counts: The number of rows at or below each path.
    """

    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.path = dataset, Path(dataset.files["file"])
        data = read_dataset(dataset)
        self.rows, self.skipped_rows, self.spelling = data.rows, data.skipped, data.spelling
        try:
            self.tree = taxonomy_of(self.rows, data.nodes, data.descriptions)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        self._label_sets = Counter(tuple(row.paths) for row in self.rows)
        self.counts = Counter[LabelPath]()
        for paths, rows in self._label_sets.items():
            for node in {path[:end] for path in paths for end in range(1, len(path) + 1)}:
                self.counts[node] += rows

    @cached_property
    def repeats(self) -> list[list[Row]]:
        """The rows of each text that occurs more than once."""
        first_rows: dict[str, Row] = {}
        copies: dict[str, list[Row]] = {}
        for row in self.rows:
            first = first_rows.setdefault(normal_form(row.text), row)
            if first is not row:
                copies.setdefault(first.id, [first]).append(row)
        return list(copies.values())

    @cached_property
    def conflicts(self) -> list[list[int | str]]:
        """The ids of the rows of each repeated text whose labels differ."""
        return [
            [int(row.id) if row.id.isdecimal() else row.id for row in rows]
            for rows in self.repeats
            if len({frozenset(row.paths) for row in rows}) > 1
        ]

    @cached_property
    def lookalikes(self) -> list[list[str]]:
        """The groups of sibling labels that differ only in case, spacing or the like."""
        groups = defaultdict(list)
        for path, name in zip(self.tree.paths, self.tree.names, strict=True):
            groups[path[:-1], _lookalike_key(path[-1])].append(name)
        return [names for names in groups.values() if len(names) > 1]

    @cached_property
    def small_labels(self) -> list[str]:
        paths = (path for path in self.tree.paths if self.counts[path] < MIN_TO_SCORE)
        return [SEPARATOR.join(path) for path in paths]

    @cached_property
    def untrained_labels(self) -> list[str]:
        """The labels that occur only in the valid and test splits that the user gave."""
        training = {path for row in self.rows if row.split in ("", "train") for path in row.paths}
        trained = {path[:end] for path in training for end in range(1, len(path) + 1)}
        return [SEPARATOR.join(path) for path in sorted(self.counts) if path not in trained]

    @cached_property
    def long_texts(self) -> int:
        return sum(
            len(row.text) > CUT_CHARACTERS or len(row.text.split()) > CUT_WORDS for row in self.rows
        )

    @property
    def skipped(self) -> int:
        return sum(map(len, self.skipped_rows.values()))

    def _warnings(self) -> Iterator[str]:
        for names in self.lookalikes[:MAX_LOOKALIKES]:
            yield f"The labels {preview(names)} look alike. To merge them, spell them the same."
        if self.small_labels:
            yield (
                f"Labels too small to score, with under {MIN_TO_SCORE} rows "
                f"({len(self.small_labels):,}): {preview(self.small_labels)}. They are kept, and "
                "one with a single row stays in train."
            )
        if self.untrained_labels:
            yield (
                f"Labels that occur only in valid or test: {preview(self.untrained_labels)}. Check "
                "that all the splits spell their labels the same."
            )
        if self.repeats:
            yield f"Repeated texts: {len(self.repeats):,}. All copies of one go to the same split."
        if self.conflicts:
            cure = " If each row gives one of a text's labels, add --merge-rows."
            yield (
                f"Repeated texts with conflicting labels: {len(self.conflicts):,}, in rows "
                f"{preview(self.conflicts)}.{'' if self.dataset.columns.merge_rows else cure}"
            )
        if self.long_texts:
            yield (
                f"Texts that encoders will cut, at about {CUT_WORDS} words: {self.long_texts:,} "
                f"of {len(self.rows):,}. If most texts are long, compare doubles that limit. "
                "tfidf-linear always reads the whole text."
            )
        yield from missing_options(self.dataset, self.tree, self._label_sets)

    def warn(self) -> None:
        """Log what may be wrong with the data."""
        for warning in self._warnings():
            logging.getLogger("labelspace").warning("%s", warning)

    def json(self) -> str:
        """The counts and the findings as one JSON object."""
        found = {
            "rows": len(self.rows),
            "skipped": self.skipped,
            "labels": {SEPARATOR.join(path): self.counts[path] for path in self.tree.paths},
            "kind": self.tree.kind,
            "unlabelled": self._label_sets[()],
            "splits": Counter(row.split for row in self.rows if row.split),
            "skipped_rows": self.skipped_rows,
            "small_labels": self.small_labels,
            "lookalike_labels": self.lookalikes,
            "repeated_texts": len(self.repeats),
            "conflicting_rows": self.conflicts,
            "long_texts": self.long_texts,
        }
        return json.dumps(found, indent=1)

    def headline(self) -> str:
        """One line with the numbers of rows, labels and levels."""
        levels = "1 level" if self.tree.depth == 1 else f"{self.tree.depth} levels"
        per_text = "several" if self.tree.multi else "one"
        sentences = [
            f"{self.path}: {len(self.rows):,} rows used, {self.skipped:,} left out.",
            f"{len(self.tree):,} labels in {levels}, {per_text} per text.",
        ]
        if unlabelled := self._label_sets[()]:
            sentences.append(f"Texts with no label: {unlabelled:,}.")
        if given := Counter(row.split for row in self.rows if row.split):
            sizes = ", ".join(f"{name} {size:,}" for name, size in given.items())
            sentences.append(f"Given splits: {sizes}.")
        return " ".join(sentences)

    def _line(self, path: LabelPath) -> str:
        count, name = self.counts[path], path[-1]
        indent = "  " * (len(path) - 1)
        shown = name if name.isprintable() else repr(name)
        return f"{count:>10,} {count / len(self.rows):>7.1%}  {indent}{shown}"

    def summary(self) -> str:
        """The headline and the tree of labels, with the commonest of each family first."""

        def order(path: LabelPath) -> list[tuple[int, str]]:
            return [(-self.counts[path[: end + 1]], name) for end, name in enumerate(path)]

        lines = [self._line(path) for path in sorted(self.tree.paths, key=order)[:MAX_LINES]]
        if len(self.tree) > MAX_LINES:
            lines.append(f"and {len(self.tree) - MAX_LINES:,} more, which --json lists")
        return "\n".join([self.headline(), "", *lines])


def check_dataset(dataset: Dataset, as_json: bool) -> None:
    """Print what is read from a data set's files. Warnings go to the log."""
    audit = Audit(dataset)
    audit.warn()
    print(audit.json() if as_json else audit.summary())
