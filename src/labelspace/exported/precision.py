"""The probability that each label needs, so that its answers reach a given precision.

labelspace imports this module and an export holds a copy of it. It may import only NumPy.

Cut-offs come from the model's answers for held-out texts. Answers *show* a precision if their
one-sided Clopper-Pearson bound reaches it. Each label is judged on its own answers, so that a
common label cannot pay for the errors of a rare one. A level's labels that have too few answers to
show the precision are judged as one group.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

RISK = 0.1
"""The accepted probability that answers show a precision by luck."""
MAX_ERROR_RATIO = 6
"""The least sure answers may be wrong this many times as often as the precision allows, at most."""
MAX_SHARE_DOUBTED = 0.15
"""A model that is too modest loses at most this share of its right answers to that rule."""
COMMON = 3
"""A label with this many times `answers_needed` must show the precision with no help."""
STEPS = 1 / (1 + np.exp(-np.arange(0, 13, 0.05)))
"""The cut-offs that are tried, from 0.5 up."""
NEVER = math.inf


def answers_needed(precision: float) -> int:
    """The number of answers, all right, that it takes to show a precision.

    >>> answers_needed(0.95), answers_needed(0.99)
    (45, 230)
    """
    return math.ceil(math.log(RISK) / math.log(precision))


def at_most_wrong(wrong: int, answers: int, precision: float) -> float:
    """The binomial probability of at most `wrong` errors, if answers have exactly `precision`."""
    errors = np.arange(wrong + 1)
    log_ways = np.cumsum(np.log(np.append(1, (answers - errors[:-1]) / errors[1:])))
    log_each = errors * math.log1p(-precision) + (answers - errors) * math.log(precision)
    return float(np.exp(log_ways + log_each).sum())


def shows(answers: int, right: int, precision: float) -> bool:
    """Whether so many right answers show the precision."""
    is_enough = answers > 0 and right >= precision * answers
    return is_enough and at_most_wrong(answers - right, answers, precision) <= RISK


class PrecisionCurve(NamedTuple):
    """How some answers fare at each of some cut-offs, in rising order.

    Attributes:
        cutoffs: The probability that a label needs.
        answered: The number of answers that reach it.
        right: The number of those that are right.
    """

    cutoffs: list[float]
    answered: list[int]
    right: list[int]

    @classmethod
    def of(cls, probabilities: np.ndarray, is_right: np.ndarray) -> Self:
        """Count answers at each of the `STEPS`."""
        answered, right = (
            len(each) - np.searchsorted(np.sort(each), STEPS)
            for each in (probabilities, probabilities[is_right])
        )
        return cls(STEPS.tolist(), answered.tolist(), right.tolist())

    def first(self, passes: Callable[[int, int], bool], lowest: float = 0) -> float:
        """The first cut-off from `lowest` up whose numbers of answers and of right ones pass."""
        steps = zip(*self, strict=True)
        return next((at for at, *counts in steps if at >= lowest and passes(*counts)), NEVER)

    def floor(self, precision: float) -> float:
        """The cut-off below which answers are too doubtful, however good those above it are.

        Doubt is judged both by the answers' own probability and by how many of them were wrong.
        Texts of an unknown kind gather among such answers, so this also guards against those.

        >>> PrecisionCurve([0.5, 0.6, 0.9], [310, 300, 200], [302, 300, 200]).floor(0.95)
        0.6
        """
        share = max(0.5, 1 - MAX_ERROR_RATIO * (1 - precision))
        cutoffs, answered, right = map(np.array, self)
        is_affordable = right >= (1 - MAX_SHARE_DOUBTED) * right[0]
        by_probability = cutoffs[is_affordable & (cutoffs <= share + 0.005)].max()
        return float(max(by_probability, cutoffs[np.argmax(right - share * answered)]))

    def showing(self, precision: float) -> float:
        """The lowest cut-off at which the answers show the precision.

        >>> PrecisionCurve([0.5, 0.6, 0.9], [400, 300, 200], [320, 295, 200]).showing(0.95)
        0.6
        """
        return self.first(partial(shows, precision=precision), self.floor(precision))

    def reaching(self, precision: float, lowest: float, min_answers: int) -> float:
        """The lowest cut-off at which at least `min_answers` have the precision, by their count."""
        return self.first(
            lambda answers, right: answers >= min_answers and right >= precision * answers, lowest
        )


class Counts(NamedTuple):
    """How many texts there are, get an answer, get it unshortened, and get a right one."""

    texts: int
    answered: int
    whole: int
    right: int


class Claims:
    """Every label that a model predicted for some texts, ancestors included.

    Args:
        parents: Each of the L labels' parent, or -1.
        nameless: The labels that only fill an empty level, and so are no answer.
        rows: Each claim's text. They are sorted, and every text has at least one claim.
        nodes: Its label, sorted within a text. L stands for the answer "no label".
        probabilities: Its probability.
        right: Whether it is true.
    """

    def __init__(
        self,
        parents: Sequence[int],
        nameless: Sequence[int],
        rows: Sequence[int],
        nodes: Sequence[int],
        probabilities: Sequence[float],
        right: Sequence[bool],
    ) -> None:
        self.parents, self.nameless = np.append(parents, -1), list(nameless)
        self.rows, self.nodes = np.array(rows), np.array(nodes)
        self.probabilities, self.right = np.array(probabilities), np.array(right, bool)
        self.texts = int(self.rows[-1]) + 1
        self.levels = [np.flatnonzero(self.parents < 0)]
        while len(children := np.flatnonzero(np.isin(self.parents, self.levels[-1]))):
            self.levels.append(children)
        order = np.argsort(self.nodes, kind="stable")
        firsts = np.searchsorted(self.nodes[order], np.arange(1, len(self.parents)))
        self._of_node = np.split(order, firsts)
        starts = self.rows * len(self.parents)
        self._of_parent = np.searchsorted(starts + self.nodes, starts + self.parents[self.nodes])

    def _kept(self, cutoffs: np.ndarray) -> np.ndarray:
        """Whether each claim reaches its cut-off, or has a descendant that does."""
        kept = np.asarray(self.probabilities >= cutoffs[self.nodes])
        for _ in self.levels[1:]:
            kept[self._of_parent[kept & (self.parents[self.nodes] >= 0)]] = True
        return kept

    def counts(self, cutoffs: np.ndarray) -> Counts:
        """Count the answers at L + 1 cut-offs. An answer is right if all that it says is true."""
        kept = self._kept(cutoffs)
        answered, shortened, wrong = (
            int(np.count_nonzero(np.bincount(self.rows[each])))
            for each in (kept, ~kept, kept & ~self.right)
        )
        return Counts(self.texts, answered, self.texts - shortened, answered - wrong)

    def _curve(self, claims: np.ndarray) -> PrecisionCurve:
        return PrecisionCurve.of(self.probabilities[claims], self.right[claims])

    def _cutoff(self, claims: np.ndarray, precision: float, of_level: float) -> float:
        """The cut-off of one label, or of one group of labels.

        A few dozen answers can show a precision only if none is wrong. For so few it is enough
        that they reach it, at a cut-off at which their whole level shows it.
        """
        curve, needed = self._curve(claims), answers_needed(precision)
        cutoff = curve.showing(precision)
        if len(claims) < COMMON * needed:
            return min(cutoff, curve.reaching(precision, of_level, math.ceil(needed / 2)))
        return cutoff

    def _set_level(self, cutoffs: np.ndarray, level: np.ndarray, precision: float) -> None:
        """Fill in the cut-offs of one level's labels, once those of the deeper levels are set."""
        in_level = np.isin(self.nodes, level)
        of_level = self._curve(in_level).showing(precision)
        rare = [node for node in level if len(self._of_node[node]) < answers_needed(precision)]
        is_parent = np.isin(level, self.parents)
        alone = np.flatnonzero(np.isin(self.nodes, level[is_parent]) & ~self._kept(cutoffs))

        for node in np.setdiff1d(level, rare):
            cutoffs[node] = self._cutoff(self._of_node[node], precision, of_level)
        cutoffs[rare] = self._cutoff(np.flatnonzero(np.isin(self.nodes, rare)), precision, of_level)
        for node in rare:
            own = self._of_node[node]
            right = self.right[own[self.probabilities[own] >= cutoffs[node]]]
            wrong = len(right) - int(right.sum())
            if wrong and at_most_wrong(wrong - 1, len(right), precision) >= 1 - RISK:
                # Few as they are, its answers show that this label falls short of its group.
                cutoffs[node] = self._curve(own).reaching(precision, cutoffs[node], 0)

        # A parent stands alone only for the harder texts. Unless those reach the precision too, it
        # must be that probable itself.
        sure = min(self._cutoff(alone, precision, of_level), precision)
        cutoffs[level[is_parent]] = cutoffs[level[is_parent]].clip(min=sure)
        cutoffs[self.nameless] = NEVER

    def cutoffs(self, precision: float) -> np.ndarray:
        """The L + 1 cut-offs. That of a label which cannot reach the precision is `NEVER`."""
        cutoffs = np.full(len(self.parents), NEVER)
        for level in reversed(self.levels):
            self._set_level(cutoffs, level, precision)
        # With several labels per text, whole answers are wrong more often than single labels.
        for step in STEPS:
            counts = self.counts(cutoffs := cutoffs.clip(min=step))
            if shows(counts.answered, counts.right, precision):
                return cutoffs
            if counts.answered < answers_needed(precision):
                break
        return np.full(len(self.parents), NEVER)


