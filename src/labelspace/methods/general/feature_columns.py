"""What the categories and numbers beside a text say about its labels."""

from pathlib import Path

import numpy as np
from pydantic import Field, PositiveFloat
from safetensors.numpy import load_file, save_file
from scipy import sparse

from labelspace.features.base import Spec
from labelspace.features.columns import ColumnsSpec, FeatureCells
from labelspace.methods.base.interface import BaseMethod, BaseSettings, Traits
from labelspace.methods.base.logistic import fit_logistic, logistic_scores
from labelspace.training.base import BaseTrainer
from labelspace.training.batches import Examples

FLOOR = 1e-6


class FeatureColumnsSettings(BaseSettings):
    cost: tuple[PositiveFloat, ...] = Field(
        (1e-5, 0.01, 0.1, 1.0, 10.0),
        min_length=1,
        description="The values to try for C. The smallest leaves the columns without effect.",
    )


class FeatureColumns(BaseMethod[FeatureColumnsSettings]):
    """Logistic regression on the feature columns alone, for an `ensemble` to blend with the text.

    Each frequent value of a column has a weight per label, and so has each of a number's quantile
    bins, at four widths. `cost` is chosen by the likelihood of the validation labels. The labels'
    prior logits are then taken out again, so that a label's logit is

        log P(label | cells) - log P(label)

    That is what Bayes' rule adds to a text model's logit, and it is 0 for a column of noise.
    """

    effort = 0.5
    weights: np.ndarray

    @classmethod
    def featurizers(cls, settings: FeatureColumnsSettings) -> list[Spec]:
        return [ColumnsSpec()]

    @classmethod
    def traits(cls, settings: FeatureColumnsSettings) -> Traits:
        own = super().traits(settings)
        return own._replace(sample_weight=True, export="columns", reads_text=False)

    @classmethod
    def seconds(cls, settings: FeatureColumnsSettings, tokens: float, labels: int) -> float:
        return 2e-8 * (labels + 10) * len(settings.cost) * min(tokens, 1e6)

    def save_weights(self, path: Path) -> None:
        save_file({"weights": self.weights}, path)

    def load_weights(self, path: Path) -> None:
        self.weights = load_file(path)["weights"]

    @property
    def cells(self) -> FeatureCells:
        """The featurizer."""
        cells = self.task.featurizers["columns"]
        assert isinstance(cells, FeatureCells)
        return cells

    def marks(self, examples: Examples) -> sparse.csr_array:
        """N x ids, with a 1 for each value and bin that a row has."""
        ids = examples.inputs["columns"]
        return ids.counts(self.cells.sizes["vocabulary"], np.ones(len(ids.values), bool))

    def prior_logits(self, train: Examples) -> np.ndarray:
        """The logits of a model without inputs, or 0 for a label that is always or never set."""
        tree = self.task.taxonomy
        labels = train.labels if tree.multi else tree.specific(train.labels)
        weights = np.ones(len(train)) if train.weights is None else train.weights
        shares = weights @ labels / weights.sum()
        varies = (labels.sum(0) > 0) & (labels.sum(0) < len(train))
        shares = np.where(varies, shares, 0.5)
        return np.where(varies, np.log(shares) - tree.multi * np.log1p(-shares), 0)

    def log_likelihood(self, weights: np.ndarray, valid: Examples) -> float:
        """The mean log-probability of the validation labels."""
        tree = self.task.taxonomy
        scores = logistic_scores(self.marks(valid), weights, tree)
        if tree.multi:
            of_true = np.where(valid.labels.toarray(), scores, 1 - scores)
        else:
            of_true = (scores - scores @ tree.edges)[tree.specific(valid.labels).toarray()]
        return float(np.log(of_true.clip(FLOOR)).sum() / len(valid))

    def fit(self, train: Examples, valid: Examples, trainer: BaseTrainer) -> None:
        x = self.marks(train).astype(float)

        def fitted(cost: float) -> np.ndarray:
            return fit_logistic(x, train, self.task.taxonomy, cost)

        def likelihood(cost: float) -> float:
            def measure() -> dict[str, float]:
                return {"log_likelihood": self.log_likelihood(fitted(cost), valid)}

            return trainer.on_valid("search", measure, cost=cost)["log_likelihood"]

        self.weights = fitted(max(self.settings.cost, key=likelihood))
        self.weights[:, -1] -= self.prior_logits(train)

    def predict(self, examples: Examples) -> np.ndarray:
        scores = logistic_scores(self.marks(examples), self.weights, self.task.taxonomy)
        return scores.astype(np.float32)
