"""Focal loss, which discounts the texts that are already classified well."""

from pydantic import NonNegativeFloat
from torch import Tensor

from labelspace.methods.base.flat import FlatMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.nn.long_tail import FocalLoss
from labelspace.training.batches import Batch


class Focal(FlatMethod):
    paper = "Lin et al. 2017"

    class Settings(EncoderSettings):
        gamma: NonNegativeFloat = 2.0

    def loss(self, batch: Batch) -> Tensor:
        return FocalLoss(self.settings.gamma)(self(batch), batch.classes)