class PooledClaims:
    """What a model of format 2 stores: one curve for all of its `labels` together."""

    def __init__(self, labels: int, curve: Sequence[Any]) -> None:
        self.labels, self.curve = labels, PrecisionCurve(*curve)
        self.texts = self.curve.answered[0]

    def cutoffs(self, precision: float) -> np.ndarray:
        cutoff = self.curve.first(partial(shows, precision=precision))
        return np.full(self.labels + 1, max(0.5, cutoff))


def read_claims(stored: Mapping[str, Any] | None) -> Claims | PooledClaims | None:
    """Open the arguments of either class, as `export.json` holds them."""
    if not stored:
        return None
    return PooledClaims(**stored) if "curve" in stored else Claims(**stored)


def cutoffs_for(claims: Claims | PooledClaims | None, precision: float) -> np.ndarray:
    """The L + 1 cut-offs for a precision.

    Raises:
        ValueError: If no label reaches it. The message gives a precision that can be reached.
    """
    if claims is None:
        raise ValueError(
            "A precision needs the model's validation results, and this model has none: it is from "
            "an earlier release, or had too few texts. Train it again, or set a minimum confidence."
        )
    if (cutoffs := claims.cutoffs(precision)).min() < NEVER:
        return cutoffs
    possible, impossible = 0, math.ceil(1000 * precision)
    while impossible - possible > 1:
        middle = (possible + impossible) // 2
        is_possible = claims.cutoffs(middle / 1000).min() < NEVER
        possible, impossible = (middle, impossible) if is_possible else (possible, middle)
    needed = answers_needed(precision)
    reason = f"they are too few. That takes at least {needed:,} confident, right answers"
    if claims.texts >= COMMON * needed:
        reason = "the model is not that precise on enough of them, even where it is most sure"
    lower = f"Ask for {possible / 1000:g} or less, or train" if possible else "Train"
    raise ValueError(
        f"The model's {claims.texts:,} validation texts cannot support a precision of "
        f"{precision:g}: {reason}. {lower} with more labelled texts."
    )
