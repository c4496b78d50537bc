"""Times a model and its exports against sentence-transformers, on one thread.

OMP_NUM_THREADS=1 python -m benchmarks.serving MODEL..., with models of banking77 on
all-MiniLM-L6-v2. It needs `pip install sentence-transformers`, which is timed on encoding alone.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

import labelspace
from labelspace.commands.export import export_model
from labelspace.commands.script import run
from labelspace.exported.exported_model import Model
from labelspace.methods.base.method import DEFAULT_ENCODER
from labelspace.model.predictor import model_folder
from labelspace.model.storage import TemporaryFolder

ROUNDS, TEXTS_IN_BULK, TEXTS_ALONE = 3, 512, 50
PEER = "sentence-transformers"
FIRST_ANSWER = "import labelspace, sys; labelspace.load(sys.argv[1]).predict([input()])"


class System(NamedTuple):
    """Something that answers, with its folder and the command that starts it afresh."""

    predict: Callable[[Sequence[str]], Any]
    folder: Path | None = None
    command: Sequence[str | Path] = ()


def _exported_labels(model: Model, texts: Sequence[str]) -> np.ndarray:
    return np.array([answer["prediction"] for answer in model.predict(texts)])


def _forms(model: Path, scratch: Path) -> dict[str, System]:
    """A saved model as `labelspace.load` opens it, and as its three exports."""
    forms = {"load": System(labelspace.load(model).predict, model, ["-c", FIRST_ANSWER, model])}
    for name in ("float32", "int8", "fast"):
        export_model(model, scratch / name, int8=name == "int8", fast=name == "fast")
        predict = partial(_exported_labels, Model(scratch / name))
        forms[name] = System(predict, scratch / name, [scratch / name / "predict.py"])
    return forms


def _cpu_seconds(predict: Callable[[Sequence[str]], Any], texts: Sequence[str]) -> float:
    started = time.process_time()
    predict(texts)
    return time.process_time() - started


def _seconds_to_first_answer(command: Sequence[str | Path]) -> float:
    started = time.monotonic()
    subprocess.run([sys.executable, *command], input=b"my card\n", capture_output=True, check=True)
    return time.monotonic() - started


def _timings(system: System, texts: Sequence[str]) -> dict[str, float]:
    alone = [_cpu_seconds(system.predict, [text]) for text in texts[:TEXTS_ALONE]]
    return {
        "texts_per_second": len(texts) / _cpu_seconds(system.predict, texts),
        "one_text_ms": 1000 * median(alone),
        "start_seconds": _seconds_to_first_answer(system.command) if system.command else np.nan,
    }


def main(
    models: list[Path],
    data: Path = Path("resources/banking77"),
    out: Path = Path("results/benchmarks/serving.csv"),
) -> None:
    from sentence_transformers import SentenceTransformer

    test, scratch = pd.read_csv(data / "test.csv"), TemporaryFolder()
    systems = {(PEER, ""): System(SentenceTransformer(DEFAULT_ENCODER, device="cpu").encode)}
    facts = {}
    for model in map(model_folder, models):
        method = labelspace.load(model).method
        for form, system in _forms(model, scratch.path / method).items():
            assert system.folder
            systems[method, form], labels = system, system.predict(test["text"].tolist())
            if form == "load":
                original = labels
            facts[method, form] = {
                "megabytes": sum(f.stat().st_size for f in system.folder.rglob("*")) / 1e6,
                "accuracy": np.mean(labels == test["category"]),
                "agreement": np.mean(labels == original),
            }

    texts = test["text"].sample(TEXTS_IN_BULK, random_state=0).tolist()
    rounds = [
        {"system": name, "form": form, **_timings(system, texts), **facts.get((name, form), {})}
        for _ in range(ROUNDS)
        for (name, form), system in systems.items()
    ]
    table = pd.DataFrame(rounds).groupby(["system", "form"], sort=False).median()
    table["bulk_speedup"] = table["texts_per_second"] / table["texts_per_second"].iloc[0]
    table["one_text_speedup"] = table["one_text_ms"].iloc[0] / table["one_text_ms"]
    out.parent.mkdir(parents=True, exist_ok=True)
    table.round(4).to_csv(out)
    print(table.round(4).to_string())


if __name__ == "__main__":
    run(main)
