"""Pooling from a padded batch of token vectors to one vector per text."""

import torch
from torch import Tensor, nn


def masked_mean(x: Tensor, mask: Tensor) -> Tensor:
    """Average B x T x D over the tokens that the B x T mask marks, giving B x D."""
    return (x * mask[..., None]).sum(1) / mask.sum(1, keepdim=True)


def pool(x: Tensor, mask: Tensor, mode: str) -> Tensor:
    """Pool B x T x D tokens to B x D, in one of sentence-transformers' modes.

    Args:
        x: The tokens, padded at the end.
        mask: B x T, true at the real tokens.
        mode: `mean`, `cls`, `max`, `lasttoken`, `weightedmean` or `mean_sqrt_len_tokens`.
    """
    if mode == "cls":
        return x[:, 0]
    if mode == "max":
        return x.masked_fill(~mask[..., None], -torch.inf).amax(1)
    if mode == "mean":
        return masked_mean(x, mask)
    positions, lengths = mask.long().cumsum(1) * mask, mask.sum(1, keepdim=True)
    if mode == "mean_sqrt_len_tokens":
        return masked_mean(x, mask) * lengths.float().sqrt()
    return masked_mean(x, positions == lengths if mode == "lasttoken" else positions)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    """A softmax over the last axis that gives 0 wherever `mask` is false."""
    return scores.masked_fill(~mask, -torch.inf).softmax(-1)


class SelfAttentionPool(nn.Module):
    """One multi-head self-attention layer, then the mean over tokens: B x T x D to B x D.

    The mean is taken before the value and output maps. They are linear, so the result is the
    same for half the work.
    """

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(width, width)
        self.key = nn.Linear(width, width, bias=False)  # The softmax would cancel a bias.
        self.value = nn.Linear(width, width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key = (
            layer(x).unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key)
        )
        scores = (query * query.shape[-1] ** -0.5) @ key.mT  # B x heads x T x T
        shares = (mask / mask.sum(1, keepdim=True))[:, None, None]
        attention = (shares @ masked_softmax(scores, mask[:, None, None]))[:, :, 0]
        weight = self.value.weight.unflatten(0, (self.heads, -1))
        values = torch.einsum("bhd,hed->bhe", attention @ x, weight).flatten(1)
        return self.output(values + self.value.bias)
