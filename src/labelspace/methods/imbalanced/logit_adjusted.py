"""Cross-entropy of logits + t log prior, which predicts from the raw logits."""

from pydantic import NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.flat import FlatMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.training.batches import Batch


class LogitAdjusted(FlatMethod):
    paper = "Menon et al. 2021"

    class Settings(EncoderSettings):
        adjustment: NonNegativeFloat = 1.0

    def loss(self, batch: Batch) -> Tensor:
        log_prior = (self.task.frequencies / self.task.texts).log().to(self.device)
        return F.cross_entropy(self(batch) + self.settings.adjustment * log_prior, batch.classes)
