"""The forward pass of a frozen BERT, which most small sentence encoders are.

It gives the states that transformers gives. Importing that library takes about 3 seconds, which is
half the time to a first answer.
"""

from collections.abc import Mapping
from typing import Any

from torch import Tensor
from torch.nn import functional as F


def is_plain_bert(config: Mapping[str, Any]) -> bool:
    """Whether a `config.json` describes the network that `FrozenBert` computes."""
    return (
        config.get("model_type") == "bert"
        and config.get("hidden_act") == "gelu"
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
    )


class FrozenBert:
    """Maps B x T word-piece ids, without padding, to B x T x width states.

    Args:
        config: The content of its `config.json`.
        weights: The tensors of a transformers `BertModel`, by name.
    """

    def __init__(self, config: Mapping[str, Any], weights: Mapping[str, Tensor]) -> None:
        self.config, self.weights = config, weights

    def _linear(self, name: str, x: Tensor) -> Tensor:
        return F.linear(x, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, x: Tensor) -> Tensor:
        weight, bias = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return F.layer_norm(x, weight.shape, weight, bias, self.config["layer_norm_eps"])

    def _output(self, name: str, hidden: Tensor, residual: Tensor) -> Tensor:
        return self._norm(name, self._linear(f"{name}.dense", hidden) + residual)

    def _layer(self, name: str, x: Tensor) -> Tensor:
        query, key, value = (
            self._linear(f"{name}.attention.self.{part}", x)
            .unflatten(-1, (self.config["num_attention_heads"], -1))
            .transpose(1, 2)
            for part in ("query", "key", "value")
        )
        attended = F.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        x = self._output(f"{name}.attention.output", attended, x)
        hidden = F.gelu(self._linear(f"{name}.intermediate.dense", x))
        return self._output(f"{name}.output", hidden, x)

    def __call__(self, ids: Tensor) -> Tensor:
        words, types, positions = (
            self.weights[f"embeddings.{table}_embeddings.weight"]
            for table in ("word", "token_type", "position")
        )
        x = self._norm("embeddings", F.embedding(ids, words) + types[0] + positions[: ids.shape[1]])
        for number in range(self.config["num_hidden_layers"]):
            x = self._layer(f"encoder.layer.{number}", x)
        return x
