"""A small convolutional network over words, for any kind of corpus."""

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F
from torch.optim import Optimizer

from labelspace.features.base import Spec
from labelspace.methods.base.interface import ExportForm, LabelTextSettings, Traits
from labelspace.methods.base.nodes import NodeMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import WordSettings, pretrained_embedding
from labelspace.nn.dropout import Dropout
from labelspace.nn.encoders import Convolutions
from labelspace.training.batches import Batch, Examples
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer

SECONDS_PER_STEP = 0.02
"""Adam takes this long to update a whole table of words."""


class WordCnnSettings(WordSettings, LabelTextSettings):
    calibrate: bool = True
    max_words: PositiveInt = 4096
    vocabulary: PositiveInt = 20_000
    lr: PositiveFloat = 2e-3
    epochs: PositiveInt = 6
    batch_size: PositiveInt = 32
    schedule: Schedule = "linear"
    table_lr: PositiveFloat = Field(0.016, description="The learning rate of the word vectors.")
    filters: PositiveInt = Field(384, description="The number of filters.")
    region: PositiveInt = Field(3, description="The number of words that a filter reads.")
    word_dropout: float = Field(
        0.1, ge=0, lt=1, description="The dropout rate on the word vectors."
    )


class WordCnn(NodeMethod[WordCnnSettings]):
    """Filters over trained word vectors, and an output layer that is shared along the tree.

    Each filter keeps its largest activation in the text, so one phrase anywhere can decide. A
    label's output weights are its own offset plus those of its ancestors. Its logit is

        weights . max over positions of ReLU(convolution(words)) + bias + the label's prior logit

    The loss is that of `finetune`. It makes other errors than the SVMs and the frozen encoders do,
    and so adds to an `ensemble`. The network is that of `cnn`, with one region size.
    """

    effort = 6

    def __init__(self, settings: WordCnnSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.words = pretrained_embedding(task, settings.word_dropout)
        self.convolutions = Convolutions(self.words.width, settings.filters, [settings.region])
        self.dropout = Dropout(settings.dropout)
        self.offsets = nn.Linear(settings.filters, task.labels)

    @classmethod
    def featurizers(cls, settings: WordCnnSettings) -> list[Spec]:
        return [settings.words()]

    @classmethod
    def traits(cls, settings: WordCnnSettings) -> Traits:
        export: ExportForm | None = "words" if settings.stopwords == "none" else None
        return super().traits(settings)._replace(sample_weight=True, export=export)

    @classmethod
    def text_seconds(cls, settings: WordCnnSettings, texts: float, labels: int) -> float:
        return SECONDS_PER_STEP * settings.epochs * texts / settings.batch_size

    def optimizers(self) -> list[Optimizer]:
        others = [*self.convolutions.parameters(), *self.offsets.parameters()]
        table = {"params": self.words.parameters(), "lr": self.settings.table_lr}
        return [self.adam([{"params": others}, table])]

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        learnt = train.joined(self.task.label_texts()) if self.settings.label_texts else train
        super().fit(learnt, valid, trainer)

    def output_layer(self) -> tuple[Tensor, Tensor]:
        """The L x filters weights and the L biases."""
        return self.with_ancestors(self.offsets.weight), self.offsets.bias + self.prior_logits

    def forward(self, batch: Batch) -> Tensor:
        ids, lengths = batch["words"]
        features = self.dropout(self.convolutions(self.words(ids), lengths))
        with torch.autocast(features.device.type, enabled=False):
            return F.linear(features.float(), *self.output_layer())
