"""What the LSCL methods share: scores are minus distances to one anchor a class."""

from typing import Any, ClassVar

import numpy as np
from pydantic import PositiveFloat
from torch import Tensor

from labelspace.methods.base.flat import LSCL_PAPER, FlatMethod
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.nn.contrastive import LSCLLoss
from labelspace.training.batches import Batch, Examples


class AnchorSettings(EncoderSettings):
    temperature: PositiveFloat = 1.0


class AnchoredMethod(FlatMethod):
    Settings: ClassVar[Any] = AnchorSettings
    paper = LSCL_PAPER

    def loss(self, batch: Batch) -> Tensor:
        return LSCLLoss(self.settings.temperature)(self(batch), batch.classes)

    def probabilities(self, batch: Batch) -> Tensor:
        return (self(batch) / self.settings.temperature).softmax(-1)

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        return super().artifacts(valid) | {"anchors": self.head.anchors.detach().cpu().numpy()}
