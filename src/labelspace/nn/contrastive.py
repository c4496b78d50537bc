"""Contrastive losses for one class a text. Each is a mean over the batch."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LSCLLoss(nn.Module):
    """LSCL's Eq 2, on B x C scores (minus distances): -log softmax(s / temperature)_y."""

    def __init__(self, temperature: float = 1.0) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, scores: Tensor, classes: Tensor) -> Tensor:
        return F.cross_entropy(scores / self.temperature, classes)


class WeightedLSCLLoss(nn.Module):
    """LSCL's Eqs 3 and 4: -s_y + log sum_j W_yj exp(s_j) + entropy x H(W_y).

    Off the diagonal, a row of W is a softmax of free numbers. By default W_yy is 1 and their
    gradient is reversed, so that any ordinary optimiser makes W ascend the loss and seek the
    hardest rivals. With `printed=True` the own label is left out and W descends, as in the paper;
    each row then collapses onto the least similar class.
    """

    def __init__(self, classes: int, entropy: float = 0.5, printed: bool = False) -> None:
        super().__init__()
        self.entropy, self.printed = entropy, printed
        self.logits = nn.Parameter(torch.zeros(classes, classes))

    def _log_weights(self) -> tuple[Tensor, Tensor]:
        free = self.logits if self.printed else 2 * self.logits.detach() - self.logits
        own = torch.eye(len(free), dtype=torch.bool, device=free.device)
        return free.masked_fill(own, -torch.inf).log_softmax(-1).masked_fill(own, 0), own

    def weights(self) -> Tensor:
        """W, whose rows are the true classes."""
        return self._log_weights()[0].exp().detach()

    def forward(self, scores: Tensor, classes: Tensor) -> Tensor:
        log_weights, own = self._log_weights()
        rows = log_weights.index_select(0, classes)
        rivals = scores + rows
        if self.printed:
            rivals = rivals.masked_fill(own[classes], -torch.inf)
        contrast = rivals.logsumexp(-1) - scores.gather(1, classes[:, None])[:, 0]
        return (contrast - self.entropy * (rows.exp() * rows).sum(-1)).mean()


def _contrast(similarity: Tensor, candidates: Tensor, positives: Tensor) -> Tensor:
    """The mean, over anchors that have a positive, of logsumexp(candidates) - mean(positives)."""
    counts = positives.sum(1)
    spread = similarity.masked_fill(~candidates, -1e9).logsumexp(1)
    losses = spread - (similarity * positives).sum(1) / counts.clamp(min=1)
    return (losses * (counts > 0)).sum() / (counts > 0).sum().clamp(min=1)


class SupConLoss(nn.Module):
    """Khosla et al. 2020, on N x D views: a view's positives are all other views of its class."""

    def __init__(self, temperature: float = 0.1) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(self, views: Tensor, classes: Tensor) -> Tensor:
        z = F.normalize(views.float(), dim=-1)
        others = ~torch.eye(len(z), dtype=torch.bool, device=z.device)
        positives = others & (classes[:, None] == classes)
        return _contrast((z @ z.T).float() / self.temperature, others, positives)


class KPositiveLoss(nn.Module):
    """Kang et al. 2021: a view is contrasted with its twin and a reference set, not its batch.

    `views` is 2B x D, with view i and view i + B from one text.
    """

    def __init__(self, temperature: float = 0.1) -> None:
        super().__init__()
        self.temperature = temperature

    def forward(
        self, views: Tensor, classes: Tensor, references: Tensor, reference_classes: Tensor
    ) -> Tensor:
        z, others = F.normalize(views.float(), dim=-1), F.normalize(references.float(), dim=-1)
        twin = (z * z.roll(len(z) // 2, 0)).sum(-1, keepdim=True)
        similarity = torch.cat([twin, (z @ others.T).float()], 1) / self.temperature
        positives = F.pad(classes[:, None] == reference_classes, (1, 0), value=True)
        return _contrast(similarity, torch.ones_like(positives), positives)
