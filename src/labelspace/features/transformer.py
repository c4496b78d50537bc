"""A transformer as a featurizer stores it: its tokenizer, its weights, and its token states.

Nothing here can run or fetch anything on a folder's say-so. Only three fixed file names are
read, remote code is off, and the attention code is named explicitly, since a name in
`config.json` can make transformers download a kernel.
"""

import shutil
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, load_model, save_model
from tokenizers import Tokenizer, normalizers
from torch import Tensor, nn

from labelspace.exported.windows import Windows
from labelspace.features.frozen_bert import FrozenBert, is_supported
from labelspace.features.inner_layers import with_inner_layers
from labelspace.features.pretrained import (
    LOCAL_ONLY,
    import_transformers,
    model_class,
    open_pretrained,
)
from labelspace.features.sentence_modules import SentenceModules
from labelspace.files import read_json
from labelspace.nn.onednn import MIN_ROWS, onednn_linear
from labelspace.training.devices import best_device

TOKENS_PER_PASS = 2048
RESERVED_POSITIONS = 2
"""RoBERTa's table of positions is longer than its longest text by this many."""

Network = Callable[[Sequence[Tensor]], list[Tensor]]
"""Maps batches of B x T unpadded ids, each with its own B and T, to B x T x width states."""


def store(
    source: Path,
    folder: Path,
    max_tokens: int,
    prefix: str,
    modules: SentenceModules,
    in_windows: bool,
) -> tuple[dict[str, int], Windows | None]:
    """Copy a pretrained encoder into a featurizer's folder.

    Args:
        source: The encoder's Hugging Face folder.
        folder: Receives `config.json`, `model.safetensors` and `tokenizer.json`.
        max_tokens: Where the stored tokenizer cuts a text, unless the encoder's limit is lower.
        prefix: What will be put before each text. It does not count towards `max_tokens`.
        modules: Their length and lower-casing, if they declare any, go into the tokenizer.
        in_windows: Whether texts are cut at `max_tokens` even beyond the encoder's limit.

    Returns:
        The `width` of a token state, and the `vocabulary` and `table` width of the input table.
        Then the windows, if a text can be longer than the encoder's limit.
    """
    model, tokenizer = open_pretrained(source)
    folder.mkdir(parents=True, exist_ok=True)
    model.config.to_json_file(folder / "config.json")
    save_model(model, str(folder / "model.safetensors"))
    shutil.copymode(folder / "config.json", folder / "model.safetensors")  # It was written as 0600.

    prefix_tokens = len(tokenizer.tokenize(prefix.strip()))
    limit = wanted = max_tokens + prefix_tokens
    positions = getattr(model.config, "max_position_embeddings", -1)
    if modules.declared:
        limit = min(limit, modules.length or tokenizer.model_max_length)
    if positions > 0:
        uses_all = modules.declared and not _skips_positions(model, positions)
        limit = min(limit, positions if uses_all else positions - RESERVED_POSITIONS)
    backend = tokenizer.backend_tokenizer
    if modules.lower_case:
        steps = [normalizers.Lowercase(), backend.normalizer]
        backend.normalizer = normalizers.Sequence([step for step in steps if step is not None])
    backend.no_padding()
    backend.enable_truncation(wanted if in_windows else limit)
    backend.save(str(folder / "tokenizer.json"))
    vocabulary, table_width = model.get_input_embeddings().weight.shape
    sizes = {"width": model.config.hidden_size, "vocabulary": vocabulary, "table": table_width}
    if not in_windows or limit == wanted:
        return sizes, None
    is_special = backend.encode("a").special_tokens_mask
    head, tail = is_special.index(0) + prefix_tokens, is_special[::-1].index(0)
    return sizes, Windows(limit, head, tail, {"cls": 0, "lasttoken": -1}.get(modules.pooling))


def _skips_positions(model: nn.Module, positions: int) -> bool:
    """Whether the table of positions has a row for padding, as RoBERTa's has."""
    tables = (layer for layer in model.modules() if isinstance(layer, nn.Embedding))
    return any(t.num_embeddings == positions and t.padding_idx is not None for t in tables)


