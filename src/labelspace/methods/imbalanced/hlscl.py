"""HLSCL: texts are contrasted with one learned point a class, on the Lorentz hyperboloid."""

import numpy as np
from pydantic import PositiveFloat
from torch import nn
from torch.optim import Optimizer

from labelspace.methods.base.anchored import AnchoredMethod, AnchorSettings
from labelspace.nn import lorentz
from labelspace.nn.anchors import LorentzAnchors
from labelspace.training.batches import Examples


class HLSCL(AnchoredMethod):
    class Settings(AnchorSettings):
        anchor_lr: PositiveFloat = 0.1

    def make_head(self) -> nn.Module:
        return LorentzAnchors(self.task.labels, self.settings.dimensions)

    def optimizers(self) -> list[Optimizer]:
        return [self.adam_without(self.head), self.head.optimizer(self.settings.anchor_lr)]

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        """Texts and anchors in the Poincaré ball."""
        texts = self.apply_to(
            valid, lambda batch: lorentz.to_poincare(lorentz.exponential_map(self.encoder(batch)))
        )
        anchors = lorentz.to_poincare(self.head.anchors.detach()).cpu().numpy()
        return {"embeddings": texts, "anchors": anchors}
