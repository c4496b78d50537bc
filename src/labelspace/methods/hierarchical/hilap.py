"""HiLAP, hierarchical label assignment by a policy."""

from typing import NamedTuple

import torch
from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.methods.base.bow import BowSettings
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Loss
from labelspace.training.trainer import Trainer


class Episode(NamedTuple):
    """One walk per text. Action L is STOP.

    Attributes:
        policies: The log-probability of each action, steps x B x (L + 1).
        actions: The actions taken, steps x B.
        running: Whether the walk had not yet stopped before each step, steps x B.
    """

    policies: Tensor
    actions: Tensor
    running: Tensor

    def assigned(self) -> Tensor:
        """The labels assigned after each step, steps x B x L."""
        return F.one_hot(self.actions, self.policies.shape[-1])[..., :-1].cumsum(0).float()

    def rewards(self, targets: Tensor) -> Tensor:
        """Each step's change in the text's F1."""
        assigned = self.assigned()
        hits, sizes = (assigned * targets).sum(-1), (assigned + targets).sum(-1)
        f1 = torch.where(sizes > 0, 2 * hits / sizes, 1.0)  # Rightly assigning no label scores 1.
        return f1.diff(dim=0, prepend=torch.zeros_like(f1[:1]))


class HiLAPSettings(BowSettings):
    hidden: PositiveInt = Field(500, description="The size of the policy's hidden layer.")
    label_size: PositiveInt = Field(50, description="The size of a label's embedding.")
    policy_epochs: PositiveInt = Field(
        30, description="The maximum number of epochs of policy-gradient training."
    )
    discount: float = Field(0.9, ge=0, le=1, description="The discount on later rewards.")
    entropy: NonNegativeFloat = Field(
        2.0,
        description="The weight of the entropy bonus. It shrinks by a tenth every 500 steps.",
    )
    weight_decay: NonNegativeFloat = Field(1e-6, description="Adam's weight decay.")


