"""Token states that also show what an encoder's inner layers know of each word.

A sentence encoder's last layer makes all the tokens of a text nearly alike, since it was trained
only for their mean. The inner layers still tell a question word from a noun.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F

STRENGTH = 1.5
"""The size of what is added, as a multiple of the last layer's standard deviation."""


def with_inner_layers(last: Tensor, inputs: Sequence[Tensor]) -> Tensor:
    """Add to each token how it differs from the rest of its text in the inner layers.

    The layers of the first third are left out. What is added has a mean of 0 over each text, so
    the mean of the result is still the encoder's own sentence vector.

    Args:
        last: The last layer's states of B unpadded texts, B x T x width.
        inputs: The input of each layer, in order, with the same shape.

    >>> last, inner = torch.randn(2, 1, 5, 8)
    >>> torch.allclose(with_inner_layers(last, [inner]).mean(1), last.mean(1), atol=1e-5)
    True
    """
    normalised = [F.layer_norm(each, each.shape[-1:]) for each in inputs[len(inputs) // 3 :]]
    spread = (last - last.mean(-1, keepdim=True)).square().mean(-1, keepdim=True).sqrt()
    added = STRENGTH * spread * torch.stack(normalised).mean(0)
    return last + added - added.mean(1, keepdim=True)
