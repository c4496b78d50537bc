"""GILE, a generalised input-label embedding."""

import logging

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.errors import preview
from labelspace.methods.base.flat import FlatMethod, FlatSettings
from labelspace.methods.base.interface import Traits
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class JointSpace(nn.Module):
    """Maps B text vectors to B x C logits. `descriptions` holds the fixed label vectors."""

    descriptions: Tensor

    def __init__(self, width: int, classes: int, word_width: int, joint: int) -> None:
        super().__init__()
        self.text, self.label = nn.Linear(width, joint), nn.Linear(word_width, joint)
        self.unit = nn.Linear(joint, 1)
        self.register_buffer("descriptions", torch.zeros(classes, word_width))

    def forward(self, x: Tensor) -> Tensor:
        labels = self.label(self.descriptions).relu() * self.unit.weight
        return self.text(x).relu() @ labels.T + self.unit.bias


class GILESettings(FlatSettings):
    joint: PositiveInt = Field(500, description="The size of the joint space of texts and labels.")


class GILE(FlatMethod[GILESettings]):
    """Scores a text against each label's name, in a joint space.

    A label's vector e is the mean of the encoder's input embeddings of its name or description.
    No parameter belongs to a single class. With x the text's vector, the loss is the binary
    cross-entropy of the logits

        w . (ReLU(A x + a) * ReLU(B e + b)) + w_0

    Pappas and Henderson, "GILE: A Generalized Input-Label Embedding for Text Classification", 2019.
    https://arxiv.org/abs/1806.06219
    """

    paper = "Pappas and Henderson 2019"

    def make_head(self) -> nn.Module:
        width = self.encoder.backbone.pieces.sizes["table"]
        return JointSpace(self.settings.dimensions, self.task.labels, width, self.settings.joint)

    def label_vectors(self) -> Tensor:
        """Embed each label's words, at unit variance. Labels that embed alike get random ones."""
        tree = self.task.taxonomy
        phrases = [tree.words(node) for node in range(len(tree))]
        embedded = self.encoder.backbone.pieces.phrase_vectors(phrases)
        _, groups, sizes = np.unique(embedded, axis=0, return_inverse=True, return_counts=True)
        vectors = torch.from_numpy(embedded / max(embedded.std(), 1e-6))
        alike = sizes[groups] > 1
        if alike.any():
            names = preview(tree.names[node] for node in np.flatnonzero(alike))
            message = "The encoder reads %s alike, so gile gives them random label vectors."
            logging.getLogger("labelspace").warning(message, names)
        return torch.where(torch.from_numpy(alike)[:, None], torch.randn(vectors.shape), vectors)

    @classmethod
    def traits(cls, settings: GILESettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        self.head.descriptions.copy_(self.label_vectors())
        super().fit(train, valid, trainer)

    def loss(self, batch: Batch) -> Tensor:
        return F.binary_cross_entropy_with_logits(self(batch), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        """The sigmoids, divided by their sum."""
        return F.logsigmoid(self(batch)).softmax(-1)
