"""BertGCN on a frozen encoder."""

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.features.base import Spec
from labelspace.features.text_graph import word_counts, word_edges
from labelspace.methods.base.interface import Traits
from labelspace.methods.base.neural import NeuralMethod
from labelspace.methods.base.task import Task
from labelspace.methods.base.tokens import FrozenSettings
from labelspace.methods.base.words import VocabularySettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.standardise import Standardise
from labelspace.training.batches import Batch, Examples
from labelspace.training.trainer import Trainer


class BertGCNSettings(FrozenSettings, VocabularySettings):
    epochs: PositiveInt = 50
    hidden: PositiveInt = Field(200, description="The output size of the first graph convolution.")
    graph_share: float = Field(
        0.7,
        ge=0,
        le=1,
        description="The graph's weight in the prediction. The linear classifier has the rest.",
    )
    most_edges: PositiveInt = Field(
        2_000_000,
        description="The maximum number of word pairs that are linked. The strongest are kept.",
    )


class BertGCN(NeuralMethod[BertGCNSettings]):
    """Two graph convolutions over a graph of texts and words, mixed with a linear classifier.

    A text's node starts at its frozen [CLS] state X, and a word's at zero. Texts are linked to
    their words by TF-IDF, and words to each other by positive PMI. With A the normalised adjacency
    matrix, the prediction is

        graph_share * softmax(A ELU(A X W_1) W_2) + (1 - graph_share) * softmax(X W)

    The graph is built from the training texts. What each word gathers in the first convolution is
    constant and is stored, so a new text is scored from its own edges alone.

    Lin et al., "BertGCN: Transductive Text Classification by Combining GCN and BERT", 2021.
    https://arxiv.org/abs/2105.05727
    """

    paper = "Lin et al. 2021"
    accepts = ("flat",)
    idf: Tensor
    degrees: Tensor
    gathered: Tensor

    @classmethod
    def featurizers(cls, settings: BertGCNSettings) -> list[Spec]:
        return [settings.words(), settings.states()]

    def __init__(self, settings: BertGCNSettings, task: Task) -> None:
        super().__init__(settings, task)
        words = task.featurizers["words"].sizes["vocabulary"]
        width = task.featurizers["states"].sizes["width"]
        self.standardise = Standardise(width)
        self.linear = nn.Linear(width, task.labels)
        self.first = nn.Linear(width, settings.hidden)
        self.second = nn.Linear(settings.hidden, task.labels)
        self.dropout = Dropout(settings.dropout)
        self.register_buffer("idf", torch.zeros(words))
        self.register_buffer("degrees", torch.ones(words))
        self.register_buffer("gathered", torch.zeros(words, width))

    def build_graph(self, train: Examples) -> None:
        """Store each word's IDF, its degree, and the sum that it gathers from its texts."""
        texts, words = train.inputs["words"], len(self.idf)
        counts = word_counts(texts, words)
        document_frequency = counts.sign().sum(0)
        idf = np.log(len(train) / np.maximum(document_frequency, 1)) * (document_frequency > 0)
        edges = (counts * idf).tocsr()
        degrees = 1 + edges.sum(0) + word_edges(texts, words, self.settings.most_edges).sum(0)
        cls_states = train.first_tokens("states").inputs["states"].values
        vectors = self.standardise.fit(cls_states).cpu().numpy()
        gathered = edges.T @ (vectors / np.sqrt(1 + edges.sum(1))[:, None])
        self.idf.copy_(torch.from_numpy(idf))
        self.degrees.copy_(torch.from_numpy(degrees))
        self.gathered.copy_(torch.from_numpy(gathered / np.sqrt(degrees)[:, None]))

    def graph_logits(self, batch: Batch) -> Tensor:
        """Both convolutions, on the subgraph of the batch's texts and their words: B x C."""
        ids, x = batch["words"].values, self.standardise(batch["states"].values[:, 0])
        words, columns = ids.unique(return_inverse=True)
        edges = x.new_zeros(len(x), len(words)).scatter_add(1, columns, self.idf[ids])
        degree = 1 + edges.sum(1, keepdim=True)
        hidden = self.dropout(F.elu(self.first(torch.cat([x / degree, self.gathered[words]]))))
        from_words = edges * (degree * self.degrees[words]).rsqrt() @ hidden[len(x) :]
        return self.second(hidden[: len(x)] / degree + from_words).float()

    def linear_logits(self, batch: Batch) -> Tensor:
        return self.linear(self.standardise(batch["states"].values[:, 0])).float()

    def probabilities(self, batch: Batch) -> Tensor:
        linear, graph = self.linear_logits(batch).softmax(-1), self.graph_logits(batch).softmax(-1)
        return torch.lerp(linear, graph, self.settings.graph_share)

    def loss(self, batch: Batch) -> Tensor:
        return F.nll_loss((self.probabilities(batch) + 1e-10).log(), batch.classes)

    @classmethod
    def traits(cls, settings: BertGCNSettings) -> Traits:
        return super().traits(settings)._replace(sample_weight=True)

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        self.build_graph(train)
        train, valid = train.first_tokens("states"), valid.first_tokens("states")

        def validate_head() -> dict[str, float]:
            scores = self.apply_to(valid, lambda batch: self.linear_logits(batch).softmax(-1))
            return self.decision.validation_scores(scores, valid.labels)

        head = self.stage(
            train,
            valid,
            name="head",
            module=self.linear,
            loss=lambda batch: F.cross_entropy(self.linear_logits(batch), batch.classes),
            optimizers=[self.adam(self.linear.parameters())],
            validate=validate_head,
        )
        trainer.run(head)
        trainer.run(self.stage(train, valid, name="graph"))
