"""The base class of the methods that keep their weights in torch, and the settings of training."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Literal, Self

import torch
from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt
from torch import Tensor, nn

from labelspace.methods.base.interface import DEFAULT_ENCODER, BaseMethod, BaseSettings, SettingsT
from labelspace.methods.base.task import Task
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.devices import best_device
from labelspace.training.stage import Schedule
from labelspace.training.trainer import Trainer
from labelspace.training.weights import load_weights, save_weights

__all__ = ["DEFAULT_ENCODER", "BaseSettings", "Method", "TrainingSettings"]


class TrainingSettings(BaseSettings):
    """The settings of every method that is trained by gradient descent."""

    lr: PositiveFloat = Field(1e-3, description="Adam's learning rate.")
    epsilon: PositiveFloat = Field(1e-8, description="Adam's epsilon.")
    batch_size: PositiveInt = Field(64, description="Texts per training batch.")
    test_batch_size: PositiveInt = Field(64, description="Texts per batch when scoring.")
    epochs: PositiveInt = Field(30, description="The maximum number of epochs of a training stage.")
    patience: PositiveInt = Field(
        5,
        description="Training stops after this many epochs in which no validation score improves.",
    )
    schedule: Schedule = Field(
        "constant",
        description="The learning-rate schedule. `linear` starts with a warm-up, and `plateau` "
        "halves the rate after each epoch without improvement.",
    )
    warmup_steps: NonNegativeInt = Field(
        0,
        description="The rate rises from 0 over this many steps. With `schedule: linear`, 0 means "
        "6% of the training.",
    )
    select: Literal["macro_f1", "micro_f1"] = Field(
        "macro_f1", description="The validation score that chooses the epoch to keep."
    )
    tuned: bool = Field(
        True,
        description="Whether to use the speed optimisations. `false` trains in float32, on plainly "
        "shuffled batches, with PyTorch's stock layers and Adam.",
    )
    float32: bool = Field(
        False,
        description="Whether to train in float32 even where bfloat16 is faster. The other speed "
        "optimisations stay on.",
    )

    def mixed_precision(self) -> bool:
        return self.tuned and not self.float32


class Method(BaseMethod[SettingsT], nn.Module):
    """A method that is a torch module. `BaseMethod` describes what it can implement and declare.

    Subclass `Method[MySettings]` and write `featurizers`, `fit` and `predict`. For a model that is
    trained by gradient descent, subclass `NeuralMethod[MySettings]` instead. Everything that
    `predict` needs must be in `state_dict()` or in `task.folder`.
    """

    _device_marker: Tensor

    def __init__(self, settings: SettingsT, task: Task) -> None:
        super().__init__(settings, task)
        self.register_buffer("_device_marker", torch.zeros(1), persistent=False)

    @classmethod
    @contextmanager
    def new_trainer(
        cls, settings: SettingsT, seed: int, checkpoints: Checkpoints | None
    ) -> Iterator[Trainer]:
        with torch.random.fork_rng(devices=[]):  # Leave the caller's generator as it was.
            yield Trainer(seed, best_device(), settings.mixed_precision(), checkpoints)

    @classmethod
    def build(cls, settings: SettingsT, task: Task) -> Self:
        # Loading a saved model leaves the caller's random generator as it was.
        with torch.random.fork_rng(devices=[], enabled=task.trained):
            model = cls(settings, task)
            model.configure_layers()
        return model.to(best_device()).eval()

    def configure_layers(self) -> None:
        """Apply the settings that concern every layer. It is called once the model is built."""

    def finish_training(self) -> None:
        self.eval()

    def save_weights(self, path: Path) -> None:
        save_weights(self, path)

    def load_weights(self, path: Path) -> None:
        load_weights(self, path)

    @property
    def device(self) -> torch.device:
        """The device that the model is on."""
        return self._device_marker.device
