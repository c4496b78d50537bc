"""A small random BERT, and the part of transformers 2 to 4 that the authors' models expect."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from torch import Tensor, nn
from transformers import BertConfig, BertForMaskedLM, BertTokenizer

from benchmarks.authors.problems import WORDS, Problem

TEXTS = Problem.small([126, 90, 110, 60])
CLASSES = Problem.small([9, 5, 12], [[name] for name in "aaaaaabbbccd"])
"""Twelve texts in four classes of unequal size."""
TIMED_ON = f"{TEXTS.name}, with a random BERT of 2 layers and width 96"
VOCABULARY = 30_522
IMPORT = "from benchmarks.authors.bert import OldBertBase"
"""The line that a patch adds to a file of theirs that needs `OldBertBase`."""


@contextmanager
def small_bert() -> Iterator[str]:
    """A folder with an encoder that has a vocabulary as large as BERT's."""
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefghijklm", *WORDS]
    pieces += [f"[unused{number}]" for number in range(VOCABULARY - len(pieces))]
    sizes = {"hidden_size": 96, "num_hidden_layers": 2, "intermediate_size": 384}
    with tempfile.TemporaryDirectory() as folder:
        BertForMaskedLM(BertConfig.from_dict(sizes)).save_pretrained(folder)
        BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
        yield folder


def config_of(encoder: str, **changes: Any) -> Any:
    return BertConfig.from_pretrained(encoder, attn_implementation="eager", **changes)


class OldBertBase(nn.Module):
    """Stands in for `BertPreTrainedModel`, whose helpers transformers 5 has dropped or changed."""

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    def init_weights(self) -> None:
        for layer in self.modules():
            if isinstance(layer, nn.Linear | nn.Embedding):
                nn.init.normal_(layer.weight, std=0.02)

    def get_extended_attention_mask(self, mask: Tensor, *_: Any) -> Tensor:
        return -1e4 * (1.0 - mask[:, None, None].float())

    def get_head_mask(self, *_: Any) -> None:
        return None
