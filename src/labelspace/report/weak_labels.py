"""The labels on which a model does worst, why it does, and those too rare to judge."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.report.diagnostics import Confusion, Diagnostics, LabelScores, most_frequent
from labelspace.report.wording import counted, listed

MAX_WEAK_LABELS = 6
MAX_CAUSES = 4
FEW_TRAINING_TEXTS = 20
MIN_FOR_PATTERN = 2
"""What happened once makes no label weak, and is no pattern."""


class Causes(NamedTuple):
    """Where a label's missed texts went, or where the texts that wrongly got it belong.

    Attributes:
        texts: The number of those texts.
        named: The most frequent confusions. Confusions that tie are named all or none.
        unnamed: The number of other labels that are involved.
        alone: The texts that got no wrong label in its place, or that miss no true label.
    """

    texts: int
    named: Sequence[Confusion]
    unnamed: int
    alone: int


class WeakLabel(NamedTuple):
    """A label's scores, its two kinds of mistake, and a sentence on what may help."""

    scores: LabelScores
    missed: Causes
    spurious: Causes
    advice: str


def _causes(
    node: int, own: sparse.csr_array, opposite: sparse.csr_array, confusions: Sequence[Confusion]
) -> Causes:
    rows = own[:, [node]].nonzero()[0]
    named = most_frequent(confusions, MAX_CAUSES)
    alone = int(np.count_nonzero(opposite[rows].sum(1) == 0))
    return Causes(len(rows), named, len(confusions) - len(named), alone)


def _advice(label: LabelScores, missed: Causes, spurious: Causes, names: Sequence[str]) -> str:
    if not label.training_texts:
        return "The model learnt from no text with this label. Add some, and train again."
    went_to = [each.answer for each in missed.named if each.texts >= MIN_FOR_PATTERN]
    came_from = [each.true for each in spurious.named if each.texts >= MIN_FOR_PATTERN]
    sentences = []
    if label.training_texts < FEW_TRAINING_TEXTS:
        learnt = counted(label.training_texts, "text")
        sentences.append(f"The model learnt it from only {learnt}, so more examples should help.")
    if both_ways := [names[node] for node in went_to if node in came_from]:
        sentences.append(
            f"It is confused with {listed(both_ways)} in both directions. Check that people tell "
            "them apart, or merge them."
        )
    if sentences:
        return " ".join(sentences)
    if spurious.texts > missed.texts:
        return "It attracts texts that are not its own. Check whether their labels are right."
    if 2 * missed.alone > missed.texts:
        return "The model is seldom sure enough to give it. More examples should help."
    if went_to:
        ties = [names[each.answer] for each in missed.named if each.texts == missed.named[0].texts]
        return f"It loses texts to {listed(ties)}. Add examples that show the difference."
    return "Its mistakes follow no pattern. Read them: its texts may be too varied, or mislabelled."


class WeakLabels:
    """The most specific labels of some answers, sorted by what can be said about them.

    Attributes:
        unknown: The labels that the model does not have, with the most frequent first.
        too_few: Its own labels that have too few texts to judge.
        judged: Those that have enough.
        never_given: Those of them that are in no answer.
        ranked: Those of them that have several mistakes, from the lowest F1 up.
    """

    def __init__(self, diagnostics: Diagnostics, unknown: Collection[str] = ()) -> None:
        self.diagnostics = diagnostics
        labels = diagnostics.specific_labels
        self.unknown = sorted((e for e in labels if e.name in unknown), key=lambda e: -e.texts)
        known = (each for each in labels if each.name not in unknown)
        in_use = [each for each in known if each.texts or each.answers or not each.children]
        self.too_few = [each for each in in_use if not each.can_be_judged]
        self.judged = [each for each in in_use if each.can_be_judged]
        self.never_given = [each for each in self.judged if not each.answers]
        failing = [each for each in self.judged if each.mistakes >= MIN_FOR_PATTERN]
        self.ranked = sorted(failing, key=lambda each: (each.f1 or 0, -each.mistakes))

    @cached_property
    def weakest(self) -> list[WeakLabel]:
        """The weakest of those that can be judged. Among equals, more mistakes come first."""
        return list(map(self._explain, self.ranked[:MAX_WEAK_LABELS]))

    @property
    def as_weak(self) -> int:
        """How many labels are left out of `weakest` although they score as its last does."""
        left_out = self.ranked[MAX_WEAK_LABELS:]
        return sum((each.f1 or 0) == (self.weakest[-1].scores.f1 or 0) for each in left_out)

    def _explain(self, label: LabelScores) -> WeakLabel:
        found, node = self.diagnostics, label.node
        went_to = [each for each in found.confusions if each.true == node]
        came_from = [each for each in found.confusions if each.answer == node]
        missed = _causes(node, found.missed, found.spurious, went_to)
        spurious = _causes(node, found.spurious, found.missed, came_from)
        advice = _advice(label, missed, spurious, found.outcome.tree.names)
        return WeakLabel(label, missed, spurious, advice)