class HiLAP(WordMethod[HiLAPSettings]):
    """A policy that walks down the tree, assigning one label per step until it chooses to stop.

    The text is encoded by a bag-of-words CNN. The policy is first trained on the true labels, and
    then by policy gradient, with each step's change in the text's F1 as its reward:

        -log p(action) * (return of the sampled walk - return of the greedy walk)

    The prediction is the greedy walk.

    Mao et al., "Hierarchical Text Classification with Reinforced Label Assignment", 2019.
    https://arxiv.org/abs/1908.10419
    """

    paper = "Mao et al. 2019"
    accepts = TREES
    parents: Tensor

    def __init__(self, settings: HiLAPSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.bow = settings.bow(task)
        self.root = self.stop = task.labels  # Row L is the root as a state, and STOP as an action.
        self.register_buffer("parents", task.parents % (task.labels + 1), persistent=False)
        self.label_vectors = nn.Embedding(task.labels + 2, settings.label_size)
        nn.init.normal_(self.label_vectors.weight, std=settings.label_size**-0.5)
        self.label_bias = nn.Parameter(F.pad(task.sibling_prior.logit(0.01), (0, 1)))
        self.from_text = nn.Linear(self.bow.width, settings.hidden)
        self.from_label = nn.Linear(settings.label_size, settings.hidden, bias=False)
        self.state = nn.Linear(settings.hidden, settings.label_size)
        self.flat = self.output_layer(self.bow.width)

    def logits(self, text: Tensor, last: Tensor) -> Tensor:
        """The B x (L + 1) logits of the actions, given the text and the label chosen last."""
        at = self.label_vectors(last + (last == self.root))
        state = self.state((text + self.from_label(at)).relu()).relu()
        return (state @ self.label_vectors.weight[:-1].T).float() + self.label_bias

    def walk(self, text: Tensor, sample: bool) -> Episode:
        """Walk down the tree for each text, by sampled or by greedy actions."""
        last = torch.full((len(text),), self.root, device=text.device)
        candidates = torch.zeros(len(text), self.stop, dtype=torch.bool, device=text.device)
        running, steps = torch.ones_like(last, dtype=torch.bool), []
        for _ in range(self.task.most_labels + 1):
            candidates = (candidates | (self.parents == last[:, None])) & running[:, None]
            allowed = F.pad(candidates, (0, 1), value=True)
            policy = self.logits(text, last).masked_fill(~allowed, -1e9).log_softmax(-1)
            last = policy.exp().multinomial(1)[:, 0] if sample else policy.argmax(-1)
            steps.append((policy, last, running))
            candidates = candidates & ~F.one_hot(last, self.stop + 1)[:, :-1].bool()
            running = running & (last != self.stop)
        return Episode(*map(torch.stack, zip(*steps, strict=True)))

    def supervised(self, vectors: Tensor, text: Tensor, targets: Tensor) -> dict[str, Tensor]:
        """The loss for choosing the true children, or STOP, at the root and each true node."""
        rows, nodes = F.pad(targets, (0, 1), value=1).nonzero().T
        children = self.parents == nodes[:, None]
        gold = targets[rows] * children
        right_actions = torch.cat([gold, (gold.sum(1, keepdim=True) == 0).float()], 1)
        possible_actions = F.pad(children, (0, 1), value=True).float()
        logits = self.logits(text.index_select(0, rows), nodes)
        local = F.binary_cross_entropy_with_logits(
            logits, right_actions, possible_actions, reduction="sum"
        )
        flat = F.binary_cross_entropy_with_logits(self.flat(vectors).float(), targets)
        return {"local": local / possible_actions.sum() / 2, "flat": flat / 2}

    def advantage(self, sampled: Episode, greedy: Episode, targets: Tensor) -> Tensor:
        """The sampled return minus the greedy return, standardised over the batch."""
        gain = sampled.rewards(targets) - greedy.rewards(targets)
        for step in reversed(range(len(gain) - 1)):
            gain[step] += self.settings.discount * gain[step + 1]
        seen = gain[sampled.running]
        return (gain - seen.mean()) / (seen.std(correction=0) + 1e-6)

    def loss(self, batch: Batch) -> Loss:
        vectors = self.bow(*batch["words"])
        return self.supervised(vectors, self.from_text(vectors), batch.targets)

    def policy_loss(self, batch: Batch) -> Loss:
        """The loss of the second stage, which includes that of the first."""
        vectors = self.bow(*batch["words"])
        text = self.from_text(vectors)
        sampled = self.walk(text, sample=True)
        with torch.no_grad():
            advantage = self.advantage(sampled, self.walk(text, sample=False), batch.targets)
        policies, actions, running = sampled
        chosen = policies.gather(-1, actions[..., None])[..., 0]
        # The mean of p log p over all actions, as in the authors' code, not the sum.
        negative_entropy = (policies.exp() * policies).mean(-1)
        weight = self.settings.entropy * 0.9 ** (batch.step // 500)
        return self.supervised(vectors, text, batch.targets) | {
            "policy": -(chosen * advantage)[running].mean(),
            "entropy": weight * negative_entropy[running].mean(),
        }

    def optimizers(self) -> list[torch.optim.Optimizer]:
        return [self.adam(self.parameters(), weight_decay=self.settings.weight_decay)]

    @classmethod
    def traits(cls, settings: HiLAPSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        trainer.run(self.stage(train, valid, name="supervised"))
        epochs = self.settings.policy_epochs
        trainer.run(self.stage(train, valid, name="policy", loss=self.policy_loss, epochs=epochs))

    def probabilities(self, batch: Batch) -> Tensor:
        """Above 0.5 for the labels of the greedy walk, and ranked by the policy on either side."""
        episode = self.walk(self.from_text(self.bow(*batch["words"])), sample=False)
        highest_probability = episode.policies.exp().amax(0)[:, :-1]
        return (episode.assigned()[-1] + 0.998 * highest_probability + 0.001) / 2
