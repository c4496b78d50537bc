"""How often the 95% intervals hold the true value, by simulation.

    python -m benchmarks.intervals

Each trial draws a test set and the answers of two models whose true scores are known. The table
gives the lowest coverage over the cases, for each number of texts and each kind of interval.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from labelspace.commands.script import run
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.intervals import estimate, margin
from labelspace.evaluation.metrics import HEADLINE
from labelspace.evaluation.outcome import Outcome

SIZES = (20, 30, 100, 500)
RIVAL_ERRORS = 1.5
"""The second model errs wherever the first does, and this many times as often."""


class Case(NamedTuple):
    """A population of texts.

    Attributes:
        classes: The number of classes. The k-th commonest has a share in proportion to 1 / k.
        error: The first model's share of wrong answers on a class of middling size. It is a third
            lower on the commonest class, and a third higher on the rarest.
        copies: The mean number of rows that each text has. They share its label and its answer.
    """

    classes: int
    error: float
    copies: int

    @property
    def shares(self) -> np.ndarray:
        sizes = 1 / np.arange(1, self.classes + 1)
        return np.asarray(sizes / sizes.sum())

    def errors(self, factor: float) -> np.ndarray:
        """Each class's share of wrong answers, which go to the next commoner class."""
        return factor * self.error * np.linspace(2 / 3, 4 / 3, self.classes)

    def truth(self, metric: str, factor: float, tested: np.ndarray) -> float:
        """A model's true accuracy, or its true mean F1 over the classes that were tested."""
        hits = self.shares * (1 - self.errors(factor))
        f1 = 2 * hits / (self.shares + hits + np.roll(self.shares - hits, -1))
        return float(hits.sum() if metric == "accuracy" else f1[tested].mean())


CASES = [Case(*each) for each in product((2, 6, 100), (0.05, 0.3), (1, 4))]


def coverage(case: Case, texts: int, trials: int, seed: int = 0) -> dict[str, float]:
    """The share of trials in which each kind of interval holds the true value."""
    rng = np.random.default_rng([seed, texts, case.classes, round(100 * case.error), case.copies])
    tree = Taxonomy.of((f"{number:03}",) for number in range(case.classes))
    one_hot = sparse.eye_array(case.classes, dtype=bool, format="csr")
    covered = []
    for _ in range(trials):
        groups = np.repeat(np.arange(texts), rng.geometric(1 / case.copies, texts))
        true, luck = rng.choice(case.classes, texts, p=case.shares), rng.random(texts)
        answers = (true - (luck < case.errors(factor)[true]) for factor in (1, RIVAL_ERRORS))
        ours, theirs = (
            Outcome(tree, one_hot[true[groups]], one_hot[each[groups]], groups=groups)
            for each in answers
        )
        trial = {}
        for metric in ("accuracy", HEADLINE):
            first, second = (case.truth(metric, f, np.unique(true)) for f in (1, RIVAL_ERRORS))
            score, lead = estimate(metric, ours), margin(metric, ours, theirs)
            assert score and lead
            trial[metric] = score.low <= first <= score.high
            trial[f"{metric} margin"] = lead.low <= first - second <= lead.high
        covered.append(trial)
    return dict(pd.DataFrame(covered).mean())


def main(trials: int = 500) -> None:
    """Print the lowest and the mean coverage over all cases, for each number of distinct texts."""
    rows = [{"texts": texts, **coverage(case, texts, trials)} for texts in SIZES for case in CASES]
    print(pd.DataFrame(rows).groupby("texts").agg(["min", "mean"]).round(3).to_string())


if __name__ == "__main__":
    run(main)
