"""Hides a tenth of a set's classes from training, and measures what `drift` says of them.

python -m benchmarks.drift, once the `public` study has fetched banking77 and clinc150-imbalanced.
`--split valid` is for development.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import intents
from labelspace.commands.script import run
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR
from labelspace.upkeep.drift import find_drift

HIDDEN_SHARE, NEW_SHARE, SAMPLES = 0.1, 0.15, 20
SIZES = (500, 1000)


def _samples(
    predictor: intents.Remembering, rows: list[Row], hidden: set[str], size: int, new: int
) -> Iterator[dict[str, Any]]:
    """Run `drift` on samples of `size` rows, of which `new` are of hidden classes."""
    truth = {row.text: SEPARATOR.join(row.paths[0]) for row in rows}
    of_hidden = [text for text in truth if truth[text] in hidden]
    familiar = [text for text in truth if truth[text] not in hidden]
    rng = np.random.default_rng(0)
    for _ in range(SAMPLES):
        texts = [*rng.permutation(familiar)[: size - new], *rng.permutation(of_hidden)[:new]]
        found = find_drift(predictor, texts)
        accuracy = np.mean(predictor.answers(texts) == [truth[text] for text in texts])
        leaders = set()
        for topic in found.new_topics:  # A class leads a group if it has most of the examples.
            ((label, count),) = Counter(map(truth.get, topic["examples"])).most_common(1)
            leaders |= {label} if 2 * count > len(topic["examples"]) else set()
        yield {
            "drifted": found.drifted,
            "accuracy": accuracy,
            "error": abs(found.estimated_accuracy - accuracy),
            "unfamiliar": found.unfamiliar_share,
            "topics": len(found.new_topics),
            "leading": len(leaders & hidden) / len(hidden),
        }


def measure(resources: Path, name: str, split: str, seed: int) -> Iterator[dict[str, Any]]:
    """One row for each model and size of sample, with and without texts of the hidden classes."""
    train, scored = intents.read(resources, name, split)
    classes = sorted({SEPARATOR.join(row.paths[0]) for row in scored})
    order = np.random.default_rng([seed, split == "test"]).permutation(classes)
    hidden = set(order[: round(HIDDEN_SHARE * len(classes))])
    known = [row for row in train if SEPARATOR.join(row.paths[0]) not in hidden]
    with intents.encoding_once() as store:
        ensemble, texts = intents.train(known, "ensemble", store, seed), [r.text for r in scored]
        models = [intents.Remembering.of(each, texts) for each in (ensemble, ensemble.members[0])]
    for predictor, size, share in product(models, SIZES, (0, NEW_SHARE)):
        samples = pd.DataFrame(_samples(predictor, scored, hidden, size, round(share * size)))
        yield {
            **{"dataset": name, "model": predictor.name, "seed": seed, "texts": size, "new": share},
            "drifted_of_20": samples["drifted"].sum(),
            "accuracy": samples["accuracy"].mean(),
            "mean_error": samples["error"].mean(),
            "largest_error": samples["error"].max(),
            "unfamiliar_share": samples["unfamiliar"].mean(),
            "topics": samples["topics"].mean(),
            "hidden_leading": samples["leading"].mean(),
            "least_hidden_leading": samples["leading"].min(),
        }


def main(
    resources: Path = Path("resources"),
    out: Path = Path("results/benchmarks/drift.csv"),
    split: str = "test",
    seeds: int = 2,
) -> None:
    cases = product(intents.SETS, range(seeds))
    rows = [row for name, seed in cases for row in measure(resources, name, split, seed)]
    table = pd.DataFrame(rows).round(4)
    out.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(out, index=False)
    print(table.to_string(index=False))


if __name__ == "__main__":
    run(main)
