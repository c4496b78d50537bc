"""Listing the columns of an unfamiliar file, and suggesting the command that reads it."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

from labelspace.errors import InputError, preview
from labelspace.exported.cells import joined_text
from labelspace.io.label_cells import as_flag
from labelspace.io.options import Columns, DataOptions
from labelspace.io.readers.base import SPLIT_NAMES, is_blank, name_key
from labelspace.io.readers.frames import Source
from labelspace.io.tables import as_text, format_from_ending, open_table

SAMPLE_ROWS = 2000
MAX_COLUMNS = 40
MAX_NESTING = 3
TEXT_NAMES = ("text", "token", "tokens", "sentence", "body")
LABEL_NAMES = (
    *("label", "labels", "cats", "class", "category", "categories", "topic", "topics"),
    *("tag", "tags", "intent", "sentiment", "target"),
)

Sample = dict[str, list[Any]]
"""The first cells of each column, by its name."""


def _flattened(name: str, cells: list[Any], depth: int = 0) -> Iterator[tuple[str, list[Any]]]:
    """A column, or its fields under dotted names if it holds objects other than label flags."""
    objects = [cell for cell in cells if isinstance(cell, dict)]
    only_flags = all(as_flag(value) is not None for each in objects for value in each.values())
    if only_flags or depth == MAX_NESTING:
        yield name, cells
        return
    for key in islice({key: None for each in objects for key in each}, MAX_COLUMNS):
        yield from _flattened(f"{name}.{key}", [each.get(key) for each in objects], depth + 1)


def _sample(path: Source, columns: Columns) -> Sample:
    with open_table(path, (), columns) as table:
        rows = list(islice((row for _, row in table.rows if not is_blank(row)), SAMPLE_ROWS))
    sample: Sample = {}
    for place, name in enumerate(table.header):
        if name:
            sample.update(_flattened(name, [row[place] for row in rows if place < len(row)]))
    return sample


def _distinct(cells: Sequence[Any]) -> list[str]:
    return list(dict.fromkeys(filter(None, (as_text(cell).strip() for cell in cells))))


def _lacks_header(sample: Sample) -> bool:
    """Whether the first row looks like data: it holds a sentence, or a value that recurs."""
    for name, cells in sample.items():
        values = _distinct(cells)
        sentences = sum(len(value.split()) > 2 for value in values) > len(values) / 2
        if name in values or (sentences and len(name.split()) > 3):
            return True
    return False


def _special_format(path: Path, columns: Columns) -> str | None:
    """`label-studio` or `fasttext`, if the file looks like one of them."""
    if format_from_ending(path) in ("json", "jsonl"):
        with open_table(path, (), columns.model_copy(update={"no_header": True})) as table:
            annotated = {"annotations", "completions"}.intersection(table.header)
            return "label-studio" if "data" in table.header and annotated else None
    if format_from_ending(path) in ("xlsx", "parquet") or path.is_dir():
        return None
    with open_table(path, (), Columns(format="fasttext", encoding=columns.encoding)) as table:
        labelled = [bool(labels) for _, (_, labels) in islice(table.rows, SAMPLE_ROWS)]
    return "fasttext" if any(labelled[:1]) or sum(labelled) > len(labelled) * 0.9 else None


def _named(sample: Sample, usual_names: Sequence[str]) -> str | None:
    by_last_part = {name_key(name).rpartition(".")[2]: name for name in sample}
    return next((by_last_part[name] for name in usual_names if name in by_last_part), None)


def _text_column(sample: Sample) -> str:
    def words(name: str) -> int:
        texts = {joined_text([cell], [0]) for cell in sample[name] if not isinstance(cell, dict)}
        return sum(len(text.split()) + len(text) // 10 for text in texts)

    return _named(sample, TEXT_NAMES) or max(sample, key=words)


def _label_options(sample: Sample) -> dict[str, tuple[str, ...]]:
    if name := _named(sample, LABEL_NAMES):
        return {"label": (name,)}
    values = {name: _distinct(cells) for name, cells in sample.items()}
    flags = [
        name
        for name, cells in sample.items()
        if values[name] and "," not in name and None not in map(as_flag, cells)
    ]
    if len(flags) > 1:
        return {"label_columns": tuple(flags)}
    is_split = {name: set(map(name_key, each)) <= set(SPLIT_NAMES) for name, each in values.items()}
    # A label takes few values. In a sorted file, the sample may show only one of them.
    ranks = {
        name: (is_split[name], len(each) > len(sample[name]) / 2, len(each) == 1, len(each))
        for name, each in values.items()
        if each
    }
    return {"label": (min(ranks, key=ranks.__getitem__),)} if ranks else {}


def _with_guessed_columns(columns: Columns, sample: Sample) -> Columns:
    """Keep the columns that the file has, and guess the others."""
    taken = set(map(name_key, (columns.split, columns.group, columns.time, *columns.feature)))
    usable = {
        n: cells for n, cells in sample.items() if n.isprintable() and name_key(n) not in taken
    }
    present = set(map(name_key, sample))
    changes: dict[str, tuple[str, ...]] = {"text": columns.text}
    if usable and not set(map(name_key, columns.text)) <= present:
        changes["text"] = (_text_column(usable),)
    if not set(map(name_key, columns.label_columns or columns.label)) <= present:
        others = {name: cells for name, cells in usable.items() if name not in changes["text"]}
        changes |= {"label": ("label",), "label_columns": ()} | _label_options(others)
    return columns.model_copy(update=changes)


def command_line(data: DataOptions) -> str:
    """The `labelspace check` command for some data, quoted for a shell.

    >>> command_line(DataOptions.of("my file.csv", text="body", label_sep=";"))
    "labelspace check 'my file.csv' --text body --label-sep ';'"
    """
    others = {role: each for role, each in data.by_role.items() if not role.startswith("file")}
    options: dict[str, Any] = data.columns.model_dump(exclude_defaults=True) | others
    files = (f"./{file}" if file.startswith("-") else file for file in map(str, data.sources))
    words = ["labelspace", "check", *files]
    for key, value in options.items():
        option = "--" + key.removesuffix("_file").replace("_", "-")
        if value is True:
            words.append(option)
        elif key in ("label_columns", "code_levels"):
            words += [option, ",".join(map(str, value))]
        else:
            for each in value if isinstance(value, tuple) else [value]:
                words += [option, str(each)]
    return shlex.join(words)


def _keywords(columns: Columns) -> str:
    given = columns.model_dump(mode="json", exclude_defaults=True)
    return ", ".join(f"{name}={value!r}" for name, value in given.items())


def describe_columns(data: DataOptions) -> str | None:
    """List the columns of the first source with a sample of each, and suggest the options.

    Returns:
        The text to show, or None if the file cannot be read as a table at all.
    """
    path, columns = data.sources[0], data.columns
    lead = "The"
    try:
        if (
            isinstance(path, Path)
            and not columns.format
            and (special := _special_format(path, columns))
        ):
            columns = columns.model_copy(update={"format": special})
            lead = f"It seems to need --format {special}. With that, the"
        sample = _sample(path, columns)
        has_grid = isinstance(path, Path) and format_from_ending(path) not in (
            "json",
            "jsonl",
            "parquet",
        )
        if has_grid and not columns.no_header and _lacks_header(sample):
            columns = columns.model_copy(update={"no_header": True})
            lead = "It seems to need --no-header. With that, the"
            sample = _sample(path, columns)
    except InputError:
        return None
    if not sample:
        return None
    suggested = replace(data, columns=_with_guessed_columns(columns, sample))
    lines = [f"{lead} columns found are {preview(sample, MAX_COLUMNS)}. They start with:", ""]
    for name, cells in islice(sample.items(), MAX_COLUMNS):
        examples = (value[:40] for value in _distinct(cells))
        lines.append(f"  {name!r:20.80}  {preview(examples, 3)}")
    if suggested.columns.model_dump() == data.columns.model_dump() or len(sample) < 2:
        advice = "A file needs texts and labels. Check --delimiter, --encoding and --format."
        return "\n".join([*lines, "", advice])
    guess = command_line(suggested) if isinstance(path, Path) else _keywords(suggested.columns)
    return "\n".join([*lines, "", "Check this guess, and try:", "", f"  {guess}"])
