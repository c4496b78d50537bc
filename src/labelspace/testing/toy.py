"""Small separable corpora, a tiny encoder, and settings that fit them."""

import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from labelspace import TextClassifier
from labelspace.methods import registry

TOPICS = {
    "fruit > apple": ["apple", "cider", "orchard"],
    "fruit > lemon": ["lemon", "sour", "zest"],
    "tool > hammer": ["hammer", "nail", "anvil"],
    "tool > saw": ["saw", "blade", "timber"],
}
FILLER = ["fruit", "tool", "thing", "good", "small", "old", "new", "green", "plain", "heavy"]
SMALL: dict[str, Any] = {
    "epochs": 12,
    "patience": 12,
    "lr": 0.01,
    "backbone_lr": 0.003,
    "batch_size": 16,
    "dimensions": 16,
    "hidden": 16,
    "filters": 8,
    "node_size": 8,
    "bow_size": 32,
    "segments": 1,
    "label_size": 16,
    "centres": 24,
    "slots": 6,
    "channels": 8,
    "episodes": 10,
    "policy_epochs": 2,
    "dropout": 0.05,
    "logit_dropout": 0.05,
    "word_dropout": 0.05,
    "transfer_lr": 0.01,
    "joint": 32,
    "layers": 1,
}
BERT_SIZED = {"lr": 0.003, "warmup_steps": 0}
PER_METHOD: dict[str, dict[str, Any]] = {
    "word-cnn": {"filters": 32},
    "hr-dgcnn": {"lr": 0.003},
    "he-agcrcnn": {"centres": 8},
    "hgclr": {**BERT_SIZED, "graph_heads": 2, "token_heads": 2},
    "hpt": BERT_SIZED,
    "hbgl": {**BERT_SIZED, "label_steps": 5, "label_copies": 8},
}
Data = tuple[list[str], list[Any]]


def corpus(kind: str = "flat", sizes: Sequence[int] = (60, 30, 20, 14), seed: int = 0) -> Data:
    """Texts and labels of a kind: flat, tree, multilabel or multipath."""
    rng, names = np.random.default_rng(seed), list(TOPICS)
    texts: list[str] = []
    labels: list[Any] = []
    for topic in rng.permutation(np.repeat(range(len(sizes)), sizes)):
        several = kind.startswith("multi") and rng.random() < 0.3
        paths = sorted({names[topic], names[(topic + 2 * several) % len(names)]})
        words = [word for path in paths for word in rng.choice(TOPICS[path], 3)]
        texts.append(
            " ".join(rng.permutation([*words, *rng.choice(FILLER[2:], rng.integers(1, 5))]))
        )
        shown = paths if kind in ("tree", "multipath") else [path.split(" > ")[1] for path in paths]
        labels.append(shown if kind.startswith("multi") else shown[0])
    return texts, labels


def make_encoder(folder: Path, with_head: bool = False, width: int = 32) -> Path:
    """A one-layer BERT with random weights, which knows the toy words and the alphabet.

    Args:
        folder: Where to save it.
        with_head: Whether it gets a masked-language head.
        width: The size of its vectors.
    """
    from transformers import BertConfig, BertForPreTraining, BertModel, BertTokenizer

    letters = [*string.ascii_lowercase, *string.digits]
    words = [*(word for each in TOPICS.values() for word in each), *FILLER]
    pieces = [
        "[PAD]",
        "[UNK]",
        "[CLS]",
        "[SEP]",
        "[MASK]",
        *words,
        *letters,
        *(f"##{c}" for c in letters),
    ]
    config = BertConfig(
        vocab_size=len(pieces),
        hidden_size=width,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=width,
        initializer_range=0.15,
    )
    torch.manual_seed(0)
    model: Any = BertModel(config).requires_grad_(False)
    # Mix the tokens evenly, so that [CLS] says what is in the text.
    attention = model.encoder.layer[0].attention
    attention.self.query.weight *= 0.1
    attention.self.value.weight.copy_(torch.eye(width))
    attention.output.dense.weight.copy_(2 * torch.eye(width))
    model.embeddings.position_embeddings.weight *= 0.1
    model.embeddings.token_type_embeddings.weight *= 0.1
    if with_head:
        body, model = model, BertForPreTraining(config)
        model.bert.load_state_dict(body.state_dict())
    model.save_pretrained(folder)
    BertTokenizer(vocab={piece: n for n, piece in enumerate(pieces)}).save_pretrained(folder)
    return folder


def small(name: str, **changes: Any) -> dict[str, Any]:
    """Settings at which a method learns the toy corpus in a moment."""
    return (
        {key: value for key, value in SMALL.items() if registry.method(name).takes(key)}
        | PER_METHOD.get(name, {})
        | changes
    )


def text_methods() -> list[str]:
    """The names of all the methods that learn from the texts themselves."""
    methods = sorted(registry.methods().items())
    return [name for name, each in methods if each.traits(each.settings({})).reads_text]


def kind_for(name: str) -> str:
    """A kind of corpus that the method accepts."""
    accepts = registry.method(name).model.accepts
    return next(kind for kind in ("tree", "flat", "multipath", "multilabel") if kind in accepts)


def fitted(
    name: str,
    encoder: Path,
    kind: str | None = None,
    data: Data | None = None,
    seed: int = 0,
    **changes: Any,
) -> TextClassifier:
    """A `TextClassifier` of this method, fitted on a toy corpus."""
    settings = small(name, **changes)
    model = TextClassifier(name, encoder=str(encoder), settings=settings, refit=False, seed=seed)
    return model.fit(*(data or corpus(kind or kind_for(name))))
