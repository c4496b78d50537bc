"""HTrans, reconstructed: one binary classifier a label, each starting from its parent's."""

from functools import partial
from pathlib import Path

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from safetensors.torch import load_file, save_file
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import WordEmbedding
from labelspace.nn.pooling import masked_mean, masked_softmax
from labelspace.nn.recurrent import BiGRU
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer

LEAST_PARENT_SCORE = 0.1
"""Going top-down, children are not asked about a text on which their parent scores less."""


class LabelNetwork(nn.Module):
    """A GRU, pooled by attention, maximum and mean, and one logit."""

    def __init__(self, words: WordEmbedding, hidden: int, dropout: float) -> None:
        super().__init__()
        self.words = words
        self.gru = BiGRU(words.width, hidden)
        self.attention = nn.Sequential(
            nn.Linear(2 * hidden, 32), nn.Tanh(), nn.Linear(32, 1, bias=False)
        )
        self.dropout = Dropout(dropout)
        self.output = nn.Linear(6 * hidden, 1)

    def forward(self, batch: Batch) -> Tensor:
        words = batch["words"]
        states, mask = self.gru(self.words(words.values), words.lengths), words.mask
        attended = masked_softmax(self.attention(states).mT, mask[:, None]) @ states
        largest = (states - 2 * ~mask[..., None]).max(1).values  # States lie within -1 and 1.
        pooled = torch.cat([attended[:, 0], largest, masked_mean(states, mask)], 1)
        return self.output(self.dropout(pooled))[:, 0].float()


class HTrans(WordMethod):
    """One network is in memory at a time. Only a top-level label's file holds word vectors."""

    paper = "Banerjee et al. 2019"
    accepts = TREES

    class Settings(WordSettings):
        """With `top_down`, a child sees its parent's texts only. That departs from the paper."""

        max_words: PositiveInt = 100
        batch_size: PositiveInt = 128
        epochs: PositiveInt = 10
        patience: PositiveInt = 3
        hidden: PositiveInt = 96
        dropout: float = Field(0.4, ge=0, lt=1)
        transfer_lr: PositiveFloat = 5e-4
        positive_weight: PositiveFloat = 1.0
        top_down: bool = False

    @classmethod
    def seconds(cls, settings: Settings, tokens: float, labels: int) -> float:
        return labels / (5 if settings.top_down else 1) * super().seconds(settings, tokens, labels)

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        # A list hides the network from `state_dict`: it is only a workbench for the files.
        self.bench = [LabelNetwork(self.embedding(0), settings.hidden, settings.dropout)]

    @property
    def network(self) -> LabelNetwork:
        self.set_tuned(self.bench[0])
        return self.bench[0].to(self.device)

    def file(self, node: int) -> Path:
        return self.task.folder / "labels" / f"{node}.safetensors"

    def restore(self, node: int) -> None:
        self.network.load_state_dict(load_file(self.file(node)), strict=False)

    def parents_first(self) -> list[int]:
        """The labels that have training texts, a branch at a time."""
        seen = np.flatnonzero(self.task.counts).tolist()
        return sorted(seen, key=self.task.taxonomy.paths.__getitem__)

    def node_loss(self, node: int, batch: Batch) -> Tensor:
        weight = batch.targets.new_tensor(self.settings.positive_weight)
        logits, targets = self.bench[0](batch), batch.targets[:, node]
        return F.binary_cross_entropy_with_logits(logits, targets, pos_weight=weight)

    def node_merit(self, node: int, valid: Examples) -> dict[str, float]:
        logits = self.apply_to(valid, self.bench[0])
        signs = 2 * valid.labels[:, [node]].toarray()[:, 0] - 1
        weights = np.where(signs > 0, self.settings.positive_weight, 1)
        return {"likelihood": float(-np.mean(weights * np.logaddexp(0, -signs * logits)))}

    def fit_node(self, node: int, train: Examples, valid: Examples, trainer: Trainer) -> None:
        settings, parent = self.settings, int(self.task.taxonomy.parents[node])
        if parent < 0:
            self.bench = [LabelNetwork(self.embedding(0), settings.hidden, settings.dropout)]
        else:
            self.restore(parent)
            self.network.words.requires_grad_(False)
            self.network.output.reset_parameters()
            if settings.top_down:
                train = train.take(train.having(np.array([parent])))
                rows = valid.having(np.array([parent]))
                valid = valid.take(rows) if len(rows) else train
        network = self.network
        share = torch.tensor((self.task.counts[node] + 0.5) / (len(train) + 1))
        network.output.bias.data.fill_(share.logit())
        body = [p for n, p in network.named_parameters() if p.requires_grad and "output" not in n]
        rate = settings.lr if parent < 0 else settings.transfer_lr
        groups = [{"params": body, "lr": rate}, {"params": network.output.parameters()}]
        stage = self.stage(
            train,
            valid,
            name=f"label {node}",
            module=network,
            loss=partial(self.node_loss, node),
            optimizers=[self.adam(groups)],
            validate=partial(self.node_merit, node, valid),
            watch=["likelihood"],
        )
        trainer.run(stage)
        trained = {
            n: p.detach().cpu().clone() for n, p in network.named_parameters() if p.requires_grad
        }
        save_file(trained, self.file(node))

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        self.file(0).parent.mkdir(parents=True, exist_ok=True)
        for node in self.parents_first():
            self.fit_node(node, train, valid, trainer)

    def predict(self, examples: Examples) -> np.ndarray:
        scores = np.zeros((len(examples), self.task.labels), dtype=np.float32)
        for node in self.parents_first():
            self.restore(node)
            network, parent = self.network.eval(), self.task.taxonomy.parents[node]
            if parent < 0 or not self.settings.top_down:
                scores[:, node] = expit(self.apply_to(examples, network))
            elif len(rows := np.flatnonzero(scores[:, parent] > LEAST_PARENT_SCORE)):
                own = expit(self.apply_to(examples.take(rows), network))
                scores[rows, node] = np.minimum(own, scores[rows, parent])
        return scores
