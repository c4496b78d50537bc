"""Cross-entropy in which a text of class y weighs N / (C n_y)."""

from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.flat import FlatMethod
from labelspace.training.batches import Batch


class WeightedCrossEntropy(FlatMethod):
    def loss(self, batch: Batch) -> Tensor:
        weights = self.task.texts / (self.task.labels * self.task.frequencies)
        return F.cross_entropy(self(batch), batch.classes, weights.to(self.device))
