"""One logit a node, for any corpus."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.task import Task


class PathOutput(nn.Module):
    """A softmax over the nodes where paths end, or a sigmoid a node if texts have several paths."""

    barred: Tensor
    depths: Tensor
    start: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.tree = task.taxonomy
        ends = torch.tensor(task.ends)
        start = task.log_odds if self.tree.multi else (ends.clamp(min=1) / task.texts).log()
        self.register_buffer("barred", ends == 0, persistent=False)
        self.register_buffer("depths", torch.from_numpy(self.tree.depths), persistent=False)
        self.register_buffer("start", start, persistent=False)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        if self.tree.multi:
            total = F.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
            return total / len(targets)
        return F.cross_entropy(
            logits.masked_fill(self.barred, -1e9), (targets * self.depths).argmax(1)
        )

    def probabilities(self, logits: Tensor) -> Tensor:
        if self.tree.multi:
            return logits.sigmoid()
        chances = logits.masked_fill(self.barred, -1e9).softmax(-1)
        for nodes in reversed(self.tree.levels[1:]):
            parents = torch.from_numpy(self.tree.parents[nodes]).to(logits.device)
            chances = chances.index_add(1, parents, chances[:, nodes])
        return chances.clamp(max=1)
