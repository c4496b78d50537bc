"""Logistic regression on sentence vectors."""

from itertools import product
from typing import Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field, PositiveFloat
from torch import Tensor

from labelspace.features.base import Spec
from labelspace.features.tokens import StatesSpec
from labelspace.methods.base.interface import (
    DEFAULT_ENCODER,
    LabelTextSettings,
    SampleSettings,
    Traits,
)
from labelspace.methods.base.logistic import fit_logistic, logistic_scores
from labelspace.methods.base.method import Method
from labelspace.methods.base.search import search
from labelspace.methods.base.task import Task
from labelspace.methods.base.zero_shot import NameAnchors, ZeroShotSettings
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer


class EmbeddingLinearSettings(ZeroShotSettings, SampleSettings, LabelTextSettings):
    calibrate: bool = True
    label_texts: bool = False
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
    inner_layers: bool = Field(
        False, description="Set this as for the method whose cache it shares. It changes no vector."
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
        return 1e-8 * (labels + 400) * tokens

    @classmethod
    def text_seconds(cls, settings: EmbeddingLinearSettings, texts: float, labels: int) -> float:
        fits = len(settings.cost) * len(settings.balanced)
        return 3.8e-7 * (labels + 500) * fits * texts

    def __init__(self, settings: EmbeddingLinearSettings, task: Task) -> None:
        super().__init__(settings, task)
        width = task.featurizers["states"].sentence_width
        self.register_buffer("weights", torch.zeros(task.labels, width + 1))
        self.name_anchors = NameAnchors(task) if settings.zero_shot else None

    def fit_weights(self, x: np.ndarray, train: Examples, choice: Choice) -> np.ndarray:
        """The L x (width + 1) weights for one choice of settings, with the biases last."""
        centre, spread = x.mean(0), float(np.sqrt(x.var(0).sum())) or 1.0
        x = (x - centre) / spread
        weights = fit_logistic(x, train, self.task.taxonomy, choice.cost, choice.balanced)
        slopes = weights[:, :-1] / spread  # The stored weights apply to the vectors as they come.
        return np.column_stack([slopes, weights[:, -1] - slopes @ centre])

    def scores(self, x: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Map N sentence vectors to N x L scores."""
        return logistic_scores(x, weights, self.task.taxonomy)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        x_train, x_valid = self.task.sentence_vectors(train), self.task.sentence_vectors(valid)
        learnt = Examples({}, train.labels, train.weights)
        if self.settings.label_texts:
            names = self.task.label_texts()
            x_train = np.concatenate([x_train, self.task.sentence_vectors(names)])
            learnt = learnt.joined(names)

        def attempt(choice: Choice) -> tuple[np.ndarray, np.ndarray]:
            weights = self.fit_weights(x_train, learnt, choice)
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
