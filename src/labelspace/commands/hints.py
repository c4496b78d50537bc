"""Noticing labels that look as if an option were missing, and naming that option."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from labelspace.data.taxonomy import LabelPath, Taxonomy
from labelspace.datasets.schema import Dataset
from labelspace.io.cells import as_flag
from labelspace.io.readers.fasttext import PREFIX

PATH_SEPARATORS = (">", "/", "::", "\\")
LABEL_SEPARATORS = (";", "|", ",", "#", "+", "\n", " ")
MIN_ROWS_TO_IMPLY = 3

LabelSets = Mapping[tuple[LabelPath, ...], int]
"""The number of rows that have each set of paths."""


def _most_contain(names: list[str], separator: str) -> bool:
    return sum(separator in name[1:] for name in names) > len(names) / 2


def _path_sep(names: list[str]) -> Iterator[str]:
    for separator in PATH_SEPARATORS:
        if _most_contain(names, separator):
            yield (
                f"Most labels contain {separator!r}. If it separates levels, give --path-sep "
                f"'{separator}'."
            )


def _label_sep(names: list[str]) -> Iterator[str]:
    known = set(names)
    for separator in LABEL_SEPARATORS:
        joined = [name for name in names if separator in name]
        # A semicolon or a bar is seldom part of a name, so one known part is enough.
        enough = any if separator in ";|" else all
        examples = [
            name
            for name in joined
            if enough(part.strip() in known for part in name.split(separator))
        ]
        if all(separator in name and set(name) <= set(f"01 {separator}") for name in names):
            examples = names  # Rows of an indicator matrix.
        if examples or (separator in ";|," and _most_contain(names, separator)):
            option = r"$'\n'" if separator == "\n" else f"'{separator}'"
            yield (
                f"{(examples or joined)[0]!r:.80} is read as one label. If it is several, give "
                f"--label-sep {option}."
            )
            return


def _hierarchy(path: Path, label_sets: LabelSets) -> Iterator[str]:
    """Flat labels look like a tree if half of them never come without some other label."""
    companions: dict[LabelPath, set[LabelPath]] = {}
    counts = Counter[LabelPath]()
    for labels, rows in label_sets.items():
        present = set(labels)
        for label in labels:
            companions[label] = companions.get(label, present) & present
            counts[label] += rows
    common = [label for label in counts if counts[label] >= MIN_ROWS_TO_IMPLY]
    implying = [label for label in common if len(companions[label]) > 1]
    if implying and len(implying) >= len(common) / 2:
        child = min(reversed(implying), key=counts.__getitem__)
        parent = min(companions[child] - {child})
        beside = sorted(path.parent.glob("*.taxonomy"))
        yield (
            f"Many labels always come with another, as {child[0]!r:.80} does with "
            f"{parent[0]!r:.80}. They are read as flat labels. If they form a tree, give "
            f"--hierarchy {shlex.quote(str(beside[0])) if len(beside) == 1 else 'FILE'}."
        )


def missing_options(dataset: Dataset, tree: Taxonomy, label_sets: LabelSets) -> Iterator[str]:
    """Warnings about labels that another option would read differently.

    Args:
        dataset: The files and the options that they were read with.
        tree: The labels that were read.
        label_sets: The number of rows that have each set of paths.
    """
    columns, names = dataset.columns, [path[-1] for path in tree.paths]
    if not columns.path_sep:
        yield from _path_sep(names)
    if not columns.label_sep and not columns.label_columns:
        yield from _label_sep(names)
    if tree.kind == "multilabel" and not dataset.hierarchy:
        yield from _hierarchy(Path(dataset.files["file"]), label_sets)
    if len(columns.label) > 1 and None not in map(as_flag, names):
        yield (
            "The label columns are read as levels, but hold only values such as 0 and 1. If each "
            f"is one label, give --label-columns {shlex.quote(','.join(columns.label))} instead."
        )
    if columns.no_header and all(name.startswith(PREFIX) for name in names):
        yield f"Every label starts with {PREFIX}. For fastText's format, give --format fasttext."
