"""Labelled rows, and the rules by which a model's answers for them are judged."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.data.copies import group_numbers
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row, has_several
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.abstention import HeldOut, Route, routing
from labelspace.evaluation.outcome import Outcome
from labelspace.model.answers import Decoded
from labelspace.model.runs import MAX_SCORES_KEPT
from labelspace.upkeep.scored_model import ScoredModel, places_in


class Scored(NamedTuple):
    """A model's answers for all rows, the confidence of each, and what each precision gives."""

    outcome: Outcome
    confidence: np.ndarray
    routes: list[Route]


class LabelledSet:
    """Labelled rows, on a tree that also holds the labels of the models that answer them.

    An answer is judged no deeper than the row's label goes.

    Args:
        rows: The N rows.
        models: The model that is evaluated, and then any other.

    Attributes:
        depth: The level at which all labels stop, if the tree goes on below them.
        is_coarse: Whether each node is only a step on the way for the first model: it has children
            there, and no training text ends at it.
    """

    def __init__(self, rows: Sequence[Row], *models: ScoredModel) -> None:
        given = {path for row in rows for path in row.paths}
        multi = any(model.predictor.taxonomy.multi for model in models) or any(
            has_several(row.paths) for row in rows
        )
        own = [path for model in models for path in model.paths]
        mapped = [each.rename(path) for each in models for path in each.answerer.taxonomy.paths]
        self.tree = tree = Taxonomy.of([*given, *own, *mapped], multi)
        self.texts = [row.text for row in rows]
        self.gold = Corpus.of(self.texts, [row.paths for row in rows], tree).labels
        self.groups = group_numbers(self.texts, [row.group for row in rows])

        first = models[0]
        parents = {path[:end] for path in first.paths for end in range(1, len(path))}
        self.is_coarse = places_in(parents - first.end_paths, tree).sum(0) > 0
        self._specific = tree.specific(self.gold)
        deepest = max(map(len, given), default=tree.depth)
        stops_early = self._specific[:, tree.edges.sum(0) > 0].nnz > 0
        self.depth = deepest if deepest < tree.depth and stops_early else None

    @property
    def coarse_rows(self) -> int:
        """How many rows have a label that stops at a coarse node, above `depth`."""
        above = self.tree.depths < (self.depth or self.tree.depth)
        return int(np.count_nonzero(self._specific[:, self.is_coarse & above].sum(1)))

    def cut(self, outcome: Outcome) -> Outcome:
        """An outcome on this tree, without the levels below `depth`."""
        return outcome.to_depth(self.depth or self.tree.depth)

    def outcome(
        self, rows: np.ndarray, predicted: sparse.csr_array, scores: np.ndarray | None = None
    ) -> Outcome:
        """The outcome of some answers for the rows at these positions."""
        tree = self.tree
        coarse = self._specific[rows] @ sparse.diags_array(self.is_coarse, dtype=np.float32)
        below = (coarse @ tree.edges.T) @ tree.lineage.T
        judged = sparse.csr_array(predicted > (below > 0))
        return self.cut(Outcome(tree, self.gold[rows], judged, None, scores, self.groups[rows]))

    def score(self, model: ScoredModel, routed: np.ndarray) -> Scored:
        """Let a model answer every row.

        Args:
            model: The first model.
            routed: For each row, whether it counts in what each precision gives.
        """
        answerer, tree = model.answerer, self.tree
        places = places_in(answerer.taxonomy.paths, tree)
        keeps_scores = len(self.texts) * len(tree) <= MAX_SCORES_KEPT
        can_route = answerer.held_out and not self.depth and not self.coarse_rows
        labels, scores, confidences, held_out, start = [], [], [], [], 0
        for decoded in model.decode(self.texts):
            rows = np.arange(start, start := start + len(decoded.confidence))
            labels.append(model.answers_in(tree, decoded.labels))
            probabilities = decoded.probabilities @ places
            scores += [probabilities] if keeps_scores else []
            part = self.outcome(rows, labels[-1], probabilities)
            assert part.scores is not None
            is_whole = part.predicted.sum(1) == labels[-1].sum(1)
            passing = np.where(part.predicted.toarray(), part.scores, 1).min(1)
            confidences.append(np.where(is_whole, decoded.confidence, passing))
            if can_route and routed[rows].any():
                held_out.append(_held_out(decoded, self.gold[rows], places, routed[rows]))

        all_scores = np.concatenate(scores) if keeps_scores else None
        whole = self.outcome(np.arange(start), sparse.vstack(labels, format="csr"), all_scores)
        counts = self._train_counts(model)[: len(whole.tree)]
        routes = []
        if held_out and answerer.held_out:
            routes = routing(answerer.taxonomy, answerer.held_out, HeldOut.join(held_out))
        return Scored(replace(whole, train_counts=counts), np.concatenate(confidences), routes)

    def _train_counts(self, model: ScoredModel) -> np.ndarray:
        """The training texts of each node. Labels that are merged add up."""
        decision, places = model.predictor.decision, places_in(model.paths, self.tree)
        if model.label_map:
            return np.asarray(decision.ends @ places @ self.tree.lineage, dtype=np.int64)
        return np.asarray(decision.counts @ places, dtype=np.int64)


def _held_out(
    decoded: Decoded, gold: sparse.csr_array, places: sparse.csr_array, kept: np.ndarray
) -> HeldOut:
    """Some answers in the model's own nodes. One more column stands for the unknown labels."""
    known = gold @ places.T
    unknown = sparse.csr_array((gold.sum(1) > known.sum(1))[:, None])
    true = sparse.hstack([known, unknown], format="csr")
    labels = sparse.hstack([decoded.labels, sparse.csr_array(unknown.shape)], format="csr")
    probabilities = np.pad(decoded.probabilities, ((0, 0), (0, 1)))
    return HeldOut.of(probabilities[kept], labels[kept], true[kept])
