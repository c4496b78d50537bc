"""The parts that HiAGM-TP, HiAGM-LA and HCL-MTC are built from, and a check that they fit."""

from typing import Literal

import psutil
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.errors import InputError
from labelspace.methods.base.hiagm import RCNNSettings
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import Dropout
from labelspace.nn.tree_convolution import TreeConvolution
from labelspace.training.devices import best_device

BYTES_PER_WEIGHT = 24
"""The weight, its gradient and a temporary of it, Adam's two moments, and the best epoch's copy."""
BYTES_PER_ACTIVATION = 100
"""A training step holds about 25 float32 tensors of texts x labels x node size."""


class GraphSettings(RCNNSettings):
    node_dropout: float = Field(
        0.05, ge=0, lt=1, description="The dropout rate on the graph layer's messages."
    )
    gate: Literal["receiver", "sender"] = Field(
        "receiver",
        description="Which node computes a message's gate. `sender` is HCL-MTC's Eq 5 as printed.",
    )
    bias: Literal["direction", "neighbour"] = Field(
        "direction",
        description="Whether the graph layer adds a bias per direction or per neighbour. "
        "`neighbour` is HCL-MTC's Eq 5 as printed.",
    )
    classifier: Literal["flattened", "per_node"] = Field(
        "flattened",
        description="Whether a label's logit reads the vectors of all nodes, or only its own. "
        "`per_node` is HCL-MTC's Eq 7 as printed, and needs far less memory.",
    )

    def graph_layer(
        self, task: Task, size: int, prior: Tensor | None, similarity: bool = False
    ) -> TreeConvolution:
        """Build the graph layer for node vectors of `size`. See `TreeConvolution`."""
        return TreeConvolution(
            task.parents, size, self.node_dropout, prior, similarity, self.gate, self.bias
        )


class PropagationSettings(GraphSettings):
    node_size: PositiveInt = Field(300, description="The size of each node's vector.")


class NodeProjection(nn.Linear):
    """Maps B text vectors to one vector per node and text, L x B x node size, with dropout."""

    def __init__(self, settings: PropagationSettings, labels: int) -> None:
        super().__init__(settings.text_size, labels * settings.node_size)
        self.labels = labels
        self.dropout = Dropout(settings.dropout)

    def forward(self, input: Tensor) -> Tensor:
        nodes = super().forward(input).unflatten(1, (self.labels, -1)).transpose(0, 1)
        return self.dropout(nodes.contiguous()) if self.training else nodes


class NodeClassifier(nn.Module):
    """Maps L x B x `size` node vectors to B x L logits, whose bias starts at `initial_bias`."""

    def __init__(self, settings: GraphSettings, size: int, initial_bias: Tensor) -> None:
        super().__init__()
        self.flattened = settings.classifier == "flattened"
        labels = len(initial_bias)
        width = size * labels if self.flattened else size
        self.weight = nn.Parameter(torch.empty(labels, width).uniform_(-1, 1) / width**0.5)
        self.bias = nn.Parameter(initial_bias.clone())

    def forward(self, nodes: Tensor) -> Tensor:
        if self.flattened:
            return F.linear(nodes.transpose(0, 1).flatten(1), self.weight, self.bias)
        return (nodes * self.weight[:, None].to(nodes.dtype)).sum(-1).T + self.bias


def graph_seconds(settings: GraphSettings, tokens: float, labels: int) -> float:
    """The training time of a graph method on one CPU core, for texts of about 200 words."""
    text_encoder, graph_layer = 20, 0.12 * labels
    classifier = 2.5e-4 * labels**2 if settings.classifier == "flattened" else 0
    return training_seconds(settings, tokens, text_encoder + graph_layer + classifier)


def memory_needed(labels: int, size: int, inputs: int, flattened: bool, batch: int) -> int:
    """The bytes to train `labels` node vectors of `size`, each projected from `inputs` values."""
    weights = labels * size * (inputs + (labels if flattened else 1))
    return BYTES_PER_WEIGHT * weights + BYTES_PER_ACTIVATION * batch * labels * size


def memory_available() -> int:
    """The total memory of the device that training will use, in bytes."""
    device = best_device()
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    return int(psutil.virtual_memory().total)


def check_memory(settings: GraphSettings, task: Task) -> None:
    """Refuse a model that is too large to train, before anything is allocated.

    Raises:
        InputError: If it does not fit. The message names settings with which it does.
    """
    if isinstance(settings, PropagationSettings):
        size, inputs = settings.node_size, settings.text_size
    else:
        size, inputs = settings.text_size, 0
    labels, batch, available = task.labels, settings.batch_size, memory_available()
    needed = memory_needed(labels, size, inputs, settings.classifier == "flattened", batch)
    if needed <= available or task.trained:
        return
    while size > 1 and memory_needed(labels, size, inputs, False, batch) > available / 2:
        size //= 2
    filters = max(size // len(settings.regions), 1)
    smaller = f"node_size: {size}" if inputs else f"filters: {filters}"
    raise InputError(
        f"With {labels:,} labels this model needs about {needed / 1e9:,.0f} GB to train, and "
        f"there are {available / 1e9:,.0f}. It fits with `classifier: per_node` and `{smaller}`."
    )
