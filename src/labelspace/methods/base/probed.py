"""The two training stages of SCL and KCL: contrastive learning, then a probe on the encoder."""

from typing import Literal, TypeVar

import numpy as np
import torch
from pydantic import Field, PositiveFloat, PositiveInt
from scipy import sparse
from torch import Tensor, nn
from torch.nn import functional as F

from labelspace.data.ragged import Ragged
from labelspace.methods.base.flat import FlatMethod, FlatSettings
from labelspace.training.batches import Batch, Examples, cut
from labelspace.training.trainer import Trainer

TEXTS_PER_MEAN = 200


class ProbedSettings(FlatSettings):
    temperature: PositiveFloat = Field(
        0.1, description="Cosine similarities are divided by this in the contrastive loss."
    )
    projection: PositiveInt = Field(
        128, description="The size of the projected vectors that the contrastive loss compares."
    )
    probe: Literal["linear", "balanced", "mean"] = Field(
        "linear",
        description="The classifier on the trained encoder: a linear layer, a linear layer with "
        "inverse-frequency class weights, or the nearest class mean.",
    )

    def projection_head(self) -> nn.Module:
        """Build the two-layer network between the encoder and the contrastive loss."""
        hidden = max(self.dimensions, self.projection)  # In a narrow layer, every ReLU can die.
        return nn.Sequential(
            nn.Linear(self.dimensions, hidden), nn.ReLU(), nn.Linear(hidden, self.projection)
        )


SettingsT = TypeVar("SettingsT", bound=ProbedSettings)


def _nearest_mean(vectors: np.ndarray, labels: sparse.csr_array) -> tuple[Tensor, Tensor]:
    """The weight and bias of the linear layer that picks the nearest class mean."""
    counts = labels.sum(0)
    means = torch.tensor(labels.T @ vectors / np.maximum(counts, 1)[:, None]).float()
    empty_class_penalty = 1e4 * torch.tensor(counts == 0)
    return means, -means.square().sum(1) / 2 - empty_class_penalty


def fit_encoder(
    model: FlatMethod[SettingsT],
    projection: nn.Module,
    train: Examples,
    valid: Examples,
    trainer: Trainer,
) -> None:
    """Train everything but `model.head` with `model.loss`.

    Each epoch is validated with a nearest-class-mean classifier on the output of `projection`,
    because that classifier needs no training.
    """
    rows = [np.flatnonzero(train.classes == c)[:TEXTS_PER_MEAN] for c in range(model.task.labels)]
    sample = train.take(np.concatenate(rows))

    def project(batch: Batch) -> Tensor:
        return F.normalize(projection(model.encoder(batch)).float())

    def validate() -> dict[str, float]:
        weight, bias = _nearest_mean(model.apply_to(sample, project), sample.labels)
        logits = model.apply_to(valid, project) @ weight.numpy().T + bias.numpy()
        return model.decision.validation_scores(np.exp(logits), valid.labels)

    adam = model.adam_without(model.head)
    trainer.run(model.stage(train, valid, name="contrast", optimizers=[adam], validate=validate))


def fit_probe(
    model: FlatMethod[SettingsT], train: Examples, valid: Examples, trainer: Trainer
) -> None:
    """Fit `model.head` on the vectors of the trained encoder, which stays unchanged."""
    settings, head = model.settings, model.head
    train_vectors = model.apply_to(train, model.encoder)
    valid_vectors = model.apply_to(valid, model.encoder)
    if settings.probe == "mean":
        weight, bias = _nearest_mean(train_vectors, train.labels)
        head.load_state_dict({"weight": weight, "bias": bias})
        return
    power = -1 if settings.probe == "balanced" else 0
    class_weights = model.task.frequencies.to(model.device) ** power

    def loss(batch: Batch) -> Tensor:
        logits = head(batch["vectors"].values[:, 0]).float()
        return F.cross_entropy(logits, batch.classes, class_weights)

    def validate() -> dict[str, float]:
        logits = head(torch.from_numpy(valid_vectors).to(model.device)).float()
        return model.decision.validation_scores(logits.softmax(-1).cpu().numpy(), valid.labels)

    stage = model.stage(
        Examples({"vectors": Ragged(train_vectors, np.arange(len(train) + 1))}, train.labels),
        valid,
        name="probe",
        module=head,
        batches=lambda rng: cut(rng.permutation(len(train)), settings.batch_size),
        loss=loss,
        optimizers=[model.adam(head.parameters())],
        validate=validate,
    )
    trainer.run(stage)
