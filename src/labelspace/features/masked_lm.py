"""Word pieces for methods that use an encoder's masked-language head."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.datasets.resources import Need, Resources
from labelspace.errors import InputError
from labelspace.features.pretrained import LOCAL_ONLY, import_transformers
from labelspace.features.tokens import Pieces, PiecesSpec
from labelspace.files import read_json, write_json

HEAD = "head.safetensors"


class MaskedLMHead(nn.Module):
    """BERT's masked-language head. Its projection onto words is the encoder's input table.

    Calling it applies the steps before that projection: a linear layer, GELU and a layer norm.
    """

    def __init__(self, width: int, vocabulary: int, epsilon: float = 1e-12) -> None:
        super().__init__()
        self.dense = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width, epsilon)
        self.word_bias = nn.Parameter(torch.zeros(vocabulary))

    def forward(self, states: Tensor) -> Tensor:
        return self.norm(F.gelu(self.dense(states)))

    def word_logits(self, states: Tensor, table: Tensor) -> Tensor:
        """Score every word piece at each of N states: N x vocabulary."""
        return F.linear(self(states), table, self.word_bias)


def _copy_head(model: Any) -> MaskedLMHead:
    """Copy a masked-language model's head. One of another form raises a `ValueError`."""
    projection, body = model.get_output_embeddings(), set(model.base_model.modules())
    layers = [layer for layer in model.modules() if layer not in body and layer is not projection]
    (dense,) = (layer for layer in layers if isinstance(layer, nn.Linear))
    (norm,) = (layer for layer in layers if isinstance(layer, nn.LayerNorm))
    table = model.get_input_embeddings().weight
    head = MaskedLMHead(table.shape[1], table.shape[0], norm.eps)
    head.dense, head.norm, head.word_bias = dense, norm, projection.bias

    ids = torch.arange(4)[None]
    ours = head.word_logits(model.base_model(input_ids=ids).last_hidden_state, table)
    if not torch.allclose(ours, model(input_ids=ids).logits, atol=1e-3):
        raise ValueError("its head is not of BERT's form")
    return head


def _pretrained_head(source: Path) -> MaskedLMHead:
    try:
        with torch.random.fork_rng(devices=[]), torch.no_grad():
            model, report = import_transformers().AutoModelForMaskedLM.from_pretrained(
                source,
                attn_implementation="eager",
                dtype=torch.float32,
                output_loading_info=True,
                **LOCAL_ONLY,
            )
            if report["missing_keys"]:
                raise ValueError("its weights lack that head")
            return _copy_head(model.eval())
    except (ValueError, RuntimeError) as error:
        raise InputError(
            f"This method needs an encoder with a masked-language head, and {source} cannot serve: "
            f"{error!s:.200}. Set `encoder` to one such as google-bert/bert-base-uncased."
        ) from error


class MaskedPiecesSpec(PiecesSpec):
    """The settings of `MaskedPieces`."""

    def at(self, folder: Path) -> "MaskedPieces":
        return MaskedPieces(self, folder)


class MaskedPieces(Pieces):
    """`Pieces`, which also stores the encoder's masked-language head and its mask token."""

    def fit(self, texts: Sequence[str], resources: Resources) -> None:
        super().fit(texts, resources)
        source = resources.path(Need("encoder", self.spec.encoder))
        head = _pretrained_head(source)
        tokenizer = import_transformers().AutoTokenizer.from_pretrained(source, **LOCAL_ONLY)
        save_file(
            {name: each.clone() for name, each in head.state_dict().items()}, self.folder / HEAD
        )
        (self.folder / HEAD).chmod((self.folder / "sizes.json").stat().st_mode)
        facts = {"mask": tokenizer.mask_token_id, "epsilon": head.norm.eps}
        write_json(self.folder / "head.json", facts)

    @property
    def mask_id(self) -> int:
        """The id of the token that stands for a hidden word."""
        return int(read_json(self.folder / "head.json")["mask"])

    def head(self) -> MaskedLMHead:
        """A new copy of the pretrained head."""
        epsilon = float(read_json(self.folder / "head.json")["epsilon"])
        head = MaskedLMHead(self.sizes["width"], self.sizes["vocabulary"], epsilon)
        head.load_state_dict(load_file(self.folder / HEAD))
        return head
