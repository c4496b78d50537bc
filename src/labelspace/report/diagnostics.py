"""One model's answers for labelled texts, counted in the ways that a page shows them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.evaluation.abstention import Route
from labelspace.evaluation.counts import Counts
from labelspace.evaluation.outcome import Outcome
from labelspace.report.wording import Share

MAX_CLASSES_IN_MATRIX = 25
MIN_TEXTS_TO_JUDGE = 5


class Confusion(NamedTuple):
    """How many texts of the node `true` were given the node `answer` in its place."""

    true: int
    answer: int
    texts: int


def most_frequent(confusions: Sequence[Confusion], limit: int) -> list[Confusion]:
    """At most `limit` of some sorted confusions. Those that tie are taken all or none."""
    first_left_out = confusions[limit].texts if len(confusions) > limit else 0
    return [each for each in confusions[:limit] if each.texts > first_left_out]


@dataclass
class LabelScores:
    """One node's counts and scores. A score is None where no text defines it."""

    node: int
    name: str
    last_name: str
    training_texts: int
    texts: int
    answers: int
    hits: int
    f1: float | None
    precision: float | None
    recall: float | None
    children: list["LabelScores"] = field(default_factory=list)

    @property
    def mistakes(self) -> int:
        """The texts of this label that were missed, and those that wrongly got it."""
        return self.texts + self.answers - 2 * self.hits

    @property
    def can_be_judged(self) -> bool:
        """Whether enough texts have this label, or wrongly got it."""
        return max(self.texts, self.answers - self.hits) >= MIN_TEXTS_TO_JUDGE


def label_scores(outcome: Outcome) -> list[LabelScores]:
    """The scores of each node of `outcome`, which must have its `train_counts`."""
    assert outcome.train_counts is not None
    tree, counts = outcome.tree, Counts.of(outcome.gold, outcome.predicted)
    f1, precision, recall = counts.f1, counts.precision, counts.recall
    labels = [
        LabelScores(
            node,
            name,
            tree.paths[node][-1],
            int(outcome.train_counts[node]),
            texts=int(counts.support[node]),
            answers=int(counts.predicted[node]),
            hits=int(counts.hits[node]),
            f1=f1[node] if counts.support[node] else None,
            precision=precision[node] if counts.predicted[node] else None,
            recall=recall[node] if counts.support[node] else None,
        )
        for node, name in enumerate(tree.names)
    ]
    for child in np.flatnonzero(tree.parents >= 0):
        labels[tree.parents[child]].children.append(labels[child])
    return labels


@dataclass
class Diagnostics:
    """What a page says about the answers for N labelled texts.

    Attributes:
        outcome: The true and the predicted nodes, with `train_counts`.
        one_path: Whether the model gives each text exactly one path.
        confidence: The confidence of each prediction, or None if it is not known.
        find_texts: Gives the id and the text of each of some rows.
        routes: What each `--precision` gives on these texts. Without `confidence`, it is what they
            give on the validation texts.
        with_cross_validation: These texts and then the training texts, as cross-validation
            answered them. A small test set says little about a single label, and this says more.
    """

    outcome: Outcome
    one_path: bool
    confidence: np.ndarray | None
    find_texts: Callable[[Sequence[int]], list[tuple[str, str]]]
    routes: Sequence[Route] = ()
    with_cross_validation: "Diagnostics | None" = None

    @property
    def widest(self) -> "Diagnostics":
        """All the answers that there are for texts which the answering model had not learnt."""
        return self.with_cross_validation or self

    @cached_property
    def right(self) -> Share:
        """The texts whose labels are all right."""
        return Share.of(self.outcome.is_right, self.outcome.groups)

    @cached_property
    def labels(self) -> list[LabelScores]:
        """Each node's scores. A text counts for its labels and for their ancestors."""
        return label_scores(self.outcome)

    @cached_property
    def specific_labels(self) -> list[LabelScores]:
        """Each node's scores, where a text counts for its most specific labels alone."""
        return label_scores(self.outcome.specific)

    @cached_property
    def missed(self) -> sparse.csr_array:
        """N x L: the most specific true labels that are not among the most specific answers."""
        return self.outcome.specific.gold > self.outcome.specific.predicted

    @cached_property
    def spurious(self) -> sparse.csr_array:
        """N x L: the most specific answers that are not among the most specific true labels."""
        return self.outcome.specific.predicted > self.outcome.specific.gold

    @cached_property
    def confusions(self) -> list[Confusion]:
        """Each pair of a missed label and a spurious one, the most frequent first."""
        pairs = (self.missed.T.astype(int) @ self.spurious).tocoo()
        order = np.lexsort((pairs.col, pairs.row, -pairs.data))
        columns = (column[order].tolist() for column in (pairs.row, pairs.col, pairs.data))
        return list(map(Confusion, *columns))

    @cached_property
    def commonest_confusions(self) -> dict[int, list[Confusion]]:
        """For each true node, its most frequent confusion, or all of those that tie."""
        commonest: dict[int, list[Confusion]] = defaultdict(list)
        for each in self.confusions:
            if not commonest[each.true] or commonest[each.true][0].texts == each.texts:
                commonest[each.true].append(each)
        return commonest

    @cached_property
    def confusion_matrix(self) -> list[list[int]] | None:
        """True classes x predicted classes, if there are few enough to read."""
        outcome = self.outcome
        if outcome.tree.kind != "flat" or len(outcome.tree) > MAX_CLASSES_IN_MATRIX:
            return None
        return list((outcome.gold.T.astype(int) @ outcome.predicted).toarray().tolist())
