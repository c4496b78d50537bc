"""Logistic regression on sentence vectors."""

import warnings
from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from scipy import special
from torch import Tensor

from labelspace.features.base import Spec
from labelspace.features.tokens import StatesSpec
from labelspace.methods.base.interface import DEFAULT_ENCODER, Traits
from labelspace.methods.base.method import Method
from labelspace.methods.base.search import class_weights, search
from labelspace.methods.base.task import Task
from labelspace.methods.base.zero_shot import NameAnchors, ZeroShotSettings
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer

MAX_ITERATIONS = 200
IMPOSSIBLE = -30.0
"""The logit of an outcome that no training text has."""


class EmbeddingLinearSettings(ZeroShotSettings):
    calibrate: bool = True
    encoder: str = Field(
        DEFAULT_ENCODER, description="The pretrained transformer: a Hugging Face name or a folder."
    )
    max_tokens: int = Field(256, ge=3, description="Texts are truncated to this many tokens.")
    pooled: bool = Field(
        True,
        description="Whether to cache only one pooled state per text. `false` shares "
        "the cache of a method that reads every token, so that the texts are encoded once.",
    )
    windows: bool = Field(
        False,
        description="Whether a frozen transformer reads all `max_tokens` tokens of a text, in as "
        "many windows as it needs. Otherwise it stops at its own limit.",
    )
    balanced: tuple[bool, ...] = Field(
        (False, True),
        min_length=1,
        description="The values to try for whether classes are weighted by their inverse size.",
    )
    cost: tuple[PositiveFloat, ...] = Field(
        (1.0, 10.0, 100.0),
        min_length=1,
        description="The values to try for C. Smaller values regularise more.",
    )
    select: Literal["macro_f1", "micro_f1"] = Field(
        "macro_f1", description="The validation score that chooses `balanced` and `cost`."
    )


class Choice(NamedTuple):
    """One value for each of the settings that are searched."""

    balanced: bool
    cost: float


def fit_softmax(
    x: np.ndarray,
    y: np.ndarray,
    classes: int,
    cost: float,
    balanced: bool,
    sample_weight: np.ndarray | None = None,
) -> np.ndarray:
    """Fit one logistic regression, as classes x (width + 1) weights with the biases last."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    seen = np.unique(y)
    weights = np.zeros((classes, x.shape[1] + 1), dtype=np.float32)
    weights[:, -1] = IMPOSSIBLE
    weights[seen, -1] = 0
    if len(seen) > 1:
        weighting = class_weights(y, balanced)
        regression = LogisticRegression(C=cost, class_weight=weighting, max_iter=MAX_ITERATIONS)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            warnings.filterwarnings("ignore", "The number of unique classes", UserWarning)
            regression.fit(x, y, sample_weight)
        fitted = seen[1:] if len(seen) == 2 else seen  # With two classes, the first logit is 0.
        weights[fitted] = np.column_stack([regression.coef_, regression.intercept_])
    return weights


class EmbeddingLinear(Method[EmbeddingLinearSettings]):
    """Logistic regression on a frozen encoder's sentence vectors, tuned on the validation split.

    A text's vector x is the one that sentence-transformers gives it, or else the mean of its token
    states, scaled to length 1. The vectors are centred and scaled to a total variance of 1, and
    scikit-learn's `LogisticRegression` minimises

        |W|^2 / 2 + cost * sum over texts of -log softmax(W x + b)[class]

    With one path per text, the classes are the nodes at which paths end. With several labels per
    text, each node has a regression of its own. Every combination of `balanced` and `cost` is
    tried. This is the control that shows what the encoder gives without any further method.
    """

    weights: Tensor

    @classmethod
    def featurizers(cls, settings: EmbeddingLinearSettings) -> list[Spec]:
        return [StatesSpec.of(settings)]

    @classmethod
    def traits(cls, settings: EmbeddingLinearSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True, export="sentence-linear")

    @classmethod
    def seconds(cls, settings: EmbeddingLinearSettings, tokens: float, labels: int) -> float:
        fits = len(settings.cost) * len(settings.balanced)
        # The time grows with the number of texts, and a large corpus mostly has longer ones.
        return 1.5e-7 * (labels + 10) * fits * (min(tokens, 1.5e5) + 0.05 * tokens)

    def __init__(self, settings: EmbeddingLinearSettings, task: Task) -> None:
        super().__init__(settings, task)
        width = task.featurizers["states"].sentence_width
        self.register_buffer("weights", torch.zeros(task.labels, width + 1))
        self.name_anchors = NameAnchors(task) if settings.zero_shot else None

    def fit_weights(self, x: np.ndarray, train: Examples, choice: Choice) -> np.ndarray:
        """The L x (width + 1) weights for one choice of settings, with the biases last."""
        tree, centre, labels = self.task.taxonomy, x.mean(0), train.labels
        options = choice.cost, choice.balanced, train.weights
        spread = float(np.sqrt(x.var(0).sum())) or 1.0
        x = (x - centre) / spread
        if tree.multi:
            columns = (column.toarray().ravel().astype(int) for column in labels.T.tocsr())
            pairs = [fit_softmax(x, y, 2, *options) for y in columns]
            weights = np.stack([present - absent for absent, present in pairs])
        else:
            weights = fit_softmax(x, tree.specific(labels).argmax(1), len(tree), *options)
        slopes = weights[:, :-1] / spread  # The stored weights apply to the vectors as they come.
        return np.column_stack([slopes, weights[:, -1] - slopes @ centre])

    def scores(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Map N sentence vectors to N x L scores."""
        tree, logits = self.task.taxonomy, x @ weights[:, :-1].T + weights[:, -1]
        if tree.multi:
            return np.asarray(special.expit(logits))
        return np.asarray(special.softmax(logits, 1) @ tree.lineage).clip(max=1)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        x_train, x_valid = self.task.sentence_vectors(train), self.task.sentence_vectors(valid)

        def attempt(choice: Choice) -> tuple[np.ndarray, np.ndarray]:
            weights = self.fit_weights(x_train, train, choice)
            return weights, self.scores(x_valid, weights)

        choices = list(map(Choice._make, product(self.settings.balanced, self.settings.cost)))
        best, weights = search(self, choices, attempt, valid.labels, trainer)
        weights = attempt(best)[0] if weights is None else weights
        self.weights.copy_(torch.from_numpy(weights))
        if self.name_anchors:
            self.name_anchors.fit(train, valid, self.scores(x_valid, weights), trainer)

    def predict(self, examples: Examples) -> np.ndarray:
        scores = self.scores(self.task.sentence_vectors(examples), self.weights.cpu().numpy())
        return self.name_anchors.extend(examples, scores) if self.name_anchors else scores
