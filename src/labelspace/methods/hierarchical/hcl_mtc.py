"""HCL-MTC: HiAGM-TP with edges weighted by similarity, and a sampled contrastive loss."""

from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeFloat
from torch import Tensor

from labelspace.methods.base.task import Task
from labelspace.methods.hierarchical.hiagm_tp import HiAGMTP, PropagationSettings
from labelspace.nn.tree import SampledTreeContrastiveLoss
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss


class HCLMTC(HiAGMTP):
    paper = "Zhang et al. 2025"
    variants = {  # noqa: RUF012
        "hcl-mtc-no-similarity": {"similarity": False},
        "hcl-mtc-no-contrastive": {"contrastive": 0.0},
    }

    class Settings(PropagationSettings):
        """`edge_multipliers` trains a factor on each similarity, as the authors' code does."""

        similarity: bool = True
        edge_multipliers: bool = False
        contrastive: NonNegativeFloat = 1e-5
        contrast_on: Literal["output", "input"] = "output"

    def __init__(self, settings: Settings, task: Task) -> None:
        graph: dict[str, Any] = {}
        if settings.similarity:
            multipliers = torch.ones(task.labels) if settings.edge_multipliers else None
            graph = {"similarity": True, "prior": multipliers}
        super().__init__(settings, task, **graph)
        self.contrast = SampledTreeContrastiveLoss(task.parents)

    def loss(self, batch: Batch) -> Loss:
        v = self.nodes(*self.embed(batch))
        h = self.graph(v)
        terms = self.terms(self.classifier(h), batch.targets)
        if self.settings.contrastive:
            contrasted = h if self.settings.contrast_on == "output" else v
            terms["contrastive"] = self.settings.contrastive * self.contrast(contrasted)
        return terms

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        """Each node's mean similarity to its parent. The top level has none."""

        def similarities(batch: Batch) -> Tensor:
            return self.graph.edge_similarity(self.nodes(*self.embed(batch)))[..., 0].T

        found = np.full(self.task.labels, np.nan)
        found[self.task.taxonomy.parents >= 0] = self.apply_to(valid, similarities).mean(0)
        return {"similarities": found}
