"""SetConv: a class is one vector, pooled from a set of its texts relative to a minority anchor."""

from functools import partial

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.evaluation.metrics import Counts
from labelspace.features.base import Spec
from labelspace.methods.base.method import Method
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import FrozenSettings
from labelspace.nn.standardise import Standardise
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

REPRESENTED_BY = 1000


class SetNetwork(nn.Module):
    """One class against the rest. `representatives` holds the rest's vector, then the class's."""

    anchor: Tensor
    representatives: Tensor

    def __init__(self, width: int, hidden: int) -> None:
        super().__init__()
        self.first, self.kernel = nn.Linear(width, hidden), nn.Linear(hidden, hidden // 2)
        self.mixing = nn.Parameter(torch.zeros(hidden, hidden // 2))
        self.last = nn.Linear(hidden // 2, hidden // 4, bias=False)
        self.standardise = Standardise(width)
        self.register_buffer("anchor", torch.zeros(width))
        self.register_buffer("representatives", torch.zeros(2, hidden // 4))

    def members(self, x: Tensor) -> Tensor:
        h, anchor = (self.first(self.standardise(each)).relu() for each in (x, self.anchor))
        return self.kernel(h - anchor) * (h @ self.mixing.softmax(0))

    def encode(self, x: Tensor, sets: Tensor) -> Tensor:
        """One vector for each row of `sets`, which marks the members of a set among `x`."""
        return self.last(sets / sets.sum(1, keepdim=True).clamp(min=1) @ self.members(x)).relu()

    def forward(self, batch: Batch) -> Tensor:
        """The log-odds of the class. Each text is a set of one."""
        queries = self.last(self.members(batch["states"].values[:, 0])).relu()
        return (queries @ self.representatives.T).float().diff()[:, 0]


def draw(inside: np.ndarray, size: int, count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Sets of rows at the natural ratio, each led by one row of the rest and one of the class."""
    rest, own = np.flatnonzero(~inside), np.flatnonzero(inside)
    size = min(size, len(inside))
    share = int(np.clip(round(size * inside.mean()), 1, size - 1))
    pairs = (
        (rng.choice(rest, size - share, False), rng.choice(own, share, False)) for _ in range(count)
    )
    return [np.concatenate([one[:1], other[:1], one[1:], other[1:]]) for one, other in pairs]


class SetConv(Method):
    paper = "Gao et al. 2020"
    accepts = ("flat",)

    class Settings(FrozenSettings):
        epochs: PositiveInt = 20
        schedule: Schedule = "cosine"
        batch_size: int = Field(64, ge=2)
        episodes: PositiveInt = 1000
        last_lr: PositiveFloat = 1e-3
        hidden: int = Field(512, ge=4)
        weight_decay: NonNegativeFloat = 5e-4

    @classmethod
    def featurizers(cls, settings: Settings) -> list[Spec]:
        return [settings.states()]

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        width = task.featurizers["states"].sizes["width"]
        seen = np.flatnonzero(task.counts).tolist()
        self.classes = seen[1:] if len(seen) == 2 else seen
        self.other = seen[0] if len(seen) == 2 else None
        self.networks = [SetNetwork(width, settings.hidden) for _ in self.classes]
        self.models = nn.ModuleList(self.networks)

    def episode_loss(self, network: SetNetwork, node: int, batch: Batch) -> Tensor:
        """The first two texts are the queries. A side with no other text supports itself."""
        sides = torch.stack([1 - batch.targets[:, node], batch.targets[:, node]])
        queries = torch.eye(2, sides.shape[1], device=self.device)
        support = sides - queries * (sides.sum(1, keepdim=True) > 1)
        vectors = network.encode(
            batch["states"].values[:, 0], torch.cat([queries, support])
        ).float()
        return F.cross_entropy(vectors[:2] @ vectors[2:].T, torch.arange(2, device=self.device))

    def fit_class(
        self, network: SetNetwork, node: int, train: Examples, valid: Examples, trainer: Trainer
    ) -> None:
        settings, inside = self.settings, train.classes == node
        smaller = inside if inside.mean() <= 0.5 else ~inside
        anchor = train.inputs["states"].values[smaller].mean(0, dtype=np.float32)
        network.standardise.fit(train.inputs["states"].values)
        network.anchor.copy_(torch.from_numpy(anchor))
        sample = train.batch(draw(inside, REPRESENTED_BY, 1, trainer.reseed(node))[0], self.device)
        sides = torch.stack([1 - sample.targets[:, node], sample.targets[:, node]])
        gold = sparse.csr_array(np.stack([valid.classes != node, valid.classes == node], 1))

        def merit() -> dict[str, float]:
            network.representatives.copy_(network.encode(sample["states"].values[:, 0], sides))
            chosen = self.apply_to(valid, network) > 0
            return Counts.of(gold, sparse.csr_array(np.stack([~chosen, chosen], 1))).headline()

        body = [p for p in network.parameters() if p is not network.last.weight]
        groups = [{"params": body}, {"params": [network.last.weight], "lr": settings.last_lr}]
        stage = self.stage(
            train,
            valid,
            name=f"class {node}",
            module=network,
            batches=partial(draw, inside, settings.batch_size, settings.episodes),
            loss=partial(self.episode_loss, network, node),
            optimizers=[self.adam(groups, weight_decay=settings.weight_decay)],
            validate=merit,
        )
        trainer.run(stage)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        train, valid = train.first_tokens("states"), valid.first_tokens("states")
        for network, node in zip(self.networks, self.classes, strict=True):
            self.fit_class(network, node, train, valid, trainer)

    def probabilities(self, batch: Batch) -> Tensor:
        """Each class's chance against the rest, divided by their sum."""
        odds = torch.stack([network(batch) for network in self.networks], 1)
        logs = odds.new_full((len(odds), self.task.labels), -torch.inf)
        logs[:, self.classes] = F.logsigmoid(odds)
        if self.other is not None:
            logs[:, self.other] = F.logsigmoid(-odds[:, 0])
        return logs.softmax(-1)
