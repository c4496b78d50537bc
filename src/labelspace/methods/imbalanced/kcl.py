"""KCL: each text is contrasted with k fresh references of every class, not with its batch."""

import numpy as np
from pydantic import PositiveInt
from torch import Tensor

from labelspace.methods.base.probed import ProbedMethod, ProbedSettings
from labelspace.nn.contrastive import KPositiveLoss
from labelspace.training.batches import Batch, Examples


class KCL(ProbedMethod):
    paper = "Kang et al. 2021"

    class Settings(ProbedSettings):
        k: PositiveInt = 5

    def batches(self, train: Examples, rng: np.random.Generator) -> list[np.ndarray]:
        """The usual batches, each followed by its references."""
        k = self.settings.k
        members = [np.flatnonzero(train.classes == c) for c in np.unique(train.classes)]
        return [
            np.concatenate([rows, *(rng.choice(each, k, len(each) < k) for each in members)])
            for rows in super().batches(train, rng)
        ]

    def loss(self, batch: Batch) -> Tensor:
        size = len(batch.targets) - self.settings.k * int(np.count_nonzero(self.task.counts))
        z = self.projection(self.encoder(batch, views=2)).unflatten(0, (2, -1))
        views, classes = z[:, :size].flatten(0, 1), batch.classes
        contrast = KPositiveLoss(self.settings.temperature)
        return contrast(views, classes[:size].repeat(2), z[0, size:], classes[size:])
