"""The family of methods that put one logit per node on a transformer, for any kind of corpus."""

from typing import TypeVar

from torch.optim import Optimizer

from labelspace.features.base import Spec
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.nodes import NodeMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import (
    Backbone,
    BackboneSettings,
    backbone_seconds,
    parameter_groups,
)
from labelspace.methods.base.zero_shot import NameAnchors
from labelspace.nn.dropout import Dropout

SettingsT = TypeVar("SettingsT", bound=BackboneSettings)


class PathMethod(NodeMethod[SettingsT]):
    """A `NodeMethod` with a `Backbone`. Write `forward`, which gives B x L logits.

    Attributes:
        name_anchors: What adds the classes without texts, in a method that can.
    """

    Settings = BackboneSettings
    effort = 15

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__(settings, task)
        self.backbone = Backbone(settings, task)
        self.dropout = Dropout(settings.dropout)
        self.name_anchors: NameAnchors | None = None

    @classmethod
    def featurizers(cls, settings: SettingsT) -> list[Spec]:
        return [settings.backbone_input()]

    @classmethod
    def traits(cls, settings: SettingsT) -> Traits:
        return super().traits(settings)._replace(encoder=settings.backbone)

    @classmethod
    def seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        return super().seconds(settings, tokens, labels) + backbone_seconds(settings, tokens)

    def optimizers(self) -> list[Optimizer]:
        return [self.adam(parameter_groups(self, self.settings.backbone_lr))]
