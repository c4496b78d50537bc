"""95% intervals for a score, or for the margin between two models.

The variance is that of a bootstrap over groups of texts, plus that of the mean over seeds. A
bootstrap only redraws the errors that it was shown, so it is too sure of itself where there are
few: 16 right answers of 16 never vary. An interval is therefore widened if it rests on fewer
than `MANY_ERRORS`, or is of a mean over labels that have few texts each.
`python -m benchmarks.intervals` measures the coverage.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from labelspace.evaluation import metrics
from labelspace.evaluation.outcome import Outcome, Statistic, mean_of, of_counts

RESAMPLES = 1000
SIGNIFICANCE = 0.05
MAX_BLOCKS = 2000
"""Beyond this many, groups are resampled in random blocks, which costs less and is as valid."""
MAX_BATCH_CELLS = 2_000_000
"""The size of the largest dense array of resamples x columns that is held at once."""
MANY_ERRORS = 30
"""The errors, or for a margin the disagreements, from which the plain bootstrap can be trusted."""
UNSEEN_DISAGREEMENTS = 3
"""The rule of three: an event that was never seen may still be expected three times."""
MIN_RARITY = 0.05
"""Labels with 20 texts or more each need no allowance for being rare."""
RARE_LABEL_BIAS = 0.35
"""In simulations, a score F on n texts is off by about this times F (1 - F) / n on average."""
NORMAL = 1e6
"""The degrees of freedom at which Student's distribution is the normal one."""


class Interval(NamedTuple):
    """An estimate, its standard error, and the degrees of freedom of that error.

    `ends` replaces the interval that these give, which is symmetric and knows no limits.
    """

    value: float
    error: float
    freedom: float
    ends: tuple[float, float] | None = None

    @property
    def low(self) -> float:
        """The lower end of the 95% interval."""
        return self.ends[0] if self.ends else self.value - _quantile(self.freedom) * self.error

    @property
    def high(self) -> float:
        """The upper end of the 95% interval."""
        return self.ends[1] if self.ends else self.value + _quantile(self.freedom) * self.error

    def p_value(self, null: float = 0.0) -> float:
        """The two-sided p-value of the hypothesis that the true value is `null`."""
        if not self.error:
            return float(math.isclose(self.value, null, abs_tol=1e-9))
        return float(2 * special.stdtr(self.freedom, -abs(self.value - null) / self.error))

    @property
    def verdict(self) -> str:
        """What the interval says about the claim that the true value is above 0."""
        if self.low > 0:
            return "holds"
        return "reversed" if self.high < 0 else "within noise"


class Bootstrap(NamedTuple):
    """A metric of one model, resampled.

    Attributes:
        values: Seeds x (1 + RESAMPLES) values. The first column is for the texts as they are.
        size: The number of independent texts of equal weight that would tell as much.
        rarity: For a mean over labels, the mean of 1 / a label's texts, or 0 below `MIN_RARITY`.
    """

    values: np.ndarray
    size: float
    rarity: float


def _quantile(freedom: float) -> float:
    return float(special.stdtrit(freedom, 1 - SIGNIFICANCE / 2))


@lru_cache(maxsize=2)
def _draws(blocks: int) -> np.ndarray:
    """How often each resample draws each block. The first row is the test set as it is."""
    drawn = np.random.default_rng(0).multinomial(blocks, np.full(blocks, 1 / blocks), RESAMPLES)
    return np.vstack([np.ones(blocks), drawn]).astype(np.float32)


def _members(groups: np.ndarray | None, texts: int) -> sparse.csr_array:
    """The matrix of groups x texts that says which texts each group has."""
    numbers = np.arange(texts) if groups is None else np.unique(groups, return_inverse=True)[1]
    return sparse.csr_array((np.ones(texts, np.float32), (numbers, np.arange(texts))))


