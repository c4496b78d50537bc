"""Kim's text CNN, with one sigmoid a node."""

from torch import Tensor

from labelspace.methods.base.task import Task
from labelspace.methods.base.words import ConvolutionSettings, HiAGMFamily
from labelspace.nn.encoders import Convolutions


class CNN(HiAGMFamily):
    Settings = ConvolutionSettings
    paper = "Kim 2014"
    starts_with_gru = False

    def __init__(self, settings: ConvolutionSettings, task: Task) -> None:
        super().__init__(settings, task)
        self.convolutions = Convolutions(self.words.width, settings.filters, settings.regions)
        self.classifier = self.output_layer(self.convolutions.width)

    def features(self, x: Tensor, lengths: Tensor) -> Tensor:
        return self.convolutions(x, lengths)
