"""The family of methods that put one logit per node on a transformer, for any kind of corpus."""

from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional as F
from torch.optim import Optimizer

from labelspace.features.base import Spec
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import (
    Backbone,
    BackboneSettings,
    backbone_seconds,
    parameter_groups,
)
from labelspace.methods.base.zero_shot import NameAnchors
from labelspace.nn.dropout import Dropout
from labelspace.training.batches import Batch

SettingsT = TypeVar("SettingsT", bound=BackboneSettings)


class PathMethod(NeuralMethod[SettingsT]):
    """A `Backbone` and an output that suits the corpus. Write `forward`, which gives B x L logits.

    With one path per text, the output is a softmax over the nodes at which training paths end, and
    a node's probability includes those of its descendants. With several paths per text, it is one
    sigmoid per node.

    Attributes:
        prior_logits: The L logits of a model that ignores the text, for `forward` to add.
        name_anchors: What adds the classes without texts, in a method that can.
    """

    Settings = BackboneSettings
    effort = 15

    prior_logits: Tensor
    never_ends: Tensor
    depths: Tensor

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__(settings, task)
        self.backbone = Backbone(settings, task)
        self.dropout = Dropout(settings.dropout)
        self.name_anchors: NameAnchors | None = None
        tree, ends = task.taxonomy, torch.tensor(task.ends)
        prior = task.log_odds if self.has_sigmoids else (ends.clamp(min=1) / task.texts).log()
        self.register_buffer("prior_logits", prior, persistent=False)
        self.register_buffer("never_ends", ends == 0, persistent=False)
        self.register_buffer("depths", torch.from_numpy(tree.depths), persistent=False)

    @classmethod
    def featurizers(cls, settings: SettingsT) -> list[Spec]:
        return [settings.backbone_input()]

    @classmethod
    def traits(cls, settings: SettingsT) -> Traits:
        return super().traits(settings)._replace(encoder=settings.backbone)

    @classmethod
    def seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        return super().seconds(settings, tokens, labels) + backbone_seconds(settings, tokens)

    @property
    def has_sigmoids(self) -> bool:
        """Whether each node has a sigmoid of its own, and there is no softmax."""
        return self.task.taxonomy.multi

    def optimizers(self) -> list[Optimizer]:
        return [self.adam(parameter_groups(self, self.settings.backbone_lr))]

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
