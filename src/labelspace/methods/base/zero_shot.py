"""Predicting classes that have no training text, from their names and descriptions."""

import numpy as np
import torch
from pydantic import Field
from scipy import sparse, special
from torch import Tensor, nn

from labelspace.errors import InputError
from labelspace.features.base import unit_length
from labelspace.features.tokens import Pieces
from labelspace.methods.base.interface import BaseSettings
from labelspace.methods.base.task import Task
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer

ROUNDS = 5
"""Fitting hides each of this many groups of known classes in turn."""
MAX_CELLS_FITTED = 1_000_000
PENALTY = 1e-3
EVIDENCE = ("name", "nearest_known_name", "nearest_known_mean", "confidence", "bias")


class ZeroShotSettings(BaseSettings):
    zero_shot: bool = Field(
        False,
        description="Whether to predict the leaves that no training text has, from their names or "
        "descriptions. It needs a frozen transformer.",
    )

    def predicts_unseen(self) -> bool:
        return self.zero_shot


class NameAnchors(nn.Module):
    """Adds the classes without texts to a trained model's scores.

    Such a class's anchor is its encoded name and description. Its logit is a weighted sum of

    - the text's similarity to that anchor,
    - its similarity to the nearest name and to the nearest mean text of the known classes, and
    - the trained model's confidence.

    No validation text has such a class. So the weights are fitted by hiding some known classes,
    and maximising the likelihood of the validation labels as if those had only their names.
    """

    names: Tensor
    means: Tensor
    centre: Tensor
    weights: Tensor

    def __init__(self, task: Task) -> None:
        super().__init__()
        self.task, width = task, task.featurizers["states"].sentence_width
        self.register_buffer("names", torch.zeros(task.labels, width))
        self.register_buffer("means", torch.zeros(task.labels, width))
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("weights", torch.zeros(len(EVIDENCE), dtype=torch.float64))

    def _phrases(self) -> list[str]:
        tree = self.task.taxonomy
        phrases = [path[-1].replace("_", " ") for path in tree.paths]
        for name, description in tree.descriptions.items():
            phrases[tree.index[name]] += f": {description}"
        return phrases

    def _evidence(
        self, vectors: np.ndarray, ends: np.ndarray, known: np.ndarray, unknown: np.ndarray
    ) -> np.ndarray:
        """The terms of the unknown classes' logits, as N x unknown x `EVIDENCE`."""
        centred = unit_length(vectors - self.centre.cpu().numpy())
        to_names, to_means = (centred @ each.cpu().numpy().T for each in (self.names, self.means))
        confidence = ends[:, known].max(1)
        if not self.task.taxonomy.multi:
            confidence = confidence / ends[:, known].sum(1).clip(min=1e-30)
        per_text = [to_names[:, known].max(1), to_means[:, known].max(1), confidence]
        terms = np.broadcast_arrays(to_names[:, unknown], *(t[:, None] for t in per_text), 1.0)
        return np.stack(terms, axis=-1)

    def _probabilities(self, logits: np.ndarray) -> np.ndarray:
        """The unknown classes' probabilities. With one path, the others share the logit 0."""
        if self.task.taxonomy.multi:
            return np.asarray(special.expit(logits))
        return np.asarray(special.softmax(np.pad(logits, [(0, 0), (0, 1)]), 1)[:, :-1])

    def _ends(self, scores: np.ndarray) -> np.ndarray:
        tree = self.task.taxonomy
        return scores if tree.multi else np.asarray(scores - scores @ tree.edges).clip(min=0)

    def _fit_weights(
        self, vectors: np.ndarray, scores: np.ndarray, labels: sparse.csr_array
    ) -> dict[str, float]:
        from scipy.optimize import minimize

        step = 1 + scores.size // MAX_CELLS_FITTED
        vectors, ends = vectors[::step], self._ends(scores[::step])
        targets = self.task.taxonomy.specific(labels[::step]).toarray()
        seen = np.random.default_rng(0).permutation(np.flatnonzero(self.task.ends))
        rounds = [
            (self._evidence(vectors, ends, np.setdiff1d(seen, hidden), hidden), targets[:, hidden])
            for hidden in np.array_split(seen, min(ROUNDS, len(seen)))
        ]

        def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
            loss, gradient = PENALTY * np.square(weights).sum(), 2 * PENALTY * weights
            for evidence, is_true in rounds:
                logits = evidence @ weights
                if self.task.taxonomy.multi:
                    normaliser = np.logaddexp(0, logits)
                else:
                    normaliser = np.logaddexp(0, special.logsumexp(logits, 1))
                loss += normaliser.sum() - logits[is_true].sum()
                gradient += np.einsum("nu,nue->e", self._probabilities(logits) - is_true, evidence)
            return loss, gradient

        weights = minimize(
            loss_and_gradient, np.zeros(len(EVIDENCE)), jac=True, method="L-BFGS-B"
        ).x
        return dict(zip(EVIDENCE, weights.tolist(), strict=True))

    def fit(
        self, train: Examples, valid: Examples, valid_scores: np.ndarray, trainer: Trainer
    ) -> None:
        """Place the anchors, and fit the weights to the trained model's N x L scores on valid."""
        if np.count_nonzero(self.task.ends) < 2:
            raise InputError("`zero_shot` needs texts of two or more classes. Add some.")
        encoder, vectors = self.task.featurizers["states"], self.task.sentence_vectors(train)
        assert isinstance(encoder, Pieces)
        names = encoder.sentence_vectors(encoder.states(self._phrases(), True))
        centre = vectors.mean(0)
        sums = self.task.taxonomy.specific(train.labels).T @ (vectors - centre)
        self.centre.copy_(torch.from_numpy(centre))
        self.names.copy_(torch.from_numpy(unit_length(names - names.mean(0))))
        self.means.copy_(torch.from_numpy(unit_length(sums)))
        weights = trainer.on_valid(
            "zero-shot",
            lambda: self._fit_weights(
                self.task.sentence_vectors(valid), valid_scores, valid.labels
            ),
        )
        self.weights.copy_(torch.tensor([weights[name] for name in EVIDENCE]))

    def extend(self, examples: Examples, scores: np.ndarray) -> np.ndarray:
        """Give the classes without texts their share of the N x L scores. Unfitted, do nothing."""
        unknown = self.task.unseen_leaves
        if not self.weights.any() or not len(unknown):
            return scores
        ends, known = self._ends(scores).copy(), np.flatnonzero(self.task.ends)
        evidence = self._evidence(self.task.sentence_vectors(examples), ends, known, unknown)
        probabilities = self._probabilities(evidence @ self.weights.cpu().numpy())
        return with_unseen(ends, probabilities, self.task)


def with_unseen(ends: np.ndarray, probabilities: np.ndarray, task: Task) -> np.ndarray:
    """Join a model's scores with the probabilities of the leaves that have no training text.

    Args:
        ends: N x L. With one path per text, the probability that it ends at each node. Otherwise
            each node's own probability. It is overwritten.
        probabilities: N x U probabilities of `task.unseen_leaves`.
        task: The problem.

    Returns:
        N x L scores. With one path per text, the known classes share what the others leave.
    """
    tree = task.taxonomy
    if not tree.multi:
        ends *= (1 - probabilities.sum(1, keepdims=True)).clip(min=0)
    ends[:, task.unseen_leaves] = probabilities
    return np.asarray(ends if tree.multi else ends @ tree.lineage, np.float32).clip(max=1)
