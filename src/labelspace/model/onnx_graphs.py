"""Writing an encoder, and the layers on top of it, as ONNX graphs. No text is padded in them."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.errors import InputError
from labelspace.exported.classifiers import open_graph
from labelspace.features.tokens import Pieces
from labelspace.features.transformer import TokenStates
from labelspace.methods.base.paths import PathMethod
from labelspace.training.batches import Batch, Padded

OPSET = 20
EXAMPLE_SHAPE = (2, 5)
"""Texts and tokens of the input that is traced. The graphs take any numbers of both."""
MAX_RELATIVE_ERROR = 1e-3
MAX_WORK_CHECKED = 1e12
"""Tokens times weights. It covers every length of MiniLM-L6 up to 256, or of BERT up to 128."""


class LinearHead(nn.Module):
    """Maps token states to B x L logits, and to the B sentence vectors that they come from.

    Args:
        pieces: The featurizer, which knows how its encoder makes a sentence vector.
        weights: L x (sentence width + 1), with the biases last.
    """

    def __init__(self, pieces: Pieces, weights: Tensor) -> None:
        super().__init__()
        self.sentence = pieces.sentence_module()
        self.register_buffer("slopes", weights[:, :-1].contiguous())
        self.register_buffer("biases", weights[:, -1].contiguous())

    def forward(self, states: Tensor) -> tuple[Tensor, Tensor]:
        vectors = F.normalize(self.sentence(states))
        return F.linear(vectors, self.get_buffer("slopes"), self.get_buffer("biases")), vectors


class PathHead(nn.Module):
    """The same for a method that reads token states, once its transformer has been taken out."""

    def __init__(self, pieces: Pieces, model: PathMethod[Any]) -> None:
        super().__init__()
        self.model, self.sentence = model, pieces.sentence_module()
        self.pool = pieces.pool_module() if pieces.pooled else nn.Identity()

    def forward(self, states: Tensor) -> tuple[Any, Tensor]:
        tokens = self.pool(states)
        lengths = torch.ones_like(tokens[:, :, 0]).sum(1).long()
        inputs = {self.model.backbone.kind: Padded(tokens, lengths)}
        logits = self.model(Batch(inputs, targets=torch.zeros(0)))
        return logits, F.normalize(self.sentence(states))


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporter warns of cases that the export's own checks cover."""
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(logging.NOTSET)


@torch.no_grad()
def _write(module: nn.Module, example: Tensor, name: str, path: Path, optimize: bool) -> None:
    """Trace a module. `optimize` folds constants now, which ONNX Runtime otherwise does later."""
    any_size = torch.export.Dim.DYNAMIC
    with _quietly():
        program = torch.onnx.export(
            module.cpu().eval(),
            (example,),
            input_names=[name],
            dynamic_shapes=({0: any_size, 1: any_size},),
            opset_version=OPSET,
            optimize=optimize,
            verbose=False,
        )
        assert program
        for node in program.model.graph.all_nodes():
            node.metadata_props.clear()  # They hold stack traces, with this machine's paths.
        program.save(path)


def lengths_checked(network: Any, limit: int) -> list[int]:
    """Every length up to `limit`. For a large encoder they are evenly spaced, and end at it."""
    weights = network.num_parameters(exclude_embeddings=True)
    step = 1 + int(weights * limit**2 / 2 / MAX_WORK_CHECKED)
    return sorted({1, *range(limit, 0, -step)})


@torch.no_grad()
def first_wrong_length(states: TokenStates, path: Path, limit: int) -> int | None:
    """The first number of tokens at which a graph does not give these states, if any."""
    network = states.network
    graph, rng = open_graph(path, torch.get_num_threads()), np.random.default_rng(0)
    for length in lengths_checked(network, limit):
        ids = rng.integers(network.get_input_embeddings().num_embeddings, size=(1, length))
        expected = states(torch.from_numpy(ids)).numpy()
        error = np.linalg.norm(graph.run(None, {"ids": ids})[0] - expected, axis=-1)
        if not (error <= MAX_RELATIVE_ERROR * np.linalg.norm(expected, axis=-1)).all():
            return length
    return None


def write_encoder(states: TokenStates, path: Path, limit: int) -> None:
    """Write a graph from `ids` to token states, and check it on texts of up to `limit` tokens.

    Raises:
        InputError: If the encoder has no such graph, or the graph gives other states.
    """
    refusal = f"An encoder of the type {states.network.config.model_type} cannot be exported"
    cure = "Use labelspace.load, or train with another encoder."
    try:
        _write(states, torch.full(EXAMPLE_SHAPE, 5), "ids", path, optimize=True)
        length = first_wrong_length(states, path, limit)
    except OSError:
        raise
    except Exception as error:  # The errors of ONNX Runtime have no narrower base class.
        raise InputError(f"{refusal}: {error.__cause__ or error!r:.300}. {cure}") from error
    if length:
        raise InputError(f"{refusal}: its graph is wrong for texts of {length} tokens. {cure}")


def write_head(head: nn.Module, width: int, path: Path) -> None:
    """Write a graph from `states` of this width to logits and sentence vectors."""
    _write(head, torch.ones(*EXAMPLE_SHAPE, width), "states", path, optimize=False)
