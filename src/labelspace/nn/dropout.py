"""Dropout with cheap masks."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Dropout(nn.Module):
    """On a CPU, cuts four 16-bit draws from each 64-bit one, since drawing is most of the cost."""

    tuned = True

    def __init__(self, p: float) -> None:
        super().__init__()
        self.p = p

    def forward(self, x: Tensor) -> Tensor:
        if not (self.tuned and self.training and self.p and x.device.type == "cpu"):
            return F.dropout(x, self.p, self.training)
        bits = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        draws = bits.view(torch.int16)[: x.numel()].view(x.shape)
        # Subtracting and clamping stays in 16 bits, which is faster than going through booleans.
        keep = draws.bitwise_and_(2**15 - 1).sub_(round(self.p * 2**15) - 1).clamp_(0, 1)
        return x * keep.to(x.dtype).mul_(1 / (1 - self.p))
