"""A pretrained encoder, the mean of its token states, and a linear head: the plain control."""

from typing import Literal

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.paths import PathOutput
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import Backbone, BackboneSettings, TokenMethod
from labelspace.nn.dropout import Dropout
from labelspace.nn.pooling import masked_mean
from labelspace.training.batches import Batch
from labelspace.training.stage import Schedule


class FineTune(TokenMethod):
    effort = 40

    class Settings(BackboneSettings):
        backbone: Literal["frozen", "table", "finetune"] = "finetune"
        calibrate: bool = True
        lr: PositiveFloat = 1e-2
        batch_size: PositiveInt = 32
        epochs: PositiveInt = 4
        schedule: Schedule = "linear"

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.backbone, self.output = Backbone(settings, task), PathOutput(task)
        self.dropout = Dropout(settings.dropout)
        self.head = nn.Linear(self.backbone.width, task.labels)

    def forward(self, batch: Batch) -> Tensor:
        pooled = self.dropout(masked_mean(*self.backbone(batch)))
        return self.head(pooled).float() + self.output.start

    def loss(self, batch: Batch) -> Tensor:
        return self.output.loss(self(batch), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        return self.output.probabilities(self(batch))
