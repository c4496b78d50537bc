"""Texts and settings as Python programs pass them to the estimator, and its empty answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelspace.data.taxonomy import LabelPath
from labelspace.errors import InputError
from labelspace.io.label_forms import LabelForm


def read_texts(given: Any) -> list[str]:
    r"""Turn a list, an array, a Series or a one-column table into strings.

    Bytes are read as UTF-8, and a missing value becomes the empty text.

    >>> read_texts(["tea", b"caf\xc3\xa9", None, 7])
    ['tea', 'café', '', '7']
    """
    if isinstance(given, str | bytes | bytearray):
        raise InputError("Give a list of texts, not one text.")
    if hasattr(given, "shape"):
        if not given.shape or given.shape[1:] not in ((), (1,)):
            raise InputError(f"The texts have the shape {given.shape}. Give one column of texts.")
        given = np.asarray(given, dtype=object).ravel()
    return [_read_text(value, position) for position, value in enumerate(given)]


def _read_text(value: Any, position: int) -> str:
    if isinstance(value, list | tuple | np.ndarray):
        if len(value) != 1:
            raise InputError(
                f"The text at position {position} is a list of {len(value)} items. "
                "Join them into one string."
            )
        return _read_text(value[0], position)
    if isinstance(value, bytes | bytearray | memoryview):
        try:
            return str(value, "utf-8-sig")
        except UnicodeDecodeError as error:
            raise InputError(
                f"The bytes at position {position} are not UTF-8. Decode them first."
            ) from error
    return "" if pd.isna(value) else str(value)


def without_numpy(value: Any) -> Any:
    """Replace NumPy numbers and arrays with Python's own, also within lists and dictionaries.

    >>> without_numpy({"cost": np.array([0.5, 1.0]), "epochs": np.int64(3)})
    {'cost': [0.5, 1.0], 'epochs': 3}
    """
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if isinstance(value, Mapping):
        return {key: without_numpy(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [without_numpy(each) for each in value]
    return value


def write_labels(
    form: LabelForm, rows: Sequence[Sequence[LabelPath]], classes: np.ndarray
) -> np.ndarray:
    """Write each text's paths in `form`, where some texts may have none.

    No label is written as a value of the labels' own type, because scikit-learn's metrics refuse
    `None` and NaN: as an empty string, tuple, list or row, or as a negative number that is no
    class. Booleans have no such value, and get `None`.

    Args:
        form: How the training labels were given.
        rows: The paths of each of N texts.
        classes: The labels that a text can have.
    """
    labelled = np.array([len(paths) > 0 for paths in rows], dtype=bool)
    if form.container or form.indicator or labelled.all():
        return form.write(rows)
    written = form.write([paths for paths in rows if paths])
    no_label: Any = () if form.tuples and written.ndim == 1 else ""
    if classes.dtype.kind == "b":
        no_label = None  # -1 would read as true.
    elif classes.dtype.kind != "O":
        no_label = min(int(classes.min()), 0) - 1
    dtype = classes.dtype if isinstance(no_label, int) else object
    labels = np.empty((len(rows), *written.shape[1:]), dtype=dtype)
    labels.fill(no_label)
    labels[labelled] = written
    return labels
