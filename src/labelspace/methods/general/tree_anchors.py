"""Label-anchored contrastive learning on a taxonomy."""

from typing import Literal, Self

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt, model_validator
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.interface import ExportForm, SampleSettings, Traits
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.paths import PathMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import BackboneSettings
from labelspace.methods.base.zero_shot import NameAnchors, ZeroShotSettings
from labelspace.nn import lorentz
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

TEXTS_SAMPLED = 2000
LR_MULTIPLIER = 10
"""Scales and biases are stored this many times smaller, so that Adam moves them faster."""


class TreeAnchorsSettings(BackboneSettings, ZeroShotSettings, SampleSettings):
    calibrate: bool = True
    max_tokens: int = Field(256, ge=3)
    lr: PositiveFloat = 2e-3
    epochs: PositiveInt = 5
    batch_size: PositiveInt = 32
    schedule: Schedule = "linear"
    space: Literal["euclidean", "lorentz"] = Field(
        "euclidean", description="The geometry in which a text is compared with an anchor."
    )
    scale: PositiveFloat = Field(
        10.0, description="The initial value of the two trained factors on the similarities."
    )
    hidden: PositiveInt = Field(
        128, description="The hidden size of the residual layer on the token states."
    )
    names: bool = Field(
        True,
        description="Whether anchors start at the encoded label names or descriptions, or else at "
        "zero.",
    )
    inherit: bool = Field(
        True, description="Whether an anchor also moves by the offsets of its ancestors."
    )
    nearest_token: bool = Field(
        True,
        description="Whether the logit includes the token that is closest to the second anchor.",
    )

    @model_validator(mode="after")
    def _zero_shot_is_frozen(self) -> Self:
        if self.zero_shot and self.backbone != "frozen":
            raise ValueError("`zero_shot` needs `backbone: frozen`")
        return self


class TreeAnchors(PathMethod[TreeAnchorsSettings]):
    """Scores each label by how close the text is to its anchors, which are shared along the tree.

    This carries the anchors of `elscl` over to any taxonomy. A small residual layer adapts the
    transformer's token states. Each label has two anchors, a and b, which start at its encoded
    name and move by its own offset plus those of its ancestors. With x the token states, pooled
    in the encoder's own way and normalised, and t the normalised tokens, its logit is

        scale_1 * (x . a) + scale_2 * max over t of (t . b) + bias + the label's prior logit

    The loss is that of `finetune`. The method is labelspace's own, and builds on Khalid et al.
    2024. https://aclanthology.org/2024.wnut-1.6
    """

    start: Tensor
    centre: Tensor
    effort = 12

    def __init__(self, settings: TreeAnchorsSettings, task: Task) -> None:
        super().__init__(settings, task)
        width = self.backbone.width
        self.adapter = nn.Sequential(
            nn.Linear(width, settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, width, bias=False),
        )
        self.offsets = nn.Parameter(torch.zeros(task.labels, 2, width))
        self.log_scales = nn.Parameter(torch.zeros(2))
        self.bias = nn.Parameter(torch.zeros(task.labels))
        self.register_buffer("start", torch.zeros(task.labels, 2, width))
        self.register_buffer("centre", torch.zeros(width))
        self.name_anchors = NameAnchors(task) if settings.zero_shot else None

    @classmethod
    def traits(cls, settings: TreeAnchorsSettings) -> Traits:
        export: ExportForm | None = None if settings.backbone == "table" else "token-network"
        return super().traits(settings)._replace(sample_weight=True, export=export)

    @classmethod
    def seconds(cls, settings: TreeAnchorsSettings, tokens: float, labels: int) -> float:
        per_token = 0.03 * labels if settings.nearest_token and not settings.pooled else 0
        token_anchors = training_seconds(settings, tokens, per_token)
        return super().seconds(settings, tokens, labels) + token_anchors

    def anchors(self) -> Tensor:
        """L x 2 x width: each label's anchor for the text, and its anchor for tokens."""
        moved = self.with_ancestors(self.offsets) if self.settings.inherit else self.offsets
        return self.start + moved

    def similarity(self, x: Tensor, anchors: Tensor) -> Tensor:
        """Minus half the squared distance, B x L, less the terms that do not depend on x."""
        with torch.autocast(x.device.type, enabled=False):
            if self.settings.space == "euclidean":
                return x @ anchors.T
            distances = lorentz.distances(
                lorentz.exponential_map(x), lorentz.exponential_map(anchors)
            )
            return (1 + anchors.square().sum(-1) - distances.float().square()) / 2

    def forward(self, batch: Batch) -> Tensor:
        tokens, mask = self.backbone(batch)
        tokens = self.dropout(tokens - self.centre)
        tokens = tokens + self.adapter(tokens)
        text_anchors, token_anchors = self.anchors().unbind(1)
        scales = self.settings.scale * (LR_MULTIPLIER * self.log_scales).exp()
        texts = F.normalize(self.backbone.pool(tokens, mask).float())
        logits = scales[0] * self.similarity(texts, text_anchors)
        if self.settings.nearest_token:
            token_scores = (F.normalize(tokens, dim=-1) @ token_anchors.T).float()
            token_scores = token_scores.masked_fill(~mask[..., None], -1e4).max(1).values
            logits = logits + scales[1] * token_scores
        return logits + LR_MULTIPLIER * self.bias + self.prior_logits

    @torch.no_grad()
    def place_anchors(self, train: Examples, rng: np.random.Generator) -> None:
        """Initialise the centre of the token states, the anchors and the biases from the data."""
        tree = self.task.taxonomy
        sample = train.take(rng.permutation(len(train))[:TEXTS_SAMPLED])
        pooled = self.apply_to(sample, lambda batch: self.backbone.pool(*self.backbone(batch)))
        self.centre.copy_(torch.from_numpy(pooled.mean(0)))
        if self.settings.names:
            words = list(map(tree.words, range(len(tree))))
            names = torch.from_numpy(self.backbone.pieces.states(words, True).values).float()
            self.start.copy_(F.normalize(names - names.mean(0))[:, None])
        if tree.multi:  # Start each label at its training odds.
            logits = torch.from_numpy(self.apply_to(sample, self)) - self.prior_logits.cpu()
            log_mean_odds = logits.logsumexp(0) - np.log(len(sample))
            self.bias.sub_(log_mean_odds.to(self.device) / LR_MULTIPLIER)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        with trainer.autocast():
            self.place_anchors(train, trainer.reseed("anchors"))
        super().fit(train, valid, trainer)
        if self.name_anchors:
            self.name_anchors.fit(train, valid, super().predict(valid), trainer)

    def predict(self, examples: Examples) -> np.ndarray:
        scores = super().predict(examples)
        return self.name_anchors.extend(examples, scores) if self.name_anchors else scores
