"""Saving and loading a module's weights as safetensors.

safetensors' own `save_model` and `load_model` refuse tensors that are parts of one buffer, and
cuDNN lays out the weights of every GRU and LSTM in that way. So each tensor is copied on its own.
"""

from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import nn


def save_weights(module: nn.Module, path: Path) -> None:
    """Write the module's state, from any device.

    A tensor that has several names (tied weights) is stored once. As in `save_model`, the file's
    metadata maps each further name to the stored one.
    """
    first_names: dict[tuple, str] = {}
    tensors, aliases = {}, {}
    for name, tensor in module.state_dict().items():
        identity = (tensor.device, tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride())
        if identity in first_names:
            aliases[name] = first_names[identity]
        else:
            first_names[identity] = name
            tensors[name] = tensor.to("cpu", copy=True, memory_format=torch.contiguous_format)
    save_file(tensors, path, aliases or None)


def load_weights(module: nn.Module, path: Path) -> None:
    """Copy a saved state into the module. A missing or an unknown name is a `RuntimeError`."""
    with safe_open(path, "pt") as file:
        aliases = file.metadata() or {}
    tensors = load_file(path)
    module.load_state_dict(tensors | {alias: tensors[name] for alias, name in aliases.items()})
