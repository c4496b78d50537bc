"""HFT-CNN: one CNN a level, each starting from the trained CNN of the level above."""

from functools import partial
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.evaluation.metrics import Counts
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import Convolutions, WordEmbedding
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class LevelCNN(nn.Module):
    def __init__(
        self, words: WordEmbedding, filters: int, output: nn.Linear, dropout: float
    ) -> None:
        super().__init__()
        self.words = words
        self.convolutions = Convolutions(words.width, filters, (2, 3, 4), padded=False)
        hidden = nn.Linear(self.convolutions.width, output.in_features)
        self.dense = nn.Sequential(hidden, nn.ReLU(), Dropout(dropout), output)
        for layer in self.modules():
            if isinstance(layer, nn.Conv1d) or layer is hidden:
                nn.init.kaiming_normal_(layer.get_parameter("weight"))

    def inherit(self, above: "LevelCNN") -> None:
        self.words.load_state_dict(above.words.state_dict())
        self.convolutions.load_state_dict(above.convolutions.state_dict())

    def forward(self, batch: Batch) -> Tensor:
        ids, lengths = batch["words"]
        return self.dense(self.convolutions(self.words(ids), lengths)).float()


class HFT(WordMethod):
    paper = "Shimura et al. 2018"
    accepts = TREES

    class Settings(WordSettings):
        """`rule` is the paper's multiplicative score, HFT(M), or its Boolean one, HFT(B)."""

        batch_size: PositiveInt = 100
        word_dropout: float = Field(0.25, ge=0, lt=1)
        filters: PositiveInt = 128
        hidden: PositiveInt = 1024
        rule: Literal["product", "boolean"] = "product"
        select_on_loss: bool = True

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.networks = [
            LevelCNN(
                self.embedding(settings.word_dropout),
                settings.filters,
                self.output_layer(settings.hidden, nodes),
                settings.dropout,
            )
            for nodes in task.taxonomy.levels
        ]
        self.levels = nn.ModuleList(self.networks)

    def level_loss(self, level: int, batch: Batch) -> Tensor:
        targets = batch.targets[:, self.task.taxonomy.levels[level]]
        return F.binary_cross_entropy_with_logits(self.networks[level](batch), targets)

    def level_merit(self, level: int, valid: Examples) -> dict[str, float]:
        logits = self.apply_to(valid, self.networks[level])
        gold = valid.labels[:, self.task.taxonomy.levels[level]]
        likelihood = float(np.mean(gold.toarray() * logits - np.logaddexp(0, logits)))
        return Counts.of(gold, sparse.csr_array(logits > 0)).headline() | {"likelihood": likelihood}

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        watch = {"watch": ["likelihood"]} if self.settings.select_on_loss else {}
        for level, network in enumerate(self.networks):
            if level:
                network.inherit(self.networks[level - 1])
            rows = train.having(self.task.taxonomy.levels[max(level - 1, 0)])
            stage = self.stage(
                train.take(rows) if len(rows) else train,
                valid,
                name=f"level {level + 1}",
                module=network,
                loss=partial(self.level_loss, level),
                optimizers=[self.adam(network.parameters())],
                validate=partial(self.level_merit, level, valid),
                **watch,
            )
            trainer.run(stage)

    def along_paths(self, own: Tensor) -> Tensor:
        """Combine each node's own probability with its ancestors'."""
        combine = torch.mul if self.settings.rule == "product" else torch.minimum
        tree, scores = self.task.taxonomy, own.clone()
        for nodes in tree.levels[1:]:
            scores[:, nodes] = combine(own[:, nodes], scores[:, tree.parents[nodes]])
        return scores

    def probabilities(self, batch: Batch) -> Tensor:
        # Nodes are numbered level by level.
        return self.along_paths(torch.cat([net(batch) for net in self.networks], 1).sigmoid())
