"""The base class of the methods that are trained by gradient descent."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.optim import Optimizer

from labelspace.methods.base.interface import SCORING_SHARE, Traits
from labelspace.methods.base.method import Method, TrainingSettings
from labelspace.nn.fast_paths import set_fast_paths
from labelspace.nn.onednn import onednn_linear
from labelspace.training.batches import Batch, Examples, bucketed, cut, weighted_rows
from labelspace.training.stage import Loss, Stage
from labelspace.training.trainer import Trainer

SettingsT = TypeVar("SettingsT", bound=TrainingSettings)


def training_seconds(settings: TrainingSettings, tokens: float, microseconds: float) -> float:
    """The time to train on `tokens`, at `microseconds` per token and epoch, with early stopping."""
    return 1e-6 * microseconds * tokens * min(settings.epochs, 3 * settings.patience)


class NeuralMethod(Method[SettingsT]):
    """A method that the shared trainer fits with Adam, early stopping and checkpoints.

    A subclass writes `featurizers`, `loss` and `probabilities`. A method with several training
    stages also overrides `fit`, and calls `trainer.run(self.stage(...))` once per stage.
    """

    Settings = TrainingSettings

    @classmethod
    def traits(cls, settings: SettingsT) -> Traits:
        # Sample weights act through `epoch_rows`, which a method's own batches may bypass.
        steps = [cls.epoch_rows, cls.batches, cls.fit]
        is_plain = steps == [NeuralMethod.epoch_rows, NeuralMethod.batches, NeuralMethod.fit]
        return super().traits(settings)._replace(network=True, sample_weight=is_plain)

    @classmethod
    def seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        output_layer = 0.005 * labels
        return training_seconds(settings, tokens, cls.effort + output_layer)

    @classmethod
    def step_seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        """What `seconds` assumes for one training step, on a batch of this many tokens."""
        return cls.seconds(settings.model_copy(update={"epochs": 1}), tokens, labels)

    @classmethod
    def scoring_seconds(cls, settings: SettingsT, tokens: float, labels: int) -> float:
        return SCORING_SHARE * cls.step_seconds(settings, tokens, labels)

    def loss(self, batch: Batch) -> Loss:
        """The loss of a training batch: a scalar, or named scalar terms that are added up."""
        raise NotImplementedError

    def probabilities(self, batch: Batch) -> Tensor:
        """The batch's B x L scores, between 0 and 1."""
        raise NotImplementedError

    def fit(self, train: Examples, valid: Examples, trainer: Trainer) -> None:
        trainer.run(self.stage(train, valid))

    def predict(self, examples: Examples) -> np.ndarray:
        return self.apply_to(examples, self.probabilities)

    def configure_layers(self) -> None:
        set_fast_paths(self, self.settings.tuned)

    def fast_inference(self) -> AbstractContextManager[Any]:
        """A context in which float32 linear layers use the fastest library for this CPU."""
        in_float32 = self.device.type == "cpu" and not torch.is_autocast_enabled("cpu")
        return onednn_linear(self.settings.tuned and in_float32)

    @torch.no_grad()
    def apply_to(self, examples: Examples, function: Callable[[Batch], Tensor]) -> np.ndarray:
        """Run a function over all the texts, in batches of similar length, without gradients.

        Args:
            examples: N featurized texts.
            function: Maps a batch to a tensor with one row per text.

        Returns:
            The N rows as float32, in the order of the texts.
        """
        by_length = examples.lengths.argsort(kind="stable")
        batch_rows = cut(by_length, self.settings.test_batch_size)
        with self.fast_inference():
            outputs = [function(examples.batch(rows, self.device)).float() for rows in batch_rows]
        return np.asarray(torch.cat(outputs).cpu().numpy()[by_length.argsort()])

    def adam(self, parameters: Iterable[Any], **options: Any) -> Optimizer:
        """Adam for these parameters or parameter groups. `options` override the settings."""
        settings = self.settings
        defaults: dict[str, Any] = {
            "lr": settings.lr,
            "eps": settings.epsilon,
            "fused": settings.tuned or None,
        }
        return torch.optim.Adam(parameters, **defaults | options)

    def optimizers(self) -> list[Optimizer]:
        """The optimisers of the default stage. Each one steps after every batch."""
        return [self.adam(p for p in self.parameters() if p.requires_grad)]

    def epoch_rows(self, train: Examples, rng: np.random.Generator) -> np.ndarray:
        """The row numbers of one epoch, in random order, and as often as their weights say."""
        if train.weights is None:
            return rng.permutation(len(train))
        return rng.permutation(weighted_rows(train.weights, rng))

    def batches(self, train: Examples, rng: np.random.Generator) -> list[np.ndarray]:
        """The row numbers of each batch of one epoch."""
        rows, size = self.epoch_rows(train, rng), self.settings.batch_size
        return bucketed(rows, train.lengths, size, rng) if self.settings.tuned else cut(rows, size)

    def stage(self, train: Examples, valid: Examples, **changes: Any) -> Stage:
        """Describe a training stage for `Trainer.run`.

        Args:
            train: The texts to train on.
            valid: The texts that choose the best epoch.
            **changes: Fields of `Stage` to replace. By default the whole model is trained with
                `loss`, `batches` and `optimizers`, and is validated by the F1 of `predict`.
        """
        settings = self.settings
        fields: dict[str, Any] = {
            "name": "train",
            "module": self,
            "examples": train,
            "batches": lambda rng: self.batches(train, rng),
            "loss": self.loss,
            "validate": lambda: self.decision.validation_scores(self.predict(valid), valid.labels),
            "watch": (settings.select, "micro_f1", "macro_f1"),
            "epochs": settings.epochs,
            "patience": settings.patience,
            "schedule": settings.schedule,
            "warmup_steps": settings.warmup_steps,
        }
        if "optimizers" not in changes:
            fields["optimizers"] = self.optimizers()
        return Stage(**fields | changes)
