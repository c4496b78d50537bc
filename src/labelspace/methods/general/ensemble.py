"""A blend of the finished runs of other entries."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from pydantic import Field, NonNegativeFloat, model_validator
from scipy import sparse, special
from torch import Tensor

from labelspace.evaluation.decisions import Decision
from labelspace.features.base import Spec
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.method import Method
from labelspace.methods.base.task import Task
from labelspace.methods.base.zero_shot import ZeroShotSettings, with_unseen
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer

FOLDS = 5
MAX_CELLS_FITTED = 5_000_000
PENALTY = 2.0
"""The weight of the penalty on unequal weights, which matters when there are few texts."""
FEW_TEXTS, MIN_RARITY = 1000, 0.5
"""On fewer training texts, rare classes have too few to show what logit adjustment gains them."""
FLOOR = 1e-6
"""A member's probabilities are kept this far from 0 and 1."""


class EnsembleSettings(ZeroShotSettings):
    calibrate: bool = True
    members: tuple[str, ...] = Field(
        ("tfidf-linear", "tree-anchors"),
        min_length=1,
        description="The entries of the study to blend. Each is taken at the ensemble's own seed.",
    )
    usual_weights: tuple[NonNegativeFloat, ...] = Field(
        (),
        description="For each member, the weight that it gets unless the validation texts show a "
        "better one. By default the weights are equal, and add up to 1.",
    )

    @model_validator(mode="after")
    def _one_weight_per_member(self) -> Self:
        if len(self.usual_weights) not in (0, len(self.members)):
            raise ValueError("`usual_weights` needs one weight for each of `members`")
        return self

    def blends(self) -> tuple[str, ...]:
        return self.members


class Ensemble(Method[EnsembleSettings]):
    """A weighted sum of other entries' log-odds, with weights fitted on the validation split.

    The weights w are not negative. With u the `usual_weights`, they minimise

        negative log-likelihood of the validation labels + 2 * sum over members of (w - u)^2

    The ensemble's own validation scores are cross-validated in five folds, so that they can be
    compared with its members'. The saved model contains the members.

    With one path per text and fewer than 1,000 training texts, the decision rule's logit adjustment
    has a strength of at least 0.5.

    With `zero_shot`, a class without texts gets the highest probability that a member gives it.
    """

    effort = 0
    weights: Tensor

    @classmethod
    def featurizers(cls, settings: EnsembleSettings) -> list[Spec]:
        return []

    @classmethod
    def traits(cls, settings: EnsembleSettings) -> Traits:
        # Only the members learn from the training texts, so sample weights are their concern.
        return super().traits(settings)._replace(sample_weight=True, export="blend")

    def __init__(self, settings: EnsembleSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.register_buffer("weights", torch.zeros(len(settings.members), dtype=torch.float64))

    @property
    def decision(self) -> Decision:
        decision = super().decision
        is_small = self.settings.calibrate and decision.one_path and self.task.texts < FEW_TEXTS
        return replace(decision, rarity=MIN_RARITY) if is_small else decision

    def member_logits(self, examples: Examples) -> np.ndarray:
        """N x L x members: each node's log-odds, or the log-probability of ending there."""
        (stacked,), tree = examples.inputs.values(), self.task.taxonomy
        probabilities = stacked.values.astype(np.float64)
        if tree.multi:
            logits = special.logit(probabilities.clip(FLOOR, 1 - FLOOR))
        else:
            logits = np.log((probabilities - probabilities @ tree.edges).clip(FLOOR))
        return np.asarray(logits).reshape(len(examples), -1, len(tree)).transpose(0, 2, 1)

    def activation(self, logits: np.ndarray) -> np.ndarray:
        """One sigmoid per node, or a softmax over the nodes at which paths end."""
        if self.task.taxonomy.multi:
            return np.asarray(special.expit(logits))
        return np.asarray(special.softmax(np.where(np.array(self.task.ends) > 0, logits, -1e9), 1))

    def blend(self, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The N x L scores that these weights give to the members' logits."""
        tree, scores = self.task.taxonomy, self.activation(logits @ weights)
        if self.settings.zero_shot:
            most_confident = logits[:, self.task.unseen_leaves].max(2)
            unseen = special.expit(most_confident) if tree.multi else np.exp(most_confident)
            return with_unseen(scores, unseen, self.task)
        return np.asarray(scores if tree.multi else scores @ tree.lineage, np.float32).clip(max=1)

    def fit_weights(self, logits: np.ndarray, labels: sparse.csr_array) -> np.ndarray:
        """Find the members' weights by penalised maximum likelihood."""
        from scipy.optimize import minimize

        tree, step = self.task.taxonomy, 1 + logits.size // MAX_CELLS_FITTED
        labels = labels if tree.multi else tree.specific(labels)
        targets = labels[::step].toarray()
        predictable = tree.multi | (targets @ np.array(self.task.ends) > 0)
        targets, logits = targets[predictable], logits[::step][predictable]
        members = logits.shape[2]
        usual = np.array(self.settings.usual_weights or [1 / members] * members)

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            probabilities = self.activation(logits @ weights)
            likelihoods = np.where(targets, probabilities, 1 - probabilities if tree.multi else 1)
            deviation = weights - usual
            loss = PENALTY * np.square(deviation).sum() - np.log(likelihoods + 1e-300).sum()
            gradient = np.einsum("nl,nlm->m", probabilities - targets, logits)
            return loss, gradient + 2 * PENALTY * deviation

        result = minimize(loss_and_gradient, usual, jac=True, bounds=[(0, 5)] * members)
        return np.asarray(result.x)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        names = [f"weight_{number}" for number in range(len(self.weights))]

        def fitted() -> dict[str, float]:
            weights = self.fit_weights(self.member_logits(valid), valid.labels)
            return dict(zip(names, weights.tolist(), strict=True))

        def describe(weights: Mapping[str, float]) -> str:
            pairs = zip(self.settings.members, weights.values(), strict=True)
            return "Blend weights: " + ", ".join(f"{name} {weight:.2f}" for name, weight in pairs)

        weights = trainer.on_valid("blend", fitted, describe)
        self.weights.copy_(torch.tensor([weights[name] for name in names], dtype=torch.float64))

    def predict(self, examples: Examples) -> np.ndarray:
        return self.blend(self.member_logits(examples), self.weights.cpu().numpy())

    def held_out_scores(self, valid: Examples) -> np.ndarray:
        """Score each validation text with weights that were fitted without it."""
        logits, folds = self.member_logits(valid), np.arange(len(valid)) % FOLDS
        scores = np.zeros(logits.shape[:2], dtype=np.float32)
        for fold in np.unique(folds):
            weights = self.fit_weights(logits[folds != fold], valid.labels[folds != fold])
            scores[folds == fold] = self.blend(logits[folds == fold], weights)
        return scores

    def artifacts(self, valid: Examples) -> dict[str, np.ndarray]:
        return {"weights": self.weights.cpu().numpy()}
