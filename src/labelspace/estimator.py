"""A scikit-learn estimator over any method."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from labelspace.automl import auto
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR, LabelPath
from labelspace.errors import InputError
from labelspace.io.audit import Audit
from labelspace.io.label_forms import LabelForm
from labelspace.io.labelled_data import LabelledData
from labelspace.io.python_values import read_examples, without_numpy, write_labels
from labelspace.io.reading import Reading
from labelspace.io.texts import read_texts
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor, model_folder
from labelspace.model.storage import Snapshot, TemporaryFolder

SETTING_PREFIX = "settings__"


def _weighted(data: LabelledData, sample_weight: Any) -> tuple[list[Row], np.ndarray | None]:
    """The rows whose weight is above 0, and those weights."""
    if sample_weight is None:
        return data.rows, None
    count = len(data.rows) + sum(map(len, data.skipped.values()))
    try:
        given = np.asarray(sample_weight, dtype=np.float64)
    except (TypeError, ValueError):
        given = np.array(np.nan)
    if given.shape != (count,) or not np.isfinite(given).all() or (given < 0).any():
        raise InputError(f"Give `sample_weight` as {count} numbers from 0 up, one for each text.")
    rows = [row for row in data.rows if given[int(row.id)]]
    if len({path for row in rows for path in row.paths}) < 2:
        raise InputError("Fewer than two classes have a `sample_weight` above zero. Raise some.")
    weights = given[[int(row.id) for row in rows]]
    return rows, None if (weights == weights[0]).all() else weights


class TextClassifier(ClassifierMixin, BaseEstimator):
    """Classifies raw texts with any of the methods, behind scikit-learn's interface.

    It works with `clone`, `Pipeline`, `cross_val_score` and `GridSearchCV`, which reaches a
    method's setting as `settings__NAME`.

    Args:
        method: A name that `labelspace methods` lists. Or `auto`, which fits the methods that
            `labelspace compare` would choose, and keeps the best one.
        encoder: A Hugging Face name or folder, for the methods that use a pretrained encoder.
        settings: The method's own settings. `calibrate` is on unless it is set here. For `auto`
            they are `minutes`, `refit` and `other`, which work like the options of `compare`.
        path_sep: Separator between the levels of a label. With `None`, labels are never split.
        feature: The name of a column of `X` that holds a category or a number, or a list of such
            names. The model is then a blend of `method` and `feature-columns`.
        valid: The share of the texts that is held out for early stopping and calibration.
        refit: Whether to train again on all the texts, with the choices that the held-out ones
            made. `False` is quicker, and leaves the held-out texts unlearnt.
        seed: Fixes the split and every random choice of training.

    Attributes:
        classes_: The labels, in the order of the columns of `predict_proba`.

    Examples:
        >>> texts = ["sour lemon", "sweet apple", "sharp saw", "heavy hammer"]
        >>> model = TextClassifier().fit(texts, ["fruit", "fruit", "tool", "tool"])
        >>> model.classes_.tolist()
        ['fruit', 'tool']
    """

    def __init__(
        self,
        method: str = "tfidf-linear",
        *,
        encoder: str | None = None,
        settings: Mapping[str, Any] | None = None,
        path_sep: str | None = SEPARATOR,
        feature: str | Sequence[str] | None = None,
        valid: float = 0.15,
        refit: bool = True,
        seed: int = 0,
    ) -> None:
        self.method = method
        self.encoder = encoder
        self.settings = settings
        self.path_sep = path_sep
        self.feature = feature
        self.valid = valid
        self.refit = refit
        self.seed = seed

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.classifier_tags.multi_label = True
        return tags

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the constructor's arguments.

        Args:
            deep: Whether to add each entry of `settings` as `settings__NAME`.

        Returns:
            The values by name.

        Examples:
            >>> TextClassifier(settings={"vocabulary": 500}).get_params()["settings__vocabulary"]
            500
        """
        settings = self.settings if deep and isinstance(self.settings, Mapping) else {}
        nested = {SETTING_PREFIX + name: value for name, value in settings.items()}
        return {**super().get_params(deep), **nested}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments. `fit` checks the settings.

        Args:
            **params: The new values. `settings__NAME` changes one setting and keeps the others.

        Returns:
            This estimator.

        Examples:
            >>> TextClassifier("ce", settings={"lr": 0.01}).set_params(settings__epochs=5).settings
            {'lr': 0.01, 'epochs': 5}
        """
        names = [name for name in params if name.startswith(SETTING_PREFIX)]
        nested = {name.removeprefix(SETTING_PREFIX): params.pop(name) for name in names}
        super().set_params(**params)
        if nested:
            self.settings = {**(self.settings or {}), **nested}
        return self

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the settings on the share `valid` of the texts, and then learn from all of them.

        The data is read like a file, with the same warnings. A row with no text or no label is left
        out.

        Args:
            X: N texts, as strings or UTF-8 bytes: a list, an array or a Series. Or a DataFrame,
                whose columns, but for `feature`, are joined into the text. The model then reads the
                same columns.
            y: N labels. A label is a string or a number. A path is a tuple, a row of levels, or a
                string with `path_sep` between its levels. Several labels are a list or a set,
                which may be empty, or a row of zeros and ones. Rows of levels may be padded with
                empty strings, and a text may have a list of such rows, as in hiclass.
            sample_weight: How much each text counts in training, as N numbers. Only their ratios
                matter, and a text of weight 0 is left out.

        Returns:
            This estimator, fitted.

        Raises:
            InputError: If the texts, labels or settings are not usable, or the method cannot
                learn this kind of labels.

        Examples:
            >>> model = TextClassifier().fit(["lemon", "saw"], [("fruit", "sour"), ("tool", "saw")])
            >>> model.predict(["a lemon"]).tolist()
            [('fruit', 'sour')]
        """
        if not 0 < self.valid < 1:
            raise InputError(f"`valid` is {self.valid}. Give a share between 0 and 1.")
        if not isinstance(self.seed, Integral) or not 0 <= int(self.seed) < 2**32:
            raise InputError(f"`seed` is {self.seed!r}. Give a whole number from 0 to 2**32 - 1.")
        if not isinstance(self.settings, Mapping | None):
            raise InputError(f"`settings` is {self.settings!r:.80}. Give a dictionary.")
        if y is None:
            raise InputError("`fit` requires y to be passed, but the target y is None.")
        data, _ = read_examples(X, y, self.path_sep, self.feature)
        Audit(data).warn()
        rows, weights = _weighted(data, sample_weight)
        temporary = TemporaryFolder()
        options = auto.FitOptions(
            self.method,
            str(self.encoder) if self.encoder else None,
            without_numpy(self.settings or {}),
            float(self.valid),
            int(self.seed),
            bool(self.refit),
        )
        predictor = auto.fit_rows(rows, data.taxonomy, options, temporary.path, data.notes, weights)
        predictor.snapshot, predictor.temporary = Snapshot(temporary.path), temporary
        return self._set_predictor(predictor)

    def _set_predictor(self, predictor: Predictor) -> Self:
        """Become fitted. `_nodes` holds the taxonomy's node for each of `classes_`."""
        tree, decision = predictor.taxonomy, predictor.serving_decision
        form = LabelForm.of_notes(predictor.notes, tree.multi)
        self._predictor, self._decision, self._form = predictor, decision, form
        if form.indicator:
            self._nodes = [tree.index[name] for (name,) in form.indicator_paths]
            self.classes_ = np.arange(form.columns)
            return self

        def sort_key(node: int) -> Any:
            if not form.tuples and not form.values:
                return form.label(tree.paths[node])
            levels = (form.values.get(name, name) for name in tree.paths[node])
            return [(isinstance(level, str), level) for level in levels]  # Numbers come first.

        nodes = range(len(tree)) if tree.multi else np.flatnonzero(decision.ends).tolist()
        self._nodes = sorted(nodes, key=sort_key)
        self.classes_ = form.array([tree.paths[node] for node in self._nodes])
        return self

    def _texts(self, X: Any) -> list[str]:
        """The texts of `X`, from the columns that the model was trained on if it is a table."""
        check_is_fitted(self)
        return read_texts(X, Reading.of(self._predictor.notes))

    def _predict_paths(self, texts: list[str]) -> list[list[LabelPath]]:
        """Each text's predicted paths, the most frequent in training first."""
        tree, counts = self._predictor.taxonomy, self._decision.counts
        answers = []
        for scores in self._predictor.score_chunks([text for text in texts if text.strip()]):
            labels = self._decision.labels(scores)
            for names in tree.decode(labels if self._form.ancestors else tree.specific(labels)):
                nodes = sorted((tree.index[name] for name in names), key=lambda n: -counts[n])
                answers.append([tree.paths[node] for node in nodes])
        remaining = iter(answers)
        return [next(remaining) if text.strip() else [] for text in texts]

    def predict(self, X: Any) -> np.ndarray:
        """Label texts.

        Args:
            X: N texts, as for `fit`.

        Returns:
            N labels, in the form that `fit` was given. A text that is empty, blank or `None` gets
            no label: an empty string, tuple, list or set, or a row of zeros or of empty strings.
            Among numbers it is -1, or one below the lowest class if that is negative, and among
            booleans it is `None`.

        Examples:
            >>> model = TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"])
            >>> model.predict(["an old saw", None]).tolist()
            ['tool', '']
        """
        paths = self._predict_paths(self._texts(X))
        return write_labels(self._form, paths, self.classes_)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Give the probability of each label.

        Args:
            X: N texts, as for `fit`.

        Returns:
            An N x `len(classes_)` array. With one label or path per text, each row sums to 1. With
            several labels per text, each column is a probability of its own. An empty text, which
            `predict` does not label, gets what the model expects of a text without words.

        Examples:
            >>> model = TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"])
            >>> model.predict_proba(["lemon", "saw"]).round(1).tolist()
            [[1.0, 0.0], [0.0, 1.0]]
        """
        texts, decision = self._texts(X), self._decision
        convert = decision.end_probabilities if decision.one_path else decision.probabilities
        chunks = self._predictor.score_chunks(texts)
        return np.concatenate([convert(scores)[:, self._nodes] for scores in chunks])

    def answer(
        self, X: Any, precision: float | None = None, top_k: int = 1, explain: bool = False
    ) -> pd.DataFrame:
        """Give the columns that `labelspace predict` adds, such as `prediction` and `confidence`.

        Args:
            X: N texts, as for `fit`, or the `Path` of a file.
            precision: The share of each label's answers that must be right. An answer that is less
                sure is withheld, or shortened to its parent, and `best_guess` is added.
            top_k: The number of labels to list, as `prediction_2`, `confidence_2` and so on.
            explain: Whether to add `key_words`, the words that decided the answer.

        Returns:
            N rows. They have the index of `X`, if that is a DataFrame or a Series.

        Raises:
            InputError: If an argument is out of its range, or the precision cannot be reached.

        Examples:
            >>> model = TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"])
            >>> model.answer(["an old saw"], top_k=2)[["prediction", "prediction_2"]]
              prediction prediction_2
            0       tool        fruit
        """
        texts = self._texts(X)
        options = AnswerOptions(top_k=top_k, precision=precision, explain=explain)
        index = X.index if isinstance(X, pd.DataFrame | pd.Series) else None
        return Answerer(self._predictor, options).frame(texts, index)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give the accuracy: the share of texts whose labels are exactly right.

        Args:
            X: N texts, as for `fit`.
            y: Their N true labels.
            sample_weight: N weights, or `None` to weigh the texts equally.

        Returns:
            A number from 0 to 1. An empty text is right only if it truly has no label.

        Examples:
            >>> model = TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"])
            >>> model.score(["lemon", "saw"], ["fruit", "fruit"])
            0.5
        """
        predicted = self._predict_paths(self._texts(X))
        true = self._form.read_again(y, self._predictor.taxonomy.paths)
        if len(true) != len(predicted):
            raise InputError(
                f"There are {len(predicted)} texts and {len(true)} labels. Give one for each."
            )
        right = [gold == sorted(paths) for gold, paths in zip(true, predicted, strict=True)]
        return float(np.average(right, weights=sample_weight))

    def save(self, path: str | Path) -> None:
        """Write the model as a self-contained folder, which `load` and `labelspace predict` open.

        Args:
            path: A new path, an empty folder, or a folder that holds an earlier model and nothing
                else. If saving fails, it stays as it was.

        Raises:
            InputError: If `path` holds anything that is not part of a model.

        Examples:
            >>> TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"]).save("model")
            >>> Path("model/model.json").exists()
            True
        """
        check_is_fitted(self)
        assert self._predictor.snapshot
        self._predictor.snapshot.save(Path(path))

    def __getstate__(self) -> dict[str, Any]:
        """Copies and worker processes get the content of the model's files."""
        files = {}
        if "classes_" in vars(self):
            temporary = TemporaryFolder()
            folder = temporary.path / "model"
            self.save(folder)
            paths = (path for path in folder.rglob("*") if path.is_file())
            files = {path.relative_to(folder): path.read_bytes() for path in paths}
        return {"params": self.get_params(deep=False), "files": files}

    def __setstate__(self, state: dict[str, Any]) -> None:
        TextClassifier.__init__(self, **state["params"])
        if state["files"]:
            temporary = TemporaryFolder()
            for name, content in state["files"].items():
                (temporary.path / name).parent.mkdir(parents=True, exist_ok=True)
                (temporary.path / name).write_bytes(content)
            self._set_predictor(Predictor.load(temporary.path))


def load(path: str | Path) -> TextClassifier:
    """Open a saved model. Afterwards the folder may be changed or deleted without effect on it.

    Args:
        path: A model's folder, a run's folder, or a folder that `labelspace compare` filled.

    Returns:
        A fitted `TextClassifier`.

    Raises:
        InputError: If there is no model, a file is missing or has changed, or the model is of a
            newer format.

    Examples:
        >>> TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"]).save("model")
        >>> load("model").predict(["lemon juice"]).tolist()
        ['fruit']
    """
    predictor = Predictor.load(model_folder(Path(path).resolve()))
    settings = predictor.model.settings.model_dump(mode="json")
    path_sep = LabelForm.of_notes(predictor.notes, False).path_sep
    feature = list(Reading.of(predictor.notes).columns.feature) or None
    estimator = TextClassifier(
        predictor.name, settings=settings, path_sep=path_sep, feature=feature
    )
    return estimator._set_predictor(predictor)
