"""Layers that turn a padded batch of words into one vector per text, ignoring the padding."""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.nn.dropout import Dropout
from labelspace.nn.fast_paths import FastPathModule
from labelspace.nn.max_convolution import MaxConvolution, convolve, max_over_time
from labelspace.nn.recurrent import BiGRU, Lookup, Vectors, length_mask


class WordEmbedding(FastPathModule):
    """Maps B x T word ids to B x T x `width` vectors, with dropout. Id 0 is padding."""

    def __init__(self, table: Tensor, dropout: float, frozen: bool = False) -> None:
        super().__init__()
        self.width = table.shape[1]
        self.table = nn.Embedding.from_pretrained(table, freeze=frozen, padding_idx=0)
        self.dropout = Dropout(dropout)

    def forward(self, ids: Tensor) -> Tensor:
        vectors = self.table(ids)
        if torch.is_autocast_enabled(ids.device.type):
            vectors = vectors.to(torch.get_autocast_dtype(ids.device.type))
        return self.dropout(vectors)

    def for_gru(self, ids: Tensor) -> Vectors:
        """The vectors as `BiGRU` takes them. At inference on a CPU, it looks them up itself."""
        if self.fast_path and ids.is_cpu and not self.training:
            return Lookup(self.table.weight, ids)
        return self(ids)


class Convolutions(FastPathModule):
    """Parallel 1-d convolutions with ReLU. The input, B x T x D, must be zero at padding."""

    def __init__(
        self, width: int, filters: int, regions: Sequence[int], padded: bool = True
    ) -> None:
        super().__init__()
        self.width = filters * len(regions)
        self.regions = tuple(regions)
        self.margins = [region // 2 if padded else 0 for region in regions]
        self.layers = nn.ModuleList(nn.Conv1d(width, filters, region) for region in regions)

    def _inputs(
        self, x: Tensor, lengths: Tensor
    ) -> Iterator[tuple[Tensor, Tensor, Any, int, Tensor]]:
        """For each region, the arguments of `convolve` and the mask of its real positions."""
        if x.shape[1] < max(self.regions):
            x = F.pad(x, (0, 0, 0, max(self.regions) - x.shape[1]))
        for layer, region, margin in zip(self.layers, self.regions, self.margins, strict=True):
            assert isinstance(layer, nn.Conv1d)
            growth = 2 * margin - region + 1
            real = length_mask((lengths + growth).clamp(min=1), x.shape[1] + growth)
            yield x, layer.weight, layer.bias, margin, real[..., None]

    def _maps(self, x: Tensor, lengths: Tensor) -> list[tuple[Tensor, Tensor]]:
        """Each region's B x T' x filters map before ReLU, and the mask of its real positions."""
        return [
            (convolve(padded, weight, bias, margin), real)
            for padded, weight, bias, margin, real in self._inputs(x, lengths)
        ]

    def positions(self, x: Tensor, lengths: Tensor) -> Tensor:
        """The features before pooling, B x T x width."""
        return torch.cat([m[:, : x.shape[1]] for m, _ in self._maps(x, lengths)], -1).relu()

    def top(self, x: Tensor, lengths: Tensor, k: int) -> Tensor:
        """Each filter's k largest activations, B x k x width."""
        maps = (F.pad(m.relu() * real, (0, 0, 0, k)) for m, real in self._maps(x, lengths))
        return torch.cat([each.topk(k, dim=1).values for each in maps], -1)

    def forward(self, x: Tensor, lengths: Tensor) -> Tensor:
        """Each filter's largest activation, B x width."""
        if self.fast_path and x.is_cpu:
            largest = [MaxConvolution.apply(*each) for each in self._inputs(x, lengths)]
        else:
            largest = [max_over_time(*each)[0] for each in self._maps(x, lengths)]
        return torch.cat(largest, -1).relu()


class RCNN(nn.Module):
    """HiAGM's text encoder, from B x T x D to B x `width`: a GRU, then convolutions."""

    def __init__(
        self, width: int, hidden: int, dropout: float, filters: int, regions: Sequence[int]
    ) -> None:
        super().__init__()
        self.gru = BiGRU(width, hidden)
        self.dropout = Dropout(dropout)
        self.convolutions = Convolutions(2 * hidden, filters, regions)
        self.width = self.convolutions.width

    def states(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.dropout(self.gru(x, lengths))

    def forward(self, x: Vectors, lengths: Tensor) -> Tensor:
        return self.convolutions(self.states(x, lengths), lengths)


class BowCNN(nn.Module):
    """Johnson and Zhang's bag-of-words convolution: word ids B x T to B x (segments x size).

    A region is the sum of its words' vectors. Regions are averaged within equal segments of the
    text, and the result is divided by sqrt(1 + its squared length).
    """

    def __init__(
        self, vocabulary: int, size: int, region: int, segments: int, dropout: float
    ) -> None:
        super().__init__()
        self.width, self.region, self.segments = size * segments, region, segments
        table = 0.01 * torch.randn(vocabulary, size)
        table[0] = 0
        self.words = WordEmbedding(table, 0)
        self.bias = nn.Parameter(torch.zeros(size))
        self.dropout = Dropout(dropout)

    def forward(self, ids: Tensor, lengths: Tensor) -> Tensor:
        positions = torch.arange(ids.shape[1], device=ids.device)
        offsets = positions - positions[:, None]
        window = ((offsets >= 0) & (offsets < self.region)).float()
        regions = (window @ self.words(ids) + self.bias.to(window.dtype)).relu()
        starts = (lengths - self.region + 1).clamp(min=1)[:, None, None]
        segment = torch.arange(self.segments, device=ids.device)[:, None]
        inside = (positions * self.segments // starts == segment).float()  # B x segments x T
        segment_means = inside / inside.sum(-1, keepdim=True).clamp(min=1) @ regions
        x = self.dropout(segment_means.flatten(1))
        return x * (1 + x.float().square().sum(-1, keepdim=True)).rsqrt()
