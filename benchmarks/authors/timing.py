"""Times both sides in turns, by CPU time, so that a busy machine slows them alike."""

import time
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch.optim import Optimizer

from benchmarks.authors.parity import Row, Side, total
from labelspace.training.stage import Loss

TURNS = 8

Work = Callable[[int], object]
"""Does one side's work of the turn with this number."""


def in_turns(ours: Work, theirs: Work, turns: int = TURNS) -> np.ndarray:
    """Our and their mean CPU seconds per turn, after one turn to warm up."""
    seconds = np.zeros((turns, 2))
    for turn in [turns - 1, *range(turns)]:
        for side, work in enumerate((ours, theirs)):
            started = time.process_time()
            work(turn)
            seconds[turn, side] = time.process_time() - started
    return np.asarray(seconds.mean(0))


def step(loss: Loss, optimizers: Sequence[Optimizer]) -> None:
    total(loss).backward()
    for optimizer in optimizers:
        optimizer.step()
        optimizer.zero_grad()


def step_cells(seconds: np.ndarray, timed_on: str) -> Row:
    ours, theirs = seconds
    return {
        "speed_ratio": theirs / ours,
        "our_step_seconds": ours,
        "their_step_seconds": theirs,
        "timed_on": timed_on,
    }


def time_steps(ours: Side, theirs: Side, optimizers: Sequence[Optimizer], timed_on: str) -> Row:
    """Time training steps on one batch. We use `optimizers`, and they use PyTorch's Adam."""
    adam = torch.optim.Adam(theirs.module.parameters(), 1e-5)
    ours.module.train()
    theirs.module.train()
    seconds = in_turns(
        lambda _: step(ours.loss(), optimizers), lambda _: step(theirs.loss(), [adam])
    )
    return step_cells(seconds, timed_on)
