"""A pretrained transformer as the first layer of a method: its settings, module and optimiser."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from labelspace.errors import InputError
from labelspace.features.base import Spec
from labelspace.features.tokens import Pieces, PiecesSpec, StatesSpec
from labelspace.methods.base.interface import DEFAULT_ENCODER
from labelspace.methods.base.method import TrainingSettings
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import AttentionDropout, Dropout
from labelspace.nn.fast_paths import FastPathModule
from labelspace.nn.pooling import SelfAttentionPool, pool
from labelspace.training.batches import Batch


class FrozenSettings(TrainingSettings):
    """The settings of a method that reads the cached token states of a frozen transformer."""

    encoder: str = Field(
        DEFAULT_ENCODER,
        description="The transformer: a folder, or a Hugging Face NAME or NAME@REVISION.",
    )
    max_tokens: int = Field(128, ge=3, description="Texts are truncated to this many tokens.")
    pooled: bool = Field(
        False,
        description="Whether to cache only one pooled state per text, which saves disk space. "
        "It applies to a frozen transformer.",
    )
    windows: bool = Field(
        False,
        description="Whether a frozen transformer reads all `max_tokens` tokens of a text, in as "
        "many windows as it needs. Otherwise it stops at its own limit.",
    )
    inner_layers: bool = Field(
        False,
        description="Whether a frozen transformer's token states also get those of its inner "
        "layers. This leaves their mean as it is, and applies only to encoders that pool by it.",
    )

    def states(self) -> StatesSpec:
        """The specification of the featurizer that computes the token states."""
        return StatesSpec.of(self)


class BackboneSettings(FrozenSettings):
    """The settings of a method that contains a `Backbone`."""

    backbone: Literal["frozen", "table", "finetune"] = Field(
        "frozen",
        description="How the transformer is used. `frozen` reads its cached token states, `table` "
        "trains a copy of its input embeddings alone, and `finetune` trains all of it.",
    )
    backbone_lr: PositiveFloat = Field(
        1e-4, description="The transformer's learning rate with `backbone: finetune`."
    )
    dropout: float = Field(0.1, ge=0, lt=1, description="The dropout rate after the transformer.")

    def backbone_input(self) -> Spec:
        """The specification of the featurizer that the backbone reads."""
        if self.backbone == "frozen":
            return self.states()
        use_prefix = self.backbone == "finetune"  # An input table alone was not trained with one.
        return PiecesSpec.of(self, use_prefix=use_prefix)


class EncoderSettings(BackboneSettings):
    """The settings of a method that contains a `TextEncoder`."""

    heads: PositiveInt = Field(
        4, description="Heads of the self-attention layer. It must divide the transformer's width."
    )
    dimensions: PositiveInt = Field(256, description="The size of a text's vector.")


class Backbone(FastPathModule):
    """Maps a batch to its token vectors, B x T x `width`, and the B x T mask of real tokens."""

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
            embeddings = torch.from_numpy(pieces.table())
            self.table = nn.Embedding.from_pretrained(embeddings, freeze=False)
        elif settings.backbone == "finetune":
            self.network = prepare_for_training(pieces.network())

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        values, mask = batch[self.kind].values, batch[self.kind].mask
        if self.network is not None:
            with AttentionDropout() if self.fast_path and self.training else nullcontext():
                return self.network(input_ids=values, attention_mask=mask).last_hidden_state, mask
        return (values if self.table is None else self.table(values)), mask

    def pool(self, tokens: Tensor, mask: Tensor) -> Tensor:
        """Pool B x T x width vectors to B x width, in the way that the encoder was trained to."""
        mode = self.pieces.metadata.pooling
        # An input table has no context to pool by position, and scaled means would not be centred.
        takes_mean = self.table is not None or mode == "mean_sqrt_len_tokens"
        return pool(tokens, mask, "mean" if takes_mean else mode)


def prepare_for_training(network: Any) -> nn.Module:
    """Freeze the pooler, which is not used, and swap in the faster dropout layer."""
    if getattr(network, "pooler", None) is not None:
        network.pooler.requires_grad_(False)
    for layer in list(network.modules()):
        for name, child in layer.named_children():
            if isinstance(child, nn.Dropout):
                setattr(layer, name, Dropout(child.p))
    return network


def keep_first_layers(network: Any, count: int) -> None:
    """Remove all but the first `count` layers of a transformers encoder."""
    depth = network.config.num_hidden_layers
    stacks = [m for m in network.modules() if isinstance(m, nn.ModuleList) and len(m) == depth]
    if not stacks:
        raise InputError(
            f"The layers of a {network.config.model_type} encoder cannot be taken apart. Leave out "
            "the setting `layers`."
        )
    del stacks[0][count:]
    network.config.num_hidden_layers = len(stacks[0])


class TextEncoder(nn.Module):
    """The LSCL paper's encoder: a backbone, self-attention, the mean, dropout and a linear map."""

    def __init__(self, settings: EncoderSettings, task: Task) -> None:
        super().__init__()
        self.backbone = Backbone(settings, task)
        if (width := self.backbone.width) % settings.heads:
            raise InputError(f"The setting `heads` must divide the encoder's width, {width}.")
        self.pool = SelfAttentionPool(width, settings.heads)
        self.dropout = Dropout(settings.dropout)
        self.output = nn.Linear(width, settings.dimensions)

    def forward(self, batch: Batch, views: int = 1) -> Tensor:
        """Encode B texts as (views * B) x dimensions. Each view has its own dropout mask."""
        pooled = self.pool(*self.backbone(batch))
        return self.output(self.dropout(pooled.repeat(views, 1))).float()


def parameter_groups(
    model: nn.Module, backbone_lr: float, excluded: Iterable[nn.Module] = ()
) -> list[dict[str, Any]]:
    """Group a model's trainable parameters for an optimiser.

    Args:
        model: A model that contains a `Backbone`.
        backbone_lr: The learning rate of the transformer, if it is fine-tuned.
        excluded: Submodules whose parameters are left out.
    """
    networks = [m.network for m in model.modules() if isinstance(m, Backbone) and m.network]
    pretrained = [p for network in networks for p in network.parameters() if p.requires_grad]
    taken = {*pretrained, *(p for module in excluded for p in module.parameters())}
    others = [p for p in model.parameters() if p.requires_grad and p not in taken]
    return [{"params": others}, {"params": pretrained, "lr": backbone_lr}]


def backbone_seconds(settings: BackboneSettings, tokens: float) -> float:
    """The training time that the transformer adds on one CPU core, for one of MiniLM's size."""
    return training_seconds(settings, tokens, 600 if settings.backbone == "finetune" else 0)
