"""Checkpoints: the state of a training stage, as tensors and JSON in one safetensors file.

torch is imported where it is used, since every job has checkpoints and not all have tensors.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from safetensors import SafetensorError, safe_open

from labelspace.files import atomic, digest

if TYPE_CHECKING:
    from torch import Tensor

Groups = dict[str, dict[str, "Tensor"]]


def cpu_copies(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copy tensors to the CPU, each into contiguous memory of its own, as safetensors needs.

    On a GPU, cuDNN makes all the weights of a GRU or LSTM views of one flat buffer.
    """
    import torch

    return {
        name: tensor.detach().to("cpu", copy=True, memory_format=torch.contiguous_format)
        for name, tensor in tensors.items()
    }


@dataclass(frozen=True)
class Checkpoints:
    """The checkpoints of one run, with one file per stage.

    Attributes:
        folder: Where the files are.
        key: Identifies the run's code, data, settings and seed. Files of another key are ignored.
    """

    folder: Path
    key: str

    def _path(self, stage: str) -> Path:
        return self.folder / f"{digest(stage)}.safetensors"

    def parts(self, *identity: Any) -> Path:
        """A folder for `parts.make_part`, of its own for this key and these JSON values."""
        return self.folder / f"parts-{digest([self.key, *identity])}"

    def save(self, stage: str, groups: Groups, history: Any) -> None:
        """Replace a stage's checkpoint with these named groups of tensors and a JSON history."""
        from safetensors.torch import save_file

        tensors = {
            f"{group}/{name}": tensor
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        with atomic(self._path(stage)) as draft:
            save_file(cpu_copies(tensors), draft, {"key": self.key, "history": json.dumps(history)})

    def load(self, stage: str) -> tuple[Groups, Any] | None:
        """The saved groups and history, or None if they are missing, damaged or of another key."""
        groups: Groups = {}
        try:
            with safe_open(self._path(stage), "pt") as file:
                stored = file.metadata()
                if stored["key"] != self.key:
                    return None
                for full_name in file.keys():  # noqa: SIM118
                    group, _, name = full_name.partition("/")
                    groups.setdefault(group, {})[name] = file.get_tensor(full_name).clone()
        except (FileNotFoundError, SafetensorError):
            return None
        return groups, json.loads(stored["history"])
