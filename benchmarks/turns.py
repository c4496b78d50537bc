"""Times several ways of doing one case in turns, so that a busy machine slows them all alike."""

import resource
import tempfile
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import corpora
from benchmarks.workload import Timer, Workload
from labelspace.nn import onednn
from labelspace.training.devices import keep_freed_memory

_timers: list[Timer] = []


class Side(NamedTuple):
    """One way of doing a case.

    Attributes:
        prepare: Makes the function that is timed.
        plain_layers: Kinds of layer whose fast path is turned off.
        allocator: Whether the process keeps freed memory, as the workflow's jobs do.
        onednn: Whether large linear layers may go to oneDNN.
    """

    prepare: Callable[[Workload], Timer]
    plain_layers: tuple[type, ...] = ()
    allocator: bool = True
    onednn: bool = True


def _set_up(side: Side, method: str, sample: corpora.Sample, count: int, folder: str) -> None:
    warnings.filterwarnings("ignore", ".*pin_memory")
    if side.allocator:
        keep_freed_memory()
    if not side.onednn:
        onednn.ENABLED = False
    workload = Workload(method, sample, count, Path(folder))
    for layer in workload.model.modules():
        if isinstance(layer, side.plain_layers):
            layer.fast_path = False  # type: ignore[attr-defined]
    _timers.append(side.prepare(workload))
    _timers[0]()  # Warm up.


def _take_turn() -> float:
    return _timers[0]()


def _peak_megabytes() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000


def time_in_turns(
    sides: Sequence[Side], method: str, sample: corpora.Sample, count: int, rounds: int
) -> tuple[np.ndarray, list[int]]:
    """Run each side on `count` texts in a process of its own, one side at a time.

    Returns:
        The seconds as a rounds x sides array, and each side's peak memory in megabytes.
    """
    with ExitStack() as stack:
        processes = []
        for side in sides:
            folder = stack.enter_context(tempfile.TemporaryDirectory())
            processes.append(stack.enter_context(ProcessPoolExecutor(1, get_context("spawn"))))
            processes[-1].submit(_set_up, side, method, sample, count, folder).result()
        seconds = [[each.submit(_take_turn).result() for each in processes] for _ in range(rounds)]
        return np.array(seconds), [each.submit(_peak_megabytes).result() for each in processes]
