"""Featurized texts, and the ways to cut them into batches. Only a batch needs torch."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import sparse

from labelspace.data.ragged import Ragged

if TYPE_CHECKING:
    import torch
    from torch import Tensor

BATCHES_PER_POOL = 32


class Padded(NamedTuple):
    """One input of a batch: B x T (x ...) `values`, padded with zeros, and the B `lengths`."""

    values: Tensor
    lengths: Tensor

    @property
    def mask(self) -> Tensor:
        """The B x T mask that is true at each text's real tokens."""
        import torch

        return torch.arange(self.values.shape[1], device=self.values.device) < self.lengths[:, None]


@dataclass(frozen=True)
class Batch:
    """B texts as tensors on the model's device. `batch[kind]` is short for `batch.inputs[kind]`.

    Attributes:
        inputs: The output of each featurizer, by its kind, such as "words" or "states".
        targets: The B x L labels, as zeros and ones.
        epoch: The epoch of the training stage, from 0.
        step: The step of the training stage, from 0.
    """

    inputs: Mapping[str, Padded]
    targets: Tensor
    epoch: int = 0
    step: int = 0

    def __getitem__(self, kind: str) -> Padded:
        return self.inputs[kind]

    @property
    def classes(self) -> Tensor:
        """Each text's class, in a flat corpus."""
        return self.targets.argmax(1)


@dataclass(frozen=True)
class Examples:
    """N featurized texts with their labels.

    Attributes:
        inputs: The output of each featurizer, by its kind.
        labels: The boolean N x L label matrix. It is N x 0 for texts that are only to be scored.
        weights: How much each text counts in training, with a mean of 1, unless all count alike.
    """

    inputs: Mapping[str, Ragged]
    labels: sparse.csr_array
    weights: np.ndarray | None = None

    @classmethod
    def unlabelled(cls, inputs: Mapping[str, Ragged]) -> Examples:
        """Texts that are only to be scored."""
        return cls(inputs, sparse.csr_array((len(next(iter(inputs.values()))), 0), dtype=bool))

    def __len__(self) -> int:
        return int(self.labels.shape[0])

    @property
    def lengths(self) -> np.ndarray:
        """Each text's length in the first input."""
        return next(iter(self.inputs.values())).lengths

    @property
    def classes(self) -> np.ndarray:
        """Each text's class, in a flat corpus."""
        return np.asarray(self.labels.indices)

    def having(self, nodes: np.ndarray) -> np.ndarray:
        """The rows that have any of these nodes."""
        return np.flatnonzero(self.labels[:, nodes].sum(1))

    def take(self, rows: np.ndarray) -> Examples:
        """A copy that holds only these rows."""
        inputs = {k: Ragged.of([v[row] for row in rows]) for k, v in self.inputs.items()}
        weights = None if self.weights is None else self.weights[rows]
        return Examples(inputs, self.labels[rows], weights)

    def joined(self, other: Examples) -> Examples:
        """A copy that holds these texts and then the others, which each have a weight of 1."""
        inputs = {
            kind: Ragged(
                np.concatenate([own.values, other.inputs[kind].values.astype(own.values.dtype)]),
                np.concatenate([own.offsets, own.offsets[-1] + other.inputs[kind].offsets[1:]]),
            )
            for kind, own in self.inputs.items()
        }
        weights = None if self.weights is None else np.append(self.weights, np.ones(len(other)))
        return Examples(inputs, sparse.vstack([self.labels, other.labels], format="csr"), weights)

    def first_tokens(self, kind: str) -> Examples:
        """The same texts, with one input cut down to its first token, which is BERT's [CLS]."""
        whole = self.inputs[kind]
        first = Ragged(whole.values[whole.offsets[:-1]], np.arange(len(whole) + 1))
        return replace(self, inputs={**self.inputs, kind: first})

    def batch(self, rows: np.ndarray, device: torch.device, epoch: int = 0, step: int = 0) -> Batch:
        """Pad these rows, and move them to `device` as float32 or int64 tensors."""
        import torch

        def move(array: np.ndarray) -> Tensor:
            tensor = torch.from_numpy(array).to(device, non_blocking=True)
            return tensor.float() if tensor.is_floating_point() else tensor.long()

        inputs = {kind: Padded(*map(move, each.padded(rows))) for kind, each in self.inputs.items()}
        return Batch(inputs, move(self.labels[rows].toarray().astype(np.float32)), epoch, step)


def cut(rows: np.ndarray, size: int) -> list[np.ndarray]:
    """Split rows into consecutive batches of `size`. The last may be smaller."""
    return [rows[start : start + size] for start in range(0, len(rows), size)]


def weighted_rows(weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Draw N of N rows in proportion to their weights, by systematic sampling.

    Any loss over these rows then has the expectation of the weighted loss. A row's count is its
    share of N, rounded up or down.

    >>> weighted_rows(np.array([2.0, 0.0, 1.0, 1.0]), np.random.default_rng(0)).tolist()
    [0, 0, 2, 3]
    """
    if (weights == weights[0]).all():
        return np.arange(len(weights))
    ends = np.cumsum(weights)
    points = (np.arange(len(weights)) + rng.random()) * ends[-1] / len(weights)
    return np.searchsorted(ends[:-1], points, side="right")


def bucketed(
    rows: np.ndarray, lengths: np.ndarray, size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Cut shuffled rows into batches of similar length, so that little is padding.

    Sorting happens within pools of 32 batches, so a text's batch mates change every epoch.
    """
    pools = cut(rows, size * BATCHES_PER_POOL)
    sorted_pools = [pool[lengths[pool].argsort(kind="stable")] for pool in pools]
    batches = [batch for pool in sorted_pools for batch in cut(pool, size)]
    return [batches[index] for index in rng.permutation(len(batches))]
