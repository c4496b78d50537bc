"""One run: train under its key, unless a result with that key is kept, and fill its folder."""

import logging
import platform
import resource
import shutil
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from filelock import FileLock

from labelspace import __version__, fitting, registry
from labelspace.data.corpus import CHUNK, Corpus, data_hash, row_count, stream
from labelspace.devices import best_device, hardware
from labelspace.evaluation import predictions
from labelspace.features.cache import stamp
from labelspace.features.ragged import Ragged
from labelspace.files import atomic, digest, link, read_json, remove, write_json
from labelspace.predictor import MEMBERS, Predictor, stacked
from labelspace.training.batches import Examples
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.trainer import Trainer

FORMAT = 1
MOST_SCORES_KEPT = 20_000_000
LIBRARIES = ("torch", "transformers", "geoopt", "numpy", "scipy", "scikit-learn")


@dataclass(frozen=True)
class Run:
    """`data` is a prepared data set, and `members` the run folders that an ensemble blends."""

    recipe: Mapping[str, Any]
    point: int
    seed: int
    data: Path
    members: Sequence[Path] = ()

    @cached_property
    def caches(self) -> dict[str, Path]:
        names = self.recipe["points"][self.point]["features"]
        return {name.rpartition("-")[0]: self.data / "features" / name for name in names}

    @cached_property
    def keeps_scores(self) -> bool:
        cells = row_count(self.data / "test.parquet") * len(
            read_json(self.data / "taxonomy.json")["nodes"]
        )
        return bool(self.recipe["keep_scores"] or cells <= MOST_SCORES_KEPT)

    @cached_property
    def identity(self) -> dict[str, Any]:
        """Everything on which the result depends."""
        return {
            "method": self.recipe["method"],
            "settings": self.recipe["points"][self.point]["settings"],
            "seed": self.seed,
            "code_hash": self.recipe["code"],
            "data_hash": data_hash(self.data),
            "features": {cache.name: stamp(cache) for cache in self.caches.values()},
            "members": {m.parent.name: read_json(m / "run.json")["key"] for m in self.members},
            "spelling": read_json(self.data / "dataset.json")["spelling"],
            "test_scores": self.keeps_scores,
        }

    @property
    def key(self) -> str:
        return digest(self.identity)

    def ready(self, split: str) -> dict[str, Ragged]:
        """The inputs that are on disk already."""
        found = {k: Ragged.open(c / split) for k, c in self.caches.items() if (c / split).exists()}
        if self.members and (split == "valid" or (split == "test" and self.keeps_scores)):
            files = (member / "predictions.parquet" for member in self.members)
            found[MEMBERS] = stacked([predictions.read_scores(file, split) for file in files])
        return found


def _answers(
    run: Run, predictor: Predictor, valid: Corpus, scores: np.ndarray
) -> Iterator[predictions.Answers]:
    def answers(ids: list[str], split: str, scores: np.ndarray, keep: bool) -> predictions.Answers:
        labels = predictor.taxonomy.decode(predictor.decision.labels(scores))
        return predictions.Answers(
            ids, split, labels, predictor.decision.probabilities(scores) if keep else None
        )

    for start in range(0, len(scores), CHUNK):
        rows = slice(start, start + CHUNK)
        yield answers(valid.ids[rows], "valid", scores[rows], True)
    ready, start = run.ready("test"), 0
    for ids, texts in stream(run.data / "test.parquet"):
        part = {kind: each.span(start, start + len(ids)) for kind, each in ready.items()}
        found = predictor.model.predict(predictor.featurize(texts, part))
        yield answers(ids, "test", found, run.keeps_scores)
        start += len(ids)


def _train(run: Run, folder: Path, checkpoints: Path) -> None:
    started, identity = time.monotonic(), run.identity
    settings = registry.method(identity["method"]).settings(identity["settings"])
    for kind, cache in run.caches.items():
        link(cache / "featurizer", folder / "model" / "features" / kind)
    for number, member in enumerate(run.members):
        link(member / "model", folder / "model" / MEMBERS / str(number))
    train, valid = Corpus.load(run.data, "train"), Corpus.load(run.data, "valid")
    known, held_out = (
        Examples(run.ready("train"), train.labels),
        Examples(run.ready("valid"), valid.labels),
    )
    del train
    trainer = Trainer(
        run.seed, best_device(), getattr(settings, "tuned", True), Checkpoints(checkpoints, run.key)
    )
    predictor, scores = fitting.fit(
        identity["method"],
        settings,
        valid.taxonomy,
        known,
        held_out,
        folder / "model",
        trainer,
        identity["spelling"],
    )
    (folder / "artifacts").mkdir()
    for name, array in predictor.model.artifacts(held_out).items():
        np.save(folder / "artifacts" / f"{name}.npy", array)
    predictions.write(_answers(run, predictor, valid, scores), folder / "predictions.parquet")
    history = pd.DataFrame(trainer.history, columns=None if trainer.history else ["stage", "epoch"])
    history.to_csv(folder / "history.csv", index=False)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (
        1 if platform.system() == "Darwin" else 1024
    )
    record = {
        "format": FORMAT,
        "key": run.key,
        **identity,
        "valid": predictor.decision.merit(scores, valid.labels),
        "versions": {
            "python": platform.python_version(),
            "labelspace": __version__,
            **{name: version(name) for name in LIBRARIES},
        },
        "hardware": hardware(),
        "seconds": round(time.monotonic() - started, 1),
        "training_seconds": round(sum(float(each["seconds"]) for each in trainer.history), 1),
        "peak_memory_mb": round(peak / 1e6),
        "peak_gpu_memory_mb": round(torch.cuda.max_memory_allocated() / 1e6)
        if torch.cuda.is_initialized()
        else None,
    }
    write_json(folder / "run.json", record)


def carry_out(run: Run, store: Path, folder: Path) -> None:
    """Fill `folder`. `store` keeps finished results and checkpoints, each under its key."""
    kept, work = store / run.key, store / f"{run.key}.unfinished"
    store.mkdir(parents=True, exist_ok=True)
    with FileLock(store / f".{run.key}.lock"):
        if (kept / "run.json").exists():
            logging.getLogger("labelspace").info("reusing the kept result %s", kept)
        else:
            remove(work / "draft")
            _train(run, work / "draft", work / "checkpoints")
            remove(kept)
            (work / "draft").replace(kept)
        remove(work)
    remove(folder / "metrics.json")  # It scored the predictions that are now replaced.
    for name in ("model", "artifacts"):
        link(kept / name, folder / name)
    for name in ("history.csv", "predictions.parquet"):
        with atomic(folder / name) as draft:
            shutil.copyfile(kept / name, draft)
    planned = {"recipe": digest(run.recipe), "grid_points": len(run.recipe["points"])}
    write_json(folder / "run.json", read_json(kept / "run.json") | planned)


def pick(trials: Sequence[Path]) -> dict[str, Any]:
    """The grid point with the best macro-F1 on valid. A tie goes to the first."""
    merits = [read_json(trial)["valid"] for trial in trials]
    return {"point": int(np.argmax([merit["macro_f1"] for merit in merits])), "valid": merits}