def _resample(
    members: sparse.csr_array, terms: sparse.sparray, of_sums: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """A statistic of the texts as they are, and then of each resample of their groups.

    The same groups always get the same resamples, so comparisons are paired.
    """
    groups = members.shape[0]
    blocks = _members(np.random.default_rng(0).permutation(groups) % MAX_BLOCKS, groups)
    block_sums, draws = blocks @ members @ terms, _draws(blocks.shape[0])
    batches = np.clip(math.ceil(len(draws) * terms.shape[1] / MAX_BATCH_CELLS), 1, len(draws))
    sums = (batch @ block_sums for batch in np.array_split(draws, batches))
    return np.concatenate([of_sums(each.astype(np.float64)) for each in sums])


def _effective_size(weights: np.ndarray | sparse.sparray) -> np.ndarray:
    """Kish's effective sample size, from each group's weight. It is at least 1."""
    return np.maximum(weights.sum(0) ** 2 / np.maximum((weights * weights).sum(0), 1e-12), 1)


def _bootstrap(statistic: Statistic, groups: np.ndarray | None) -> Bootstrap:
    """A label with one text never varies in a resample, so rare labels stretch the others."""
    members = _members(groups, statistic.terms.shape[0])
    weights = members.sum(1) if statistic.weights is None else members @ statistic.weights
    values = _resample(members, statistic.terms, statistic.of_sums)
    size = float(_effective_size(weights))
    if statistic.labels < 2 or (rarity := min(statistic.labels / size, 1)) < MIN_RARITY:
        return Bootstrap(values[None], size, 0)
    return Bootstrap((values + rarity * (values - values[0]))[None], size, rarity)


def bootstrap(name: str, seeds: Outcome | Iterable[Outcome]) -> Bootstrap | None:
    """Resample a metric. It is None unless there are seeds, and all of them have the metric."""
    found: list[Bootstrap] = []
    for outcome in [seeds] if isinstance(seeds, Outcome) else seeds:
        if name not in outcome.resampled:
            statistic = metrics.statistic(name, outcome)
            outcome.resampled[name] = statistic and _bootstrap(statistic, outcome.groups)
        if not outcome.resampled[name]:
            return None
        found.append(outcome.resampled[name])
    return found[0]._replace(values=np.vstack([each.values for each in found])) if found else None


def interval(ours: np.ndarray, theirs: np.ndarray | None = None, paired: bool = True) -> Interval:
    """The plain 95% interval of a mean over seeds, or of the difference between two such means.

    A few seeds estimate their variance poorly, so the quantile is Student's, with Welch's degrees
    of freedom. The interval is centred on the observed score, because resamples that lose a rare
    label bias macro-F1.

    Args:
        ours: The `values` of one model's bootstrap.
        theirs: The same for a second model, whose mean is subtracted.
        paired: Whether both were scored on the same texts.
    """
    sides = [ours] if theirs is None else [ours, -theirs]
    means = np.array([side.mean(0) for side in sides])
    text_variance = means[:, 1:].sum(0).var() if paired else means[:, 1:].var(1).sum()

    seed_scores = [side[:, 0] for side in sides if len(side) > 1]
    seed_variances = np.array([scores.var(ddof=1) / len(scores) for scores in seed_scores])
    seed_freedoms = np.array([len(scores) - 1 for scores in seed_scores])
    variance = text_variance + seed_variances.sum()

    welch_denominator = np.sum(seed_variances**2 / seed_freedoms)
    freedom = variance**2 / welch_denominator if welch_denominator else NORMAL
    return Interval(float(means[:, 0].sum()), float(variance**0.5), float(freedom))


def _rests_on_many(plain: Interval, size: float) -> bool:
    """One error moves a score by 1 / `size`, so n of them give it a variance of n / `size`^2."""
    return (plain.error * size) ** 2 >= MANY_ERRORS


def _bias(found: Bootstrap) -> float:
    """How far a mean over rare labels may be off on average."""
    score = min(float(found.values[:, 0].mean()), 1.0)
    return RARE_LABEL_BIAS * found.rarity * score * (1 - score)


def _of_share(found: Bootstrap) -> Interval:
    """With few errors, this is Clopper and Pearson's interval at the effective number of texts.

    That number is the one at which a proportion would have the bootstrap's variance. Where the
    bootstrap shows none, it is the effective size. For the accuracy of independent texts, both are
    the number of texts.
    """
    plain = interval(found.values)
    share, step = min(plain.value, 1.0), 1 / found.size
    plain = plain._replace(error=math.hypot(plain.error, _bias(found)))
    if _rests_on_many(plain, found.size):
        return plain._replace(ends=(max(plain.low, 0.0), min(plain.high, 1.0)))
    texts = (share * (1 - share) + step) / (plain.error**2 + step**2)
    texts *= (_quantile(NORMAL) / _quantile(plain.freedom)) ** 2
    right, wrong = share * texts, (1 - share) * texts
    low = special.betaincinv(right, wrong + 1, SIGNIFICANCE / 2) if right else 0
    high = special.betaincinv(right + 1, wrong, 1 - SIGNIFICANCE / 2) if wrong else 1
    return plain._replace(ends=(float(low), float(high)))


def _of_difference(plain: Interval, size: float) -> Interval:
    """With few disagreements, this adds the variance of some that the texts did not show."""
    if _rests_on_many(plain, size):
        return plain
    error = math.hypot(plain.error, UNSEEN_DISAGREEMENTS**0.5 / size)
    return Interval(plain.value, error, min(plain.freedom, max(size - 1, 1)))


def estimate(name: str, seeds: Outcome | Iterable[Outcome]) -> Interval | None:
    """A metric's mean over seeds, with its interval. It is None where `metrics.value` is."""
    if not (found := bootstrap(name, seeds)):
        return None
    if metrics.find(name).is_share:
        return _of_share(found)
    return _of_difference(interval(found.values), found.size)


def share_interval(right: np.ndarray, groups: np.ndarray | None = None) -> Interval:
    """The share of N booleans that are true, with its interval.

    >>> round(share_interval(np.ones(16, dtype=bool)).low, 3)
    0.794
    """
    return _of_share(_bootstrap(mean_of(right), groups))


def margin(
    name: str,
    ours: Outcome | Iterable[Outcome],
    theirs: Outcome | Iterable[Outcome],
    paired: bool = True,
) -> Interval | None:
    """One model's metric less another's, with its interval.

    Args:
        name: The metric.
        ours: The first model's predictions, or one such for each seed.
        theirs: The second's.
        paired: Whether both are of the same texts, in the same order.

    Returns:
        The margin, or None if either side lacks the metric.
    """
    first, second = bootstrap(name, ours), bootstrap(name, theirs)
    if not first or not second:
        return None
    plain = interval(first.values, second.values, paired)
    if not paired:  # On the same texts, the two biases cancel.
        plain = plain._replace(error=math.hypot(plain.error, _bias(first) - _bias(second)))
    return _of_difference(plain, min(first.size, second.size))


def label_margins(
    ours: Outcome, theirs: Outcome, nodes: np.ndarray, paired: bool = True
) -> list[Interval]:
    """What `margin` gives for the F1 of each of these nodes, from one pass over the resamples."""
    values, sizes = [], []
    for outcome in (ours, theirs):
        members = _members(outcome.groups, len(outcome))
        each_f1 = of_counts(outcome, lambda counts: counts.f1, nodes)
        values.append(_resample(members, each_f1.terms, each_f1.of_sums).T[:, None])
        sizes.append(_effective_size(members @ outcome.gold[:, nodes]))
    return [
        _of_difference(interval(first, second, paired), float(size))
        for first, second, size in zip(*values, np.minimum(*sizes), strict=True)
    ]


def holm(p_values: Sequence[float]) -> list[float]:
    """Adjust p-values by Holm's method, so that they hold for all the comparisons together.

    >>> holm([0.04, 0.01, 0.5])
    [0.08, 0.03, 0.5]
    """
    order = np.argsort(p_values, kind="stable")
    remaining = np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.array(p_values)[order] * remaining)
    return list(adjusted.clip(max=1).tolist())
