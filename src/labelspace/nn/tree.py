"""Edges and losses of a tree, given as each node's parent (-1 at the top, parents first)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Edges(nn.Module):
    """The tree's edges as two index lists. The root is not a node, so it has none."""

    child: Tensor
    parent: Tensor

    def __init__(self, parents: Tensor) -> None:
        super().__init__()
        child = (parents >= 0).nonzero()[:, 0]
        self.register_buffer("child", child, persistent=False)
        self.register_buffer("parent", parents[child], persistent=False)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of `x` at each edge's child, and at its parent."""
        return x.index_select(0, self.child), x.index_select(0, self.parent)

    def penalty(self, rows: Tensor) -> Tensor:
        """The recursive regulariser: half the squared distance of child and parent, summed."""
        child, parent = self(rows)
        return F.mse_loss(child, parent, reduction="sum") / 2

    def descendant_max(self, scores: Tensor, depth: int) -> Tensor:
        """Raise each of B x L scores to the highest of its descendants, in a tree of this depth."""
        parents = self.parent.expand(len(scores), -1)
        for _ in range(depth - 1):
            scores = scores.scatter_reduce(1, parents, scores[:, self.child], "amax")
        return scores


def dot(x: Tensor, y: Tensor) -> Tensor:
    """The dot product along the last axis, which is kept, as float32."""
    return (x * y).sum(-1, keepdim=True).float()


def absolute_cosine(x: Tensor, y: Tensor) -> Tensor:
    """|cos| along the last axis, which is kept. It is 0 if either vector is zero."""
    return dot(x, y).abs() * (dot(x, x) * dot(y, y) + 1e-12).rsqrt()


class SampledTreeContrastiveLoss(nn.Module):
    """HCL-MTC's contrastive loss, which pulls children to their parent and pushes parents apart.

    For each text, and each level with two or more inner nodes, it draws an inner node p, another
    one q, and a child c of p. The loss is the sum over texts and levels of

        exp(abs(cos(p, q)) - abs(cos(p, c)))

    Args:
        parents: The parent of each of the L nodes, or -1 at the top level. A parent must come
            before its children.

    Shape:
        The input is L x B x D: one vector per node and text. The output is a scalar.

    Example:
        Two top-level nodes are orthogonal, and each equals its child, so the loss is 1 / e.

        >>> loss = SampledTreeContrastiveLoss(torch.tensor([-1, -1, 0, 1]))
        >>> nodes = torch.tensor([[[1.0, 0.0]], [[0.0, 1.0]], [[1.0, 0.0]], [[0.0, 1.0]]])
        >>> round(loss(nodes).item(), 3)
        0.368
    """

    by_parent: Tensor
    fan_out: Tensor

    def __init__(self, parents: Tensor) -> None:
        super().__init__()
        parents = parents.cpu()  # Nodes are drawn on the CPU, wherever their vectors are.
        depths: list[int] = []
        for parent in parents.tolist():
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        child = (parents >= 0).nonzero()[:, 0]
        self.fan_out = torch.bincount(parents[child], minlength=len(parents))
        self.by_parent = child[parents[child].argsort(stable=True)]
        inner, level = self.fan_out > 0, torch.tensor(depths)
        by_level = ((inner & (level == depth)).nonzero()[:, 0] for depth in range(max(depths)))
        self.levels = [nodes for nodes in by_level if len(nodes) > 1]

    def draw(self, nodes: Tensor, texts: int) -> Tensor:
        """Draw p and q from one level's inner nodes, and c from p's children: 3 x `texts`."""
        first = torch.randint(len(nodes), (texts,))
        second = (first + torch.randint(1, len(nodes), (texts,))) % len(nodes)
        p, q = nodes[first], nodes[second]
        first_child = (self.fan_out.cumsum(0) - self.fan_out)[p]
        c = self.by_parent[first_child + torch.randint(2**40, (texts,)) % self.fan_out[p]]
        return torch.stack([p, q, c])

    def forward(self, h: Tensor) -> Tensor:
        texts = h.shape[1]
        total = h.new_zeros((), dtype=torch.float32)
        for nodes in self.levels:
            rows = (self.draw(nodes, texts) * texts + torch.arange(texts)).to(h.device)
            p, q, c = h.flatten(0, 1).index_select(0, rows.flatten()).float().chunk(3)
            total = total + (absolute_cosine(p, q) - absolute_cosine(p, c)).exp().sum()
        return total
