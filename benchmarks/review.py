"""Plants wrong labels in banking77's training file, and counts how many `review` finds.

python -m benchmarks.review, once the `public` study has fetched banking77. The rival is cleanlab's
documented recipe for text: a logistic regression on the same encoder's sentence vectors.
"""

import resource
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from cleanlab.classification import CleanLearning
from sklearn.linear_model import LogisticRegression

from labelspace.commands.script import run
from labelspace.features.base import unit_length
from labelspace.features.tokens import StatesSpec
from labelspace.methods.base.method import DEFAULT_ENCODER
from labelspace.model.inputs import FeatureStore
from labelspace.model.storage import TemporaryFolder

FLIPPED_SHARE = 0.05


def with_planted_errors(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add the columns `flipped` and `label`, in which a flipped row has a random other class."""
    rng, (codes, classes) = np.random.default_rng(seed), pd.factorize(table["category"])
    flipped = rng.permutation(len(table)) < FLIPPED_SHARE * len(table)
    shifts = flipped * rng.integers(1, len(classes), len(table))
    return table.assign(flipped=flipped, label=classes[(codes + shifts) % len(classes)])


def by_review(table: pd.DataFrame, folder: Path) -> tuple[pd.DataFrame, float]:
    """The rows as `labelspace review` ranks them, and its CPU seconds."""
    table.to_csv(folder / "planted.csv", index=False)
    command = ["review", str(folder / "planted.csv"), "--out", str(folder / "ranked.csv")]
    command += ["--encoder", DEFAULT_ENCODER]
    subprocess.run([sys.executable, "-m", "labelspace", *command], check=True)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return pd.read_csv(folder / "ranked.csv"), usage.ru_utime + usage.ru_stime


def by_cleanlab(table: pd.DataFrame, folder: Path) -> tuple[pd.DataFrame, float]:
    """The rows as `CleanLearning` ranks them, and its CPU seconds."""
    started, texts = time.process_time(), table["text"].tolist()
    spec = StatesSpec(encoder=DEFAULT_ENCODER, max_tokens=128, pooled=True)
    states, _ = FeatureStore(folder).fit_transform(spec, folder / "encoder", texts, texts[:1])
    vectors = unit_length(states.values.astype(np.float32))
    codes, classes = pd.factorize(table["label"])
    learner = CleanLearning(LogisticRegression(max_iter=400), cv_n_folds=5, seed=0)
    learner.find_label_issues_kwargs = {"n_jobs": 1}
    issues = learner.find_label_issues(vectors, codes)
    table = table.assign(suggestion=classes[issues["predicted_label"]])
    return table.iloc[issues["label_quality"].argsort()], time.process_time() - started


def main(
    data: Path = Path("resources/banking77"),
    out: Path = Path("results/benchmarks/review.csv"),
    seed: int = 0,
) -> None:
    table, scratch = with_planted_errors(pd.read_csv(data / "train.csv"), seed), TemporaryFolder()
    rows = []
    for name, rank in {"review": by_review, "cleanlab": by_cleanlab}.items():
        ranked, seconds = rank(table, scratch.path)
        top = ranked.head(table["flipped"].sum())
        found = top[top["flipped"]]
        right = (found["suggestion"] == found["category"]).mean()
        rows.append([name, len(top), len(found) / len(top), right, round(seconds)])
    columns = ["system", "flipped", "found_in_top", "right_suggestions", "cpu_seconds"]
    result = pd.DataFrame(rows, columns=columns).round(4)
    out.parent.mkdir(parents=True, exist_ok=True)
    result.to_csv(out, index=False)
    print(result.to_string(index=False))


if __name__ == "__main__":
    run(main)
