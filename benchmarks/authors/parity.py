"""Copies their weights into our model, and compares the logits, the loss and the gradients."""

from collections.abc import Callable, Collection, Mapping
from contextlib import ExitStack
from typing import Any, NamedTuple
from unittest import mock

import torch
from torch import Tensor, nn

from labelspace.training.stage import Loss

Weights = Mapping[str, Tensor]
Row = dict[str, Any]
"""One method's cells of the table."""

TOLERANCE = 1e-3
"""Two tensors agree if they differ by at most this share of the largest entry of theirs."""
NOISE = 1e-6
"""Gaps below this share of the model's largest gradient are rounding, in any tensor."""


class Side(NamedTuple):
    """A model, and how it computes the logits and loss of one batch. A bare loss has no logits."""

    module: nn.Module
    logits: Callable[[], Tensor] | None
    loss: Callable[[], Loss]


def total(loss: Loss) -> Tensor:
    return loss if isinstance(loss, Tensor) else torch.stack(list(loss.values())).sum()


@torch.no_grad()
def perturb(module: nn.Module, deviation: float = 0.2) -> None:
    """Add noise to every weight, so that none that starts at 0 or 1 can hide a difference."""
    for parameter in module.parameters():
        if parameter.requires_grad:
            parameter.add_(deviation * torch.randn_like(parameter))


def renamed(weights: Weights, prefixes: Mapping[str, str]) -> dict[str, Tensor]:
    """The weights whose name starts with a key of `prefixes`, which is replaced by its value."""
    return {
        new + name.removeprefix(old): tensor
        for old, new in prefixes.items()
        for name, tensor in weights.items()
        if name.startswith(old)
    }


def _without_dropout(module: nn.Module) -> ExitStack:
    stack = ExitStack()
    stack.enter_context(mock.patch("torch.nn.functional.dropout", lambda x, *_, **__: x))
    for layer in module.modules():
        for rate in ("p", "dropout"):
            if isinstance(vars(layer).get(rate), float):
                stack.enter_context(mock.patch.object(layer, rate, 0.0))
    return stack


def _run(side: Side) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
    """The logits as in prediction, and the loss and gradients as in training without dropout."""
    with torch.no_grad():
        side.module.eval()
        logits = side.logits() if side.logits else torch.zeros(())
    side.module.train().zero_grad()
    torch.manual_seed(0)
    with _without_dropout(side.module):
        loss = total(side.loss())
    loss.backward()
    weights = side.module.named_parameters(remove_duplicate=False)
    gradients = {name: torch.zeros_like(p) if p.grad is None else p.grad for name, p in weights}
    return logits, loss.detach(), gradients


def compare(
    ours: Side,
    theirs: Side,
    convert: Callable[[Weights], Weights],
    not_copied: Collection[str] = (),
) -> Row:
    """Measure the largest absolute gaps between the two sides, once they have the same weights.

    Args:
        ours: Our side.
        theirs: Their side.
        convert: Gives their weights our names and shapes. It converts their gradients too.
        not_copied: Our trained weights that they lack. Any other that is left out is an error.

    Returns:
        The three gaps, and under `disagree` the names of the tensors that are beyond tolerance.
    """
    weights = dict(ours.module.named_parameters())
    with torch.no_grad():
        copied = convert(dict(theirs.module.named_parameters(remove_duplicate=False)))
        trained = {name for name, weight in weights.items() if weight.requires_grad}
        assert trained - set(copied) == set(not_copied), f"Not copied: {trained - set(copied)}"
        for name, tensor in copied.items():
            weights[name].copy_(tensor.reshape(weights[name].shape))

    logits, loss, gradients = _run(ours)
    their_logits, their_loss, their_gradients = _run(theirs)
    expected = {name: each for name, each in convert(their_gradients).items() if name in trained}
    noise = NOISE * max(float(each.abs().max()) for each in expected.values())
    found = gradients | {"logits": logits, "loss": loss}
    gaps, disagree = {}, []
    for name, tensor in (expected | {"logits": their_logits, "loss": their_loss}).items():
        gaps[name] = float((found[name] - tensor.reshape(found[name].shape)).abs().max())
        if not gaps[name] <= TOLERANCE * float(tensor.abs().max()) + noise:
            disagree.append(name)
    logit_gap = gaps.pop("logits")
    return {
        "max_logit_gap": logit_gap if ours.logits else None,
        "loss_gap": gaps.pop("loss"),
        "max_gradient_gap": max(gaps.values()),
        "disagree": " ".join(disagree),
    }
