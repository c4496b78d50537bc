"""Times what users wait for beside a peer, and writes results/benchmarks/waiting.csv.

OMP_NUM_THREADS=1 python -m benchmarks.waiting [CASE...], once the `public` study has fetched
banking77. `encode` needs `pip install sentence-transformers`. Times are CPU seconds, those of child
processes included, so that a busy machine changes them little.
"""

import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import numpy as np
import pandas as pd
import typer

import labelspace
from labelspace.automl.encoders import LARGE, SMALL
from labelspace.automl.fit import download
from labelspace.commands.script import run
from labelspace.datasets.resources import Need, Resources, user_cache
from labelspace.features.tokens import StatesSpec
from labelspace.files import write_text
from labelspace.model.storage import TemporaryFolder
from labelspace.training.devices import hardware, keep_freed_memory

ROWS, FEW_LABELS, ROUNDS = 1000, 10, 3
TEXTS_ENCODED = {SMALL.name: 1000, LARGE.name: 250}
GRID_SEARCH = Path(__file__).absolute().parent / "peers" / "grid_search_peer.py"
Work = Callable[[], Any]
Results = Iterator[dict[str, Any]]


def cpu_seconds(work: Work) -> float:
    """The CPU time that this process and its children spend on `work`."""

    def now() -> float:
        return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    started = now()
    work()
    return now() - started


def in_turns(case: str, ours: Work, peer: str, theirs: Work, rounds: int) -> dict[str, Any]:
    """One row of the table, with each side's median. The ratio is our time over the peer's."""
    turns = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(rounds)]
    seconds, peer_seconds = np.median(turns, axis=0).tolist()
    times = {"seconds": seconds, "peer_seconds": peer_seconds, "ratio": seconds / peer_seconds}
    return {"case": case, "peer": peer, **times, "rounds": rounds}


def python(folder: Path, *arguments: str | Path) -> Work:
    """A Python command, to be run in `folder`."""
    command = [sys.executable, *arguments]
    return partial(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def encode(rows: pd.DataFrame, folder: Path) -> Results:
    """Token states, as the jobs of `compare` make them. Loading the encoder is not timed."""
    from sentence_transformers import SentenceTransformer

    keep_freed_memory()
    resources = Resources(user_cache())
    for name, count in TEXTS_ENCODED.items():
        need, texts = Need("encoder", name), rows["text"].sample(count, random_state=0).tolist()
        download([need])
        states = StatesSpec(encoder=name, max_tokens=128).at(folder / name)
        states.fit([], resources)
        peer = SentenceTransformer(str(resources.path(need)), device="cpu")
        vectors = states.sentence_vectors(states.transform(texts[:8]))
        np.testing.assert_allclose(vectors, peer.encode(texts[:8]), atol=1e-3)
        ours, theirs = partial(states.transform, texts), partial(peer.encode, texts)
        case = f"encode {count} texts with {Path(name).name}"
        yield in_turns(case, ours, "sentence-transformers", theirs, 1)


def compare(rows: pd.DataFrame, folder: Path) -> Results:
    """A whole comparison of `tfidf-linear`, on the largest few labels and on all of them."""
    for count in (FEW_LABELS, rows["label"].nunique()):
        labels, file = rows["label"].value_counts().index[:count], folder / f"{count}.csv"
        rows[rows["label"].isin(labels)].sample(ROWS, random_state=0).to_csv(file, index=False)
        options = ("--methods", "tfidf-linear", "--cores", "1", "--out", str(count))
        ours = python(folder, "-m", "labelspace", "compare", file, *options)
        theirs = python(folder, GRID_SEARCH, file, "model.joblib")
        yield in_turns(f"compare {ROWS} rows of {count} labels", ours, "grid search", theirs, 1)


def predict(rows: pd.DataFrame, folder: Path) -> Results:
    """The command on five rows. To save time, the models with an encoder learn from 100 texts."""
    rows[["text"]].head().to_csv(folder / "five.csv", index=False)
    imports = python(folder, "-c", "import pandas, sklearn")
    models = {
        "tfidf-linear": (labelspace.TextClassifier("tfidf-linear"), ROWS),
        **{
            Path(name).name: (labelspace.TextClassifier("embedding-linear", encoder=name), 100)
            for name in TEXTS_ENCODED
        },
    }
    for name, (model, count) in models.items():
        train = rows.sample(count, random_state=0)
        model.fit(train["text"], train["label"]).save(folder / name)
        arguments = (name, "five.csv", "--out", f"{name}.csv")
        ours = python(folder, "-m", "labelspace", "predict", *arguments)
        case = f"predict 5 rows with {name}"
        yield in_turns(case, ours, "importing pandas and scikit-learn", imports, ROUNDS)


def demo(rows: pd.DataFrame, folder: Path) -> Results:
    """The study `demo` with one thread per job, from nothing: it downloads its encoder."""
    work = python(folder, "-m", "labelspace", "run", "demo", "--max-threads", "1")
    yield {"case": "demo", "seconds": cpu_seconds(work), "rounds": 1}


CASES = {case.__name__: case for case in (encode, compare, predict, demo)}


def main(
    cases: Annotated[list[str] | None, typer.Argument()] = None,
    data: Path = Path("resources/banking77/train.csv"),
    out: Path = Path("results/benchmarks/waiting.csv"),
) -> None:
    """Measure some cases or all. The file keeps its rows for the others."""
    rows = pd.read_csv(data).rename(columns={"category": "label"})
    table = (
        {row["case"]: row for row in pd.read_csv(out).to_dict("records")} if out.exists() else {}
    )
    for name in cases or CASES:
        scratch = TemporaryFolder()
        for result in CASES[name](rows, scratch.path):
            print(result, flush=True)
            table[result["case"]] = result | {"cpu": hardware()["cpu"]}
            write_text(out, pd.DataFrame(table.values()).to_csv(index=False, float_format="%.2f"))


if __name__ == "__main__":
    run(main)
