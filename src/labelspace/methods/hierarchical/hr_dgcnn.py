"""HR-DGCNN, a recursively regularised deep graph CNN."""

from pydantic import Field, NonNegativeFloat, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.features.base import Spec
from labelspace.features.word_graph import WordGraphSpec
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.dropout import Dropout
from labelspace.nn.tree import Edges
from labelspace.training.batches import Batch
from labelspace.training.stage import Loss


class HRDGCNNSettings(WordSettings):
    batch_size: PositiveInt = 32
    centres: int = Field(
        96,
        ge=22,
        description="Rows of the word graph: the number of a text's most frequent words that get "
        "one.",
    )
    slots: int = Field(10, ge=6, description="Words per row of the word graph.")
    recursive: NonNegativeFloat = Field(
        5e-5, description="The weight of the recursive regulariser."
    )


class HRDGCNN(WordMethod[HRDGCNNSettings]):
    """A deep CNN over a text's graph of words, with a penalty that ties children to parents.

    Each frequent word of the text gives a row of its neighbours in the co-occurrence graph, and
    three convolutions read that grid of frozen word vectors. With w a label's output weights, the
    loss is the binary cross-entropy plus

        recursive * sum over edges of |w_child - w_parent|^2 / 2

    Peng et al., "Large-Scale Hierarchical Text Classification with Recursively Regularized Deep
    Graph-CNN", 2018. https://dl.acm.org/doi/10.1145/3178876.3186005
    """

    paper = "Peng et al. 2018"
    accepts = TREES

    @classmethod
    def featurizers(cls, settings: HRDGCNNSettings) -> list[Spec]:
        words = settings.words().model_dump()
        return [WordGraphSpec(**words, centres=settings.centres, slots=settings.slots)]

    def __init__(self, settings: HRDGCNNSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.words = self.embedding(0, frozen=True)
        self.words.table.weight[1] = 0  # Unknown words are zero, like empty slots.
        rows, columns = settings.centres, (settings.slots - 2) // 4
        for _ in range(3):  # Each convolution takes off two rows, and each pooling halves them.
            rows = (rows - 2) // 2
        self.network = nn.Sequential(
            *(nn.Conv2d(self.words.width, 64, 3), nn.MaxPool2d((2, 1)), nn.ReLU()),
            *(nn.Conv2d(64, 128, (3, 1)), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(128, 256, (3, 1)), nn.MaxPool2d(2), nn.ReLU()),
            nn.Flatten(),
            nn.Linear(256 * rows * columns, 1024),
            *(nn.ReLU(), Dropout(settings.dropout)),
            *(nn.Linear(1024, 512), nn.ReLU(), Dropout(settings.dropout)),
        )
        self.classifier = self.output_layer(512)
        self.edges = Edges(task.parents)

    def forward(self, batch: Batch) -> Tensor:
        grid = batch["graph"].values
        grid = F.pad(grid, (0, 0, 0, self.settings.centres - grid.shape[1]))
        return self.classifier(self.network(self.words(grid).permute(0, 3, 1, 2)))

    def loss(self, batch: Batch) -> Loss:
        return {
            "bce": F.binary_cross_entropy_with_logits(self(batch).float(), batch.targets),
            "recursive": self.settings.recursive * self.edges.penalty(self.classifier.weight),
        }
