"""The estimator's `(X, y)` and settings as Python programs pass them, and its empty answers."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.errors import InputError, preview
from labelspace.io.label_forms import LabelForm
from labelspace.io.labelled_data import LabelledData, read_labelled
from labelspace.io.options import DataOptions
from labelspace.io.readers.base import name_key
from labelspace.io.readers.frames import Frame
from labelspace.io.reading import reading_notes
from labelspace.io.texts import text_frame


def read_examples(
    X: Any, y: Any, path_sep: str | None = SEPARATOR, feature: Any = None
) -> tuple[LabelledData, LabelForm]:
    """Read texts and their labels as the same table is read from a file, warnings included.

    Args:
        X: N texts, or a DataFrame or dictionary whose columns are all joined into the text.
        y: Their labels, in any form of `LabelForm.cells`.
        path_sep: The separator between the levels within a string, or None for no splitting.
        feature: The columns of `X` that are categories or numbers, and no part of the text.

    Returns:
        The data, in which a row's id is its position, and the form of the labels.

    >>> data, form = read_examples(["lemon", "", "saw"], [1.0, 2.0, 2.0])
    >>> [(row.id, row.paths) for row in data.rows], form.label(("1",))
    ([('0', [('1',)]), ('2', [('2',)])], 1.0)
    """
    texts, form = text_frame(X), LabelForm(path_sep or None)
    cells, count = form.cells(y), len(texts.columns[0]) if texts.columns else 0
    if count != len(cells):
        raise InputError(f"There are {count} texts and {len(cells)} labels. Give one for each.")
    label = "y" + "_" * max(map(len, texts.header), default=0)  # No text column has this name.
    table = Frame("X and y", [*texts.header, label], [*texts.columns, cells])
    features = tuple(map(str, np.atleast_1d(() if feature is None else feature)))
    taken = set(map(name_key, features))
    text = tuple(name for name in dict.fromkeys(texts.header) if name_key(name) not in taken)
    if features and (not text or not taken <= set(map(name_key, texts.header))):
        raise InputError(
            f"`feature` is {preview(features)}, and X has the columns {preview(texts.header)}. "
            "Give a DataFrame with those features and a column of text."
        )
    columns = form.options.model_copy(update={"text": text, "feature": features, "label": (label,)})
    data = read_labelled(DataOptions((table,), columns))
    data.nodes = form.indicator_paths
    if len({*data.nodes, *(path for row in data.rows for path in row.paths)}) < 2:
        missing = (
            f" The label at position {cells.index('')} is None or empty." if "" in cells else ""
        )
        raise InputError(
            f"A classifier needs two or more different labels, and y has only one class.{missing}"
        )
    form.learn(row.paths for row in data.rows)

    stored: dict[str, Any] = {"label": ("label",), "label_columns": tuple(form.names)}
    if isinstance(y, pd.DataFrame) and not form.indicator and all(isinstance(n, str) for n in y):
        stored["label"] = tuple(y.columns)
    stored["path_sep"] = columns.path_sep if "path_sep" in data.notes else None
    stored["keep_unlabelled"] = not all(row.paths for row in data.rows)
    data.notes = form.notes | reading_notes(columns.model_copy(update=stored), {})
    return data, form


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
