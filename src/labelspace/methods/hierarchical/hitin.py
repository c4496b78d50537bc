"""HiTIN, a hierarchy-aware tree isomorphism network."""

import torch
from pydantic import Field, PositiveFloat, PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.hiagm import HiAGMMethod, RCNNSettings
from labelspace.methods.base.neural import training_seconds
from labelspace.methods.base.task import Task
from labelspace.methods.base.words import TREES, linear_with_bias
from labelspace.nn.batch_norm import BatchNorm
from labelspace.nn.coding_tree import label_groups
from labelspace.nn.dropout import Dropout
from labelspace.nn.recurrent import Vectors


class HiTINSettings(RCNNSettings):
    epsilon: PositiveFloat = 1e-8
    logit_dropout: float = Field(0.0, ge=0, lt=1)
    node_size: PositiveInt = Field(
        512, description="The size of each node's vector in the coding tree."
    )


def perceptron(size: int) -> nn.Sequential:
    """Two linear layers, each with batch normalisation, which would cancel a bias, and ReLU."""
    layers = [(nn.Linear(size, size, bias=False), BatchNorm(size), nn.ReLU()) for _ in range(2)]
    return nn.Sequential(*layers[0], *layers[1])


class HiTIN(HiAGMMethod[HiTINSettings]):
    """Passes the text up a coding tree, which groups the labels by the shape of their tree alone.

    The text is encoded as in `rcnn`, projected, copied once per label, and mixed across the labels
    by a linear layer. These vectors are the leaves of a coding tree of height 2, whose groups are
    chosen to minimise the structural entropy of the label tree. Each group, and then the root, gets

        MLP(the sum of its children's vectors)

    A linear layer on the sums of the three levels gives the logits. The loss is their binary
    cross-entropy plus the recursive regulariser. No label counts or label names are used.

    Zhu et al., "HiTIN: Hierarchy-aware Tree Isomorphism Network for Hierarchical Text
    Classification", 2023. https://aclanthology.org/2023.acl-long.432
    """

    paper = "Zhu et al. 2023"
    accepts = TREES
    groups: Tensor

    def __init__(self, settings: HiTINSettings, task: Task) -> None:
        super().__init__(settings, task)
        size = settings.node_size
        self.rcnn = settings.rcnn(self.words.width)
        self.project = nn.Linear(settings.text_size, size)
        self.mix = nn.Linear(task.labels, task.labels)
        self.to_groups, self.to_root = perceptron(size), perceptron(size)
        self.dropout = Dropout(settings.dropout)
        self.classifier = linear_with_bias(3 * size, self.initial_bias)
        parents = task.taxonomy.parents.tolist()
        groups = [0] * task.labels if task.trained else label_groups(parents)
        self.register_buffer("groups", torch.tensor(groups))

    @classmethod
    def seconds(cls, settings: HiTINSettings, tokens: float, labels: int) -> float:
        text_encoder, coding_tree, mixing = 20, 0.1 * labels, 2.5e-4 * labels**2
        return training_seconds(settings, tokens, text_encoder + coding_tree + mixing)

    def leaves(self, texts: Tensor) -> Tensor:
        """Map B text vectors to B x L x node size. Each label's copy has its own dropout."""
        copies = self.dropout(self.project(texts)[..., None].repeat(1, 1, self.task.labels))
        return self.dropout(self.mix(copies)).mT

    def levels(self, leaves: Tensor) -> list[Tensor]:
        """The sums of the leaves' vectors, of the groups' and of the root's: B x size each."""
        sums = leaves.new_zeros(len(leaves), int(self.groups.max()) + 1, leaves.shape[2])
        sums = sums.index_add(1, self.groups, leaves)
        groups = self.to_groups(sums.flatten(0, 1)).view(sums.shape).sum(1)
        return [sums.sum(1).float(), groups, self.to_root(groups)]

    def features(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.dropout(torch.cat(self.levels(self.leaves(self.rcnn(x, lengths))), 1))
