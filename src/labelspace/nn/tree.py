"""Layers and losses over a tree, given as each node's parent (-1 at the top, parents first)."""

from typing import Any, Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.nn.dropout import Dropout

LONG_ROW = 4096
"""From this length on, a loop over edges that stays in the cache beats whole-matrix steps."""
FEW_PARENTS = 32
"""Up to this many inner nodes, products with all of them beat gathering rows edge by edge."""


class _Penalty(torch.autograd.Function):
    """w . L w / 2 for the tree's Laplacian L. Its gradient, L w, is made on the way."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor, child: Tensor, parent: Tensor) -> Tensor:
        slope, total = torch.zeros_like(rows), rows.new_zeros(())
        for below, above in zip(child.tolist(), parent.tolist(), strict=True):
            # Parents come first, so nothing has been added to a child's row yet.
            gap = torch.sub(rows[below], rows[above], out=slope[below])
            total += gap @ gap
            slope[above] -= gap
        ctx.save_for_backward(slope)
        return total / 2

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return ctx.saved_tensors[0] * gradients[0], None, None


class Edges(nn.Module):
    """The tree's edges as two index lists. The root is not a node, so it has none."""

    tuned = True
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
        if self.tuned and rows.is_cpu and rows.shape[1] >= LONG_ROW:
            with torch.autocast("cpu", enabled=False):
                return _Penalty.apply(rows, self.child, self.parent)
        child, parent = self(rows)
        return F.mse_loss(child, parent, reduction="sum") / 2


def _dot(x: Tensor, y: Tensor) -> Tensor:
    return (x * y).sum(-1, keepdim=True).float()


def absolute_cosine(x: Tensor, y: Tensor) -> Tensor:
    """|cos| along the last axis, which is kept. It is 0 if either vector is zero."""
    return _dot(x, y).abs() * (_dot(x, x) * _dot(y, y) + 1e-12).rsqrt()


class TreeConvolution(nn.Module):
    """HiAGM's graph layer, on L x B x D: gated messages from children, parent and self.

    h_k = ReLU((sum_c a v_c + b_up) g_up + (a v_parent + b_down) g_down + v_k g_self)

    With `prior`, edge weights are trained, starting at 1 upwards and at the prior downwards.
    With `similarity`, they are multiplied by |cos(v_child, v_parent)| (HCL-MTC). The `sender`
    gate and the `neighbour` bias are HCL-MTC's Eq 5 as printed.
    """

    tuned = True

    def __init__(
        self,
        parents: Tensor,
        size: int,
        dropout: float,
        prior: Tensor | None,
        similarity: bool = False,
        gate: Literal["receiver", "sender"] = "receiver",
        bias: Literal["direction", "neighbour"] = "direction",
    ) -> None:
        super().__init__()
        self.similarity, self.gate, self.per_neighbour = similarity, gate, bias == "neighbour"
        self.edges = Edges(parents)
        few = len(self.edges.parent.unique()) <= FEW_PARENTS
        self.simple = few and (gate, bias) == ("receiver", "direction")
        self.up, self.down = None, None
        if prior is not None:
            self.up = nn.Parameter(torch.ones(len(self.edges.child), 1, 1))
            self.down = nn.Parameter(prior[self.edges.child].float().view(-1, 1, 1))
        self.gates = nn.Parameter(torch.empty(size, 3).uniform_(-1, 1) * (6 / (size + 1)) ** 0.5)
        self.gate_bias = nn.Parameter(torch.zeros(len(parents), 1, 2))
        self.bias = nn.Parameter(torch.zeros(1 if self.per_neighbour else 2, len(parents), 1, size))
        self.dropout = Dropout(dropout)

    def edge_similarity(self, v: Tensor) -> Tensor:
        """|cos| of each edge's two ends, E x B x 1."""
        return self._cosines(v, *self.edges(v))

    def _cosines(self, v: Tensor, child: Tensor, parent: Tensor) -> Tensor:
        of_child, of_parent = self.edges(_dot(v, v))
        return _dot(child, parent).abs() * (of_child * of_parent + 1e-12).rsqrt()

    def _infer(self, v: Tensor) -> Tensor:
        """The same on B x L x D, with no gradient or dropout, in a third of the passes over `v`."""
        inner, places = self.edges.parent.unique(return_inverse=True)
        child, parents = self.edges.child, v[:, inner]
        up = down = v.new_ones(len(v), len(child))
        if self.similarity:
            lengths = torch.linalg.vector_norm(v, dim=-1)
            squares = (lengths[:, child] * lengths[:, self.edges.parent]).square()
            up = down = (v @ parents.mT)[:, child, places].abs() * (squares + 1e-12).rsqrt()
        if self.up is not None and self.down is not None:
            up, down = up * self.up.flatten(), down * self.down.flatten()
        gates = (v @ self.gates + F.pad(self.gate_bias[:, 0], (0, 1))).sigmoid()
        gate_up, gate_down, gate_self = gates.split(1, -1)
        upward, downward = v.new_zeros(2, *v.shape[:2], len(inner))
        upward[:, child, places], downward[:, child, places] = up, down
        h = (v * gate_self).baddbmm_(downward * gate_down, parents)
        h.index_add_(1, inner, (upward.mT @ v) * gate_up[:, inner])
        bias_up, bias_down = self.bias[:, :, 0]
        return h.addcmul_(gate_up, bias_up).addcmul_(gate_down, bias_down).relu_()

    def forward(self, v: Tensor) -> Tensor:
        learning = self.training or torch.is_grad_enabled()
        if self.tuned and self.simple and v.is_cpu and v.dtype == torch.float32 and not learning:
            return self._infer(v.transpose(0, 1)).transpose(0, 1)
        edges, v = self.edges, v.contiguous()
        child, parent = edges(v)
        up = down = self._cosines(v, child, parent) if self.similarity else v.new_ones(1, 1, 1)
        if self.up is not None and self.down is not None:
            up, down = up * self.up, down * self.down
        gates = ((v @ self.gates).float() + F.pad(self.gate_bias, (0, 1))).sigmoid().to(v.dtype)
        gate_up, gate_down, gate_self = gates.split(1, -1)
        upward, downward, own = child * up.to(v.dtype), parent * down.to(v.dtype), v
        bias_up, bias_down = self.bias.to(v.dtype)[0], self.bias.to(v.dtype)[-1]
        if self.per_neighbour:
            at_child, at_parent = edges(bias_up)
            upward, downward, own = upward + at_parent, downward + at_child, v + bias_up
            bias_up = bias_down = v.new_zeros(1)
        if self.gate == "sender":
            upward, downward = upward * edges(gate_up)[0], downward * edges(gate_down)[1]
        from_children = bias_up.expand_as(v).index_add(0, edges.parent, upward)
        from_parent = bias_down.expand_as(v).index_add(0, edges.child, downward)
        if self.gate == "receiver":
            from_children, from_parent = from_children * gate_up, from_parent * gate_down
        messages = (from_children, from_parent, own * gate_self)
        first, second, third = map(self.dropout, messages)
        return (first + second + third).relu()


