"""Turning the models and texts that a Python program holds into the library's own types."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from sklearn.utils.validation import check_is_fitted

from labelspace.errors import InputError
from labelspace.estimator import TextClassifier
from labelspace.io.options import DataOptions
from labelspace.io.readers.frames import is_table
from labelspace.io.texts import text_frame
from labelspace.model.predictor import Predictor, model_folder


class OpenModel(NamedTuple):
    """A model, what to call it, and the user's folder that it came from, if any."""

    predictor: Predictor
    name: str
    folders: list[Path]


def open_model(model: Any) -> OpenModel:
    """Take a fitted `TextClassifier`, or the folder of a saved model or of a comparison."""
    if isinstance(model, str | PathLike):
        folder = model_folder(Path(model))
        return OpenModel(Predictor.load(folder), str(model), [folder])
    if not isinstance(model, TextClassifier):
        raise InputError(
            f"The model is a {type(model).__name__}. Give a fitted TextClassifier or a folder."
        )
    check_is_fitted(model)
    return OpenModel(model._predictor, model._predictor.name, [])


def text_options(data: Any, options: Mapping[str, Any]) -> DataOptions:
    """Take one path or DataFrame with its options, or else a list, array or Series of texts."""
    if isinstance(data, str | PathLike) or is_table(data):
        return DataOptions.of(data, **options)
    if isinstance(data, list | tuple) and any(isinstance(x, PathLike) or is_table(x) for x in data):
        raise InputError("Give one path or DataFrame, or a list of texts.")
    return DataOptions.of(text_frame(data), **{**options, "text": "text"})
