"""HiAGM with text propagation: the text becomes one vector a node, and those cross the edges."""

from typing import Any, ClassVar

from pydantic import PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.graph import GraphMethod, GraphSettings
from labelspace.methods.base.task import Task
from labelspace.nn.dropout import Dropout
from labelspace.nn.recurrent import Vectors


class PropagationSettings(GraphSettings):
    node_size: PositiveInt = 300


class HiAGMTP(GraphMethod):
    Settings: ClassVar[Any] = PropagationSettings
    paper = "Zhou et al. 2020"

    def __init__(self, settings: PropagationSettings, task: Task, **graph: Any) -> None:
        width = settings.filters * len(settings.regions)
        graph = {"prior": task.sibling_prior} | graph
        super().__init__(settings, task, settings.node_size, width, **graph)
        self.spread = nn.Linear(width, task.labels * settings.node_size)
        self.dropout = Dropout(settings.dropout)

    def nodes(self, x: Vectors, lengths: Tensor) -> Tensor:
        """The graph layer's input, L x B x node size."""
        spread = self.spread(self.rcnn(x, lengths)).unflatten(1, (self.task.labels, -1))
        v = spread.transpose(0, 1)
        return self.dropout(v.contiguous()) if self.training else v

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.graph(self.nodes(x, lengths))
