"""What the cells of a label column hold: a label, a list of labels, or marks.

`label_cell` reduces each cell to text or a tuple. `read_column` then decides, from all the
different cells of a column, what those mean that cannot be judged alone.
"""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.errors import preview
from labelspace.exported.cells import as_text, parse_collection, parse_numbers, valid_unicode

Label = str | LabelPath
"""A tuple is a path that is known to be one. A string may still turn out to be a flag."""
LabelCell = str | tuple[Label, ...]
"""The text of a cell, or its list of labels."""

YES = {"1", "true", "t", "yes", "y", "x", "✓", "✔"}
NO = {"0", "false", "f", "no", "n", "", "-"}
WHOLE_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.0)?")
_BRACKETED = re.compile(r"\[[^\[\]]*\]")
_MINUS_ONE = re.compile(r"-1(\.0*)?")
_BINARY = re.compile(r"[01](\.0*)?|true|false", re.IGNORECASE)
UNKNOWN_MARK = ". If -1 means no, replace it with 0. If it means unknown, remove the row"
log = logging.getLogger("labelspace")


class BadCell(Exception):
    """A fault that stops the reading. The caller adds the file and the row."""

    def __init__(self, fault: str, cell: Any = "") -> None:
        super().__init__(fault)
        self.cell = cell


def label_name(value: Any) -> str:
    """A label's name: its text without outer spaces, with each accent encoded in one way."""
    return unicodedata.normalize("NFC", valid_unicode(as_text(value).strip()))


def label_key(path: LabelPath) -> str:
    """What all the spellings of one label have in common, whichever program wrote them.

    >>> label_key(("1.0", "TRUE")), label_key(("1.10",))
    ('1 > true', '1.10')
    """
    names = map(label_name, path)
    whole = (name.removesuffix(".0") if WHOLE_NUMBER.fullmatch(name) else name for name in names)
    return SEPARATOR.join(n.lower() if n.lower() in ("true", "false") else n for n in whole)


def as_flag(cell: Any) -> bool | None:
    """Read 0/1, true/false, yes/no or x/blank. Anything else gives None.

    >>> as_flag("X"), as_flag(0.0), as_flag("maybe")
    (True, False, None)
    """
    text = as_text(cell).strip().casefold()
    if text in YES or text in NO:
        return text in YES
    try:
        return {0.0: False, 1.0: True}.get(float(text.removesuffix(",0")))
    except ValueError:
        return None


def pooled(cells: Sequence[LabelCell], label_sep: str | None) -> LabelCell:
    """The labels of several cells as one list.

    >>> pooled(["a; b", "", ("c",)], ";")
    (('a',), ('b',), ('c',))
    """
    labels: list[Label] = []
    for cell in cells:
        labels += (
            cell if isinstance(cell, tuple) else cell.split(label_sep) if label_sep else [cell]
        )
    return tuple((each.strip(),) if isinstance(each, str) else each for each in labels if each)


def flagged_labels(flags: Mapping[Any, Any]) -> LabelCell:
    """The labels that are switched on, among label columns or in spaCy's `cats`."""
    labels = []
    for name, value in flags.items():
        flag = as_flag(value)
        if flag is None:
            fault = f"{name!r:.80} is {value!r:.80}, and must be 0/1, true/false, yes/no or x/blank"
            raise BadCell(fault + (UNKNOWN_MARK if _MINUS_ONE.fullmatch(as_text(value)) else ""))
        if flag:
            labels.append((label_name(name),))
    return tuple(labels)


def _categories(cell: Mapping[Any, Any]) -> LabelCell:
    try:
        return flagged_labels(cell)
    except BadCell as fault:
        cure = "If the label is one field of this object, name it with dots, as in --label tag.name"
        raise BadCell(f"{fault}. {cure}") from fault


def class_name(cell: Any, names: Sequence[str]) -> Any:
    """Replace Hugging Face's class numbers by their names. -1 stands for no label."""
    if isinstance(cell, list):
        return [[class_name(item, names)] for item in cell]
    if not isinstance(cell, int):
        return cell
    if not -1 <= cell < len(names):
        raise BadCell(f"the class is {cell}, and only {len(names)} have names. Export it again")
    return None if cell == -1 else names[cell]


def label_cell(cell: Any) -> LabelCell:
    """Reduce a cell of any type to its text, or to its list of labels.

    >>> label_cell("['a', 'b']"), label_cell({"a": 0.0, "b": 1.0}), label_cell([["a", "x"]])
    (('a', 'b'), (('b',),), (('a', 'x'),))
    """
    if isinstance(cell, str) and (written := parse_collection(cell.strip())) is not None:
        cell = written
    elif isinstance(cell, list) and cell and isinstance(cell[0], tuple):
        cell = dict(cell)  # A Parquet map arrives as a list of pairs.
    if isinstance(cell, list) and len(cell) == 1 and isinstance(cell[0], dict):
        cell = cell[0].get("taxonomy", cell)  # Label Studio's JSON-MIN and CSV exports.
    if isinstance(cell, dict):
        if not isinstance(cell.get("choices"), list):
            return _categories(cell)
        cell = cell["choices"]
    if not isinstance(cell, list):
        return label_name(cell)
    return tuple(map(_label, cell))


