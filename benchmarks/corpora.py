"""The benchmarks' texts and encoder: the real ones where they are in place, else stand-ins."""

import string
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from labelspace.datasets.download import fetch
from labelspace.datasets.resources import Need, Resources
from labelspace.datasets.sources import source_of
from labelspace.errors import InputError
from labelspace.methods.base.method import DEFAULT_ENCODER

RESOURCES = Resources(Path("resources"))
SHAPES = {"wos-sample": (200, 7, 134), "emotion": (19, 0, 6)}
"""Each set's mean words a text, parents and leaves."""


class Sample(NamedTuple):
    name: str
    texts: list[str]
    labels: list[str]
    encoder: str


def made_up(
    texts: int, mean_words: int, leaves: int, lexicon: list[str]
) -> tuple[list[str], np.ndarray]:
    """Texts of Zipf-distributed words, a fifth of which depend on the text's class."""
    rng, words = np.random.default_rng(0), np.array(lexicon, dtype=object)
    classes, lengths = (
        rng.integers(leaves, size=texts),
        1 + rng.gamma(4, mean_words / 4, texts).astype(int),
    )
    ranks = (len(words) ** rng.random(lengths.sum())).astype(int)
    ranks += (rng.random(len(ranks)) < 0.2) * 97 * np.repeat(classes, lengths)
    return [
        " ".join(each) for each in np.split(words[ranks % len(words)], lengths.cumsum()[:-1])
    ], classes


def invented_words(count: int) -> list[str]:
    letters = np.random.default_rng(0).choice(list(string.ascii_lowercase), (count, 6))
    return ["".join(word) for word in letters]


def encoder() -> str:
    """all-MiniLM-L6-v2, or with no network a model of its shape with random weights."""
    try:
        fetch(source_of(Need("encoder", DEFAULT_ENCODER), []), RESOURCES.root)
    except InputError:
        from transformers import BertConfig, BertModel, BertTokenizer

        folder = RESOURCES.path(Need("encoder", "random-minilm"))
        pieces = [
            "[PAD]",
            "[UNK]",
            "[CLS]",
            "[SEP]",
            "[MASK]",
            *dict.fromkeys(invented_words(30_000)),
        ]
        BertModel(
            BertConfig(hidden_size=384, num_hidden_layers=6, intermediate_size=1536)
        ).save_pretrained(folder)
        BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
        return folder.name
    return DEFAULT_ENCODER


def sample(name: str, encoder_name: str) -> Sample:
    """The set in random order."""
    table = RESOURCES.root / "subsets" / "splits" / f"{name}.parquet"
    if table.exists():
        rows = pq.read_table(table)
        stored = rows.take(np.random.default_rng(0).permutation(len(rows))).to_pydict()
        return Sample(
            name, stored["text"], [labels[0] for labels in stored["labels"]], encoder_name
        )
    from tokenizers import Tokenizer

    known = Tokenizer.from_file(
        str(RESOURCES.path(Need("encoder", encoder_name)) / "tokenizer.json")
    ).get_vocab()
    mean_words, parents, leaves = SHAPES[name]
    texts, classes = made_up(8192, mean_words, leaves, sorted(filter(str.isalpha, known)))
    return Sample(
        f"made-up texts like {name}",
        texts,
        [f"p{n % parents} > c{n}" if parents else f"c{n}" for n in classes],
        encoder_name,
    )
