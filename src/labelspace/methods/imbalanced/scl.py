"""SCL: each text is contrasted with the other texts of its batch, in two dropout views."""

from torch import Tensor

from labelspace.methods.base.probed import ProbedMethod
from labelspace.nn.contrastive import SupConLoss
from labelspace.training.batches import Batch


class SCL(ProbedMethod):
    paper = "Khosla et al. 2020"

    def loss(self, batch: Batch) -> Tensor:
        views = self.projection(self.encoder(batch, views=2))
        return SupConLoss(self.settings.temperature)(views, batch.classes.repeat(2))
