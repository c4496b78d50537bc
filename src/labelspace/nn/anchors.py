"""Heads that score a text by minus its distance to one learned point per class."""

import torch
from torch import Tensor, nn

from labelspace.nn import lorentz


class EuclideanAnchors(nn.Module):
    """A classification head that scores each class by minus the distance to its learned anchor.

    Args:
        classes: C, the number of classes.
        dimensions: D, the size of a text's vector.
        p: The norm of the distance: 2 for Euclidean, or 1.

    Shape:
        The input is B x D, and the output B x C. The parameter `anchors` is C x D.

    Example:
        >>> head = EuclideanAnchors(classes=3, dimensions=8)
        >>> head(torch.randn(5, 8)).shape
        torch.Size([5, 3])
        >>> head(head.anchors).argmax(1).tolist()
        [0, 1, 2]
    """

    def __init__(self, classes: int, dimensions: int, p: int = 2) -> None:
        super().__init__()
        self.p = p
        self.anchors = nn.Parameter(0.02 * torch.randn(classes, dimensions))

    def forward(self, x: Tensor) -> Tensor:
        exact_mode = "donot_use_mm_for_euclid_dist"
        return -torch.cdist(x.to(self.anchors.dtype), self.anchors, self.p, exact_mode)


class LorentzAnchors(nn.Module):
    """A classification head that scores each class by minus the hyperbolic distance to its anchor.

    Inputs are ordinary vectors, which the exponential map puts on the Lorentz hyperboloid. The
    anchors lie on it too, so train them with `optimizer()` and with no other optimiser.

    Args:
        classes: C, the number of classes.
        dimensions: D, the size of a text's vector.

    Shape:
        The input is B x D, and the output B x C. The parameter `anchors` is C x (D + 1).

    Example:
        >>> head = LorentzAnchors(classes=3, dimensions=8)
        >>> optimizer, x = head.optimizer(lr=0.1), torch.ones(1, 8)
        >>> before = head(x)[0, 0]
        >>> (-before).backward()
        >>> optimizer.step()
        >>> bool(head(x)[0, 0] > before)
        True
    """

    def __init__(self, classes: int, dimensions: int) -> None:
        import geoopt  # It takes half a second, which the other methods' jobs are spared.

        super().__init__()
        self.anchors = geoopt.ManifoldParameter(
            lorentz.exponential_map(0.01 * torch.randn(classes, dimensions)),
            manifold=geoopt.Lorentz(torch.tensor(1.0, dtype=torch.float64)),
        )

    def forward(self, x: Tensor) -> Tensor:
        return -lorentz.distances(lorentz.exponential_map(x), self.anchors).float()

    def optimizer(self, lr: float = 0.1) -> torch.optim.Optimizer:
        """Make Riemannian SGD for the anchors. It also keeps them within radius 8 of the origin.

        Args:
            lr: The learning rate.
        """
        from geoopt.optim import RiemannianSGD

        optimizer: torch.optim.Optimizer = RiemannianSGD([self.anchors], lr=lr)
        optimizer.register_step_post_hook(lambda *_: self._cap_radius())
        return optimizer

    @torch.no_grad()
    def _cap_radius(self) -> None:
        self.anchors.copy_(lorentz.lift(self.anchors[:, 1:]))
