"""A model's answers for held-out texts, and what they promise at a given precision.

`labelspace.exported.precision` chooses the cut-offs from them.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from labelspace.data.corpus import chunk_size
from labelspace.data.taxonomy import EMPTY_LEVEL, Taxonomy
from labelspace.exported.precision import NEVER, Claims, cutoffs_for
from labelspace.files import read_json

SUMMARY = "summary.json"
MIN_PROBABILITY = 0.02
"""Less probable labels are not stored. The others are, since merged labels add them up."""
PREDICTED, TRUE = 1, 2


class HeldOut(NamedTuple):
    """The labels that are predicted, true or probable for each of some texts. It holds no text.

    Attributes:
        rows: Each entry's text. They are sorted, and every text has at least one entry.
        nodes: Its label, sorted within a text.
        probabilities: Its probability.
        marks: `PREDICTED` and `TRUE`, added up.
    """

    rows: list[int]
    nodes: list[int]
    probabilities: list[float]
    marks: list[int]

    @classmethod
    def of(
        cls, probabilities: np.ndarray, labels: sparse.csr_array, gold: sparse.csr_array
    ) -> Self:
        """Take them from N x L probabilities, predicted nodes and true nodes."""
        marks = (PREDICTED * labels.astype(np.int8) + TRUE * gold.astype(np.int8)).toarray()
        is_stored = (marks > 0) | (probabilities >= MIN_PROBABILITY)
        is_stored[np.arange(len(marks)), probabilities.argmax(1)] = True
        rounded = probabilities[is_stored].astype(np.float64).round(6)
        rows, nodes = is_stored.nonzero()
        return cls(rows.tolist(), nodes.tolist(), rounded.tolist(), marks[is_stored].tolist())

    @classmethod
    def join(cls, parts: Iterable["HeldOut"]) -> Self:
        """Put the texts of several parts one after another."""
        whole = cls([], [], [], [])
        for part in parts:
            start = whole.texts
            part = part._replace(rows=[start + row for row in part.rows])
            for column, more in zip(whole, part, strict=True):
                column.extend(more)  # type: ignore[attr-defined]
        return whole

    @property
    def texts(self) -> int:
        return self.rows[-1] + 1 if self.rows else 0

    def where(self, is_own: np.ndarray, other: "HeldOut") -> Self:
        """These answers for the texts that N booleans pick, and another model's for the rest."""
        own, others = is_own[self.rows], ~is_own[other.rows]
        columns = [
            np.append(np.array(ours)[own], np.array(theirs)[others])
            for ours, theirs in zip(self, other, strict=True)
        ]
        order = np.argsort(columns[0], kind="stable")
        return type(self)(*(column[order].tolist() for column in columns))

    def chunks(self, labels: int) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield the probabilities, predicted nodes and true nodes as dense arrays, in chunks."""
        places, shape = (self.rows, self.nodes), (self.texts, labels)
        probabilities = sparse.csr_array((self.probabilities, places), shape)
        marks, size = sparse.csr_array((self.marks, places), shape), chunk_size(labels)
        for rows in (slice(start, start + size) for start in range(0, self.texts, size)):
            dense = marks[rows].toarray()
            yield probabilities[rows].toarray(), dense & PREDICTED > 0, dense & TRUE > 0

    def claims(self, tree: Taxonomy) -> dict[str, list[Any]]:
        """The arguments of `Claims`: the predicted labels, or for a text with none "no label"."""
        rows, nodes, probabilities, marks = map(np.array, self)
        is_claim = marks & PREDICTED > 0
        empty = np.setdiff1d(rows, rows[is_claim])
        starts = np.searchsorted(rows, np.arange(self.texts))
        highest, any_marks = (np.maximum.reduceat(each, starts) for each in (probabilities, marks))
        columns = {
            "rows": np.append(rows[is_claim], empty),
            "nodes": np.append(nodes[is_claim], np.full(len(empty), len(tree))),
            "probabilities": np.append(probabilities[is_claim], (1 - highest[empty]).round(6)),
            "right": np.append(marks[is_claim] > PREDICTED, any_marks[empty] == 0),
        }
        order = np.argsort(columns["rows"], kind="stable")
        return {
            "parents": tree.parents.tolist(),
            "nameless": [node for node, path in enumerate(tree.paths) if path[-1] == EMPTY_LEVEL],
            **{name: column[order].tolist() for name, column in columns.items()},
        }


def stored_held_out(model: Path) -> HeldOut | None:
    """What a saved model takes its cut-offs from. A model before format 3 gives None."""
    stored = read_json(model / SUMMARY).get("held_out") if (model / SUMMARY).exists() else None
    return HeldOut(*stored) if stored else None


class Route(NamedTuple):
    """What `predict --precision` gives on some texts.

    Attributes:
        precision: What was asked for.
        texts: The number of texts.
        answered: How many get an answer.
        whole: How many get all of it, and not only a parent or some of their labels.
        right: How many answers are right in all that they say.
        never_given: The labels that the model predicts, but that never reach the precision.
        refusal: Why `predict` refuses this precision, if it does. Then no text is answered.
    """

    precision: float
    texts: int
    answered: int
    whole: int
    right: int
    never_given: list[str]
    refusal: str | None


def routing(
    tree: Taxonomy,
    held_out: HeldOut,
    test: HeldOut | None = None,
    precisions: Sequence[float] = (0.9, 0.95, 0.98, 0.99),
) -> list[Route]:
    """Count what each precision gives.

    Args:
        tree: The L nodes.
        held_out: The answers that set the cut-offs.
        test: The answers to count. The default is `held_out`.
        precisions: What is asked for.
    """
    claims = Claims(**held_out.claims(tree))
    counted = Claims(**test.claims(tree)) if test else claims
    routes = []
    for precision in precisions:
        try:
            cutoffs = cutoffs_for(claims, precision)
        except ValueError as error:
            routes.append(Route(precision, counted.texts, 0, 0, 0, [], str(error)))
            continue
        never = np.flatnonzero(cutoffs[:-1] == NEVER)
        names = [tree.names[node] for node in never if tree.paths[node][-1] != EMPTY_LEVEL]
        routes.append(Route(precision, *counted.counts(cutoffs), names, None))
    return routes
