"""Label-anchored contrastive learning on a taxonomy.

A label's score falls with the distance from its anchor to the whole text, and from a second
anchor to the text's nearest token. Anchors start at the encoded label names and the class means,
and each moves by its own offset plus those of its ancestors.
"""

from typing import Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.paths import PathOutput
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import Backbone, BackboneSettings, TokenMethod
from labelspace.nn import lorentz
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import masked_mean
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss, Schedule
from labelspace.training.trainer import Trainer

TEXTS_FOR_MEANS = 20_000


class TreeAnchors(TokenMethod):
    start: Tensor
    centre: Tensor
    parents: Tensor

    class Settings(BackboneSettings):
        """`names`, `means`, `inherit`, `nearest_token` and `siblings` each switch one idea."""

        calibrate: bool = True
        max_tokens: int = Field(256, ge=3)
        epochs: PositiveInt = 8
        batch_size: PositiveInt = 32
        schedule: Schedule = "linear"
        space: Literal["euclidean", "lorentz"] = "euclidean"
        scale: PositiveFloat = 10.0
        hidden: PositiveInt = 128
        names: bool = True
        means: bool = True
        inherit: bool = True
        nearest_token: bool = True
        siblings: NonNegativeFloat = 0.0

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
        """Minus half the squared distance, plus what makes it 0 at the origin."""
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
        scales = self.settings.scale * (10 * self.log_scales).exp()
        logits = scales[0] * self.closeness(F.normalize(masked_mean(tokens, mask).float()), whole)
        if self.settings.nearest_token:
            near = (F.normalize(tokens, dim=-1) @ nearest.T).float()
            near = near.masked_fill(~mask[..., None], -1e4).max(1).values
            logits = logits + scales[1] * near
        return logits + 10 * self.bias + self.output.start

    def loss(self, batch: Batch) -> Loss:
        logits = self(batch)
        terms = {"labels": self.output.loss(logits, batch.targets)}
        if self.settings.siblings:
            family = (batch.targets @ (self.parents[:, None] == self.parents).float() > 0) & (
                batch.targets == 0
            )
            rivals = (
                logits[:, None]
                .masked_fill(~(family[:, None] & (self.parents[:, None] == self.parents)), -1e4)
                .logsumexp(-1)
            )
            terms["siblings"] = (
                self.settings.siblings * (F.softplus(rivals - logits) * batch.targets).sum(1).mean()
            )
        return terms

    def probabilities(self, batch: Batch) -> Tensor:
        return self.output.probabilities(self(batch))

    @torch.no_grad()
    def place_anchors(self, train: Examples, rng: np.random.Generator) -> None:
        tree, settings = self.task.taxonomy, self.settings
        rows = rng.permutation(len(train))[:TEXTS_FOR_MEANS]
        few = train if len(rows) == len(train) else train.take(rows)
        pooled = self.apply_to(few, lambda batch: masked_mean(*self.backbone(batch)))
        centre = pooled.mean(0)
        self.centre.copy_(torch.from_numpy(centre))
        start = torch.zeros(self.start.shape)
        if settings.means:
            start[:, 0] += F.normalize(torch.from_numpy(few.labels.T @ (pooled - centre)))
        if settings.names:
            words = list(map(tree.words, range(len(tree))))
            names = torch.from_numpy(self.backbone.pieces.states(words, True).values).float()
            start += F.normalize(names - names.mean(0))[:, None]
        self.start.copy_(F.normalize(start, dim=-1))
        if tree.multi:
            found = torch.from_numpy(self.apply_to(few, self)) - self.output.start.cpu()
            self.bias.sub_((found.logsumexp(0) - np.log(len(few))).to(self.device) / 10)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        with trainer.autocast():
            self.place_anchors(train, trainer.reseed("anchors"))
        super().fit(train, valid, trainer)
