"""HTrans, hierarchical transfer learning."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save_file
from scipy.special import expit
from torch import Tensor
from torch.nn import functional as F

from labelspace.methods.base.interface import Traits
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.fast_paths import set_fast_paths
from labelspace.nn.label_network import LabelNetwork
from labelspace.training.batches import Batch, Examples, cut
from labelspace.training.checkpoints import cpu_copies
from labelspace.training.trainer import Trainer

MIN_PARENT_SCORE = 0.1
TEXTS_SCORED_AT_ONCE = 16_384


class HTransSettings(WordSettings):
    max_words: PositiveInt = 100
    batch_size: PositiveInt = 128
    epochs: PositiveInt = 10
    patience: PositiveInt = 3
    hidden: PositiveInt = Field(96, description="The size of the GRU's state in each direction.")
    dropout: float = Field(0.4, ge=0, lt=1)
    transfer_lr: PositiveFloat = Field(
        5e-4, description="The learning rate of the layers that a child copies from its parent."
    )
    positive_weight: PositiveFloat = Field(
        1.0, description="The weight in the loss of the texts that have the label."
    )
    top_down: bool = Field(
        False,
        description="Whether a child is trained only on its parent's texts, and scores only the "
        "texts for which its parent scores above 0.1. This is much faster, and "
        "departs from the paper.",
    )


class HTrans(WordMethod[HTransSettings]):
    """One binary classifier per label, each fine-tuned from its parent's.

    A child copies its parent's network, freezes the word vectors, and gets a new output layer. With
    h the states of a bidirectional GRU, the loss is the binary cross-entropy of

        linear(concatenate(attention(h), max(h), mean(h)))

    One network is in memory at a time, and the others are files in the model's folder. This is a
    reconstruction, because we know of no released code.

    Banerjee et al., "Hierarchical Transfer Learning for Multi-label Text Classification", 2019.
    https://aclanthology.org/P19-1633
    """

    paper = "Banerjee et al. 2019"
    accepts = TREES

    @classmethod
    def seconds(cls, settings: HTransSettings, tokens: float, labels: int) -> float:
        networks = labels / 5 if settings.top_down else labels
        return networks * training_seconds(settings, tokens, cls.effort)

    @classmethod
    def step_seconds(cls, settings: HTransSettings, tokens: float, labels: int) -> float:
        return 1e-6 * cls.effort * tokens

    @classmethod
    def scoring_seconds(cls, settings: HTransSettings, tokens: float, labels: int) -> float:
        return labels * super().scoring_seconds(settings, tokens, labels)

    def __init__(self, settings: HTransSettings, task: Task) -> None:
        super().__init__(settings, task)
        # The list keeps the network out of `state_dict()`, since its weights are in the files.
        self._network = [self.new_network()]

    def new_network(self) -> LabelNetwork:
        network = LabelNetwork(self.embedding(0), self.settings.hidden, self.settings.dropout)
        set_fast_paths(network, self.settings.tuned)
        return network

    def file(self, node: int) -> Path:
        """Where a label's weights are. Only a top-level label's file holds word vectors."""
        return self.task.folder / "labels" / f"{node}.safetensors"

    def load_network(self, node: int) -> LabelNetwork:
        """Load a label's weights. Below the top level, the word vectors in memory are kept."""
        network = self._network[0].to(self.device)
        network.load_state_dict(load_file(self.file(node)), strict=False)
        return network

    def parents_first(self) -> list[int]:
        """The labels that have training texts, a branch at a time."""
        seen = np.flatnonzero(self.task.counts).tolist()
        return sorted(seen, key=self.task.taxonomy.paths.__getitem__)

    def logits(self, batch: Batch) -> Tensor:
        """The B logits of the network that is in memory."""
        return self._network[0](*batch["words"])

    def node_loss(self, node: int, batch: Batch) -> Tensor:
        weight = batch.targets.new_tensor(self.settings.positive_weight)
        logits, targets = self.logits(batch), batch.targets[:, node]
        return F.binary_cross_entropy_with_logits(logits, targets, pos_weight=weight)

    def validate_node(self, node: int, valid: Examples) -> dict[str, float]:
        logits = self.apply_to(valid, self.logits)
        signs = 2 * valid.labels[:, [node]].toarray()[:, 0] - 1
        weights = np.where(signs > 0, self.settings.positive_weight, 1)
        return {"likelihood": float(-np.mean(weights * np.logaddexp(0, -signs * logits)))}

    def fit_node(self, node: int, train: Examples, valid: Examples, trainer: Trainer) -> None:
        settings, parent = self.settings, int(self.task.taxonomy.parents[node])
        if parent < 0:
            network = self._network[0] = self.new_network().to(self.device)
        else:
            network = self.load_network(parent)
            network.words.requires_grad_(False)
            network.output.reset_parameters()
            if settings.top_down:
                train = train.take(train.having(np.array([parent])))
                rows = valid.having(np.array([parent]))
                valid = valid.take(rows) if len(rows) else train
        positive_share = torch.tensor((self.task.counts[node] + 0.5) / (len(train) + 1))
        network.output.bias.data.fill_(positive_share.logit())
        trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
        body = [p for name, p in trained.items() if not name.startswith("output.")]
        rate = settings.lr if parent < 0 else settings.transfer_lr
        groups = [{"params": body, "lr": rate}, {"params": network.output.parameters()}]
        stage = self.stage(
            train,
            valid,
            name=f"label {node}",
            module=network,
            loss=partial(self.node_loss, node),
            optimizers=[self.adam(groups)],
            validate=partial(self.validate_node, node, valid),
            watch=["likelihood"],
        )
        trainer.run(stage)
        save_file(cpu_copies(trained), self.file(node))

    @classmethod
    def traits(cls, settings: HTransSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        self.file(0).parent.mkdir(parents=True, exist_ok=True)
        for node in self.parents_first():
            self.fit_node(node, train, valid, trainer)

    def predict(self, examples: Examples) -> np.ndarray:
        scores = np.zeros((len(examples), self.task.labels), dtype=np.float32)
        for rows in cut(np.arange(len(examples)), TEXTS_SCORED_AT_ONCE):
            ids, lengths = map(torch.from_numpy, examples.inputs["words"].padded(rows))
            scores[rows] = self.score_all_nodes(ids.to(self.device).long(), lengths)
        return scores

    @torch.no_grad()
    def score_all_nodes(self, ids: Tensor, lengths: Tensor) -> np.ndarray:
        """Map N x T word ids and N lengths to N x L scores, reading each file at most once."""
        scores = np.zeros((len(ids), self.task.labels), dtype=np.float32)
        for node in self.parents_first():
            parent = self.task.taxonomy.parents[node]
            pruned = self.settings.top_down and parent >= 0
            upper_bound = scores[:, parent] if pruned else np.ones(len(ids))
            rows = np.flatnonzero(upper_bound > MIN_PARENT_SCORE)
            if len(rows):
                logits = self.score(self.load_network(node).eval(), ids[rows], lengths[rows])
                scores[rows, node] = np.minimum(expit(logits.cpu().numpy()), upper_bound[rows])
        return scores

    def score(self, network: LabelNetwork, ids: Tensor, lengths: Tensor) -> Tensor:
        """One network's N logits, by the fast path or else in ordinary batches."""
        if self.settings.tuned:
            with self.fast_inference():
                return network.score(ids, lengths)
        size = self.settings.test_batch_size
        return torch.cat(list(map(network, ids.split(size), lengths.to(self.device).split(size))))
