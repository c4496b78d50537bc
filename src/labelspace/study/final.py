"""The job that trains a data set's best run again, on more texts."""

import json
import logging
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from labelspace.data.corpus import SPLITS, Corpus
from labelspace.evaluation import predictions, selection
from labelspace.features.base import Spec
from labelspace.files import digest, read_json, remove, sha256
from labelspace.methods import registry
from labelspace.model import costs, runs, storage
from labelspace.model.predictor import Predictor
from labelspace.model.refitting import TunedRun, refit
from labelspace.study.entries import FINAL, REFIT_STAGE, cache_name
from labelspace.study.fingerprint import fingerprint
from labelspace.study.runs import FORMAT, current_commit, environment
from labelspace.training.checkpoints import Checkpoints


def best_run(folders: Sequence[Path]) -> Path:
    """Of the entry with the best mean rank, the seed that scores best. A tie goes to the first."""
    records = {folder: read_json(folder / "run.json") for folder in folders}
    entries = defaultdict(list)
    for folder in folders:
        entries[folder.parent].append(folder)

    def rank(folder: Path) -> selection.Rank:
        score = selection.held_out_scores(records[folder])["macro_f1"]
        return selection.rank_of(records[folder], score)

    entry, seed = selection.winner({key: list(map(rank, seeds)) for key, seeds in entries.items()})
    return entries[entry][seed]


def _members(run: Path) -> list[Path]:
    names = read_json(run / "run.json")["settings"].get("members", ())
    return [run.parents[1] / name / run.name for name in names]


def _choices(run: Path) -> TunedRun:
    return TunedRun(run / "model", runs.read_history(run), list(map(_choices, _members(run))))


def _pretrained_caches(run: Path, data: Path) -> dict[Spec, Path]:
    """The caches of a run and of its members that do not depend on the training texts."""
    record = read_json(run / "run.json")
    method = registry.method(record["method"])
    specs = method.model.featurizers(method.settings(record["settings"]))
    caches = {spec: data / "features" / cache_name(spec) for spec in specs if spec.pretrained}
    for member in _members(run):
        caches |= _pretrained_caches(member, data)
    return caches


def _checkpoints(folder: Path, winner: Path, data: Path, splits: Sequence[str]) -> Checkpoints:
    test_labels = sha256(data / "gold.parquet") if "test" in splits else None
    key = digest([read_json(winner / "run.json")["key"], fingerprint(REFIT_STAGE), test_labels])
    return Checkpoints(folder / key, key)


def _refit(
    winner: Path, run: runs.Run, splits: Sequence[str], model: Path, checkpoints: Checkpoints
) -> Predictor:
    scratch = model.with_name(f".{model.name}-scratch")
    remove(scratch)
    message = "Training %s again, on %s."
    logging.getLogger("labelspace").info(message, winner.parent.name, " and ".join(splits))
    corpus = Corpus.join(*(Corpus.load(run.data, split) for split in splits))
    store = runs.feature_store(run, scratch)
    predictor = refit(_choices(winner), corpus, model, store, run.seed, splits[1:], checkpoints)
    remove(scratch)
    return predictor


def _run_of(winner: Path, data: Path, keep_scores: bool = False) -> runs.Run:
    record = read_json(winner / "run.json")
    settings = registry.method(record["method"]).settings(record["settings"])
    caches = _pretrained_caches(winner, data)
    return runs.Run(record["method"], settings, record["seed"], data, caches, (), keep_scores)


def run_final(
    job: str, data: Path, candidates: Sequence[Path], folder: Path, checkpoints: Path
) -> dict[str, Any]:
    """Train the best run again on train and valid, and write the files of a run.

    Its predictions for valid are the best run's, since the new model has seen those texts.

    Args:
        job: The entry as `PlannedFinal.to_json` gives it.
        data: The folder of the prepared data set, with its feature caches.
        candidates: The finished run folders to choose from.
        folder: The new run's folder.
        checkpoints: This job's own folder for checkpoints.

    Returns:
        The content of `run.json`.
    """
    started, entry, winner = time.monotonic(), json.loads(job), best_run(candidates)
    earlier: Mapping[str, Any] = read_json(winner / "run.json")
    run = _run_of(winner, data, entry["keep_scores"])
    progress = _checkpoints(checkpoints, winner, data, SPLITS[:2])
    predictor = _refit(winner, run, SPLITS[:2], folder / "model", progress)
    fit_seconds = time.monotonic() - started

    valid_answers = predictions.read(winner / "predictions.parquet", "valid")
    answers = chain(valid_answers, runs.answers_for_test(run, predictor, progress))
    predictions.write(answers, folder / "predictions.parquet")
    runs.write_history(runs.read_history(winner), folder)
    (folder / "artifacts").mkdir(exist_ok=True)
    storage.deduplicate(folder / "model")

    first_seeds = [each for each in candidates if each.name == folder.name]
    inputs = {
        "method": FINAL,
        "settings": entry["settings"],
        "seed": 0,
        "code_hash": fingerprint(REFIT_STAGE),
        "data_hash": earlier["data_hash"],
        "features": {},
        "members": {each.parent.name: read_json(each / "run.json")["key"] for each in first_seeds},
    }
    inherited = ("valid", "cross_validated", "head_start", "test_scores", "spelling", "encoders")
    return {
        "format": FORMAT,
        "key": digest(inputs),
        **inputs,
        "commit": current_commit(),
        "grid": digest([entry["settings"]]),
        "grid_points": 1,
        "chosen": winner.parent.name,
        "chosen_seed": run.seed,
        **{name: earlier[name] for name in inherited if name in earlier},
        "training_seconds": round(fit_seconds, 1),
        "costs": costs.of_refit(folder, fit_seconds, earlier["costs"]),
        "predictions_sha256": sha256(folder / "predictions.parquet"),
        "artifacts": [],
        "seconds": round(time.monotonic() - started, 1),
        **environment(),
    }


def refit_on_all_splits(
    data: Path, candidates: Sequence[Path], model: Path, checkpoints: Path
) -> None:
    """Train the best run again on train, valid and test, and save it. No text is left to score."""
    winner = best_run(candidates)
    progress = _checkpoints(checkpoints, winner, data, SPLITS)
    _refit(winner, _run_of(winner, data), SPLITS, model, progress)
    storage.deduplicate(model)
