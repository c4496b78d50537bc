"""The encoders that a recipe chooses from, what each costs, and how fast this machine is."""

import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from labelspace.datasets.resources import Need, Resources, user_cache
from labelspace.files import read_json
from labelspace.methods.base.interface import DEFAULT_ENCODER

TOKENS_TIMED, TIMINGS = 512, 32
BLOCKS_PER_ENCODER = 13
"""The whole encoder takes this many times as long as one of its six feed-forward blocks."""
BASE_COST = 6.0


class Encoder(NamedTuple):
    """A pretrained encoder.

    Attributes:
        name: A Hugging Face name, or a folder.
        cost: Its time per token, as a multiple of all-MiniLM-L6-v2's.
        width: The size of a token's state.
    """

    name: str
    cost: float
    width: int

    @property
    def is_available(self) -> bool:
        """Whether it is on disk or may be downloaded."""
        from huggingface_hub import constants, try_to_load_from_cache

        if not constants.HF_HUB_OFFLINE or _folder(self.name).is_dir():
            return True
        cached = (try_to_load_from_cache(self.name, f) for f in ("config.json", "tokenizer.json"))
        return all(isinstance(path, str) for path in cached)


SMALL = Encoder(DEFAULT_ENCODER, 1, 384)
LARGE = Encoder("sentence-transformers/all-mpnet-base-v2", BASE_COST, 768)
MULTILINGUAL = Encoder("sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", 2, 384)
LARGE_MULTILINGUAL = Encoder("FacebookAI/xlm-roberta-base", BASE_COST, 768)
"""It was not trained to give sentence vectors, so it is only used for fine-tuning."""


def _folder(name: str) -> Path:
    return Resources(user_cache()).path(Need("encoder", name))


def named(name: str) -> Encoder:
    """A user's encoder. If its `config.json` is not on disk, it counts as large as BERT-base."""
    for known in (SMALL, LARGE, MULTILINGUAL, LARGE_MULTILINGUAL):
        if name == known.name:
            return known
    name = str(Path(name).absolute()) if Path(name).is_dir() else name
    with suppress(OSError, ValueError, KeyError, TypeError):
        config = read_json(_folder(name) / "config.json")
        layers, width = config["num_hidden_layers"], config["hidden_size"]
        return Encoder(name, layers / 6 * (width / 384) ** 1.6, width)
    return Encoder(name, BASE_COST, 768)


def seconds_per_token() -> float:
    """Estimate one CPU core's time to run all-MiniLM-L6-v2, from one of its feed-forward blocks."""
    import torch
    from torch.nn import functional as F

    from labelspace.nn.onednn import onednn_linear

    threads, times = torch.get_num_threads(), []
    tokens, weights = torch.ones(TOKENS_TIMED, 384), torch.ones(1536, 384)
    torch.set_num_threads(1)
    try:
        with torch.inference_mode(), onednn_linear(True):
            for _ in range(TIMINGS):
                started = time.thread_time()
                F.linear(F.gelu(F.linear(tokens, weights)), weights.view(384, 1536))
                times.append(time.thread_time() - started)
    finally:
        torch.set_num_threads(threads)
    return BLOCKS_PER_ENCODER * min(times) / TOKENS_TIMED
