"""A 1-d convolution followed by max-over-time pooling, with a cheap backward pass."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None, margin: int) -> Tensor:
    """Convolve B x T x D, zero-padded by `margin`, with F x D x K weights, giving B x T' x F."""
    image = x[:, None].permute(0, 3, 1, 2)  # Channels last, which needs no copy.
    return F.conv2d(image, weight[:, :, None], bias, padding=(0, margin))[:, :, 0].mT


def max_over_time(activations: Tensor, real: Tensor) -> tuple[Tensor, Tensor]:
    """The B x F maxima of B x T' x F activations, and their positions.

    Only positions at which the B x T' x 1 mask `real` is true count. The others are overwritten.
    """
    padding_penalty = real.to(activations.dtype).log()  # 0, or minus infinity at padding.
    add = torch.add if activations.requires_grad else Tensor.add_
    image = add(activations, padding_penalty)[:, None].permute(0, 3, 1, 2)
    maxima, positions = F.max_pool2d(image, (1, image.shape[-1]), return_indices=True)
    return maxima.flatten(1), positions.flatten(1)


class MaxConvolution(torch.autograd.Function):
    """`convolve` and `max_over_time` in one step, on a CPU.

    Of each text and filter, only the window with the maximum has a gradient. Autograd would still
    convolve backwards over every position. Here the gradient is a sparse matrix instead, with one
    row per token and one column per filter and offset in its window.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, margin: int, real: Tensor
    ) -> Tensor:
        maxima, positions = max_over_time(convolve(x, weight, bias, margin), real)
        ctx.save_for_backward(x, weight, positions - margin)
        return maxima

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, Tensor, None, None]:
        x, weight, window_starts = ctx.saved_tensors
        (texts, steps, width), (filters, _, region) = x.shape, weight.shape
        gradient = gradients[0].to(weight.dtype)

        positions = window_starts[..., None] + torch.arange(region)  # B x F x K
        in_text = (positions >= 0) & (positions < steps)
        rows = positions.clamp(0, steps - 1) + steps * torch.arange(texts)[:, None, None]
        columns = torch.arange(filters * region).repeat(texts)
        sparse_gradient = torch.sparse_coo_tensor(
            torch.stack([rows.flatten(), columns]),
            (gradient[..., None] * in_text).flatten(),
            (texts * steps, filters * region),
            check_invariants=False,
        )

        to_x = sparse_gradient @ weight.mT.flatten(0, 1)
        to_weight = sparse_gradient.T @ x.flatten(0, 1).to(weight.dtype)
        to_weight = to_weight.view(filters, region, width).mT
        return to_x.view_as(x).to(x.dtype), to_weight, gradient.sum(0), None, None
