"""What one cell holds, and how cells become a text. An export gets a copy of this file."""

import ast
import json
import math
import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

_QUOTED = r"""(?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
_ITEM_END = re.compile(rf"""({_QUOTED}|\]|['"].*)(\s+(?=['"\[]))?""", re.DOTALL)
_NUMPY_ARRAY = re.compile(r"array\((\[.*\])(?:,\s+dtype=[^\[\]]*)?\)", re.DOTALL)
_NUMPY_SCALAR = re.compile(rf"np\.\w+\(({_QUOTED}|[-\d.]+)\)")
_STARTS_WITH_STRING = re.compile(r"""[\[({][\s\[({]*+u?['"]""")
_NUMBER = r"(?:-?\d++(?:\.\d*+)?(?:e[-+]?\d++)?|true|false)"
_NUMBERS = re.compile(rf"\[\s*+(?:{_NUMBER}(?:[\s,]++{_NUMBER})*+)?\s*+\]", re.IGNORECASE)


def plain(value: Any) -> Any:
    """A Python value as a JSON or Parquet file would give it. Whatever is missing becomes None.

    >>> plain(np.array([1.0, np.nan])), plain({"b", "a"})
    ([1.0, None], ['a', 'b'])
    """
    if type(value) is str:
        return value
    if isinstance(value, np.datetime64):
        value = value.astype("datetime64[us]")
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, set | frozenset):
        value = sorted(value, key=str)
    if isinstance(value, list | tuple):
        return list(map(plain, value))
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    is_pandas_missing = type(value).__name__ in ("NAType", "NaTType")
    return None if is_pandas_missing or (isinstance(value, float) and math.isnan(value)) else value


def as_text(cell: Any) -> str:
    """A cell of any type as text. Bytes that are not UTF-8 are written as escapes.

    >>> as_text(None), as_text(7), as_text(["a"])
    ('', '7', '["a"]')
    """
    if isinstance(cell, str):
        return cell
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):
        return ""
    if isinstance(cell, bool | list | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    return cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else str(cell)


def _without_numpy_calls(text: str) -> str:
    """Unwrap what `repr` writes for NumPy values: `array([1, 0])` and `np.str_('a')`."""
    array = _NUMPY_ARRAY.fullmatch(text)
    return _NUMPY_SCALAR.sub(r"\1", array[1] if array else text)


def parse_collection(text: str) -> list[Any] | dict[Any, Any] | None:
    """Read a list or mapping of quoted strings, as JSON, Python or NumPy writes it.

    >>> parse_collection("['a' 'b']"), parse_collection("[urgent]")
    (['a', 'b'], None)
    """
    text = _without_numpy_calls(text)
    if not _STARTS_WITH_STRING.match(text) or text[-1] not in "])}":
        return None
    # NumPy writes no commas between items.
    text = _ITEM_END.sub(lambda match: match[1] + ("," if match[2] else ""), text)
    for parse in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):  # Python warns of unknown escapes.
                value = parse(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, set):
            return sorted(value, key=str)
        if isinstance(value, list | tuple | dict):
            return list(value) if isinstance(value, tuple) else value
    return None


def parse_numbers(text: str) -> tuple[str, ...] | None:
    """Read a list of numbers or booleans, keeping their spelling.

    >>> parse_numbers("[1. 0. 0.]"), parse_numbers("[0, 10)")
    (('1.', '0.', '0.'), None)
    """
    text = _without_numpy_calls(text)
    return tuple(text[1:-1].replace(",", " ").split()) if _NUMBERS.fullmatch(text) else None


def valid_unicode(text: str) -> str:
    """Replace the lone surrogates that JSON and file names can hold, and Parquet cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _cell_text(cell: Any) -> str:
    if isinstance(cell, str):
        cell = cell.strip()
        written_list = parse_collection(cell) if cell.startswith("[") else None
        if not written_list or not all(isinstance(token, str) for token in written_list):
            return cell
        cell = written_list
    if isinstance(cell, list):
        return " ".join(map(_cell_text, cell)).strip()
    return as_text(cell).strip()


def joined_text(cells: Sequence[Any], places: Sequence[int]) -> str:
    """The text of a row, with the same line breaks however the file was saved.

    Args:
        cells: The row. A cell that is a list of tokens is joined by spaces.
        places: The positions of the text columns, which are joined by line breaks.

    >>> joined_text(["Title", 7, ["two", "tokens"]], [0, 2])
    'Title\\ntwo tokens'
    """
    parts = [_cell_text(cells[place]) for place in places]
    text = "\n".join(filter(None, parts))
    return valid_unicode(text.replace("\r\n", "\n").replace("\r", "\n"))
