"""Counting the labels of labelled data, and finding what may be wrong with it."""

import logging
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cached_property
from itertools import chain

import numpy as np

from labelspace.data.copies import group_numbers, input_form, normal_form
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.errors import preview
from labelspace.io.hints import missing_options
from labelspace.io.labelled_data import LabelledData

MIN_TO_SCORE = 10
CUT_WORDS = 3000
"""The default recipe reads up to 4,096 word pieces, which is about this many words."""
CUT_CHARACTERS = 22_000
MAX_LOOKALIKES = 20


def _lookalike_key(name: str) -> object:
    """A key that two labels share if a person would take them for the same."""
    normalised = unicodedata.normalize("NFKC", name)
    visible = normal_form("".join(c for c in normalised if unicodedata.category(c) != "Cf"))
    with suppress(ArithmeticError):
        if (number := Decimal(visible)).is_finite():
            return number
    return visible.rstrip(".")


def _ids(rows: list[Row]) -> list[int | str]:
    return [int(row.id) if row.id.isdecimal() else row.id for row in rows]


class Audit:
    """Counts and checks the labels of a user's data.

    Attributes:
        data: The data.
        rows: The labelled rows of all its sources.
        tree: Their taxonomy.
        counts: The number of rows at or below each path.
    """

    def __init__(self, data: LabelledData) -> None:
        self.data, self.rows, self.tree = data, data.rows, data.taxonomy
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
    def near_copies(self) -> list[list[Row]]:
        """The first row of each different text, for each set of texts that are near-copies."""
        texts = [row.text for row in self.rows]
        _, firsts = np.unique(group_numbers(texts, near=False), return_index=True)
        numbers, families = group_numbers(texts).tolist(), defaultdict(list)
        for position in firsts.tolist():
            families[numbers[position]].append(self.rows[position])
        return [rows for rows in families.values() if len(rows) > 1]

    @cached_property
    def conflicts(self) -> list[list[int | str]]:
        """The ids of the rows of each repeated text whose labels differ, and features do not."""
        alike = defaultdict(list)
        for row in chain.from_iterable(self.repeats):
            alike[input_form(row.text)].append(row)
        return [
            _ids(rows) for rows in alike.values() if len({frozenset(r.paths) for r in rows}) > 1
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
        return sum(map(len, self.data.skipped.values()))

    @property
    def unlabelled(self) -> int:
        return self._label_sets[()]

    @cached_property
    def given_splits(self) -> dict[str, int]:
        return dict(Counter(row.split for row in self.rows if row.split))

    def warnings(self) -> Iterator[str]:
        """What may be wrong with the data, besides the rows that were left out."""
        for names in self.lookalikes[:MAX_LOOKALIKES]:
            yield (
                f"The labels {preview(names)} look alike. To merge them, spell them the same, "
                "or give --label-map."
            )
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
        if self.near_copies:
            yield (
                f"Near-copies, which differ from another text in punctuation, a prefix or a "
                f"signature: {sum(len(rows) - 1 for rows in self.near_copies):,}, as in rows "
                f"{preview(map(_ids, self.near_copies), 3)}. They go to that text's split."
            )
        if self.conflicts:
            cure = (
                " If some are wrong, correct them. Only if each row gives one of a text's labels, "
                "add --merge-rows, which gives the text all of them."
            )
            yield (
                f"Repeated texts with conflicting labels: {len(self.conflicts):,}, in rows "
                f"{preview(self.conflicts)}.{'' if self.data.options.columns.merge_rows else cure}"
            )
        if self.long_texts:
            yield (
                f"Texts that encoders will cut, at about {CUT_WORDS:,} words: {self.long_texts:,} "
                f"of {len(self.rows):,}. tfidf-linear and nb-svm read all their words."
            )
        yield from missing_options(self.data.options, self.tree, self._label_sets)

    def warn(self) -> None:
        """Log what may be wrong with the data."""
        for warning in self.warnings():
            logging.getLogger("labelspace").warning("%s", warning)

    def headline(self) -> str:
        """One line with the numbers of rows, labels and levels."""
        levels = "1 level" if self.tree.depth == 1 else f"{self.tree.depth} levels"
        per_text = "several" if self.tree.multi else "one"
        sentences = [
            f"{self.data.name}: {len(self.rows):,} rows used, {self.skipped:,} left out.",
            f"{len(self.tree):,} labels in {levels}, {per_text} per text.",
        ]
        if self.unlabelled:
            sentences.append(f"Texts with no label: {self.unlabelled:,}.")
        if self.given_splits:
            sizes = ", ".join(f"{name} {size:,}" for name, size in self.given_splits.items())
            sentences.append(f"Given splits: {sizes}.")
        return " ".join(sentences)
