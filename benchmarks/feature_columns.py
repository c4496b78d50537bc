"""Measures what `--feature` gains from columns that matter, and loses to columns of noise.

python -m benchmarks.feature_columns, once the `public` study has fetched trec. The questions and
their labels are real, and the columns are made up. The text is read by `nb-svm` alone.
"""

from pathlib import Path

import numpy as np
import pandas as pd

from labelspace import TextClassifier
from labelspace.commands.script import run
from labelspace.datasets.parsers import trec
from labelspace.files import write_text

SEEDS = 3
SHARE_TRUE = 0.7
CASES = {
    "none": [],
    "a category that matters": ["channel"],
    "a number that matters": ["amount"],
    "three columns of noise": ["noise", "customer", "random_amount"],
}


def with_columns(table: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Add the columns of `CASES`.

    `channel` is the coarse class in 70% of the rows, and a random one in the rest. `amount` is
    log-normal, with a mean that rises by one standard deviation from one coarse class to the next.
    """
    rng, (coarse, names) = np.random.default_rng(seed), pd.factorize(table["coarse"])
    count = len(table)
    shown = np.where(rng.random(count) < SHARE_TRUE, coarse, rng.integers(len(names), size=count))
    return table.assign(
        channel=names[shown],
        amount=rng.lognormal(coarse).round(2),
        noise=rng.choice(names, count),
        customer=[f"c{number}" for number in rng.integers(1000, size=count)],
        random_amount=rng.lognormal(size=count).round(2),
    )


def main(
    data: Path = Path("resources/trec/qc.zip"),
    out: Path = Path("results/benchmarks/feature-columns.csv"),
) -> None:
    rows = [(row.text, *row.paths[0], row.split) for row in trec.parse([data]).rows]
    questions, found = pd.DataFrame(rows, columns=["text", "coarse", "label", "split"]), []
    for seed in range(SEEDS):
        table = with_columns(questions, seed)
        train, test = (table[table["split"] == split] for split in ("train", "test"))
        for case, columns in CASES.items():
            model = TextClassifier("nb-svm", feature=columns or None, seed=seed)
            model.fit(train[["text", *columns]], train["label"])
            found.append((case, seed, model.score(test, test["label"])))
    result = pd.DataFrame(found, columns=["columns", "seed", "accuracy"])
    write_text(out, result.to_csv(index=False))
    print(result.groupby("columns", sort=False)["accuracy"].agg(["mean", "std"]).round(4))


if __name__ == "__main__":
    run(main)
