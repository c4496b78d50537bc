"""Batch normalisation that takes a batch of any size."""

from torch import Tensor, nn
from torch.nn import functional as F


class BatchNorm(nn.BatchNorm1d):
    """One value a channel has no spread of its own, so it takes the running figures."""

    def forward(self, input: Tensor) -> Tensor:
        learning = self.training and input.numel() > self.num_features
        return F.batch_norm(
            input.float(), self.running_mean, self.running_var, self.weight, self.bias, learning
        )
