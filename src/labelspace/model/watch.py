"""Scoring new texts while noting how familiar they are, for `predict`, `drift` and `select`."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.model.familiarity import Assessment, Baseline
from labelspace.model.predictor import Predictor
from labelspace.model.profile import Signals
from labelspace.model.text_space import TextSpace, hashed_words, neighbourhoods


class Observed(NamedTuple):
    """What a watch saw of N texts.

    Attributes:
        scores: The model's N x L scores.
        labels: Its N x L predicted nodes.
        vectors: N unit vectors, of which those of similar texts are close.
        signals: How similar each text is to the training texts, and how sure the model is.
        percentiles: For each text, the share of held-out texts that are less familiar. If the model
            stored nothing about those, it is the share of these N texts.
    """

    scores: np.ndarray
    labels: sparse.csr_array
    vectors: np.ndarray
    signals: Signals
    percentiles: np.ndarray


class Sample:
    """A random sample of at most `size` rows from a stream of them.

    Attributes:
        columns: The kept rows of each array that `add` was given, in their order.
        count: The number of rows so far.
    """

    def __init__(self, size: int) -> None:
        self.size, self.count = size, 0
        self.columns: list[np.ndarray] = []
        self._rng, self._lots = np.random.default_rng(0), np.zeros(0)

    def add(self, *columns: np.ndarray) -> None:
        """Offer some rows, as arrays of equal length."""
        self.count += len(columns[0])
        lots = np.concatenate([self._lots, self._rng.random(len(columns[0]))])
        kept = np.sort(np.argsort(lots)[: self.size])
        pairs = zip(self.columns or [each[:0] for each in columns], columns, strict=True)
        self.columns, self._lots = [np.concatenate(pair)[kept] for pair in pairs], lots[kept]


def _confidence_alone(confidence: np.ndarray, certainty: np.ndarray) -> Signals:
    return Signals(np.zeros(len(confidence)), confidence, np.ones(len(confidence)), certainty)


class Watch:
    """Scores texts as a predictor does, and keeps a few numbers of each for an `assessment`.

    A model without a profile is judged by its confidence alone, against the confidences in its
    precision curve if it has one.

    Attributes:
        baseline: What is usual for the model, if it stored that.
        answers: For each of the L nodes, how many texts so far got it as a most specific label.
    """

    def __init__(self, predictor: Predictor) -> None:
        self.predictor, self.decision = predictor, predictor.serving_decision
        self.answers = np.zeros(len(predictor.taxonomy), np.int64)
        self.baseline: Baseline | None = None
        self._space: TextSpace | None = None
        self._cutoffs: np.ndarray | None = None
        self._seen: list[Signals] = []
        self._sample = Sample(len(predictor.profile.neighbourhoods) if predictor.profile else 0)
        if profile := predictor.profile:
            growth = predictor.model.task.texts / profile.learnt_from
            self.baseline = Baseline(
                profile.held_out, profile.right, profile.neighbourhoods, growth
            )
            self._space = profile.space
        elif curve := predictor.summary.precision_curve:
            self._cutoffs = np.array(curve.cutoffs)
            usual = np.repeat(self._cutoffs, -np.diff(curve.answered, append=0))
            self.baseline = Baseline(_confidence_alone(usual, usual))

    def _vectors(self, texts: Sequence[str], sentences: np.ndarray | None) -> np.ndarray:
        reads_words = self._space and self._space.reads_words
        features = hashed_words(texts) if sentences is None or reads_words else sentences
        self._space = self._space or TextSpace.around(features)
        return self._space.vectors(features)

    def _signals(
        self, scores: np.ndarray, labels: sparse.csr_array, vectors: np.ndarray
    ) -> Signals:
        assert self._space
        signals = Signals.of(self.decision, scores, labels, self._space.similarity(vectors))
        if self._cutoffs is None:
            return signals
        # The curve counts texts by the highest of its cut-offs at which they still get an answer.
        probabilities = self.decision.probabilities(scores)
        of_labels = labels.multiply(probabilities).max(1).toarray()
        highest = np.where(labels.sum(1) > 0, of_labels, 1 - probabilities.max(1))
        reached = self._cutoffs[np.searchsorted(self._cutoffs, highest, "right") - 1]
        return _confidence_alone(reached, signals.certainty)

    def observe(self, texts: Sequence[str]) -> Iterator[Observed]:
        """Score texts and note them, a few rows at a time."""
        start = 0
        for scores, sentences in self.predictor.scores_and_vectors(texts):
            vectors = self._vectors(texts[start : start + len(scores)], sentences)
            labels = self.decision.labels(scores)
            signals = self._signals(scores, labels, vectors)
            self._sample.add(self._sample.count + np.arange(len(scores)), vectors)
            self._seen.append(signals)
            self.answers += self.predictor.taxonomy.specific(labels).sum(0)
            start += len(scores)
            percentiles = (self.baseline or Baseline(signals)).percentiles(signals)
            yield Observed(scores, labels, vectors, signals, percentiles)

    def scores(self, texts: Sequence[str]) -> np.ndarray:
        """The same N x L scores as `Predictor.scores`. The texts are noted."""
        nothing = np.zeros((0, len(self.answers)), np.float32)
        return np.concatenate([nothing, *(each.scores for each in self.observe(texts))])

    def assessment(self) -> Assessment:
        """Judge all the texts so far, of which there must be at least one."""
        signals = Signals(*map(np.concatenate, zip(*self._seen, strict=True)))
        rows, vectors = self._sample.columns
        if self.baseline:
            return self.baseline.assess(
                signals, rows[neighbourhoods(vectors)] if len(rows) else None
            )
        return Assessment(len(signals.certainty), None, float(signals.certainty.mean()), None, None)

    def warning(self) -> str | None:
        """What to tell someone who asked for a precision, if the texts so far have drifted."""
        if not self._seen or not (found := self.assessment()).drifted:
            return None
        return (
            f"The promised precision does not apply to these texts. {found.unfamiliar_share:.0%} "
            "of them are unlike those that the model learnt from, where "
            f"{found.usual_unfamiliar_share:.0%} is usual, so more answers are wrong than you "
            "asked for. `labelspace drift` shows what has changed."
        )
