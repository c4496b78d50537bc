"""Cross-entropy on epochs in which every class is drawn equally often."""

import numpy as np

from labelspace.methods.base.flat import FlatMethod
from labelspace.training.batches import Examples


class Oversampled(FlatMethod):
    def epoch_rows(self, train: Examples, rng: np.random.Generator) -> np.ndarray:
        chances = 1 / np.bincount(train.classes)[train.classes]
        return rng.choice(len(train), len(train), p=chances / chances.sum())
