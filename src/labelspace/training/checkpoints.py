"""A stage's state on disk: tensors and JSON in one safetensors file, under the run's key."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from labelspace.files import atomic, digest

Groups = dict[str, dict[str, Tensor]]


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    key: str

    def _path(self, stage: str) -> Path:
        return self.folder / f"{digest(stage)}.safetensors"

    def save(self, stage: str, groups: Groups, facts: Any) -> None:
        tensors = {
            f"{group}/{name}": tensor.detach().cpu().contiguous()
            for group, members in groups.items()
            for name, tensor in members.items()
        }
        with atomic(self._path(stage)) as draft:
            save_file(tensors, draft, {"key": self.key, "facts": json.dumps(facts)})

    def load(self, stage: str) -> tuple[Groups, Any] | None:
        """What was saved, unless it is missing, damaged or of another key."""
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
        return groups, json.loads(stored["facts"])
