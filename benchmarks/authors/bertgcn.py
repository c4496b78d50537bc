"""BertGCN's network, for `bertgcn`, on our graph of the training texts and our frozen states.

Their DGL 0.6 does not run with today's PyTorch, so a dense matrix stands in for its graph.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from benchmarks.authors import bert
from benchmarks.authors.checkout import Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours
from labelspace.features.text_graph import word_counts, word_edges


class _GraphConv(nn.Module):
    """The attributes of DGL's layer that their own `forward` reads."""

    def __init__(self, inputs: int, outputs: int, norm: str, activation: Any = None) -> None:
        super().__init__()
        self._in_feats, self._out_feats, self._norm = inputs, outputs, norm
        self._activation, self._allow_zero_in_degree = activation, True
        self.weight = nn.Parameter(torch.zeros(inputs, outputs))
        self.bias = nn.Parameter(torch.zeros(outputs))


class _Graph:
    """A graph whose messages are the product of a dense matrix with the nodes' features."""

    def __init__(self, adjacency: Tensor, nodes: dict[str, Tensor]) -> None:
        self.edata = {"edge_weight": adjacency}
        self.ndata = self.srcdata = self.dstdata = nodes

    def local_scope(self) -> AbstractContextManager[None]:
        return nullcontext()

    def update_all(self, *_: Any) -> None:
        self.ndata["h"] = self.edata["a"] @ self.ndata["h"]


MESSAGES: dict[str, Callable[..., None]] = dict.fromkeys(["u_mul_e", "sum"], lambda *_, **__: None)
REPOSITORY = Repository(
    "ZeroRin/BertGCN",
    "43babaf3ab0a535d3bf432cdc632e6b0f4aa0134",
    stand_ins={
        "dgl": {"function": SimpleNamespace(**MESSAGES)},
        "dgl.base": {"DGLError": RuntimeError},
        "dgl.nn.pytorch": {"GraphConv": _GraphConv},
        "dgl.utils": {"expand_as_pair": lambda features, _: (features, features)},
        "model.torch_gat": {"GAT": None},  # Another model of theirs.
    },
)


def _whole_graph(ours: Ours, states: Tensor) -> _Graph:
    """TextGCN's graph, which our model never builds: the texts' nodes, and then the words'."""
    texts, words = ours.examples.inputs["words"], len(ours.model.idf)
    tfidf = word_counts(texts, words) * ours.model.idf.numpy()
    pmi = word_edges(texts, words, ours.settings.most_edges)
    edges = sparse.block_array([[None, tfidf], [tfidf.T, pmi]]).toarray()
    edges += np.eye(len(edges))
    adjacency = torch.tensor(edges / np.sqrt(np.outer(edges.sum(1), edges.sum(1)))).float()
    features = F.pad(states, (0, 0, 0, words))
    return _Graph(adjacency, dict.fromkeys(["cls_feats", "input_ids", "attention_mask"], features))


def _convert(weights: Weights) -> Weights:
    layers = renamed(weights, {"gcn.layers.0.": "first.", "gcn.layers.1.": "second."})
    return renamed(weights, {"classifier.": "linear."}) | {n: w.t() for n, w in layers.items()}


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        ours = Ours("bertgcn", {"encoder": encoder}, bert.CLASSES)
        theirs = import_module("model").BertGCN(encoder, len(ours.tree))
    model, batch = ours.model, ours.batch()
    model.build_graph(ours.examples)
    states = model.standardise(batch["states"].values[:, 0])
    del theirs.bert_model
    theirs.bert_model = lambda *_: [states[:, None]]
    perturb(theirs)
    graph, texts = _whole_graph(ours, states), torch.arange(len(states))
    return compare(
        Side(model, lambda: model.probabilities(batch).log(), lambda: model.loss(batch)),
        Side(
            theirs,
            lambda: theirs(graph, texts),
            lambda: F.nll_loss(theirs(graph, texts), batch.classes),
        ),
        _convert,
    )
