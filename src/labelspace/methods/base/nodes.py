"""The family of networks that give one logit per node, for any kind of corpus."""

from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.method import TrainingSettings
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import Task
from labelspace.training.batches import Batch

SettingsT = TypeVar("SettingsT", bound=TrainingSettings)


class NodeMethod(NeuralMethod[SettingsT]):
    """An output and a loss that suit the corpus. Write `forward`, which gives B x L logits.

    With one path per text, the output is a softmax over the nodes at which training paths end, and
    a node's probability includes those of its descendants. With several paths per text, it is one
    sigmoid per node.

    Attributes:
        prior_logits: The L logits of a model that ignores the text, for `forward` to add.
    """

    prior_logits: Tensor
    never_ends: Tensor
    depths: Tensor
    parents: Tensor

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__(settings, task)
        tree, ends = task.taxonomy, torch.tensor(task.ends)
        prior = task.log_odds if self.has_sigmoids else (ends.clamp(min=1) / task.texts).log()
        self.register_buffer("prior_logits", prior, persistent=False)
        self.register_buffer("never_ends", ends == 0, persistent=False)
        self.register_buffer("depths", torch.from_numpy(tree.depths), persistent=False)
        self.register_buffer("parents", task.parents, persistent=False)

    @property
    def has_sigmoids(self) -> bool:
        """Whether each node has a sigmoid of its own, and there is no softmax."""
        return self.task.taxonomy.multi

    def with_ancestors(self, offsets: Tensor) -> Tensor:
        """Add to each of L rows those of the node's ancestors."""
        for nodes in self.task.taxonomy.levels[1:]:
            rows = torch.from_numpy(nodes).to(self.device)
            offsets = offsets.index_add(0, rows, offsets.index_select(0, self.parents[rows]))
        return offsets

    def loss(self, batch: Batch) -> Tensor:
        logits, targets = self(batch), batch.targets
        if self.has_sigmoids:
            total = F.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
            return total / len(targets)
        deepest_label = (targets * self.depths).argmax(1)
        return F.cross_entropy(logits.masked_fill(self.never_ends, -1e9), deepest_label)

    def probabilities(self, batch: Batch) -> Tensor:
        logits, tree = self(batch), self.task.taxonomy
        if self.has_sigmoids:
            return logits.sigmoid()
        probabilities = logits.masked_fill(self.never_ends, -1e9).softmax(-1)
        for nodes in reversed(tree.levels[1:]):
            parents = torch.from_numpy(tree.parents[nodes]).to(logits.device)
            probabilities = probabilities.index_add(1, parents, probabilities[:, nodes])
        return probabilities.clamp(max=1)
