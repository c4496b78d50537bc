"""SetConv, a set convolution for imbalanced classes."""

from functools import partial

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.evaluation.counts import Counts
from labelspace.features.base import Spec
from labelspace.methods.base.neural import NeuralMethod, training_seconds
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import FrozenSettings
from labelspace.nn.standardise import Standardise
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

TEXTS_FOR_REPRESENTATIVES = 1000
EPISODE_MICROSECONDS = 5000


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
        """Each text's contribution to the vector of a set that it is in."""
        h, anchor = (self.first(self.standardise(each)).relu() for each in (x, self.anchor))
        return self.kernel(h - anchor) * (h @ self.mixing.softmax(0))

    def encode(self, x: Tensor, sets: Tensor) -> Tensor:
        """One vector for each row of `sets`, which marks the members of a set among `x`."""
        return self.last(sets / sets.sum(1, keepdim=True).clamp(min=1) @ self.members(x)).relu()

    def forward(self, batch: Batch) -> Tensor:
        """The log-odds of the class. Each text is a set of one."""
        queries = self.last(self.members(batch["states"].values[:, 0])).relu()
        return (queries @ self.representatives.T).float().diff()[:, 0]


def draw_episodes(
    in_class: np.ndarray, size: int, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Draw `count` sets of `size` rows, in which the class has its natural share.

    Each set starts with its two queries: one row from outside the class, and one from it.
    """
    rest, own = np.flatnonzero(~in_class), np.flatnonzero(in_class)
    size = min(size, len(in_class))
    from_class = int(np.clip(round(size * in_class.mean()), 1, size - 1))
    pairs = (
        (
            rng.choice(rest, size - from_class, replace=False),
            rng.choice(own, from_class, replace=False),
        )
        for _ in range(count)
    )
    return [np.concatenate([one[:1], other[:1], one[1:], other[1:]]) for one, other in pairs]


class SetConvSettings(FrozenSettings):
    lr: PositiveFloat = 1e-4  # At its authors' rates, most networks end with every unit dead.
    epochs: PositiveInt = 20
    schedule: Schedule = "cosine"
    batch_size: int = Field(64, ge=2, description="Texts per episode.")
    episodes: PositiveInt = Field(1000, description="Episodes per epoch.")
    last_lr: PositiveFloat = Field(1e-4, description="The learning rate of the last layer.")
    hidden: int = Field(
        512,
        ge=4,
        description="The size of the first layer. The next two have a half and a quarter of it.",
    )
    weight_decay: NonNegativeFloat = Field(5e-4, description="Adam's weight decay.")


class SetConv(NeuralMethod[SetConvSettings]):
    """Represents each class by one vector, pooled from a set of its texts.

    With h a hidden layer over a text's frozen [CLS] state, and a that layer over the mean state of
    the minority class, a set's vector is

        ReLU(W mean over the set of (kernel(h - a) * (h softmax(M))))

    Each training episode classifies one text from either side by its dot products with the vectors
    of the two sides, so both sides count equally. With more than two classes, one network is
    trained for each class against the rest.

    Gao et al., "SetConv: A New Approach for Learning from Imbalanced Data", 2020.
    https://aclanthology.org/2020.emnlp-main.98
    """

    paper = "Gao et al. 2020"
    accepts = ("flat",)

    @classmethod
    def featurizers(cls, settings: SetConvSettings) -> list[Spec]:
        return [settings.states()]

    @classmethod
    def seconds(cls, settings: SetConvSettings, tokens: float, labels: int) -> float:
        networks = 1 if labels == 2 else labels
        return networks * training_seconds(settings, settings.episodes, EPISODE_MICROSECONDS)

    @classmethod
    def step_seconds(cls, settings: SetConvSettings, tokens: float, labels: int) -> float:
        return 1e-6 * EPISODE_MICROSECONDS

    @classmethod
    def scoring_seconds(cls, settings: SetConvSettings, tokens: float, labels: int) -> float:
        return 1e-6 * labels * tokens

    def __init__(self, settings: SetConvSettings, task: Task) -> None:
        super().__init__(settings, task)
        width = task.featurizers["states"].sizes["width"]
        seen = np.flatnonzero(task.counts).tolist()
        self.classes = seen[1:] if len(seen) == 2 else seen
        self.other = seen[0] if len(seen) == 2 else None
        self.networks = [SetNetwork(width, settings.hidden) for _ in self.classes]
        self.models = nn.ModuleList(self.networks)

    def episode_loss(self, network: SetNetwork, node: int, batch: Batch) -> Tensor:
        """The first two texts are the queries. A lone query is also its own support set."""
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
        settings, in_class = self.settings, train.classes == node
        minority = in_class if in_class.mean() <= 0.5 else ~in_class
        anchor = train.inputs["states"].values[minority].mean(0, dtype=np.float32)
        network.standardise.fit(train.inputs["states"].values)
        network.anchor.copy_(torch.from_numpy(anchor))
        (rows,) = draw_episodes(in_class, TEXTS_FOR_REPRESENTATIVES, 1, trainer.reseed(node))
        sample = train.batch(rows, self.device)
        sides = torch.stack([1 - sample.targets[:, node], sample.targets[:, node]])
        gold = sparse.csr_array(np.stack([valid.classes != node, valid.classes == node], 1))

        def validate() -> dict[str, float]:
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
            batches=partial(draw_episodes, in_class, settings.batch_size, settings.episodes),
            loss=partial(self.episode_loss, network, node),
            optimizers=[self.adam(groups, weight_decay=settings.weight_decay)],
            validate=validate,
        )
        trainer.run(stage)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        train, valid = train.first_tokens("states"), valid.first_tokens("states")
        for network, node in zip(self.networks, self.classes, strict=True):
            self.fit_class(network, node, train, valid, trainer)

    def probabilities(self, batch: Batch) -> Tensor:
        """Each class's probability against the rest, divided by their sum."""
        odds = torch.stack([network(batch) for network in self.networks], 1)
        log_probabilities = odds.new_full((len(odds), self.task.labels), -torch.inf)
        log_probabilities[:, self.classes] = F.logsigmoid(odds)
        if self.other is not None:
            log_probabilities[:, self.other] = F.logsigmoid(-odds[:, 0])
        return log_probabilities.softmax(-1)
