"""HCL-MTC, hierarchical contrastive learning for multi-label text classification."""

from typing import Literal

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat
from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.graph import (
    NodeClassifier,
    NodeProjection,
    PropagationSettings,
    check_memory,
    graph_seconds,
)
from labelspace.methods.base.hiagm import (
    HiAGMMethod,
)
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES
from labelspace.nn.recurrent import Vectors
from labelspace.nn.tree import SampledTreeContrastiveLoss
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss


class HCLMTCSettings(PropagationSettings):
    similarity: bool = Field(
        True,
        description="Whether edges are weighted by the similarity of their ends. Otherwise they "
        "have the trained weights of `hiagm-tp`.",
    )
    edge_multipliers: bool = Field(
        False,
        description="Whether each similarity is multiplied by a trained weight, as in the "
        "authors' code.",
    )
    contrastive: NonNegativeFloat = Field(
        1e-5, description="The weight of the contrastive loss. 0 turns it off."
    )
    contrast_on: Literal["output", "input"] = Field(
        "output",
        description="Whether the contrastive loss compares the graph layer's output, as an unused "
        "function in the authors' code does, or its input, as in the paper's Eq 6.",
    )
    sum_over: Literal["texts", "labels"] = Field(
        "texts",
        description="`texts` adds up the contrastive loss over the batch, as that function does, "
        "and averages the BCE. `labels` is the paper's Eq 8, which adds up the BCE over the "
        "labels and averages both over the batch.",
    )
    classification: Literal["paper", "released"] = Field(
        "paper",
        description="`paper` is the BCE of one sigmoid per label. `released` is what the authors' "
        "code does: a label takes the highest score among itself and its descendants, and the "
        "loss applies a second sigmoid.",
    )


class HCLMTC(HiAGMMethod[HCLMTCSettings]):
    """`hiagm-tp` with edges weighted by similarity, and a contrastive loss over the tree.

    For each text, an edge's weight is the absolute cosine of the vectors at its two ends. For each
    text and level, two parents p and q and a child c of p are drawn, and the loss gains the term

        contrastive * exp(|cos(p, q)| - |cos(p, c)|)

    It draws children towards their parent and pushes parents apart. With both changes turned off,
    the method equals `hiagm-tp`.

    Zhang et al., "Hierarchical contrastive learning for multi-label text classification", 2025.
    https://www.nature.com/articles/s41598-025-97597-w
    """

    paper = "Zhang et al. 2025"
    accepts = TREES
    variants = {  # noqa: RUF012
        "hcl-mtc-no-similarity": {"similarity": False},
        "hcl-mtc-no-contrastive": {"contrastive": 0.0},
    }

    def __init__(self, settings: HCLMTCSettings, task: Task) -> None:
        super().__init__(settings, task)
        check_memory(settings, task)
        self.rcnn = settings.rcnn(self.words.width)
        prior: Tensor | None = task.sibling_prior
        if settings.similarity:
            prior = torch.ones(task.labels) if settings.edge_multipliers else None
        self.graph = settings.graph_layer(task, settings.node_size, prior, settings.similarity)
        self.classifier = NodeClassifier(settings, settings.node_size, self.initial_bias)
        self.spread = NodeProjection(settings, task.labels)
        self.contrast = SampledTreeContrastiveLoss(task.parents)

    @classmethod
    def seconds(cls, settings: HCLMTCSettings, tokens: float, labels: int) -> float:
        return graph_seconds(settings, tokens, labels)

    @property
    def initial_bias(self) -> Tensor:
        # Under two sigmoids, a rare label that starts at its log-odds gets next to no gradient.
        is_released = self.settings.classification == "released"
        return torch.zeros(self.task.labels) if is_released else super().initial_bias

    def released_loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """The BCE of each label's highest descendant. A true label looks at true ones only."""
        once, depth = self.logit_dropout(logits.float()).sigmoid(), self.task.taxonomy.depth
        of_all = self.edges.descendant_max(once, depth)
        of_true = self.edges.descendant_max(once * targets, depth)
        return F.binary_cross_entropy_with_logits(of_true.where(targets > 0, of_all), targets)

    def probabilities(self, batch: Batch) -> Tensor:
        own = super().probabilities(batch)
        if self.settings.classification == "released":
            return self.edges.descendant_max(own, self.task.taxonomy.depth)
        return own

    def nodes(self, x: Vectors, lengths: Tensor) -> Tensor:
        """The graph layer's input, L x B x node size."""
        return self.spread(self.rcnn(x, lengths))

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.graph(self.nodes(x, lengths))

    def loss(self, batch: Batch) -> Loss:
        inputs = self.nodes(*self.embed(batch))
        outputs = self.graph(inputs)
        logits = self.classifier(outputs)
        terms = self.loss_terms(logits, batch.targets)
        if self.settings.classification == "released":
            terms["bce"] = self.released_loss(logits, batch.targets)
        if self.settings.contrastive:
            contrasted = outputs if self.settings.contrast_on == "output" else inputs
            terms["contrastive"] = self.settings.contrastive * self.contrast(contrasted)
        if self.settings.sum_over == "labels":
            texts, labels = batch.targets.shape
            factors = {"bce": labels, "contrastive": 1 / texts}
            terms = {name: factors.get(name, 1) * term for name, term in terms.items()}
        return terms

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        """Each node's mean similarity to its parent. The top level has none."""

        def similarities(batch: Batch) -> Tensor:
            return self.graph.edge_similarity(self.nodes(*self.embed(batch)))[..., 0].T

        means = np.full(self.task.labels, np.nan)
        means[self.task.taxonomy.parents >= 0] = self.apply_to(valid, similarities).mean(0)
        return {"similarities": means}
