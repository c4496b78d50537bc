"""Made-up answers, and the results of `evaluate` and `drift`, for the tests of the pages."""

import numpy as np

from labelspace.data.taxonomy import SEPARATOR, Taxonomy
from labelspace.evaluation.outcome import Outcome
from labelspace.report.diagnostics import Diagnostics


def answered(counts, unused=(), unknown=(), multi=False, text="text {row}"):
    """Diagnostics from the number of texts for each (true, answer). "a+b" is two labels."""
    pairs = [pair for pair, count in counts.items() for _ in range(count)]
    sides = [
        [cell.split("+") if cell else [] for cell in side] for side in zip(*pairs, strict=True)
    ]
    names = {*unused, *(name for side in sides for cell in side for name in cell)}
    tree = Taxonomy.of([name.split(SEPARATOR) for name in names], multi)
    gold, predicted = (tree.close(tree.encode(side)) for side in sides)
    train_counts = np.array([0 if name in unknown else 50 for name in tree.names])
    return Diagnostics(
        Outcome(tree, gold, predicted, train_counts),
        not multi,
        np.linspace(0.99, 0.3, len(pairs)),
        lambda rows: [(str(row), text.format(row=row)) for row in rows],
    )


def four_scores(score):
    return dict.fromkeys(["accuracy", "specific_macro_f1", "macro_f1", "micro_f1"], score)


def evaluation(diagnostics, **changes):
    """What `evaluate --json` gives for a model that holds no test score, with some changes."""
    model = {"path": "m", "method": "ce", "data": "jan.csv", "date": "2026-01-31", "version": 2}
    nothing = ["against", "change", "verdict", "label_changes", "split", "depth", "seen_rows"]
    return dict.fromkeys(nothing) | {
        "model": model,
        "file": "march.csv",
        "date": "2026-04-01",
        "rows": len(diagnostics.outcome),
        "unknown_labels": {},
        "absent_labels": 0,
        "skipped": 0,
        "notes": [],
        **changes,
    }


def got_worse(diagnostics, label):
    """An evaluation in which the model fell from 0.95, and one label from 0.9 to 0.2."""
    now = diagnostics.right.value
    return evaluation(
        diagnostics,
        verdict="worse",
        test_now=four_scores(0.95),
        unseen=four_scores(now),
        change=four_scores(now - 0.95),
        change_intervals=four_scores((now - 1, now - 0.9)),
        label_changes=[
            {"label": "small", "before": 1.0, "after": 0.0, "texts": 1, "moved": False},
            {"label": label, "before": 0.9, "after": 0.2, "texts": 30, "moved": True},
        ],
    )


def drift(word, **changes):
    """What `drift --json` gives for texts with a new topic, with `word` as every user's text."""
    share = {"label": word, "rows": 61, "share": 0.061, "usual_share": 0.015, "moved": True}
    return {
        "model": word,
        "data": word,
        "date": "2026-04-01",
        "rows": 1000,
        "empty_rows": 0,
        "drifted": True,
        "verdict": "These texts have drifted.",
        "estimated_accuracy": 0.81,
        "usual_accuracy": 0.93,
        "unfamiliar_share": 0.13,
        "usual_unfamiliar_share": 0.05,
        "label_shares": [share],
        "new_topics": [{"rows": 31, "key_words": [word], "examples": [word], "answered_as": word}],
        "notes": [],
        **changes,
    }
