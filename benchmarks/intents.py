"""What the benchmarks of `drift` and `select` share: two public sets, and a reduced model."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from unittest import mock

import numpy as np

from labelspace.automl.fit import fit_methods
from labelspace.data import splits
from labelspace.data.corpus import CHUNK, Corpus
from labelspace.data.ragged import Ragged
from labelspace.data.rows import Row, chunks
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets.parsers import banking77, clinc
from labelspace.features.tokens import States
from labelspace.methods import registry
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import Predictor
from labelspace.model.refitting import TunedRun, refit
from labelspace.model.storage import TemporaryFolder

SETS = {
    "banking77": (banking77.parse, ("train.csv", "test.csv")),
    "clinc150-imbalanced": (clinc.parse, ("data_imbalanced.json", "domains.json")),
}
REDUCED: dict[str, dict[str, Any]] = {
    "tfidf-linear": {"pairs": [True], "balanced": [True], "cost": [1.0]},
    "embedding-linear": {"balanced": [True], "cost": [100.0]},
    "ensemble": {"members": ["tfidf-linear", "embedding-linear"]},
}
"""The default recipe without `tree-anchors`, and with one value for each searched setting."""
VALID_SHARE = 0.15
ENCODED: dict[str, np.ndarray] = {}


def read(resources: Path, name: str, split: str) -> tuple[list[Row], list[Row]]:
    """A set's training rows, and the rows of `split` that are in scope.

    banking77 has no valid split. For `valid`, a fifth of its training rows is taken away.
    """
    parse, files = SETS[name]
    rows = list(parse([resources / name / file for file in files]).rows)
    if split == "valid" and name == "banking77":
        rows = [row._replace(split="") for row in rows if row.split == "train"]
        parts = splits.assign(rows, 0.2, 0, seed=0)
        rows = [row._replace(split=part) for row, part in zip(rows, parts, strict=True)]
    scored = [row for row in rows if row.split == split and row.paths != [(clinc.OUT_OF_SCOPE,)]]
    return [row._replace(split="") for row in rows if row.split == "train"], scored


@contextmanager
def encoding_once() -> Iterator[FeatureStore]:
    """Let the encoder read each text only once, for all models. Yield a store for those models."""
    transform, scratch = States.transform, TemporaryFolder()

    def remembered(states: States, texts: Sequence[str]) -> Ragged:
        if new := [text for text in texts if text not in ENCODED]:
            encoded = transform(states, new)
            ENCODED.update((text, encoded[row]) for row, text in enumerate(new))
        return Ragged.of([ENCODED[text] for text in texts])

    with mock.patch.object(States, "transform", remembered):
        yield FeatureStore(scratch.path)


def train(rows: Sequence[Row], method: str, store: FeatureStore, seed: int) -> Predictor:
    """Fit a method of `REDUCED` as a user's model is: tuned on held-out rows, then on all."""
    tree = Taxonomy.of(path for row in rows for path in row.paths)
    corpus = Corpus.of([row.text for row in rows], [row.paths for row in rows], tree)
    is_held_out = np.array(splits.assign(rows, VALID_SHARE, 0, seed)) == "valid"
    learnt, held_out = (corpus.take(np.flatnonzero(each)) for each in (~is_held_out, is_held_out))
    names = [*REDUCED[method].get("members", []), method]
    methods = {name: registry.method(name).settings(REDUCED[name]) for name in names}
    results = fit_methods(methods, learnt, held_out, store, seed=seed).values()
    *members, last = (TunedRun(each.predictor.folder, each.history) for each in results)
    tuned = TunedRun(last.model, last.history, members)
    return refit(tuned, corpus, store.new_folder(), store, seed)


@dataclass
class Remembering(Predictor):
    """A predictor that has scored some texts once, and looks them up from then on."""

    known: dict[str, tuple[np.ndarray, np.ndarray | None]] = field(default_factory=dict)

    @classmethod
    def of(cls, predictor: Predictor, texts: Sequence[str]) -> Self:
        found = [
            (row, None if vectors is None else vectors[number])
            for scores, vectors in predictor.scores_and_vectors(texts)
            for number, row in enumerate(scores)
        ]
        return cls(**vars(predictor), known=dict(zip(texts, found, strict=True)))

    def scores_and_vectors(
        self, texts: Sequence[str]
    ) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        for chunk in chunks(texts, CHUNK):
            scores, vectors = zip(*(self.known[text] for text in chunk), strict=True)
            yield np.stack(scores), None if vectors[0] is None else np.stack(vectors)

    def answers(self, texts: Sequence[str]) -> np.ndarray:
        """The name of each text's predicted label."""
        scores = np.stack([self.known[text][0] for text in texts])
        labels = self.taxonomy.specific(self.serving_decision.labels(scores))
        return np.array(self.taxonomy.names)[labels.argmax(1)]
