"""A bidirectional GRU, with one sigmoid a node."""

from typing import Literal

from torch import Tensor

from labelspace.methods.base.task import Task
from labelspace.methods.base.words import GRUSettings, HiAGMFamily
from labelspace.nn.dropout import Dropout
from labelspace.nn.recurrent import BiGRU, Vectors, final_states


class RNN(HiAGMFamily):
    paper = "Zhou et al. 2020"

    class Settings(GRUSettings):
        pooling: Literal["last", "mean"] = "last"

    def __init__(self, settings: Settings, task: Task) -> None:
        super().__init__(settings, task)
        self.gru = BiGRU(self.words.width, settings.hidden)
        self.dropout = Dropout(settings.gru_dropout)
        self.classifier = self.output_layer(2 * settings.hidden)

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        states = self.gru(x, lengths)
        if self.settings.pooling == "mean":
            return self.dropout(states.sum(1) / lengths[:, None])
        return self.dropout(final_states(states, lengths))
