"""Whether new texts are like a model's held-out texts, and how accurate it will be on them.

A text's familiarity is the sum of its standardised similarity and confidence, less the part that
the size of its label explains, so that a new mix of known labels raises no alarm. Its percentile
is the share of held-out texts that are less familiar. Texts have drifted if too many of them have
low percentiles, or if those that have are gathered together, as the texts of a new topic are.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from labelspace.model.profile import Signals

UNFAMILIAR = 0.05
"""A text below this percentile is called unfamiliar."""
TAIL = 0.1
"""The test counts the texts below this percentile, and the more the lower they are."""
DOUBTFUL = 0.25
"""Nearly all texts of a new topic are below this percentile."""
DISCOUNTED = 0.2
"""After drift, the texts below this percentile that exceed the usual number count as wrong."""
MIN_TEXTS = 10
FALSE_ALARMS = 0.01
SIMULATIONS = 2000
MIN_EXCESS = 0.04
"""The least rise of the mean count that matters. About 8% of texts on new topics cause it."""
GAIN = 0.8
"""What a text's familiarity gains when the model learns from e times as many texts.

On banking77 and CLINC150, with 100 to 9,000 texts, each of its two parts gained about 0.3 to 1.
"""
MIN_GATHERED_SHARE = 0.02
"""How far the share of gathered texts must exceed twice the usual one."""


class Assessment(NamedTuple):
    """How some texts compare with the held-out ones. What cannot be known is None."""

    texts: int
    drifted: bool | None
    estimated_accuracy: float
    unfamiliar_share: float | None
    usual_unfamiliar_share: float | None


def _log_odds(probabilities: np.ndarray) -> np.ndarray:
    return np.asarray(special.logit(np.clip(probabilities, 1e-9, 1 - 1e-9, dtype=np.float64)))


def _standardised(values: np.ndarray, usual: np.ndarray) -> np.ndarray:
    return np.asarray((values - usual.mean()) / max(usual.std(), 0.01))


def _tail_counts(percentiles: np.ndarray) -> np.ndarray:
    return np.asarray(np.maximum(0, 1 - percentiles / TAIL))


def _gathered_share(neighbourhoods: np.ndarray) -> float:
    """The share of K rows of percentiles that are, on average, in the lower half of `DOUBTFUL`."""
    return float(np.mean(np.minimum(neighbourhoods, DOUBTFUL).mean(1) < DOUBTFUL / 2))


def _excess_by_chance(held_out: int, texts: int) -> float:
    """The rise of the mean count that texts like the held-out ones reach at `FALSE_ALARMS`.

    The held-out texts cut the line into gaps, whose probabilities are uniform on the simplex. That
    holds whatever the distribution of familiarity is. The gaps above `TAIL` are taken as one.
    """
    rng, counts = np.random.default_rng(0), _tail_counts(np.arange(held_out + 1) / held_out)
    counts = counts[counts > 0]
    gaps = rng.dirichlet([*np.ones(len(counts)), held_out + 1 - len(counts)], SIMULATIONS)
    means = rng.multinomial(texts, gaps)[:, :-1] @ counts / texts
    return float(np.quantile(means, 1 - FALSE_ALARMS) - TAIL / 2)


@dataclass(frozen=True)
class Baseline:
    """What is usual for a model.

    Attributes:
        held_out: The signals of M held-out texts.
        right: Whether each of their answers was wholly right, if that is known.
        neighbourhoods: The rows of the nearest texts for each of a sample of them, if known.
        growth: The model's training texts, as a multiple of those from before a refit.
    """

    held_out: Signals
    right: np.ndarray | None = None
    neighbourhoods: np.ndarray | None = None
    growth: float = 1.0

    def _plain_familiarity(self, signals: Signals) -> np.ndarray:
        usual = self.held_out
        confidence = _standardised(_log_odds(signals.confidence), _log_odds(usual.confidence))
        return np.asarray(confidence + _standardised(signals.similarity, usual.similarity))

    @cached_property
    def _slope(self) -> float:
        """How familiarity grows with the log of the label's share, by ridge regression."""
        sizes = np.log(self.held_out.label_share)
        sizes -= sizes.mean()
        return float(sizes @ self._plain_familiarity(self.held_out) / (sizes @ sizes + 10))

    def _familiarity(self, signals: Signals) -> np.ndarray:
        expected = self._slope * np.log(signals.label_share)
        return np.asarray(self._plain_familiarity(signals) - expected)

    @cached_property
    def _usual(self) -> np.ndarray:
        return self._familiarity(self.held_out)

    def _percentiles_of(self, familiarity: np.ndarray) -> np.ndarray:
        usual = np.sort(self._usual)
        below = [np.searchsorted(usual, familiarity, side) for side in ("left", "right")]
        return np.asarray(np.mean(below, 0) / len(usual))

    def percentiles(self, signals: Signals) -> np.ndarray:
        """For each text, the share of held-out texts that are less familiar. Ties count half."""
        return self._percentiles_of(self._familiarity(signals) - GAIN * np.log(self.growth))

    def _chance_right(self, certainty: np.ndarray) -> np.ndarray:
        """Correct the model's certainty by Platt scaling, with a prior that leaves it as it is."""
        from scipy.optimize import minimize

        if self.right is None:
            return certainty
        usual, right = _log_odds(self.held_out.certainty), self.right

        def loss(line: np.ndarray) -> float:
            logits = line[0] * usual + line[1]
            prior = np.square(line - [1, 0]).sum() / 2
            return float((np.logaddexp(0, logits) - right * logits).sum() + prior)

        slope, shift = minimize(loss, [1.0, 0.0], bounds=[(0, None), (None, None)]).x
        return np.asarray(special.expit(slope * _log_odds(certainty) + shift))

    def assess(self, signals: Signals, neighbourhoods: np.ndarray | None = None) -> Assessment:
        """Test N texts for drift, and estimate the share of them that get a wholly right answer.

        The estimate is the mean chance of being right. A model is confident of many texts on new
        topics too. So after drift, the excess of unfamiliar texts over the usual counts as wrong.

        Args:
            signals: Those of the N texts.
            neighbourhoods: The rows of the nearest texts for each of a sample of them. The sample
                must be no larger than that of the held-out texts.
        """
        found, usual = self.percentiles(signals), self._percentiles_of(self._usual)
        excess = _tail_counts(found).mean() - _tail_counts(usual).mean()
        matters = len(found) >= MIN_TEXTS and excess > MIN_EXCESS
        drifted = matters and excess > _excess_by_chance(len(usual), len(found))
        if (
            not drifted
            and excess > 0
            and not (neighbourhoods is None or self.neighbourhoods is None)
        ):
            gathered = _gathered_share(found[neighbourhoods])
            needed = 2 * _gathered_share(usual[self.neighbourhoods]) + MIN_GATHERED_SHARE
            drifted = gathered > needed and gathered * len(neighbourhoods) >= MIN_TEXTS

        chances, is_low = self._chance_right(signals.certainty), found < DISCOUNTED
        if drifted:
            expected = np.count_nonzero(~is_low) * DISCOUNTED / (1 - DISCOUNTED)
            chances = chances * np.where(is_low, min(1, expected / is_low.sum()), 1)
        shares = (float(np.mean(each < UNFAMILIAR)) for each in (found, usual))
        return Assessment(len(found), bool(drifted), float(chances.mean()), *shares)
