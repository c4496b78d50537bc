"""Learning curves: labelling the rows that `select` chooses, the least sure ones, or random ones.

python -m benchmarks.select, once the `public` study has fetched banking77 and clinc150-imbalanced.
`--split valid` is for development.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import f1_score

from benchmarks import intents
from labelspace.commands.script import run
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR
from labelspace.model.predictor import Predictor
from labelspace.upkeep.choosing import choose

SIZES = (300, 550, 800, 1050, 1300)
"""The numbers of labels after each round. The first rows are a random draw that all share."""
RANDOM_SIZE = 2000
IMBALANCE = 10


def long_tailed(rows: Sequence[Row], rng: np.random.Generator) -> list[Row]:
    """Thin the classes, so that their sizes fall geometrically by a factor of `IMBALANCE`."""
    sizes = Counter(row.paths[0] for row in rows).most_common()
    limits = np.geomspace(sizes[0][1], sizes[0][1] / IMBALANCE, len(sizes)).round()
    room, kept = {path: limit for (path, _), limit in zip(sizes, limits, strict=True)}, []
    for row in (rows[place] for place in rng.permutation(len(rows))):
        room[row.paths[0]] -= 1
        kept += [row] if room[row.paths[0]] >= 0 else []
    return kept


def by_chance(predictor: Predictor, texts: list[str], count: int) -> np.ndarray:
    return np.arange(count)  # The pool is shuffled.


def by_uncertainty(predictor: Predictor, texts: list[str], count: int) -> np.ndarray:
    """The texts whose likeliest label is least probable."""
    probabilities = predictor.serving_decision.end_probabilities(predictor.scores(texts))
    return np.argsort(probabilities.max(1))[:count]


def by_margin(predictor: Predictor, texts: list[str], count: int) -> np.ndarray:
    """The texts whose two likeliest labels are closest."""
    probabilities = np.sort(predictor.serving_decision.end_probabilities(predictor.scores(texts)))
    return np.argsort(probabilities[:, -1] - probabilities[:, -2])[:count]


def by_select(predictor: Predictor, texts: list[str], count: int) -> np.ndarray:
    return choose(predictor, texts, count)[0]


STRATEGIES = {
    "random": by_chance,
    "least confidence": by_uncertainty,
    "margin": by_margin,
    "select": by_select,
}


def macro_f1(predictor: Predictor, scored: list[Row]) -> float:
    """The mean F1 of the classes that these rows have."""
    texts, truth = [row.text for row in scored], [SEPARATOR.join(row.paths[0]) for row in scored]
    answers = intents.Remembering.of(predictor, texts).answers(texts)
    return f1_score(truth, answers, labels=np.unique(truth), average="macro")


def curves(pool: list[Row], scored: list[Row], seed: int) -> Iterator[tuple[str, int, float]]:
    """Each strategy's macro-F1 at each of `SIZES`, and the random draw's at `RANDOM_SIZE` too."""
    with intents.encoding_once() as store:
        train = partial(intents.train, method="embedding-linear", store=store, seed=seed)
        first = train(pool[: SIZES[0]])
        for name, strategy in STRATEGIES.items():
            predictor, labelled, left = first, pool[: SIZES[0]], pool[SIZES[0] :]
            yield name, len(labelled), macro_f1(predictor, scored)
            for count in np.diff(SIZES).tolist():
                chosen = set(strategy(predictor, [row.text for row in left], count))
                labelled += [row for place, row in enumerate(left) if place in chosen]
                left = [row for place, row in enumerate(left) if place not in chosen]
                predictor = train(labelled)
                yield name, len(labelled), macro_f1(predictor, scored)
        yield "random", RANDOM_SIZE, macro_f1(train(pool[:RANDOM_SIZE]), scored)


def main(
    resources: Path = Path("resources"),
    out: Path = Path("results/benchmarks/select.csv"),
    split: str = "test",
    seeds: int = 3,
) -> None:
    rows = []
    for name, seed in product(intents.SETS, range(seeds)):
        (pool, scored), rng = intents.read(resources, name, split), np.random.default_rng(seed)
        pool = long_tailed(pool, rng) if name == "banking77" else pool
        pool = [pool[place] for place in rng.permutation(len(pool))]
        rows += [(name, len(pool), seed, *point) for point in curves(pool, scored, seed)]
    columns = ["dataset", "pool", "seed", "strategy", "labels", "macro_f1"]
    table = pd.DataFrame(rows, columns=columns).round(4)
    out.parent.mkdir(parents=True, exist_ok=True)
    table.to_csv(out, index=False)
    print(table.pivot_table("macro_f1", ["dataset", "strategy"], "labels").round(3).to_string())


if __name__ == "__main__":
    run(main)
