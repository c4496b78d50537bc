"""An analysis of one model's predictions: its scores, weak labels, confidence and errors."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.confidence import is_right
from labelspace.evaluation.intervals import estimate
from labelspace.evaluation.metrics import score
from labelspace.evaluation.outcome import Outcome

MAX_CLASSES_IN_MATRIX = 25
MAX_LISTED = 25
MAX_WEAK_LABELS = 5
THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95, 0.99)


@dataclass
class Diagnostics:
    """What a report says about the predictions for N labelled texts.

    Attributes:
        tree: The L nodes.
        gold: The N x L true nodes.
        predicted: The N x L predicted nodes.
        one_path: Whether the model gives each text exactly one path.
        train_counts: The number of training texts that have each node.
        confidence: The confidence of each prediction, or None if it is not known.
        find_texts: Gives the id and the text of each of some rows.
    """

    tree: Taxonomy
    gold: sparse.csr_array
    predicted: sparse.csr_array
    one_path: bool
    train_counts: Sequence[int]
    confidence: np.ndarray | None
    find_texts: Callable[[Sequence[int]], list[tuple[str, str]]]

    @cached_property
    def correct(self) -> np.ndarray:
        return is_right(self.gold, self.predicted, self.one_path)

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The evaluator's scores."""
        return score(self.gold, self.predicted, self.tree)

    @cached_property
    def intervals(self) -> dict[str, tuple[float, float]]:
        """The ends of the 95% intervals of macro- and micro-F1."""
        outcome = Outcome(self.tree, self.gold, self.predicted)
        found = {name: estimate(name, outcome) for name in ("macro_f1", "micro_f1")}
        return {name: (each.low, each.high) for name, each in found.items() if each}

    @cached_property
    def nodes(self) -> list[dict[str, Any]]:
        """Each node's names, counts and scores, with its children and its commonest confusion."""
        tree, predicted = self.tree, self.predicted.sum(0)
        commonest = {gold: (other, count) for gold, other, count in reversed(self._confusions)}
        nodes = [
            {
                "name": name,
                "last_name": tree.paths[node][-1],
                "train": int(self.train_counts[node]),
                "predicted": predicted[node],
                "confused": commonest.get(name),
                "children": [],
                **self.metrics["labels"][name],
            }
            for node, name in enumerate(tree.names)
        ]
        for child in np.flatnonzero(tree.parents >= 0):
            nodes[tree.parents[child]]["children"].append(nodes[child])
        return nodes

    @property
    def weak_labels(self) -> list[dict[str, Any]]:
        """The most specific labels with the lowest F1. Among equals, larger ones come first."""
        is_scored = self.tree.specific(self.gold).sum(0) > 0
        failing = [self.nodes[n] for n in np.flatnonzero(is_scored) if self.nodes[n]["f1"] < 1]
        return sorted(failing, key=lambda node: (node["f1"], -node["support"]))[:MAX_WEAK_LABELS]

    @cached_property
    def never_predicted(self) -> list[str]:
        """The labels that occur among the true ones, but in no prediction."""
        return [node["name"] for node in self.nodes if node["support"] and not node["predicted"]]

    @cached_property
    def confusion_matrix(self) -> list[list[int]] | None:
        """True classes x predicted classes, if there are few enough to read."""
        if self.tree.kind != "flat" or len(self.tree) > MAX_CLASSES_IN_MATRIX:
            return None
        return list((self.gold.T.astype(int) @ self.predicted).toarray().tolist())

    @cached_property
    def _confusions(self) -> list[tuple[str, str, int]]:
        gold, predicted = self.tree.specific(self.gold), self.tree.specific(self.predicted)
        missed, spurious = gold > predicted, predicted > gold
        pairs = (missed.T.astype(int) @ spurious).tocoo()
        names, order = self.tree.names, np.argsort(-pairs.data, kind="stable")
        return [(names[pairs.row[n]], names[pairs.col[n]], int(pairs.data[n])) for n in order]

    @property
    def confusions(self) -> list[tuple[str, str, int]]:
        """The most frequent pairs of a missed label and a wrongly predicted one, with counts."""
        return self._confusions[:MAX_LISTED]

    @property
    def coverage(self) -> list[tuple[float, float, float]]:
        """For each threshold: the share of texts at or above it, and the precision on those."""
        assert self.confidence is not None
        kept = ((threshold, self.confidence >= threshold) for threshold in THRESHOLDS)
        return [(low, rows.mean(), self.correct[rows].mean()) for low, rows in kept if rows.any()]

    @property
    def errors(self) -> list[dict[str, Any]]:
        """The wrong predictions with the highest confidence, with their texts."""
        assert self.confidence is not None
        wrong = np.flatnonzero(~self.correct)
        rows = wrong[np.argsort(-self.confidence[wrong], kind="stable")[:MAX_LISTED]]
        gold = self.tree.decode(self.tree.specific(self.gold[rows]))
        predicted = self.tree.decode(self.tree.specific(self.predicted[rows]))
        found = zip(self.find_texts(rows.tolist()), gold, predicted, rows, strict=True)
        return [
            {"id": name, "text": text, "gold": g, "predicted": p, "confidence": self.confidence[n]}
            for (name, text), g, p, n in found
        ]
