"""LSCL-W: ELSCL with a learned weight on each pair of classes."""

import logging

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat
from torch import Tensor
from torch.optim import Optimizer

from labelspace.methods.base.task import Task
from labelspace.methods.imbalanced.elscl import ELSCL, EuclideanSettings
from labelspace.nn.contrastive import WeightedLSCLLoss
from labelspace.training.batches import Batch, Examples


class LSCLW(ELSCL):
    class Settings(EuclideanSettings):
        """`printed` selects Eqs 3 and 4 as the paper has them, under which W collapses."""

        entropy: NonNegativeFloat = 0.5
        weights_lr: PositiveFloat = 1e-2
        printed: bool = False

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.contrast = WeightedLSCLLoss(task.labels, settings.entropy, settings.printed)
        if task.labels == 2 and not (task.trained or settings.printed):
            logging.getLogger("labelspace").warning("With two classes, lscl-w is exactly elscl.")

    def loss(self, batch: Batch) -> Tensor:
        return self.contrast(self(batch) / self.settings.temperature, batch.classes)

    def optimizers(self) -> list[Optimizer]:
        own = self.adam(self.contrast.parameters(), lr=self.settings.weights_lr)
        return [self.adam_without(self.contrast), own]

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        return super().artifacts(valid) | {"weights": self.contrast.weights().cpu().numpy()}
