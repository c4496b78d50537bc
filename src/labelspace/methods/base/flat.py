"""The family of methods for one class per text, which share the LSCL paper's encoder."""

from typing import Any, TypeVar

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from labelspace.features.base import Spec
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import (
    EncoderSettings,
    TextEncoder,
    backbone_seconds,
    parameter_groups,
)
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss


class FlatSettings(EncoderSettings):
    """The settings of every `FlatMethod`."""


SettingsT = TypeVar("SettingsT", bound=EncoderSettings)


class FlatMethod(NeuralMethod[SettingsT]):
    """A `TextEncoder`, a linear head and cross-entropy. Override `loss` or `make_head`."""

    Settings = FlatSettings
    accepts = ("flat",)
    effort = 15

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__(settings, task)
        self.encoder = TextEncoder(settings, task)
        self.head: Any = self.make_head()

    @classmethod
    def featurizers(cls, settings: SettingsT) -> list[Spec]:
        return [settings.backbone_input()]

    @classmethod
    def traits(cls, settings: SettingsT) -> Traits:
        return super().traits(settings)._replace(encoder=settings.backbone)

    @classmethod
    def seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        return super().seconds(settings, tokens, labels) + backbone_seconds(settings, tokens)

    def make_head(self) -> nn.Module:
        """Build the module that maps B x dimensions text vectors to B x C class scores."""
        return nn.Linear(self.settings.dimensions, self.task.labels)

    def forward(self, batch: Batch) -> Tensor:
        """The head's B x C scores."""
        return self.head(self.encoder(batch)).float()

    def loss(self, batch: Batch) -> Loss:
        return F.cross_entropy(self(batch), batch.classes)

    def probabilities(self, batch: Batch) -> Tensor:
        return self(batch).softmax(-1)

    def adam_without(self, *excluded: nn.Module) -> Optimizer:
        """Adam for all parameters but those of `excluded`."""
        return self.adam(parameter_groups(self, self.settings.backbone_lr, excluded))

    def optimizers(self) -> list[Optimizer]:
        return [self.adam_without()]

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        return {"embeddings": self.apply_to(valid, self.encoder)}
