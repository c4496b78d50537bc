"""A fine-tuned transformer with a linear head."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.interface import ExportForm, SampleSettings, Traits
from labelspace.methods.base.paths import PathMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import BackboneSettings, backbone_seconds, keep_first_layers
from labelspace.training.batches import Batch
from labelspace.training.stage import Schedule

MINILM_LAYERS = 6
LAYERS_SHARE = 0.95
"""The share of the training time that the layers take. The rest goes to the input table."""


class FineTuneSettings(BackboneSettings, SampleSettings):
    backbone: Literal["frozen", "table", "finetune"] = "finetune"
    calibrate: bool = True
    lr: PositiveFloat = 1e-2
    batch_size: PositiveInt = 32
    epochs: PositiveInt = 4
    schedule: Schedule = "linear"
    text_vector: Literal["mean", "first"] = Field(
        "mean",
        description="The text's vector: the mean of its token states, or the state of [CLS]. A "
        "sentence-transformers encoder's own pooling takes the place of the mean.",
    )
    output: Literal["auto", "sigmoid"] = Field(
        "auto",
        description="`auto` is a softmax if each text has one path. `sigmoid` always gives each "
        "label a sigmoid of its own, as the flat BERT of the hierarchical literature does.",
    )
    layers: PositiveInt | None = Field(
        None,
        description="With `backbone: finetune`, how many of the transformer's first layers to keep "
        "and train. By default it is all of them.",
    )
    priors: bool = Field(
        True,
        description="Whether the labels' prior logits are added. The hierarchical literature's "
        "BERT methods start without them.",
    )
    refit: bool = Field(
        True,
        description="Whether it is trained again when an ensemble that it belongs to is. `false` "
        "saves that time, unless the added texts bring a new label.",
    )

    def trains_again(self) -> bool:
        return self.refit


class FineTune(PathMethod[FineTuneSettings]):
    """A pretrained transformer, the mean of its token states, and a linear head.

    This is the standard way to fine-tune an encoder. With `backbone: frozen` it is the control for
    `tree-anchors`. The logits are

        linear(mean of the token states) + the labels' prior logits

    The loss is cross-entropy over the ends of paths, or binary cross-entropy per label when a text
    can have several.
    """

    def __init__(self, settings: FineTuneSettings, task: Task) -> None:
        super().__init__(settings, task)
        if settings.layers and self.backbone.network is not None:
            keep_first_layers(self.backbone.network, settings.layers)
        self.head = nn.Linear(self.backbone.width, task.labels)
        if not settings.priors:
            self.prior_logits.zero_()

    @classmethod
    def traits(cls, settings: FineTuneSettings) -> Traits:
        export: ExportForm | None = None if settings.backbone == "table" else "token-network"
        return super().traits(settings)._replace(export=export)

    @classmethod
    def seconds(cls, settings: FineTuneSettings, tokens: float, labels: int) -> float:
        left_out = max(1 - (settings.layers or MINILM_LAYERS) / MINILM_LAYERS, 0)
        saved = LAYERS_SHARE * left_out * backbone_seconds(settings, tokens)
        return super().seconds(settings, tokens, labels) - saved

    @property
    def has_sigmoids(self) -> bool:
        return super().has_sigmoids or self.settings.output == "sigmoid"

    def forward(self, batch: Batch) -> Tensor:
        states, mask = self.backbone(batch)
        takes_first = self.settings.text_vector == "first"
        pooled = states[:, 0] if takes_first else self.backbone.pool(states, mask)
        return self.head(self.dropout(pooled)).float() + self.prior_logits
