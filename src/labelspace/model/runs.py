"""Training one method on a prepared data set, and writing its model and predictions."""

import csv
import time
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from labelspace.data.corpus import Corpus, chunk_size, row_count, stream
from labelspace.data.ragged import Ragged
from labelspace.evaluation import predictions
from labelspace.evaluation.counts import Counts
from labelspace.evaluation.metrics import score
from labelspace.features.base import Spec
from labelspace.files import digest, read_json, remove
from labelspace.methods.base.interface import BaseSettings
from labelspace.model import costs, fitting, storage
from labelspace.model.inputs import FeatureStore
from labelspace.model.predictor import MEMBERS, Predictor, stacked
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.parts import PART, make_part
from labelspace.training.stage import Record

MAX_SCORES_KEPT = 20_000_000
"""A split with more texts x labels than this gets only its labels stored, not its scores."""
OUT_OF_FOLD = "out_of_fold"
"""The artifact with the cross-validated probabilities of train's texts, and then of valid's."""
SCRATCH = "scratch"


@dataclass(frozen=True)
class Run:
    """One method, with its settings and seed, on one prepared data set.

    Attributes:
        data: The folder of the prepared data set.
        caches: The folder of each cached featurizer, by its specification.
        members: The run folders that an ensemble blends.
        keep_scores: Whether to store the scores however many there are.
    """

    method: str
    settings: BaseSettings
    seed: int
    data: Path
    caches: Mapping[Spec, Path]
    members: Sequence[Path] = ()
    keep_scores: bool = False

    def stores_scores(self, split: str) -> bool:
        """Whether the predictions file gets the scores of `split`."""
        labels = len(read_json(self.data / "taxonomy.json")["nodes"])
        cells = row_count(self.data / f"{split}.parquet") * labels
        return self.keep_scores or cells <= MAX_SCORES_KEPT


def _scorers(
    run: Run, predictor: Predictor, split: str
) -> Iterator[tuple[list[str], Callable[[], np.ndarray]]]:
    """Yield a split's ids in chunks, each with a function that scores it from what is on disk."""

    def scores_of(texts: list[str], ready: dict[Spec | str, Ragged]) -> np.ndarray:
        return predictor.model.predict(predictor.featurize(texts, ready))

    size = chunk_size(len(predictor.taxonomy))
    folders = {spec: cache / split for spec, cache in run.caches.items()}
    cached = {spec: Ragged.open(folder) for spec, folder in folders.items() if folder.exists()}
    member_files = [member / "predictions.parquet" for member in run.members]
    if not all(predictions.has_scores(file, split) for file in member_files):
        member_files = []
    member_scores = [predictions.stream_scores(file, split, size) for file in member_files]
    start = 0
    for ids, texts in stream(run.data / f"{split}.parquet", size):
        ready: dict[Spec | str, Ragged] = {
            spec: features.span(start, start + len(ids)) for spec, features in cached.items()
        }
        if member_scores:
            ready[MEMBERS] = stacked([next(scores) for scores in member_scores])
        yield ids, partial(scores_of, texts, ready)
        start += len(ids)


def _score_valid(
    run: Run, result: fitting.FitResult, valid: Corpus
) -> Iterator[tuple[list[str], np.ndarray]]:
    """Yield all of valid in chunks. The rows that fitting saw keep their held-out scores."""
    rows, size = fitting.valid_rows(valid), chunk_size(len(valid.taxonomy))
    held_out_scores = result.scores[-len(rows) :]
    if len(rows) == len(valid):
        for start in range(0, len(valid), size):
            yield valid.ids[start : start + size], held_out_scores[start : start + size]
        return
    start = 0
    for ids, scorer in _scorers(run, result.predictor, "valid"):
        scores = scorer()
        in_chunk = (start <= rows) & (rows < start + len(ids))
        scores[rows[in_chunk] - start] = held_out_scores[in_chunk]
        yield ids, scores
        start += len(ids)


def answers_for_test(
    run: Run, predictor: Predictor, checkpoints: Checkpoints | None = None
) -> Generator[predictions.Answers, None, float]:
    """Yield the predictions for the test split in chunks, and return the seconds that they took.

    With `checkpoints`, whose key must identify the weights, each chunk is kept there. A job that
    is run again then scores only the others.
    """
    decision, store, seconds = predictor.decision, run.stores_scores("test"), 0.0
    scratch = storage.TemporaryFolder()
    work = checkpoints.parts("test", decision.fitted, store) if checkpoints else scratch.path

    def write(ids: list[str], scorer: Callable[[], np.ndarray], path: Path) -> None:
        scores = scorer()
        labels = predictor.taxonomy.decode(decision.labels(scores))
        probabilities = decision.probabilities(scores) if store else None
        predictions.write([predictions.Answers(ids, "test", labels, probabilities)], path)

    for number, (ids, scorer) in enumerate(_scorers(run, predictor, "test")):
        seconds += make_part(work / str(number), partial(write, ids, scorer))
        yield from predictions.read(work / str(number) / PART, "test")
    return seconds


