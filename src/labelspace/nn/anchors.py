"""Heads that score a text by minus its distance to one learned point a label."""

import geoopt
import torch
from torch import Tensor, nn

from labelspace.nn import lorentz


class EuclideanAnchors(nn.Module):
    """B x D vectors to B x C scores, -|x - l_c|, in the L2 (`p=2`) or the L1 (`p=1`) norm."""

    def __init__(self, classes: int, dimensions: int, p: int = 2) -> None:
        super().__init__()
        self.p = p
        self.anchors = nn.Parameter(0.02 * torch.randn(classes, dimensions))

    def forward(self, x: Tensor) -> Tensor:
        exactly = "donot_use_mm_for_euclid_dist"
        return -torch.cdist(x.to(self.anchors.dtype), self.anchors, self.p, exactly)


class LorentzAnchors(nn.Module):
    """B x D tangent vectors to B x C scores, minus the hyperbolic distance to each label.

    The anchors lie on the manifold. Step them with `optimizer()`, and with nothing else.
    """

    def __init__(self, classes: int, dimensions: int) -> None:
        super().__init__()
        self.anchors = geoopt.ManifoldParameter(
            lorentz.exponential_map(0.01 * torch.randn(classes, dimensions)),
            manifold=geoopt.Lorentz(torch.tensor(1.0, dtype=torch.float64)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return -lorentz.distances(lorentz.exponential_map(x), self.anchors).float()

    def optimizer(self, lr: float = 0.1) -> torch.optim.Optimizer:
        """Riemannian SGD for the anchors, which also keeps them within the largest radius."""
        optimizer: torch.optim.Optimizer = geoopt.optim.RiemannianSGD([self.anchors], lr=lr)
        optimizer.register_step_post_hook(lambda *_: self._pull_in())
        return optimizer

    @torch.no_grad()
    def _pull_in(self) -> None:
        self.anchors.copy_(lorentz.lift(self.anchors[:, 1:]))
