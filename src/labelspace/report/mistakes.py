"""The wrong answers that a page quotes. If there are too many, each label keeps a share."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.report.diagnostics import Confusion, Diagnostics

MAX_MISTAKES = 5000
MAX_CHARACTERS = 600
MAX_PER_HIGHLIGHT = 100
"""So many mistakes are kept first for each label and each confusion that the page points at."""


class Mistake(NamedTuple):
    """One wrong answer.

    Attributes:
        row: Its position among the texts.
        id: The text's id.
        text: The start of the text.
        cut: The number of characters that follow that.
        true: The most specific true nodes.
        answer: The most specific predicted nodes.
        confidence: The model's confidence, if it is known.
    """

    row: int
    id: str
    text: str
    cut: int
    true: list[int]
    answer: list[int]
    confidence: float | None


def _nodes(labels: sparse.csr_array) -> list[list[int]]:
    nodes = labels.sorted_indices().indices.tolist()
    return [nodes[start:end] for start, end in pairwise(labels.indptr)]


def _fair_share(
    diagnostics: Diagnostics, rows: np.ndarray, highlights: Collection[object], limit: int
) -> np.ndarray:
    """Take the labels and confusions in turn, each with its next mistake in the order of `rows`."""
    taken: Counter[object] = Counter()
    turns = []
    both_kinds = _nodes(diagnostics.missed[rows]), _nodes(diagnostics.spurious[rows])
    for missed, spurious in zip(*both_kinds, strict=True):
        pairs = [(true, answer) for true in missed for answer in spurious]
        keys = [*missed, *spurious, *(pair for pair in pairs if pair in highlights)]
        taken.update(keys)
        first = [taken[k] for k in keys if k in highlights and taken[k] <= MAX_PER_HIGHLIGHT]
        others = (MAX_PER_HIGHLIGHT + taken[key] for key in keys)
        turns.append(min(first or others, default=MAX_PER_HIGHLIGHT + 1))
    return rows[np.sort(np.argsort(turns, kind="stable")[:limit])]


def choose_mistakes(
    diagnostics: Diagnostics,
    labels: Sequence[int] = (),
    confusions: Sequence[Confusion] = (),
    limit: int = MAX_MISTAKES,
) -> list[Mistake]:
    """The wrong answers, with the most confident first.

    Args:
        diagnostics: The answers.
        labels: The nodes whose mistakes are kept first, if not all can be.
        confusions: The confusions whose mistakes are kept first.
        limit: How many are kept.
    """
    rows, confidence = np.flatnonzero(~diagnostics.outcome.is_right), diagnostics.confidence
    if confidence is not None:
        rows = rows[np.argsort(-confidence[rows], kind="stable")]
    if len(rows) > limit:
        highlights = {*labels, *((each.true, each.answer) for each in confusions)}
        rows = _fair_share(diagnostics, rows, highlights, limit)
    specific, texts = diagnostics.outcome.specific, diagnostics.find_texts(rows.tolist())
    columns = rows.tolist(), texts, _nodes(specific.gold[rows]), _nodes(specific.predicted[rows])
    return [
        Mistake(
            row,
            name,
            text[:MAX_CHARACTERS],
            max(len(text) - MAX_CHARACTERS, 0),
            true,
            answer,
            None if confidence is None else float(confidence[row]),
        )
        for row, (name, text), true, answer in zip(*columns, strict=True)
    ]
