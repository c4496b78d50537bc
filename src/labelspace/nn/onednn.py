"""Faster float32 linear layers for inference on a CPU."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch.nn import functional as F
from torch.overrides import TorchFunctionMode


def made_by_amd() -> bool:
    """Whether the processor is one of AMD's."""
    return bool(torch.cpu.get_capabilities().get("sse4a"))  # No other maker has that extension.


_HAS_AVX512 = bool(torch.cpu.get_capabilities().get("avx512_f"))
ENABLED = made_by_amd() and _HAS_AVX512 and torch.backends.mkldnn.is_available()
"""By default linear layers go to MKL, which leaves AVX-512 unused on AMD's processors. Without
those instructions MKL is the faster one."""
MIN_PRODUCTS = 2**22
MIN_ROWS = 64
"""With fewer input vectors, rearranging the weights for oneDNN costs more than it saves."""


def onednn_linear(wanted: bool) -> AbstractContextManager[Any]:
    """`OneDNNLinear` if it is wanted and helps on this processor, or else an empty context.

    Entering it for nothing would slow every PyTorch call a little.
    """
    return OneDNNLinear() if wanted and ENABLED else nullcontext()


class OneDNNLinear(TorchFunctionMode):
    """Within this context, large linear layers go to oneDNN. Use it without gradients."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: Any = None
    ) -> Any:
        if func is F.linear and not kwargs and _is_large_float32(*args[:2]):
            return func(args[0].to_mkldnn(), *args[1:]).to_dense()
        return func(*args, **kwargs or {})


def _is_large_float32(x: torch.Tensor, weight: torch.Tensor) -> bool:
    return (
        x.is_cpu
        and x.dtype == torch.float32
        and x.numel() >= MIN_ROWS * x.shape[-1]
        and x.numel() * len(weight) >= MIN_PRODUCTS
        and not torch.is_autocast_enabled("cpu")
    )
