"""The text encoder of the LSCL paper, over any pretrained transformer."""

from contextlib import nullcontext
from typing import Any, ClassVar, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.optim import Optimizer

from labelspace.errors import InputError
from labelspace.features.base import Spec
from labelspace.features.tokens import Pieces, PiecesSpec, StatesSpec
from labelspace.methods.base.method import DEFAULT_ENCODER, Method, TrainingSettings
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import AttentionDropout, Dropout
from labelspace.nn.pooling import SelfAttentionPool
from labelspace.training.batches import Batch


class FrozenSettings(TrainingSettings):
    """With `pooled`, only the mean of a text's token states is cached, which saves disk."""

    encoder: str = DEFAULT_ENCODER
    max_tokens: int = Field(128, ge=3)
    pooled: bool = False

    def states(self) -> StatesSpec:
        return StatesSpec(encoder=self.encoder, max_tokens=self.max_tokens, pooled=self.pooled)


class BackboneSettings(FrozenSettings):
    """`backbone` is frozen token states, a trainable copy of the input table, or fine-tuning."""

    backbone: Literal["frozen", "table", "finetune"] = "frozen"
    backbone_lr: PositiveFloat = 1e-4
    dropout: float = Field(0.1, ge=0, lt=1)


class EncoderSettings(BackboneSettings):
    heads: PositiveInt = 4
    dimensions: PositiveInt = 256


class Backbone(nn.Module):
    """A batch to its token vectors, B x T x width, and their mask."""

    tuned = True

    def __init__(self, settings: BackboneSettings, task: Task) -> None:
        super().__init__()
        self.kind = "states" if settings.backbone == "frozen" else "pieces"
        pieces = task.featurizers[self.kind]
        assert isinstance(pieces, Pieces)
        self.pieces = pieces
        self.width = pieces.sizes["table" if settings.backbone == "table" else "width"]
        self.table: nn.Module | None = None
        self.network: nn.Module | None = None
        if settings.backbone == "table":
            self.table = nn.Embedding.from_pretrained(
                torch.from_numpy(pieces.table()), freeze=False
            )
        elif settings.backbone == "finetune":
            self.network = _trainable(pieces.network())

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        values, mask = batch[self.kind].values, batch[self.kind].mask
        if self.network is not None:
            with AttentionDropout() if self.tuned and self.training else nullcontext():
                return self.network(input_ids=values, attention_mask=mask).last_hidden_state, mask
        return (values if self.table is None else self.table(values)), mask


def _trainable(network: Any) -> nn.Module:
    """Leave out the pooler, which token states never reach, and use cheap dropout masks."""
    if getattr(network, "pooler", None) is not None:
        network.pooler.requires_grad_(False)
    for layer in list(network.modules()):
        for name, child in layer.named_children():
            if isinstance(child, nn.Dropout):
                setattr(layer, name, Dropout(child.p))
    return network


class TextEncoder(nn.Module):
    """Token vectors, one self-attention layer, their mean, dropout and a linear map."""

    def __init__(self, settings: EncoderSettings, task: Task) -> None:
        super().__init__()
        self.backbone = Backbone(settings, task)
        if (width := self.backbone.width) % settings.heads:
            raise InputError(f"The setting `heads` must divide the encoder's width, {width}.")
        self.pool = SelfAttentionPool(width, settings.heads)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(width, settings.dimensions)

    def forward(self, batch: Batch, views: int = 1) -> Tensor:
        """(views x B) x dimensions. Each view has a dropout mask of its own."""
        pooled = self.pool(*self.backbone(batch))
        return self.output(self.dropout(pooled.repeat(views, 1))).float()


class TokenMethod(Method):
    """A method with a `Backbone` somewhere in it."""

    Settings: ClassVar[Any] = BackboneSettings
    effort = 15

    @classmethod
    def featurizers(cls, settings: BackboneSettings) -> list[Spec]:
        if settings.backbone == "frozen":
            return [settings.states()]
        return [PiecesSpec(encoder=settings.encoder, max_tokens=settings.max_tokens)]

    @classmethod
    def seconds(cls, settings: BackboneSettings, tokens: float, labels: int) -> float:
        slowdown = 20 if settings.backbone == "finetune" else 1
        return slowdown * super().seconds(settings, tokens, labels)

    def adam_without(self, *others: nn.Module) -> Optimizer:
        """Adam for all but `others`, with a fine-tuned backbone at its own rate."""
        networks = [m.network for m in self.modules() if isinstance(m, Backbone) and m.network]
        slow = [p for network in networks for p in network.parameters() if p.requires_grad]
        taken = {*slow, *(p for other in others for p in other.parameters())}
        rest = [p for p in self.parameters() if p.requires_grad and p not in taken]
        return self.adam([{"params": rest}, {"params": slow, "lr": self.settings.backbone_lr}])

    def optimizers(self) -> list[Optimizer]:
        return [self.adam_without()]
