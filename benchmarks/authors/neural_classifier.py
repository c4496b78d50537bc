"""Tencent's NeuralClassifier, for `hmcn`. It is another implementation, and not the authors' own.

Its text encoder is an RNN, so the blocks and heads are compared on the output of ours.
"""

import os
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from benchmarks.authors.checkout import Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours, Problem

REPOSITORY = Repository(
    "Tencent/NeuralNLP-NeuralClassifier",
    "3d4ddffa6304da32c25f74001c0c056922c4ba22",
    files=("conf/train.hmcn.json",),
)


class _Encoder(nn.Module):
    """Our encoder in the place of their RNN, whose states they average."""

    def __init__(self, bow: nn.Module) -> None:
        super().__init__()
        self.bow = bow

    def forward(self, ids: Tensor, lengths: Tensor) -> tuple[Tensor, None]:
        return self.bow(ids, lengths)[:, None] * lengths[:, None, None], None


def _their_model(ours: Ours) -> Any:
    levels, bow = ours.tree.levels, ours.settings.bow(ours.model.task)
    reader: Any = import_module("config")
    config = reader.Config(config_file=Path(reader.__file__).parent / REPOSITORY.files[0])
    config.device, config.feature.token_pretrained_file = "cpu", ""
    config.log.logger_file = os.devnull
    config.TextRNN.hidden_dimension, config.TextRNN.bidirectional = bow.width, False
    sizes = [0] + [ours.settings.hidden] * len(levels)
    config.HMCN.hierarchical_depth = config.HMCN.global2local = sizes
    dataset = SimpleNamespace(token_map=[0], char_map=[0], VOCAB_PADDING=0, model_mode="eval")
    dataset.label_map, dataset.hierarchy_classes = ours.tree.names, list(map(len, levels))
    model = import_module("model.classification.hmcn").HMCN(dataset, config)
    model.token_embedding, model.rnn = nn.Identity(), _Encoder(bow)
    for head in model.local_layers:
        head[2] = nn.Identity()  # A departure of ours: local heads have no batch normalisation.
    return model


def _convert(weights: Weights, levels: int) -> Weights:
    prefixes = {"rnn.": "", "global_layers.": "blocks.", "linear.": "global_head."}
    for level in range(levels):
        prefixes[f"local_layers.{level}.0."] = f"local_heads.{level}.0."
        prefixes[f"local_layers.{level}.3."] = f"local_heads.{level}.2."
    return renamed(weights, prefixes)


def measure(method: str, timed: bool, seeds: int) -> Row:
    settings = {"hidden": 6, "bow_size": 5, "region": 3, "segments": 2, "violation": 0}
    ours = Ours("hmcn", settings, Problem.small([9, 5, 12]))
    model, batch, theirs = ours.model, ours.batch(), _their_model(ours)
    perturb(theirs)
    texts = {"doc_token": batch["words"].values, "doc_token_len": batch["words"].lengths}
    criterion = import_module("model.loss").ClassificationLoss(0, loss_type="BCEWithLogitsLoss")
    to_our_order = np.concatenate(ours.tree.levels).argsort()

    def their_logits() -> Tensor:
        overall, local, _ = theirs(texts)
        return torch.stack([overall, local[:, to_our_order]])

    def their_loss() -> Tensor:
        overall, local = (criterion(each, batch.targets, False, True) for each in their_logits())
        return overall + local

    return compare(
        Side(model, lambda: torch.stack(model(batch)), lambda: model.loss(batch)),
        Side(theirs, their_logits, their_loss),
        lambda weights: _convert(weights, ours.tree.depth),
    )