def _write_predictions(
    run: Run, result: fitting.FitResult, valid: Corpus, path: Path, checkpoints: Checkpoints | None
) -> tuple[sparse.csr_array, float]:
    """Write the predictions. Return the labels predicted for valid, and the seconds for test."""
    decision, valid_labels, test_seconds = result.predictor.decision, [], 0.0

    def answers() -> Iterator[predictions.Answers]:
        nonlocal test_seconds
        store = run.stores_scores("valid")
        for ids, scores in _score_valid(run, result, valid):
            valid_labels.append(decision.labels(scores))
            names = valid.taxonomy.decode(valid_labels[-1])
            probabilities = decision.probabilities(scores) if store else None
            yield predictions.Answers(ids, "valid", names, probabilities)
        test_seconds = yield from answers_for_test(run, result.predictor, checkpoints)

    predictions.write(answers(), path)
    return sparse.vstack(valid_labels, format="csr"), test_seconds


def _finished_member(member: Path, valid: Corpus) -> fitting.Member:
    """A finished run's model, with its probabilities for the held-out texts."""
    model, file, rows = member / "model", member / "predictions.parquet", fitting.valid_rows(valid)
    if valid.folds is not None:
        probabilities = np.load(member / "artifacts" / f"{OUT_OF_FOLD}.npy")
    elif len(rows) == len(valid) and predictions.has_scores(file, "valid"):
        probabilities = next(predictions.stream_scores(file, "valid", len(valid)))
    else:
        probabilities = Predictor.load(model).probabilities(valid.take(rows).texts)
    return fitting.Member(model, probabilities)


def feature_store(run: Run, scratch: Path) -> FeatureStore:
    """A store in the folder `scratch`, which starts with the run's cached encoder output."""
    store = FeatureStore(scratch)
    for spec, cache in run.caches.items():
        store.add_cache(spec, cache, run.data)
    return store


def write_history(history: Sequence[Record], folder: Path) -> None:
    """Write a run's `history.csv`."""
    table = pd.DataFrame(history, columns=None if history else ["stage", "epoch"])
    table.to_csv(folder / "history.csv", index=False)


def read_history(folder: Path) -> list[Record]:
    """Read what `write_history` wrote."""
    with (folder / "history.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    return [{name: _parsed(name, cell) for name, cell in row.items() if cell} for row in rows]


def _parsed(column: str, cell: str) -> float | str:
    """A cell of the history as the value that was written. Python reads a float exactly."""
    if cell in ("True", "False"):
        return cell == "True"
    for number in (int, float) if column != "stage" else ():
        with suppress(ValueError):
            return number(cell)
    return cell


def train_run(run: Run, folder: Path, checkpoints: Checkpoints | None = None) -> dict[str, Any]:
    """Train, and write `model/`, `artifacts/`, `predictions.parquet` and `history.csv` in `folder`.

    Args:
        run: What to train.
        folder: The run's folder.
        checkpoints: Where training and scoring save their progress, and resume from.

    Returns:
        The entries of `run.json` that only training knows.
    """
    started, valid = time.monotonic(), Corpus.load(run.data, "valid")
    cache = fitting.FitCache(
        {spec.kind: cache for spec, cache in run.caches.items()},
        [_finished_member(member, valid) for member in run.members],
        checkpoints,
        None if valid.folds is None else feature_store(run, folder / SCRATCH),
    )
    result = fitting.fit(
        run.method,
        run.settings,
        Corpus.load(run.data, "train"),
        valid,
        folder / "model",
        seed=run.seed,
        notes=read_json(run.data / "dataset.json")["spelling"],
        cache=cache,
    )
    predictor, fit_seconds = result.predictor, time.monotonic() - started
    artifacts, cross_validated = predictor.model.artifacts(result.valid), None
    if valid.folds is not None:
        artifacts[OUT_OF_FOLD] = result.as_member().probabilities
        predicted = predictor.decision.labels(result.scores)
        scores = score(result.held_out.labels, predicted, valid.taxonomy)
        cross_validated = {name: each for name, each in scores.items() if isinstance(each, float)}
    (folder / "artifacts").mkdir(exist_ok=True)
    for name, array in artifacts.items():
        np.save(folder / "artifacts" / f"{name}.npy", array)
    if checkpoints:  # On a GPU, training that had to start over ends with other weights.
        losses = [record.get("loss") for record in result.history]
        checkpoints = replace(checkpoints, key=digest([checkpoints.key, losses]))
    file = folder / "predictions.parquet"
    labels, test_seconds = _write_predictions(run, result, valid, file, checkpoints)
    write_history(result.history, folder)
    featurizers = predictor.model.task.featurizers.values()
    revisions = {k: v for each in featurizers for k, v in each.encoder_revisions.items()}
    storage.deduplicate(folder / "model")
    remove(folder / SCRATCH)
    return {
        "valid": Counts.of(valid.labels, labels).headline(),
        "cross_validated": cross_validated,
        "head_start": result.head_start,
        "test_scores": run.stores_scores("test"),
        "spelling": dict(predictor.notes),
        "encoders": revisions,
        "training_seconds": round(sum(float(each["seconds"]) for each in result.history), 1),
        "costs": costs.of_run(folder, fit_seconds, test_seconds, run.data, run.caches, run.members),
    }
