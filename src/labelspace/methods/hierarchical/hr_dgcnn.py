"""HR-DGCNN: a deep CNN over a text's graph of words, with the recursive regulariser."""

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


class HRDGCNN(WordMethod):
    paper = "Peng et al. 2018"
    accepts = TREES

    class Settings(WordSettings):
        batch_size: PositiveInt = 32
        centres: int = Field(96, ge=22)
        slots: int = Field(10, ge=6)
        recursive: NonNegativeFloat = 5e-5

    @classmethod
    def featurizers(cls, settings: Settings) -> list[Spec]:
        words = settings.words().model_dump()
        return [WordGraphSpec(**words, centres=settings.centres, slots=settings.slots)]

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.words = self.embedding(0, frozen=True)
        self.words.table.weight[1] = 0  # Unknown words are zero, like empty slots.
        rows = (((settings.centres - 2) // 2 - 2) // 2 - 2) // 2
        self.network = nn.Sequential(
            *(nn.Conv2d(self.words.width, 64, 3), nn.MaxPool2d((2, 1)), nn.ReLU()),
            *(nn.Conv2d(64, 128, (3, 1)), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(128, 256, (3, 1)), nn.MaxPool2d(2), nn.ReLU()),
            nn.Flatten(),
            nn.Linear(256 * rows * ((settings.slots - 2) // 4), 1024),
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
