"""LDAM-DRW: wider margins for rarer classes, and class weights for the last epochs only."""

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.flat import FlatMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.nn.long_tail import LDAMLoss, effective_number_weights
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class Cosines(nn.Module):
    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, width) / width**0.5)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return F.normalize(x) @ F.normalize(self.weight).T


class LDAMDRW(FlatMethod):
    paper = "Cao et al. 2019"

    class Settings(EncoderSettings):
        """`deferral` is the share of the epochs that run unweighted."""

        epochs: PositiveInt = 15
        margin: PositiveFloat = 0.5
        scale: PositiveFloat = 30.0
        beta: float = Field(0.9999, ge=0, lt=1)
        deferral: float = Field(0.8, ge=0, lt=1)

    def make_head(self) -> nn.Module:
        self.ldam = LDAMLoss(self.task.frequencies, self.settings.margin, self.settings.scale)
        self.switch = int(self.settings.deferral * self.settings.epochs)
        return Cosines(self.settings.dimensions, self.task.labels)

    def loss(self, batch: Batch) -> Tensor:
        beta = self.settings.beta if batch.epoch >= self.switch else 0.0
        weights = effective_number_weights(self.task.frequencies, beta).to(self.device)
        return self.ldam(self(batch), batch.classes, weights)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        trainer.run(self.stage(train, valid, first_kept=self.switch))

    def probabilities(self, batch: Batch) -> Tensor:
        return (self.settings.scale * self(batch)).softmax(-1)
