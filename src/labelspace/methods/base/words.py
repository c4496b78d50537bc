"""Methods over word vectors, with one sigmoid a node."""

from typing import Any, ClassVar

import torch
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.data.taxonomy import Kind
from labelspace.features.base import Spec
from labelspace.features.words import Words, WordsSpec
from labelspace.methods.base.method import DEFAULT_ENCODER, Method, TrainingSettings
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import RCNN, WordEmbedding
from labelspace.nn.recurrent import Lookup, Vectors
from labelspace.nn.tree import Edges
from labelspace.training.batches import Batch
from labelspace.training.stage import Loss

TREES: tuple[Kind, ...] = ("tree", "multipath")


class VocabularySettings(TrainingSettings):
    """`stopwords` is `nltk`, `sklearn`, `none` or a file under the resources folder."""

    stopwords: str = "none"
    max_words: PositiveInt = 256
    vocabulary: PositiveInt = 60_000
    min_count: PositiveInt = 2
    dropout: float = Field(0.5, ge=0, lt=1)

    def words(self) -> WordsSpec:
        shared = self.model_dump(include={"stopwords", "max_words", "vocabulary", "min_count"})
        return WordsSpec(vectors="none", **shared)


class WordSettings(VocabularySettings):
    """`vectors` is `glove.6B.300d` or another width, a GloVe file, or `encoder` for its table."""

    vectors: str = "encoder"
    encoder: str = DEFAULT_ENCODER

    def words(self) -> WordsSpec:
        source = f"encoder:{self.encoder}" if self.vectors == "encoder" else self.vectors
        return super().words().model_copy(update={"vectors": source})


class HiAGMSettings(WordSettings):
    """What the encoders and baselines from HiAGM's paper share."""

    epsilon: PositiveFloat = 1e-6
    logit_dropout: float = Field(0.5, ge=0, lt=1)
    recursive: NonNegativeFloat = 0.0


class ConvolutionSettings(HiAGMSettings):
    filters: PositiveInt = 100
    regions: tuple[PositiveInt, ...] = Field((2, 3, 4), min_length=1)


class GRUSettings(HiAGMSettings):
    hidden: PositiveInt = 64
    gru_dropout: float = Field(0.1, ge=0, lt=1)


class RCNNSettings(ConvolutionSettings, GRUSettings):
    recursive: NonNegativeFloat = 1e-6

    def rcnn(self, width: int) -> RCNN:
        return RCNN(width, self.hidden, self.gru_dropout, self.filters, self.regions)


class WordMethod(Method):
    """`forward` gives B x L logits, and the loss is their mean binary cross-entropy."""

    Settings: ClassVar[Any] = WordSettings

    @classmethod
    def featurizers(cls, settings: Any) -> list[Spec]:
        return [settings.words()]

    def embedding(self, dropout: float, frozen: bool = False) -> WordEmbedding:
        """A new table of the pretrained vectors."""
        (words,) = self.task.featurizers.values()
        assert isinstance(words, Words)
        return WordEmbedding(torch.from_numpy(words.table()), dropout, frozen)

    @property
    def starting_logits(self) -> Tensor:
        """Output biases start at the training log-odds, so no epoch goes on learning them."""
        return self.task.log_odds

    def output_layer(self, width: int, nodes: Any = slice(None)) -> nn.Linear:
        """A linear layer to these nodes' logits."""
        odds = self.starting_logits[nodes]
        layer = nn.Linear(width, len(odds))
        layer.bias.data.copy_(odds)
        return layer

    def loss(self, batch: Batch) -> Loss:
        return F.binary_cross_entropy_with_logits(self(batch).float(), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        return self(batch).float().sigmoid()


class HiAGMFamily(WordMethod):
    """Word vectors, `features`, a last layer, and HiAGM's dropout on the logits."""

    classifier: Any
    starts_with_gru: ClassVar[bool] = True

    def __init__(self, settings: HiAGMSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.words = self.embedding(settings.dropout)
        self.logit_dropout = Dropout(settings.logit_dropout)
        self.edges = Edges(task.parents)

    @property
    def starting_logits(self) -> Tensor:
        return self.task.log_odds * (1 - self.settings.logit_dropout)

    def features(self, x: Any, lengths: Tensor) -> Tensor:
        raise NotImplementedError

    def embed(self, batch: Batch) -> tuple[Vectors, Tensor]:
        ids, lengths = batch["words"]
        if self.starts_with_gru and self.settings.tuned and ids.is_cpu and not self.training:
            return Lookup(self.words.table.weight, ids), lengths
        return self.words(ids), lengths

    def forward(self, batch: Batch) -> Tensor:
        return self.classifier(self.features(*self.embed(batch)))

    def terms(self, logits: Tensor, targets: Tensor) -> dict[str, Tensor]:
        dropped = self.logit_dropout(logits.float())
        terms = {"bce": F.binary_cross_entropy_with_logits(dropped, targets)}
        if self.settings.recursive:
            terms["recursive"] = self.settings.recursive * self.edges.penalty(
                self.classifier.weight
            )
        return terms

    def loss(self, batch: Batch) -> Loss:
        return self.terms(self(batch), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        """The loss saw the logits that survived dropout scaled up, so they are scaled up here."""
        return (self(batch).float() / (1 - self.settings.logit_dropout)).sigmoid()