class SampledTreeContrastiveLoss(nn.Module):
    """HCL-MTC's Eq 6, on L x B x D node vectors, summed over texts and levels.

    For each text, and each level with two or more inner nodes, it draws an inner node p, another
    one q, and a child c of p. The term is exp(|cos(p, q)| - |cos(p, c)|).
    """

    by_parent: Tensor
    fan_out: Tensor

    def __init__(self, parents: Tensor) -> None:
        super().__init__()
        depths: list[int] = []
        for parent in parents.tolist():
            depths.append(depths[parent] + 1 if parent >= 0 else 0)
        child = (parents >= 0).nonzero()[:, 0]
        self.fan_out = torch.bincount(parents[child], minlength=len(parents))
        self.by_parent = child[parents[child].argsort(stable=True)]
        inner, level = self.fan_out > 0, torch.tensor(depths)
        found = ((inner & (level == depth)).nonzero()[:, 0] for depth in range(max(depths)))
        self.levels = [nodes for nodes in found if len(nodes) > 1]

    def draw(self, nodes: Tensor, texts: int) -> Tensor:
        """The rows p, q and c, with one column a text."""
        first = torch.randint(len(nodes), (texts,))
        p, q = nodes[first], nodes[(first + torch.randint(1, len(nodes), (texts,))) % len(nodes)]
        start = (self.fan_out.cumsum(0) - self.fan_out)[p]
        return torch.stack(
            [p, q, self.by_parent[start + torch.randint(2**40, (texts,)) % self.fan_out[p]]]
        )

    def forward(self, h: Tensor) -> Tensor:
        texts = h.shape[1]
        total = h.new_zeros((), dtype=torch.float32)
        for nodes in self.levels:
            rows = (self.draw(nodes, texts) * texts + torch.arange(texts)).to(h.device)
            p, q, c = h.flatten(0, 1).index_select(0, rows.flatten()).float().chunk(3)
            total = total + (absolute_cosine(p, q) - absolute_cosine(p, c)).exp().sum()
        return total
