"""HFT-CNN, hierarchical fine-tuning of CNNs."""

from functools import partial
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.evaluation.counts import Counts
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import Convolutions, WordEmbedding
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class LevelCNN(nn.Module):
    """Maps a batch to the logits of one level's nodes."""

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
        """Copy the word vectors and the convolutions of the level above."""
        self.words.load_state_dict(above.words.state_dict())
        self.convolutions.load_state_dict(above.convolutions.state_dict())

    def forward(self, batch: Batch) -> Tensor:
        ids, lengths = batch["words"]
        return self.dense(self.convolutions(self.words(ids), lengths)).float()


class HFTSettings(WordSettings):
    batch_size: PositiveInt = 100
    word_dropout: float = Field(
        0.25, ge=0, lt=1, description="The dropout rate on the word vectors."
    )
    filters: PositiveInt = Field(128, description="Convolution filters per kernel size.")
    hidden: PositiveInt = Field(1024, description="The size of the dense layer.")
    rule: Literal["product", "boolean"] = Field(
        "product",
        description="How the probabilities along a path are combined. `product` is the paper's "
        "HFT(M). `boolean` takes their minimum, which is HFT(B).",
    )
    select_on_loss: bool = Field(
        True,
        description="Whether each level keeps the epoch with the lowest validation loss. "
        "Otherwise `select` decides.",
    )


class HFT(WordMethod[HFTSettings]):
    """One CNN per level of the tree, each fine-tuned from the CNN of the level above.

    A level's network inherits the word vectors and convolutions, gets new dense layers, and is
    trained with binary cross-entropy. With p a label's own probability, its score is

        p * the score of its parent

    Shimura et al., "HFT-CNN: Learning Hierarchical Category Structure for Multi-label Short Text
    Categorization", 2018. https://aclanthology.org/D18-1093
    """

    paper = "Shimura et al. 2018"
    accepts = TREES

    def __init__(self, settings: HFTSettings, task: Task) -> None:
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

    def validate_level(self, level: int, valid: Examples) -> dict[str, float]:
        logits = self.apply_to(valid, self.networks[level])
        gold = valid.labels[:, self.task.taxonomy.levels[level]]
        likelihood = float(np.mean(gold.toarray() * logits - np.logaddexp(0, logits)))
        return Counts.of(gold, sparse.csr_array(logits > 0)).headline() | {"likelihood": likelihood}

    def level_texts(self, level: int, train: Examples) -> Examples:
        """The top level trains on all texts, and any other on those that reach the level above."""
        if level == 0:
            return train
        rows = train.having(self.task.taxonomy.levels[level - 1])
        return train.take(rows) if len(rows) else train

    @classmethod
    def traits(cls, settings: HFTSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        watch = {"watch": ["likelihood"]} if self.settings.select_on_loss else {}
        for level, network in enumerate(self.networks):
            if level:
                network.inherit(self.networks[level - 1])
            stage = self.stage(
                self.level_texts(level, train),
                valid,
                name=f"level {level + 1}",
                module=network,
                loss=partial(self.level_loss, level),
                optimizers=[self.adam(network.parameters())],
                validate=partial(self.validate_level, level, valid),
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