def load_tokenizer(folder: Path) -> Tokenizer:
    """The tokenizer that `store` put in `folder`."""
    return Tokenizer.from_file(str(folder / "tokenizer.json"))


def load_network(folder: Path) -> Any:
    """A new copy of the network that `store` put in `folder`."""
    library = import_transformers()
    config = library.AutoConfig.from_pretrained(folder, **LOCAL_ONLY)
    attention = "sdpa" if library.MODEL_MAPPING[type(config)]._supports_sdpa else "eager"
    with torch.random.fork_rng(devices=[]):
        network = model_class(config).from_config(
            config, trust_remote_code=False, attn_implementation=attention
        )
    load_model(network, folder / "model.safetensors")
    return network


class TokenStates(nn.Module):
    """Maps B x T unpadded word-piece ids to a transformers network's B x T x width states.

    With `inner_layers`, they go through `with_inner_layers`.
    """

    def __init__(self, network: Any, inner_layers: bool = False) -> None:
        super().__init__()
        self.network, self.inner_layers = network, inner_layers

    def forward(self, ids: Tensor) -> Any:
        if not self.inner_layers:
            return self.network(input_ids=ids).last_hidden_state
        output = self.network(input_ids=ids, output_hidden_states=True)
        return with_inner_layers(output.last_hidden_state, output.hidden_states[:-1])


def load_frozen(folder: Path, inner_layers: bool = False) -> Network:
    """That network, frozen and on the best device. `TokenStates` describes `inner_layers`."""
    config, device = read_json(folder / "config.json"), best_device()
    if is_supported(config):
        stored = load_file(folder / "model.safetensors")
        weights = {name: each.to(device, copy=True) for name, each in stored.items()}
        return FrozenBert(config, weights, inner_layers)
    network = TokenStates(load_network(folder), inner_layers).eval().to(device)
    return lambda batches: list(map(network, batches))


def mean_piece_vectors(table: np.ndarray, tokenizer: Tokenizer, texts: Sequence[str]) -> np.ndarray:
    """Average the input vectors of each text's word pieces.

    Args:
        table: The input vectors, vocabulary x width.
        tokenizer: Splits the texts. Special tokens are left out.
        texts: N words or phrases.

    Returns:
        An N x width array.
    """
    encoded = tokenizer.encode_batch(list(texts), add_special_tokens=False)
    return np.stack([table[each.ids].sum(0) / max(len(each.ids), 1) for each in encoded])


def _passes(lengths: np.ndarray) -> Iterator[list[list[int]]]:
    """Divide texts among forward passes, and each pass's texts among batches of equal length.

    >>> list(_passes(np.array([3, 5, 3, 5000])))
    [[[0, 2], [1]], [[3]]]
    """
    order = np.argsort(lengths, kind="stable")
    numbers = (lengths[order].cumsum() - 1) // TOKENS_PER_PASS
    for rows in np.split(order, np.flatnonzero(np.diff(numbers)) + 1) if len(order) else []:
        yield [list(batch) for _, batch in groupby(rows.tolist(), lengths.item)]


@torch.inference_mode()
def token_states(
    network: Network, pieces: Sequence[np.ndarray], pool: nn.Module | None
) -> list[np.ndarray]:
    """Run the network without padding, which would take time and gain nothing.

    Args:
        network: The result of `load_frozen`.
        pieces: The word-piece ids of each text.
        pool: Turns B x T x width states into B x 1 x width, or None to keep every token's.

    Returns:
        Each text's last-layer states in float16: tokens x width, or 1 x width if pooled.
    """
    lengths, device = np.array([len(ids) for ids in pieces]), best_device()
    states: dict[int, np.ndarray] = {}
    for batches in _passes(lengths):
        ids = [torch.from_numpy(np.stack([pieces[row] for row in rows])) for rows in batches]
        fast_layers = onednn_linear(sum(map(torch.numel, ids)) >= MIN_ROWS)
        with fast_layers, torch.autocast(device.type, enabled=False):
            outputs = network([each.to(device, torch.long) for each in ids])
        for rows, hidden in zip(batches, outputs, strict=True):
            hidden = pool(hidden) if pool else hidden
            states.update(zip(rows, hidden.half().cpu().numpy(), strict=True))
    return [states[row] for row in range(len(pieces))]
