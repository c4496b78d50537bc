"""Choosing the device to compute on, and describing the hardware.

The environment variable `LABELSPACE_DEVICE` chooses the device. The workflow sets it for each job.

- `auto`, the default: a GPU if one can be used, and otherwise the CPU.
- `cpu`: the CPU.
- `gpu`: a GPU. It is an error if none can be used. Cluster jobs that were given a GPU get this.
- `queue`: as `auto`, but wait for a GPU that no other job in this working folder is using.

Only the functions that need torch import it, so that a job without a network starts quickly.
"""

import ctypes
import logging
import os
import platform
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from labelspace.errors import InputError
from labelspace.files import digest

if TYPE_CHECKING:
    import torch

DEVICE_CHOICES = ("auto", "cpu", "gpu", "queue")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4
_claims: list[FileLock] = []
log = logging.getLogger("labelspace")


def claim_gpu(count: int, folder: Path, wait: bool = False) -> int:
    """Lock the first free GPU until this process ends. Snakemake counts GPUs but assigns none.

    Args:
        count: The number of visible GPUs.
        folder: Where the lock files lie.
        wait: If every GPU is taken, wait for one instead of sharing one.

    Returns:
        The index of the GPU.
    """
    folder.mkdir(parents=True, exist_ok=True)
    while True:
        for index in range(count):
            lock = FileLock(folder / f"gpu-{index}.lock")
            try:
                lock.acquire(blocking=False)
            except Timeout:
                continue
            _claims.append(lock)
            return index
        if not wait:
            return os.getpid() % count
        time.sleep(0.2)


def _device_choice() -> str:
    choice = os.environ.get("LABELSPACE_DEVICE") or "auto"
    if choice not in DEVICE_CHOICES:
        raise InputError(f"LABELSPACE_DEVICE is {choice!r}. Set it to auto, cpu or gpu.")
    return choice


def _choose_gpu(choice: str, count: int) -> int:
    locks = Path(tempfile.gettempdir()) / f"labelspace-{os.getuid()}"
    if choice == "queue":
        return claim_gpu(count, locks / digest(str(Path.cwd())), wait=True)
    return claim_gpu(count, locks) if count > 1 else 0


@cache
def best_device() -> "torch.device":
    """The device that this process computes on, as `LABELSPACE_DEVICE` asks.

    Returns:
        A GPU on which a small computation has succeeded, or the CPU. If a GPU is present but
        cannot be used, a warning says why.

    Raises:
        InputError: A GPU is required and none can be used. The message gives cause and cure.
    """
    import torch
    from torch.backends import python_native

    from labelspace.training.cuda import computation_problem, driver_problem, gpu_is_present

    choice = _device_choice()
    if choice == "cpu":
        return torch.device("cpu")
    problem = driver_problem()
    if problem is None:
        device = torch.device("cuda", _choose_gpu(choice, torch.cuda.device_count()))
        problem = computation_problem(device)
        if problem is None:
            torch.cuda.set_device(device)
            # These replacements for stock kernels, as of an outer product, are built on first use.
            # That takes a C compiler and Python's headers, which a compute node often lacks.
            python_native.disable_dispatch_keys("CUDA")  # type: ignore[attr-defined]
            return device
    if choice == "gpu":
        raise InputError(f"This job was given a GPU and cannot use it. {problem}")
    if gpu_is_present():
        log.warning("Using the CPU, because the GPU cannot be used. %s", problem)
    return torch.device("cpu")


def require_usable_gpu() -> None:
    """Stop a job that was given a GPU and cannot use it. For any other job, do nothing.

    Raises:
        InputError: The GPU cannot be used. The message gives cause and cure.
    """
    if _device_choice() == "gpu":
        best_device()


def has_bf16(device: "torch.device") -> bool:
    """Whether bfloat16 multiplies faster than float32.

    On Intel processors that takes AMX: their AVX-512 instruction for it is the slower one.
    """
    import torch

    from labelspace.nn.onednn import made_by_amd

    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    if capabilities.get("amx_bf16"):
        return True
    return bool(capabilities.get("avx512_bf16")) and made_by_amd()


def keep_freed_memory() -> None:
    """Have this process reuse freed blocks, and take large ones in huge pages. Call it first.

    By default glibc maps every large tensor afresh, so each training step pays a page fault for
    every 4 KB of its gradients.
    """
    os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 2**30)


def peak_gpu_megabytes() -> int | None:
    """The most GPU memory that this process has used, or None if it has used no GPU."""
    torch = sys.modules.get("torch")
    if not torch or not torch.cuda.is_initialized():
        return None
    return round(torch.cuda.max_memory_allocated() / 1e6)


def hardware() -> dict[str, str | int | bool | None]:
    """The processor, thread count, GPU and bfloat16 support, as `run.json` records them."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    cpu = next(names, platform.machine())
    if "torch" not in sys.modules:  # No network has run.
        return {"cpu": cpu, "threads": 1, "gpu": None, "bf16": False}
    import torch

    device = best_device()
    return {
        "cpu": cpu,
        "threads": torch.get_num_threads(),
        "gpu": torch.cuda.get_device_name(device) if device.type == "cuda" else None,
        "bf16": has_bf16(device),
    }
