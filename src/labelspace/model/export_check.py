"""Checking an export against its model, on made-up texts. A model stores no real ones."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from labelspace.errors import InputError
from labelspace.exported.feature_columns import cells_of, with_cells
from labelspace.features.columns import FeatureCells
from labelspace.features.ngrams import Ngrams
from labelspace.io.reading import Reading
from labelspace.model.predictor import Predictor

PROBES = 100
ODD_PROBES = ("?", "Café 苹果 \N{THUMBS UP SIGN}", "It's 2 o'clock,\tisn't it?", "Two\nlines")
LONG_PROBES = (30, 60, 120, 250, 600, 9000)
"""The numbers of words in the last probes."""
SHORT_PROBES = PROBES - len(ODD_PROBES) - len(LONG_PROBES)
MAX_GAP_IN_FLOAT32 = 0.01
"""No probe's confidence may differ from the original's by more than this."""
MAX_MEAN_GAP_IN_INT8 = 0.1

Rows = list[dict[str, Any]]


def probe_texts(predictor: Predictor) -> list[str]:
    """Texts made from label names and known words. The first `SHORT_PROBES` are short."""
    tree, rng = predictor.taxonomy, np.random.default_rng(0)
    names = [tree.words(node).replace("_", " ") for node in range(len(tree))]
    words = " ".join(names).split()
    for model in (predictor, *predictor.members):
        for featurizer in model.model.task.featurizers.values():
            words += list(featurizer.word_ids)[:2000] if isinstance(featurizer, Ngrams) else []
    texts = [
        " ".join([names[rng.integers(len(names))], *rng.choice(words, length)])
        for length in (*rng.integers(12, size=SHORT_PROBES), *LONG_PROBES)
    ]
    choices = _probe_cells(predictor)
    return [
        with_cells(text.strip() or "?", [cells[rng.integers(len(cells))] for cells in choices])
        for text in (*texts, *ODD_PROBES)
    ]


def _probe_cells(predictor: Predictor) -> list[list[str]]:
    """Some cells for each feature column: its known values and the edges of its bins."""
    for model in (predictor, *predictor.members):
        if isinstance(cells := model.model.task.featurizers.get("columns"), FeatureCells):
            return [["", *each.values, *map(repr, each.edges)] for each in cells.columns]
    return [[""] for _ in Reading.of(predictor.notes).columns.feature]


def as_records(probes: Sequence[str], reading: Reading) -> list[dict[str, str]]:
    """The probes as records of the columns that the model reads."""
    empty = dict.fromkeys(reading.text, "")
    features = (dict(zip(reading.columns.feature, cells_of(p), strict=True)) for p in probes)
    return [empty | {reading.text[0]: p} | own for p, own in zip(probes, features, strict=True)]


def compare_answers(answers: Rows, expected: Rows, int8: bool) -> str:
    """Say how well an export's answers match the original's.

    Raises:
        InputError: If they differ by more than rounding explains.
    """
    pairs = list(zip(answers, expected, strict=True))
    same = np.array([ours["prediction"] == theirs["prediction"] for ours, theirs in pairs])
    gaps = np.abs([ours["confidence"] - theirs["confidence"] for ours, theirs in pairs])
    finding = (
        f"On {len(pairs)} made-up texts, {same.sum()} answers are the same as the original's, and "
        f"confidences differ by {gaps.mean():.4f} on average."
    )
    if int8:
        matches = same.mean() >= 0.5 and gaps.mean() <= MAX_MEAN_GAP_IN_INT8
    else:  # A near tie may still fall the other way.
        matches = same.mean() >= 0.98 and gaps[same].max() <= MAX_GAP_IN_FLOAT32
    if not matches:
        cure = "Export without --int8" if int8 else "Use labelspace.load, or another encoder"
        raise InputError(f"The export does not match, and was not kept. {finding} {cure}.")
    return finding


def cpu_seconds(score: Callable[[Sequence[str]], object], probes: Sequence[str]) -> float:
    """The CPU time for scoring the short probes."""
    started = time.process_time()
    score(probes[:SHORT_PROBES])
    return time.process_time() - started
