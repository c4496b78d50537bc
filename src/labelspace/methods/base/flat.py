"""Methods for one class a text, on the LSCL paper's encoder."""

from typing import Any, ClassVar

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import EncoderSettings, TextEncoder, TokenMethod
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss

LSCL_PAPER = "Khalid et al. 2024"


class FlatMethod(TokenMethod):
    """The shared encoder, a head (linear unless `make_head` is overridden) and cross-entropy."""

    Settings: ClassVar[Any] = EncoderSettings
    accepts = ("flat",)

    def __init__(self, settings: EncoderSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.encoder = TextEncoder(settings, task)
        self.head: Any = self.make_head()

    def make_head(self) -> nn.Module:
        return nn.Linear(self.settings.dimensions, self.task.labels)

    def forward(self, batch: Batch) -> Tensor:
        return self.head(self.encoder(batch)).float()

    def loss(self, batch: Batch) -> Loss:
        return F.cross_entropy(self(batch), batch.classes)

    def probabilities(self, batch: Batch) -> Tensor:
        return self(batch).softmax(-1)

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        return {"embeddings": self.apply_to(valid, self.encoder)}
