"""Sets the default model against ten lines of scikit-learn, on small samples with wrong labels.

python -m benchmarks.small_data, once the `public` study has fetched its sets. Each sample has a few
hundred training texts in long-tailed classes, and 5% of them have a random wrong label. Both
systems are scored on test texts with their true labels. A finished sample is not run again.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
import pandas as pd
import typer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold

from benchmarks.review import with_planted_errors
from labelspace import TextClassifier
from labelspace.commands.script import run
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets.parsers import banking77, clinc, emotion, goemotions, reuters, trec
from labelspace.evaluation import intervals, metrics
from labelspace.evaluation.outcome import Outcome
from labelspace.features.base import unit_length
from labelspace.features.tokens import StatesSpec
from labelspace.files import read_json, write_json, write_text
from labelspace.methods.base.method import DEFAULT_ENCODER
from labelspace.model.inputs import FeatureStore
from labelspace.model.storage import TemporaryFolder
from labelspace.training.devices import hardware

SETS = {
    "banking77": (banking77.parse, ("train.csv", "test.csv")),
    "clinc150-imbalanced": (clinc.parse, ("data_imbalanced.json", "domains.json")),
    "trec": (trec.parse, ("qc.zip",)),
    "emotion": (emotion.parse, ("train.txt", "val.txt", "test.txt")),
    "goemotions": (goemotions.parse, ("train.tsv", "dev.tsv", "test.tsv")),
    "reuters90": (reuters.parse, ("reuters.zip",)),
}
MIN_ROWS_PER_CLASS = 80
"""Classes are drawn from those that have this many training rows."""
MAX_TEST_TEXTS = 500
MAX_WORDS = 80
"""Longer texts are left out, which keeps the benchmark quick."""


class Sample(NamedTuple):
    """Some classes of a set, at one level of its tree. The n-th largest is 1/n of the first."""

    data: str
    level: int
    classes: int
    rows: int


SAMPLES = (
    Sample("banking77", 1, 12, 200),
    Sample("banking77", 1, 20, 300),
    Sample("banking77", 1, 30, 450),
    Sample("clinc150-imbalanced", 2, 20, 250),
    Sample("clinc150-imbalanced", 1, 10, 400),
    Sample("trec", 1, 5, 300),
    Sample("trec", 2, 12, 400),
    Sample("emotion", 1, 6, 250),
    Sample("emotion", 1, 6, 500),
    Sample("goemotions", 1, 6, 400),
    Sample("goemotions", 2, 10, 300),
    Sample("reuters90", 1, 5, 200),
)


def draw(sample: Sample, resources: Path, split: str, seed: int) -> tuple[pd.DataFrame, ...]:
    """The training rows with their `label`, and the rows to score with their true `category`.

    With `valid`, the rows to score are training rows that were not drawn.
    """
    parse, files = SETS[sample.data]
    rows = parse([resources / sample.data / name for name in files]).rows
    table = pd.DataFrame(
        [(r.text, r.paths[0][: sample.level][-1], r.split) for r in rows if len(r.paths) == 1],
        columns=["text", "category", "split"],
    )
    table = table[table["text"].str.count(" ") < MAX_WORDS].drop_duplicates("text")
    table = table[table["category"] != clinc.OUT_OF_SCOPE].sample(frac=1, random_state=seed)
    pool = table[table["split"] == "train"]
    sizes = pool["category"].value_counts().sort_index()
    sizes = sizes[sizes >= min(MIN_ROWS_PER_CLASS, sizes.nlargest(sample.classes).min())]
    classes = sizes.sample(sample.classes, random_state=seed).sort_values(ascending=False).index
    shares = 1 / np.arange(1, sample.classes + 1)
    wanted = pd.Series((sample.rows * shares / shares.sum()).round(), classes)
    train = pool[pool.groupby("category").cumcount() < pool["category"].map(wanted)]
    scored = table[table["split"] == "test"] if split == "test" else pool.drop(train.index)
    scored = scored[scored["category"].isin(classes)]
    scored = scored.groupby("category").head(MAX_TEST_TEXTS // sample.classes)
    return with_planted_errors(train, seed), scored


def by_default(train: pd.DataFrame, texts: list[str]) -> Any:
    """The answers of the default recipe."""
    return TextClassifier("auto", path_sep=None).fit(train["text"], train["label"]).predict(texts)


def by_peer(train: pd.DataFrame, texts: list[str]) -> Any:
    """The answers of a balanced logistic regression on MiniLM's vectors, with C cross-validated."""
    scratch, spec = (
        TemporaryFolder(),
        StatesSpec(encoder=DEFAULT_ENCODER, max_tokens=256, pooled=True),
    )
    store = FeatureStore(scratch.path)
    states = store.fit_transform(spec, store.new_folder(), train["text"].tolist(), texts)
    x_train, x_scored = (unit_length(each.values.astype(np.float32)) for each in states)
    regression = LogisticRegression(class_weight="balanced", max_iter=1000)
    search = GridSearchCV(regression, {"C": [1, 10, 100]}, scoring="f1_macro", cv=KFold(5))
    return search.fit(x_train, train["label"]).predict(x_scored)


SYSTEMS: dict[str, Callable[[pd.DataFrame, list[str]], Any]] = {
    "default": by_default,
    "peer": by_peer,
}


def measure(train: pd.DataFrame, scored: pd.DataFrame) -> dict[str, Any]:
    """Both systems' scores and CPU seconds, and the default's lead with its 95% interval."""
    tree = Taxonomy.of((name,) for name in train["category"])
    gold = tree.encode([name] for name in scored["category"])
    row: dict[str, Any] = {"rows": len(train), "scored": len(scored)}
    outcomes = []
    for name, system in SYSTEMS.items():
        started, answers = time.process_time(), system(train, scored["text"].tolist())
        row[f"{name}_seconds"] = time.process_time() - started
        outcomes.append(Outcome(tree, gold, tree.encode([answer] for answer in answers)))
        row |= {f"{name}_{m}": metrics.value(m, outcomes[-1]) for m in ("macro_f1", "accuracy")}
    lead = intervals.margin("macro_f1", outcomes[0], outcomes[1])
    assert lead
    return row | {"lead": lead.value, "lead_low": lead.low, "lead_high": lead.high}


def main(
    split: Annotated[Literal["valid", "test"], typer.Option(help="Develop on valid.")] = "test",
    resources: Path = Path("resources"),
    out: Path = Path("results/benchmarks/small-data"),
) -> None:
    rows = []
    for number, sample in enumerate(SAMPLES):
        seed = number if split == "test" else len(SAMPLES) + number
        if not (record := out / f"{split}-{number}.json").exists():
            write_json(record, measure(*draw(sample, resources, split, seed)))
        rows.append(sample._asdict() | {"split": split, "seed": seed} | read_json(record))
    table = pd.DataFrame(rows).assign(cpu=hardware()["cpu"]).round(4)
    write_text(out.with_suffix(".csv"), table.to_csv(index=False))
    print(table.drop(columns="cpu").to_string(index=False))
    print(f"The default leads by {100 * table['lead'].mean():.1f} points of macro-F1 on average.")


if __name__ == "__main__":
    run(main)
