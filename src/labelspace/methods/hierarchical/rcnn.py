"""HiAGM's text encoder on its own: a bidirectional GRU, then convolutions."""

from torch import Tensor

from labelspace.methods.base.task import Task
from labelspace.methods.base.words import HiAGMFamily, RCNNSettings
from labelspace.nn.recurrent import Vectors


class RCNN(HiAGMFamily):
    Settings = RCNNSettings
    paper = "Zhou et al. 2020"

    def __init__(self, settings: RCNNSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.rcnn = settings.rcnn(self.words.width)
        self.classifier = self.output_layer(self.rcnn.width)

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.rcnn(x, lengths)
