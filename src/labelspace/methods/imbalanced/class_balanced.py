"""Cross-entropy weighted by the inverse of each class's effective number of texts."""

from pydantic import Field
from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.flat import FlatMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.nn.long_tail import effective_number_weights
from labelspace.training.batches import Batch


class ClassBalanced(FlatMethod):
    paper = "Cui et al. 2019"

    class Settings(EncoderSettings):
        beta: float = Field(0.999, ge=0, lt=1)

    def loss(self, batch: Batch) -> Tensor:
        weights = effective_number_weights(self.task.frequencies, self.settings.beta)
        return F.cross_entropy(self(batch), batch.classes, weights.to(self.device))
