"""ELSCL: texts are contrasted with one learned vector a class, in Euclidean space."""

from typing import Any, ClassVar, Literal

from torch import nn

from labelspace.methods.base.anchored import AnchoredMethod, AnchorSettings
from labelspace.nn.anchors import EuclideanAnchors


class EuclideanSettings(AnchorSettings):
    """`distance: l1` is the paper's Eq 6 as printed."""

    distance: Literal["l2", "l1"] = "l2"


class ELSCL(AnchoredMethod):
    Settings: ClassVar[Any] = EuclideanSettings

    def make_head(self) -> nn.Module:
        p = 2 if self.settings.distance == "l2" else 1
        return EuclideanAnchors(self.task.labels, self.settings.dimensions, p)
