"""An exported model, from texts to answers."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import regex

from .answers import AnswerOptions, Answers, Scorer, Tree, Wording
from .cells import joined_text, plain
from .classifiers import KINDS, Cascade, Encoder
from .feature_columns import with_cells
from .precision import cutoffs_for, read_claims

FORMAT = 2
TEXTS_AT_ONCE = 256


class Model:
    """An exported model. It can be called from several threads.

    Args:
        folder: The export.
        threads: The threads that an encoder uses. By default that is `OMP_NUM_THREADS` if it is
            set, and otherwise one per core.

    Attributes:
        version: A name that changes whenever the answers may.
        text_columns: The columns from which the model's training texts were read.
        feature_columns: The columns of categories and numbers that it reads beside them.
    """

    def __init__(self, folder: str | Path, threads: int | None = None) -> None:
        folder = Path(folder)
        stored = json.loads((folder / "export.json").read_text(encoding="utf-8"))
        if stored["format"] != FORMAT:
            raise ValueError(f"{folder} is of another format. Use the predict.py that it holds.")
        threads = threads or int(os.environ.get("OMP_NUM_THREADS", "").split(",")[0] or 0)
        self.version, self.text_columns = stored["version"], stored["text_columns"]
        self.feature_columns = stored["feature_columns"]
        self._columns = [*self.text_columns, *self.feature_columns]
        self.encoders = [Encoder(folder, each, threads) for each in stored["encoders"]]
        tree, wording = Tree(stored["parents"]), Wording(**stored["wording"])
        self.classifier = KINDS[stored["model"]["kind"]](folder, stored["model"], tree)
        words = regex.compile(stored["word_pattern"])
        decoder: Any = self.classifier.decoder
        scorer: Scorer = self._scores
        if stored["cascade"]:
            decoder = Cascade(self.classifier, **stored["cascade"])
            scorer = partial(decoder.scores, ensemble_scores=self._scores)
        self._answers = Answers(decoder, wording, scorer, words)
        claims = json.loads((folder / "held-out.json").read_text(encoding="utf-8"))
        self._cutoffs = lru_cache(partial(cutoffs_for, read_claims(claims)))

    def _scores(self, texts: Sequence[str]) -> np.ndarray:
        parts = []
        for start in range(0, len(texts), TEXTS_AT_ONCE):
            chunk = texts[start : start + TEXTS_AT_ONCE]
            parts.append(self.classifier.scores(chunk, [e.states(chunk) for e in self.encoders]))
        return np.concatenate(parts)

    def _columns_of(self, table: Any) -> list[Any]:
        """The text and feature columns of a table, or those cells of one record."""
        keys = {str(key).strip().casefold(): key for key in table}
        if len(keys) == len(self._columns) == 1:
            return [table[key] for key in keys.values()]
        wanted = [name.strip().casefold() for name in self._columns]
        if absent := [name for name in wanted if name not in keys]:
            raise ValueError(f"There is no {absent[0]!r}. The model reads {self._columns}.")
        return [table[keys[name]] for name in wanted]

    def _text(self, value: Any) -> str:
        cells = self._columns_of(value) if isinstance(value, Mapping) else [value]
        if self.feature_columns and not isinstance(value, Mapping) and plain(value):
            raise ValueError(f"The model reads {self._columns}. Give records with those keys.")
        cells, count = list(map(plain, cells)), min(len(cells), len(self.text_columns))
        return with_cells(joined_text(cells, range(count)), cells[count:])

    def predict(
        self,
        texts: Any,
        precision: float | None = None,
        top_k: int = 1,
        explain: bool = False,
        min_confidence: float = 0,
    ) -> list[dict[str, Any]]:
        """Give each text the columns of `labelspace predict`. All are None for an empty text.

        Args:
            texts: A list whose items are strings, lists of tokens, or records that have the
                `text_columns`. Or a DataFrame or dict of those columns. A model that has
                `feature_columns` needs records or a table, with those too.
            precision: Give each label only as far as the held-out texts show this precision.
            top_k: The number of predictions per text.
            explain: Whether to add the words that mattered most.
            min_confidence: A prediction whose confidence is below this is left empty.

        Raises:
            ValueError: If an option is out of its range, the precision cannot be reached, or a
                column is missing.
        """
        is_table = isinstance(texts, Mapping) or hasattr(texts, "columns")
        columns = self._columns_of(texts) if is_table else [texts]
        if any(isinstance(column, str | bytes) for column in columns):
            raise TypeError("Give a list of texts, such as [text].")
        if is_table:
            rows = zip(*columns, strict=True)
            texts = [dict(zip(self._columns, cells, strict=True)) for cells in rows]
        options = AnswerOptions(top_k, min_confidence, precision, explain)
        options.check()
        cutoffs = self._cutoffs(precision) if precision else None
        return self._answers.rows(list(map(self._text, texts)), options, cutoffs)
