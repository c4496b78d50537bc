"""The label-distribution-aware margin loss, with deferred re-weighting."""

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.flat import FlatMethod, FlatSettings
from labelspace.methods.base.interface import Traits
from labelspace.nn.long_tail import LDAMLoss, effective_number_weights
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class CosineHead(nn.Module):
    """Maps B x width vectors to their B x C cosines with one learned vector per class."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(classes, width) / width**0.5)

    def forward(self, x: Tensor) -> Tensor:
        with torch.autocast(x.device.type, enabled=False):
            return F.normalize(x) @ F.normalize(self.weight).T


class LDAMSettings(FlatSettings):
    epochs: PositiveInt = 15
    margin: PositiveFloat = Field(0.5, description="The margin of the rarest class.")
    scale: PositiveFloat = Field(30.0, description="The factor that turns cosines into logits.")
    beta: float = Field(
        0.9999,
        ge=0,
        lt=1,
        description="How strongly the class weights favour rare classes, as in `class-balanced`.",
    )
    deferral: float = Field(
        0.8, ge=0, lt=1, description="The share of the epochs that run without class weights."
    )


class LDAMDRW(FlatMethod[LDAMSettings]):
    """Wider margins for rarer classes, and class weights in the last epochs only.

    The head gives the cosine between the text's vector and each class's weights. In training, the
    true class's cosine is lowered by a margin that depends on its number of training texts, n:

        cross_entropy(scale * (cosines - margin * (n_rarest / n)^(1/4) * one_hot(class)))

    The last epochs also use the weights of `class-balanced`, and one of those epochs is kept.

    Cao et al., "Learning Imbalanced Datasets with Label-Distribution-Aware Margin Loss", 2019.
    https://arxiv.org/abs/1906.07413
    """

    paper = "Cao et al. 2019"

    def make_head(self) -> nn.Module:
        self.ldam = LDAMLoss(self.task.frequencies, self.settings.margin, self.settings.scale)
        self.first_weighted_epoch = int(self.settings.deferral * self.settings.epochs)
        return CosineHead(self.settings.dimensions, self.task.labels)

    def loss(self, batch: Batch) -> Tensor:
        beta = self.settings.beta if batch.epoch >= self.first_weighted_epoch else 0.0
        weights = effective_number_weights(self.task.frequencies, beta).to(self.device)
        return self.ldam(self(batch), batch.classes, weights)

    @classmethod
    def traits(cls, settings: LDAMSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        trainer.run(self.stage(train, valid, first_kept=self.first_weighted_epoch))

    def probabilities(self, batch: Batch) -> Tensor:
        return (self.settings.scale * self(batch)).softmax(-1)
