"""Label-anchored contrastive learning on a taxonomy.

A label's score falls with the distance from its anchor to the whole text, and from a second
anchor to the text's nearest token. Anchors start at the encoded label names, and each moves
by its own offset plus those of its ancestors.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.paths import PathOutput
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import Backbone, BackboneSettings, TokenMethod
from labelspace.nn import lorentz
from labelspace.nn.dropout import Dropout
from labelspace.nn.pooling import masked_mean
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

TEXTS_SAMPLED = 2000
HASTE = 10
"""Scales and biases are stored this many times smaller, so that Adam moves them faster."""


class TreeAnchors(TokenMethod):
    start: Tensor
    centre: Tensor
    parents: Tensor
    effort = 10

    class Settings(BackboneSettings):
        """`names`, `inherit` and `nearest_token` each switch one idea."""

        calibrate: bool = True
        max_tokens: int = Field(256, ge=3)
        lr: PositiveFloat = 2e-3
        epochs: PositiveInt = 5
        batch_size: PositiveInt = 32
        schedule: Schedule = "linear"
        space: Literal["euclidean", "lorentz"] = "euclidean"
        scale: PositiveFloat = 10.0
        hidden: PositiveInt = 128
        names: bool = True
        inherit: bool = True
        nearest_token: bool = True

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.backbone, self.output = Backbone(settings, task), PathOutput(task)
        width = self.backbone.width
        self.dropout = Dropout(settings.dropout)
        self.adapter = nn.Sequential(
            nn.Linear(width, settings.hidden), nn.ReLU(), nn.Linear(settings.hidden, width, False)
        )
        self.offsets = nn.Parameter(torch.zeros(task.labels, 2, width))
        self.log_scales = nn.Parameter(torch.zeros(2))
        self.bias = nn.Parameter(torch.zeros(task.labels))
        self.register_buffer("start", torch.zeros(task.labels, 2, width))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("parents", task.parents, persistent=False)

    def anchors(self) -> Tensor:
        """L x 2 x width: each label's anchor for the text, and its anchor for tokens."""
        moved: Tensor = self.offsets
        for nodes in self.task.taxonomy.levels[1:] if self.settings.inherit else []:
            rows = torch.from_numpy(nodes).to(self.device)
            moved = moved.index_add(0, rows, moved.index_select(0, self.parents[rows]))
        return self.start + moved

    def closeness(self, x: Tensor, anchors: Tensor) -> Tensor:
        """Minus half the squared distance, without the part that the text has no say in."""
        with torch.autocast(x.device.type, enabled=False):
            if self.settings.space == "euclidean":
                return x @ anchors.T
            far = lorentz.distances(lorentz.exponential_map(x), lorentz.exponential_map(anchors))
            return (1 + anchors.square().sum(-1) - far.float().square()) / 2

    def forward(self, batch: Batch) -> Tensor:
        tokens, mask = self.backbone(batch)
        tokens = self.dropout(tokens - self.centre)
        tokens = tokens + self.adapter(tokens)
        whole, nearest = self.anchors().unbind(1)
        scales = self.settings.scale * (HASTE * self.log_scales).exp()
        logits = scales[0] * self.closeness(F.normalize(masked_mean(tokens, mask).float()), whole)
        if self.settings.nearest_token:
            near = (F.normalize(tokens, dim=-1) @ nearest.T).float()
            near = near.masked_fill(~mask[..., None], -1e4).max(1).values
            logits = logits + scales[1] * near
        return logits + HASTE * self.bias + self.output.start

    def loss(self, batch: Batch) -> Tensor:
        return self.output.loss(self(batch), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        return self.output.probabilities(self(batch))

    @torch.no_grad()
    def place_anchors(self, train: Examples, rng: np.random.Generator) -> None:
        tree, few = self.task.taxonomy, train.take(rng.permutation(len(train))[:TEXTS_SAMPLED])
        pooled = self.apply_to(few, lambda batch: masked_mean(*self.backbone(batch)))
        self.centre.copy_(torch.from_numpy(pooled.mean(0)))
        if self.settings.names:
            words = list(map(tree.words, range(len(tree))))
            names = torch.from_numpy(self.backbone.pieces.states(words, True).values).float()
            self.start.copy_(F.normalize(names - names.mean(0))[:, None])
        if tree.multi:  # Start each label at its training odds.
            found = torch.from_numpy(self.apply_to(few, self)) - self.output.start.cpu()
            self.bias.sub_((found.logsumexp(0) - np.log(len(few))).to(self.device) / HASTE)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        with trainer.autocast():
            self.place_anchors(train, trainer.reseed("anchors"))
        super().fit(train, valid, trainer)
