"""Capsules with routing by agreement (Sabour et al. 2017)."""

import torch
from torch import Tensor, nn


def squash(s: Tensor) -> Tensor:
    """Rescale each vector to length |s|^2 / (1 + |s|^2)."""
    squared = s.float().square().sum(-1, keepdim=True)
    return s * squared / (1 + squared) * (squared + 1e-12).rsqrt()


class Routing(nn.Module):
    """B x P x 8 primary capsules to B x L x 16 label capsules, through one matrix a pair.

    The B x P x L x 16 predictions are never built: couplings weigh the primary capsules first.
    """

    def __init__(self, primaries: int, labels: int, rounds: int) -> None:
        super().__init__()
        self.rounds = rounds
        self.weight = nn.Parameter(torch.randn(labels, primaries * 8, 16) / (primaries * 8) ** 0.5)

    def forward(self, primary: Tensor) -> Tensor:
        labels = len(self.weight)
        agreement = primary.new_zeros(labels, *primary.shape[:2], 1)
        for left in reversed(range(self.rounds)):
            # Couplings sum to L over the labels, not 1, so that lengths do not shrink as L grows.
            coupled = (labels * agreement.softmax(0) * primary).flatten(2)
            capsules = squash(coupled @ self.weight)  # L x B x 16
            if left:
                with torch.no_grad():
                    wanted = (capsules @ self.weight.mT).unflatten(2, (-1, 8))
                    agreement = agreement + (wanted * primary).sum(-1, keepdim=True)
        return capsules.transpose(0, 1)
