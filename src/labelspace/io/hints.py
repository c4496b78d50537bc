"""Noticing labels that look as if an option were missing, and naming that option."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from labelspace.data.taxonomy import LabelPath, Taxonomy
from labelspace.io.label_cells import as_flag
from labelspace.io.options import DataOptions
from labelspace.io.readers.fasttext import PREFIX
from labelspace.io.readers.frames import Source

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
                f"'{separator}', which splits each label there."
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
                f"--label-sep {option}, which splits each cell there."
            )
            return


def _hierarchy(path: Source, label_sets: LabelSets) -> Iterator[str]:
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
        beside = sorted(path.parent.glob("*.taxonomy")) if isinstance(path, Path) else []
        yield (
            f"Many labels always come with another, as {child[0]!r:.80} does with "
            f"{parent[0]!r:.80}. They are read as flat labels. If they form a tree, give "
            f"--hierarchy {shlex.quote(str(beside[0])) if len(beside) == 1 else 'FILE'}."
        )


def _share_names(tree: Taxonomy) -> bool:
    """Whether most names at the second level are also the names of other top-level labels."""
    tops = {path[0] for path in tree.paths}
    seconds = [path for path in tree.paths if len(path) == 2]
    return sum(name in tops and name != top for top, name in seconds) > len(seconds) / 2


def missing_options(data: DataOptions, tree: Taxonomy, label_sets: LabelSets) -> Iterator[str]:
    """Warnings about labels that another option would read differently.

    Args:
        data: The sources and the options that they were read with.
        tree: The labels that were read.
        label_sets: The number of rows that have each set of paths.
    """
    columns, names = data.columns, [path[-1] for path in tree.paths]
    if not columns.path_sep:
        yield from _path_sep(names)
    if not columns.label_sep and not columns.label_columns:
        yield from _label_sep(names)
    if tree.kind == "multilabel" and not data.hierarchy:
        yield from _hierarchy(data.sources[0], label_sets)
    if len(columns.label) > 1 and None not in map(as_flag, names):
        yield (
            "The label columns are read as levels, but hold only values such as 0 and 1. If each "
            f"is one label, give --label-columns {shlex.quote(','.join(columns.label))} instead."
        )
    elif len(columns.label) > 1 and _share_names(tree):
        yield (
            "The label columns are read as levels, but the same names stand in several of them. If "
            "each holds one of a text's labels, give --label-columns "
            f"{shlex.quote(','.join(columns.label))} instead, which reads them side by side."
        )
    if columns.no_header and all(name.startswith(PREFIX) for name in names):
        yield f"Every label starts with {PREFIX}. For fastText's format, give --format fasttext."