def _label(item: Any) -> Label:
    levels = item if isinstance(item, list | tuple) else [item]
    if any(isinstance(level, dict | list | tuple) for level in levels):
        raise BadCell(
            f"the label {item!r:.80} is a nested value. Name the field within it with dots, as in "
            "--label tags.name. For an export of Label Studio, add --format label-studio"
        )
    return tuple(map(label_name, item)) if levels is item else label_name(item)


def _are_ranges(lists: Collection[tuple[str, ...]]) -> bool:
    """Whether these are pairs such as [0, 10] and [10, 20], which name ranges."""
    if any(len(pair) != 2 or pair[0].isalpha() or pair[1].isalpha() for pair in lists):
        return False
    ranges = sorted((float(low), float(high)) for low, high in lists)
    ascending = all(low < high for low, high in ranges)
    return ascending and all(first[1] <= second[0] for first, second in pairwise(ranges))


def _unquoted_lists(cells: Collection[LabelCell], label_sep: str | None) -> dict[str, LabelCell]:
    """The cells such as `[3, 7]` or `[a, b]` that are lists, and not labels with brackets."""
    texts = [cell for cell in cells if isinstance(cell, str) and cell]
    has_lists = any(isinstance(cell, tuple) for cell in cells)
    numbers = {text: found for text in texts if (found := parse_numbers(text)) is not None}
    all_numbers = len(numbers) == len(texts)
    if has_lists or (all_numbers and (label_sep or not _are_ranges(numbers.values()))):
        return dict(numbers)
    bracketed = all(map(_BRACKETED.fullmatch, texts))
    if label_sep:
        lists = {text: tuple(map(str.strip, text.strip("[]").split(label_sep))) for text in texts}
        binary = all(each[1:] and all(map(_BINARY.fullmatch, each)) for each in lists.values())
        return dict(lists) if bracketed or binary else {}
    if not bracketed:
        return {}
    if cut := [text for text in texts if "... " in text and parse_numbers(text.replace("...", ""))]:
        raise BadCell("NumPy has shortened its list with `...`. Save it after tolist()", cut[0])
    if with_commas := [text for text in texts if "," in text]:
        message = "%s is read as one label. If it is a list, add --label-sep ','."
        log.warning(message, preview(with_commas, 1))
    return {}


def are_indicator_rows(lists: Collection[tuple[Label, ...]]) -> bool:
    """Whether the lists hold a 0 or a 1 for each label, and not the labels themselves.

    Raises:
        BadCell: If they do, but one has another length, or holds -1.
    """
    items = {item for each in lists for item in each}
    lengths = Counter(map(len, lists))
    if not lists or not all(isinstance(item, str) for item in items):
        return False
    with_repeats = [each for each in lists if len(set(each)) < len(each)]
    if others := {item for item in items if not _BINARY.fullmatch(str(item))}:
        if all(_MINUS_ONE.fullmatch(str(item)) for item in others) and len(lengths) == 1 < min(
            lengths
        ):
            odd = next(each for each in lists if not others.isdisjoint(each))
            raise BadCell(f"its list of zeros and ones holds -1{UNKNOWN_MARK}", odd)
        numeric = all(parse_numbers(f"[{item}]") is not None for item in items)
        fractions = any(re.fullmatch(r"0\.\d*[1-9]\d*", str(item)) for item in items)
        if numeric and len(lengths) == 1 and min(lengths) > 1 and (with_repeats or fractions):
            log.warning(
                "Each number in lists such as %s is read as the name of a label. If they "
                "are scores by position, turn them into zeros and ones.",
                preview(map(list, with_repeats or lists), 1),
            )
        return False
    width = lengths.most_common(1)[0][0]
    if len(lengths) > 1 and with_repeats:
        odd = next(each for each in lists if len(each) != width)
        fault = f"its list of zeros and ones has {len(odd)} items, and others have {width}"
        raise BadCell(f"{fault}. Give every list one item per label", odd)
    return len(lengths) == 1 and width > 1


def read_column(cells: Collection[LabelCell], label_sep: str | None) -> dict[LabelCell, LabelCell]:
    """Decide what each of a column's different cells means.

    Args:
        cells: The different cells of one label column, from `label_cell`.
        label_sep: The separator between several labels, if the user gave one.

    Returns:
        Each cell, mapped to its text or its list of labels. Zeros and ones are replaced by the
        positions of the ones.

    >>> read_column(["[1, 0, 1]", "[0, 1, 0]"], None)
    {'[1, 0, 1]': ('0', '2'), '[0, 1, 0]': ('1',)}
    """
    lists: Mapping[Any, LabelCell] = _unquoted_lists(cells, label_sep)
    meanings = {cell: lists.get(cell, cell) for cell in cells}
    filled = {cell: value for cell, value in meanings.items() if isinstance(value, tuple) and value}
    try:
        indicators = are_indicator_rows(filled.values())
    except BadCell as error:
        error.cell = next(cell for cell, value in filled.items() if value == error.cell)
        raise
    if indicators:
        for cell, flags in filled.items():
            meanings[cell] = tuple(str(place) for place, flag in enumerate(flags) if as_flag(flag))
    return meanings
