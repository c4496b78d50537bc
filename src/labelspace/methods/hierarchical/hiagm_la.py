"""HiAGM with label attention: label vectors cross the edges, then each attends to the text."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.graph import GraphMethod, GraphSettings
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import Dropout
from labelspace.nn.pooling import masked_softmax
from labelspace.nn.recurrent import Vectors, length_mask


class HiAGMLA(GraphMethod):
    paper = "Zhou et al. 2020"

    class Settings(GraphSettings):
        """`attend_to: topk` with `k: 1` is the released model, whose attention has one choice."""

        attend_to: Literal["positions", "topk"] = "positions"
        k: PositiveInt = 1

    def __init__(self, settings: Settings, task: Task) -> None:
        size = settings.filters * len(settings.regions)
        super().__init__(settings, task, size, 0, prior=task.sibling_prior)
        self.label_table = nn.Parameter(nn.init.kaiming_uniform_(torch.empty(task.labels, size)))
        self.dropout = Dropout(settings.dropout)

    def queries(self) -> Tensor:
        return self.graph(self.dropout(self.label_table)[:, None])[:, 0]

    def attend(self, x: Vectors, lengths: Tensor) -> tuple[Tensor, Tensor]:
        """The attention, B x L x N, and the N text vectors that it weighs."""
        states, convolutions = self.rcnn.states(x, lengths), self.rcnn.convolutions
        if self.settings.attend_to == "topk":
            vectors = convolutions.top(states, lengths, self.settings.k)
        else:
            vectors = convolutions.positions(states, lengths)
        mask = length_mask(lengths, vectors.shape[1])[:, None]
        return masked_softmax((vectors @ self.queries().T).mT, mask), vectors

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        attention, vectors = self.attend(x, lengths)
        return (attention @ vectors).transpose(0, 1)
