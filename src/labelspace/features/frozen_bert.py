"""The forward pass of a frozen BERT or MPNet, which most sentence encoders are.

It gives the states that transformers gives. Importing that library takes about 3 seconds, which is
half the time to a first answer. And here texts of any lengths share each matrix product, without
padding.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from labelspace.features.inner_layers import with_inner_layers

MPNET_PADDING_ID = 1
MPNET_NAMES = {
    "attn.q.": "self.query.",
    "attn.k.": "self.key.",
    "attn.v.": "self.value.",
    "attn.o.": "output.dense.",
    "attention.LayerNorm.": "attention.output.LayerNorm.",
}
"""BERT's names for the tensors that MPNet names differently."""


def is_supported(config: Mapping[str, Any]) -> bool:
    """Whether a `config.json` describes a network that `FrozenBert` computes."""
    return (
        config.get("model_type") in ("bert", "mpnet")
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


def _bert_name(name: str) -> str:
    for own, berts in MPNET_NAMES.items():
        name = name.replace(own, berts)
    return name


def distance_buckets(length: int) -> Tensor:
    """MPNet's bucket for each pair of a query's and a key's position, length x length.

    Each direction has 16. Distances below 8 have their own, and the rest grow geometrically to 128.

    >>> distance_buckets(3).tolist()
    [[0, 17, 18], [1, 0, 17], [2, 1, 0]]
    """
    offsets = torch.arange(length) - torch.arange(length)[:, None]
    distances = offsets.abs()
    far = 8 + ((distances.clamp(min=8) / 8).log() / math.log(128 / 8) * 8).long()
    return 16 * (offsets > 0) + torch.where(distances < 8, distances, far.clamp(max=15))


class FrozenBert:
    """Maps batches of B x T word-piece ids, without padding, to their B x T x width states.

    Each batch has its own B and T. Only attention sees them apart: the other layers take all N
    tokens as one N x width matrix.

    Args:
        config: The content of its `config.json`.
        weights: The tensors of a transformers `BertModel` or `MPNetModel`, by name.
        inner_layers: Whether the states go through `with_inner_layers`.
    """

    def __init__(
        self, config: Mapping[str, Any], weights: Mapping[str, Tensor], inner_layers: bool = False
    ) -> None:
        self.inner_layers = inner_layers
        self.config, self.is_mpnet = config, config["model_type"] == "mpnet"
        self.weights = {_bert_name(name): tensor for name, tensor in weights.items()}

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])

    def _output(self, name: str, hidden: Tensor, residual: Tensor) -> Tensor:
        return self._norm(name, self._linear(f"{name}.dense", hidden).add_(residual))

    def _embed(self, ids: Tensor) -> Tensor:
        def table(name: str) -> Tensor:
            return self.weights[f"embeddings.{name}_embeddings.weight"]

        if not self.is_mpnet:
            return table("word")[ids] + table("token_type")[0] + table("position")[: ids.shape[1]]
        counted = ids != MPNET_PADDING_ID  # A text can spell out the padding token.
        positions = MPNET_PADDING_ID + counted.cumsum(1) * counted
        return table("word")[ids] + table("position")[positions]

    def _attention_bias(self, length: int) -> Tensor | None:
        """What MPNet adds to the attention scores of every layer, 1 x heads x T x T."""
        if not self.is_mpnet:
            return None
        table = self.weights["encoder.relative_attention_bias.weight"]
        return table.T[None, :, distance_buckets(length).to(table.device)].contiguous()

    def _attention(
        self, name: str, x: Tensor, batches: Sequence[Tensor], biases: Sequence[Tensor | None]
    ) -> Tensor:
        heads = (self.config["num_attention_heads"], -1)
        queries, keys, values = (
            _unpack(self._linear(f"{name}.{part}", x).unflatten(1, heads), batches)
            for part in ("query", "key", "value")
        )
        attended = (
            F.scaled_dot_product_attention(
                query.transpose(1, 2), key.transpose(1, 2), value.transpose(1, 2), bias
            )
            for query, key, value, bias in zip(queries, keys, values, biases, strict=True)
        )
        return torch.cat([each.transpose(1, 2).reshape(-1, x.shape[1]) for each in attended])

    def __call__(self, batches: Sequence[Tensor]) -> list[Tensor]:
        x = self._norm("embeddings", torch.cat([self._embed(ids).flatten(0, 1) for ids in batches]))
        biases = [self._attention_bias(ids.shape[1]) for ids in batches]
        inputs = []
        for number in range(self.config["num_hidden_layers"]):
            if self.inner_layers:
                inputs.append(_unpack(x, batches))
            name = f"encoder.layer.{number}"
            attended = self._attention(f"{name}.attention.self", x, batches, biases)
            x = self._output(f"{name}.attention.output", attended, x)
            hidden = F.gelu(self._linear(f"{name}.intermediate.dense", x))
            x = self._output(f"{name}.output", hidden, x)
        last = _unpack(x, batches)
        return list(map(with_inner_layers, last, zip(*inputs, strict=True))) if inputs else last


def _unpack(x: Tensor, batches: Sequence[Tensor]) -> list[Tensor]:
    """Divide N x ... rows among the batches that their tokens came from, each B x T x ...."""
    parts = x.split([ids.numel() for ids in batches])
    return [part.unflatten(0, ids.shape) for part, ids in zip(parts, batches, strict=True)]
