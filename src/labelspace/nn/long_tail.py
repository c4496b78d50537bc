"""Losses for long-tailed classes."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def effective_number_weights(counts: Tensor, beta: float) -> Tensor:
    """Cui et al. 2019: (1 - beta) / (1 - beta^n), rescaled to sum to the number of classes."""
    weights = (1 - beta) / (1 - beta ** counts.double().clamp(min=1))
    return (weights / weights.mean()).float()


class FocalLoss(nn.Module):
    """Lin et al. 2017: -(1 - p_y)^gamma log p_y."""

    def __init__(self, gamma: float = 2.0) -> None:
        super().__init__()
        self.gamma = gamma

    def forward(self, logits: Tensor, classes: Tensor) -> Tensor:
        surprise = F.cross_entropy(logits, classes, reduction="none")
        return ((-torch.expm1(-surprise)).clamp(min=1e-12) ** self.gamma * surprise).mean()


class LDAMLoss(nn.Module):
    """Cao et al. 2019: cross-entropy of scale x (cosine - margin_y), with margin ~ n_y^(-1/4)."""

    margins: Tensor

    def __init__(self, counts: Tensor, largest_margin: float = 0.5, scale: float = 30.0) -> None:
        super().__init__()
        self.scale = scale
        margins = counts.float().clamp(min=1) ** -0.25
        self.register_buffer("margins", largest_margin * margins / margins.max())

    def forward(self, cosines: Tensor, classes: Tensor, weights: Tensor | None = None) -> Tensor:
        shifted = cosines - F.one_hot(classes, len(self.margins)) * self.margins
        return F.cross_entropy(self.scale * shifted, classes, weights)
