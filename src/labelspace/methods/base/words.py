"""The family of methods that read word ids, and give one sigmoid per node."""

from typing import TypeVar

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.data.taxonomy import Kind
from labelspace.features.base import Spec
from labelspace.features.words import Words, WordsSpec
from labelspace.methods.base.interface import DEFAULT_ENCODER
from labelspace.methods.base.method import TrainingSettings
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import Task
from labelspace.nn.encoders import WordEmbedding
from labelspace.training.batches import Batch
from labelspace.training.stage import Loss

TREES: tuple[Kind, ...] = ("tree", "multipath")
"""The kinds of corpus whose labels form a hierarchy."""


class VocabularySettings(TrainingSettings):
    """The settings of a method that reads word ids."""

    stopwords: str = Field(
        "none",
        description="The stop words to remove: `none`, a file under the resources folder, `nltk` "
        "or `sklearn`. The last two also clean the text as English, down to ASCII.",
    )
    max_words: PositiveInt = Field(256, description="Texts are truncated to this many words.")
    vocabulary: PositiveInt = Field(
        60_000, description="The maximum number of distinct words. The most frequent are kept."
    )
    min_count: PositiveInt = Field(
        2,
        description="How often a word must occur in the training texts to be in the vocabulary. "
        "Rarer words teach the model what to do with an unknown one, which at 1 it never learns.",
    )
    dropout: float = Field(0.5, ge=0, lt=1, description="The dropout rate.")

    def words(self) -> WordsSpec:
        """The specification of the featurizer that turns texts into word ids."""
        shared = self.model_dump(include={"stopwords", "max_words", "vocabulary", "min_count"})
        return WordsSpec(vectors="none", **shared)


class WordSettings(VocabularySettings):
    """The settings of a method that starts from pretrained word vectors."""

    vectors: str = Field(
        "encoder",
        description="The pretrained word vectors: `glove.6B.300d` (or 50d, 100d, 200d), a GloVe "
        "text file under the resources folder, or `encoder` for a transformer's input embeddings.",
    )
    encoder: str = Field(
        DEFAULT_ENCODER,
        description="The transformer for `vectors: encoder`: a folder, or a Hugging Face NAME "
        "or NAME@REVISION.",
    )

    def words(self) -> WordsSpec:
        source = f"encoder:{self.encoder}" if self.vectors == "encoder" else self.vectors
        return super().words().model_copy(update={"vectors": source})


def pretrained_embedding(task: Task, dropout: float, frozen: bool = False) -> WordEmbedding:
    """Build an embedding layer that holds a new copy of the task's pretrained word vectors."""
    (words,) = task.featurizers.values()
    assert isinstance(words, Words)
    return WordEmbedding(torch.from_numpy(words.table()), dropout, frozen)


def linear_with_bias(width: int, bias: Tensor) -> nn.Linear:
    """Build a linear layer from `width` inputs, whose bias starts at the given values."""
    layer = nn.Linear(width, len(bias))
    layer.bias.data.copy_(bias)
    return layer


SettingsT = TypeVar("SettingsT", bound=VocabularySettings)


class WordMethod(NeuralMethod[SettingsT]):
    """Word ids in, and binary cross-entropy. Write `forward`, which gives B x L logits."""

    Settings = WordSettings

    @classmethod
    def featurizers(cls, settings: SettingsT) -> list[Spec]:
        return [settings.words()]

    def embedding(self, dropout: float, frozen: bool = False) -> WordEmbedding:
        """Build an embedding layer of the pretrained word vectors, followed by dropout."""
        return pretrained_embedding(self.task, dropout, frozen)

    def output_layer(self, width: int, nodes: np.ndarray | slice = slice(None)) -> nn.Linear:
        """Build a linear layer from `width` inputs to the logits of `nodes`, by default all.

        Its bias starts at the training log-odds, so that no epoch is spent on learning them.
        """
        return linear_with_bias(width, self.task.log_odds[nodes])

    def loss(self, batch: Batch) -> Loss:
        return F.binary_cross_entropy_with_logits(self(batch).float(), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        return self(batch).float().sigmoid()
