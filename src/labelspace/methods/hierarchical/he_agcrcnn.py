"""HE-AGCRCNN, reconstructed: attentional recurrent convolutions over word graphs, then capsules."""

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.data.taxonomy import Taxonomy
from labelspace.features.base import Spec
from labelspace.features.word_graph import WordGraphSpec
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, WordMethod, WordSettings
from labelspace.nn.batch_norm import BatchNorm
from labelspace.nn.capsules import Routing, squash
from labelspace.nn.dropout import Dropout
from labelspace.training.batches import Batch
from labelspace.training.stage import Loss

WALK_WINDOW = 5


def label_similarities(taxonomy: Taxonomy) -> Tensor:
    """Cosines of the labels' skip-gram vectors over random walks, in closed form.

    Skip-gram factorises the positive PMI of labels that meet within a window (Qiu et al. 2018),
    so the rows of that matrix serve as the vectors and no walk is sampled.
    """
    size = len(taxonomy)
    links = np.zeros((size + 1, size + 1), dtype=np.float32)
    links[np.arange(size), taxonomy.parents] = 1  # Parent -1 is the last row, the root.
    links += links.T
    degrees = links.sum(1)
    step = links / degrees[:, None]
    met = sum(np.linalg.matrix_power(step, far) for far in range(1, WALK_WINDOW + 1)) / WALK_WINDOW
    vectors = F.normalize(torch.tensor(met * degrees.sum() / degrees).clamp(min=1).log()[:size])
    return vectors @ vectors.T


class RowLayer(nn.Module):
    """Along each row: a convolution, attention shared within blocks, and an LSTM."""

    def __init__(self, width: int, channels: int, hidden: int) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(width, channels, (1, 3), padding=(0, 1))
        self.score = nn.Linear(channels, 1, bias=False)
        self.lstm = nn.LSTM(channels, hidden, batch_first=True)

    def forward(self, x: Tensor, blocks: Tensor) -> Tensor:
        """B x rows x slots x width, with each slot's block number, to B x rows x slots x hidden."""
        x = self.convolution(x.permute(0, 3, 1, 2)).relu().permute(0, 2, 3, 1)
        together = (blocks[..., None] == blocks[..., None, :]).float()
        sizes = together.sum(-1)
        scores = (together * self.score(x).float().mT).sum(-1) / sizes
        # A softmax over blocks, not slots, and scaled so that even attention changes nothing.
        attention = (scores - sizes.log()).softmax(-1) * sizes * (1 / sizes).sum(-1, keepdim=True)
        weighted = x * attention[..., None].to(x.dtype)
        return self.lstm(weighted.flatten(0, 1))[0].unflatten(0, x.shape[:2])


class HEAGCRCNN(WordMethod):
    paper = "Peng et al. 2019"
    accepts = TREES
    effort = 200
    similarities: Tensor

    class Settings(WordSettings):
        """`capsules` counts each row's primary capsules. With `shared`, rows share matrices."""

        batch_size: PositiveInt = 32
        dropout: float = Field(0.2, ge=0, lt=1)
        centres: int = Field(100, ge=4, multiple_of=4)
        slots: PositiveInt = 20
        channels: PositiveInt = 64
        hidden: PositiveInt = 128
        rounds: PositiveInt = 3
        capsules: PositiveInt = 8
        shared: bool = False

    @classmethod
    def featurizers(cls, settings: Settings) -> list[Spec]:
        words = settings.words().model_dump()
        return [
            WordGraphSpec(**words, centres=settings.centres, slots=settings.slots, ordered=True)
        ]

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.words = self.embedding(settings.dropout)
        self.first = RowLayer(self.words.width, settings.channels, settings.hidden)
        self.second = RowLayer(settings.hidden, 2 * settings.channels, settings.hidden)
        self.centring = BatchNorm(settings.hidden)  # The LSTM's maxima are nearly alike.
        self.dropout = Dropout(settings.dropout)
        self.primary = nn.Linear(settings.hidden, settings.capsules * 8)
        self.copies = settings.centres // 4 if settings.shared else 1
        kinds = settings.capsules * settings.centres // 4 // self.copies
        self.routing = Routing(kinds, task.labels, settings.rounds)
        self.register_buffer("similarities", label_similarities(task.taxonomy), persistent=False)

    def forward(self, batch: Batch) -> Tensor:
        """The length of each label's capsule."""
        grid = batch["graph"].values
        ids, blocks = F.pad(grid, (0, 0, 0, 0, 0, self.settings.centres - grid.shape[1])).unbind(-1)
        blocks = blocks.masked_fill(ids == 0, -1)
        x = self.first(self.words(ids), blocks).unflatten(1, (-1, 2)).amax(2)
        x = self.second(x, blocks[:, ::2]).unflatten(1, (-1, 2)).amax((2, 3))
        x = self.centring(x.mT).mT
        primary = squash(self.primary(self.dropout(x)).view(len(x), self.copies, -1, 8))
        return self.routing(primary).norm(dim=-1)

    def margin_loss(self, lengths: Tensor, targets: Tensor) -> Tensor:
        """A wrong label costs less the nearer it is to a gold one."""
        nearest = torch.stack([self.similarities[row > 0].amax(0) for row in targets])
        missed = targets * (0.9 - lengths).relu().square()
        wrong = (1 - targets) * 1.582 * (-nearest).exp() * (lengths - 0.1).relu().square()
        return (missed + 0.5 * wrong).sum(1).mean()

    def loss(self, batch: Batch) -> Loss:
        return self.margin_loss(self(batch), batch.targets)

    def probabilities(self, batch: Batch) -> Tensor:
        return self(batch)
