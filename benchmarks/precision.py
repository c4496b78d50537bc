"""The precision and coverage that `predict --precision` reaches on test sets.

python -m benchmarks.precision DATA..., with prepared data sets such as results/public/data/trec.
It fits a blend of tfidf-linear and embedding-linear on train, with the cut-offs from valid.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

from labelspace.automl.fit import fit_methods, with_members
from labelspace.commands.script import run
from labelspace.data.corpus import Corpus
from labelspace.evaluation.abstention import HeldOut, routing
from labelspace.model.answers import Answerer
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import Predictor
from labelspace.model.storage import TemporaryFolder

PRECISIONS = (0.9, 0.95, 0.98)
CATCH_ALL = "oos"


def fitted(train: Corpus, valid: Corpus, store: FeatureStore) -> Predictor:
    defaults = {"other": CATCH_ALL} if CATCH_ALL in train.taxonomy.index else {}
    methods = with_members("ensemble", {"members": ["tfidf-linear", "embedding-linear"]}, defaults)
    return fit_methods(methods, train, valid, store)["ensemble"].predictor


def measured(predictor: Predictor, test: Corpus) -> Iterator[dict[str, Any]]:
    answerer = Answerer(predictor)
    labels, probabilities, _ = answerer.decode(predictor.scores(test.texts))
    answers = HeldOut.of(probabilities, labels, test.labels)
    assert answerer.held_out
    for route in routing(test.taxonomy, answerer.held_out, answers, PRECISIONS):
        yield {
            "asked": route.precision,
            "reached": route.right / route.answered if route.answered else None,
            "answered": route.answered / route.texts,
            "whole": route.whole / route.texts,
            "never_given": len(route.never_given),
        }


def main(data: list[Path], out: Path = Path("results/benchmarks/precision.csv")) -> None:
    rows, scratch = [], TemporaryFolder()
    for folder in data:
        train, valid, test = (Corpus.load(folder, split) for split in ("train", "valid", "test"))
        predictor = fitted(train, valid, FeatureStore(scratch.path))
        rows += [{"dataset": folder.name, **row} for row in measured(predictor, test)]
    table = pd.DataFrame(rows).round(4)
    out.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(out, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    run(main)
