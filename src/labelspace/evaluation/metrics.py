"""The registry of metrics.

To add one, write a function from an `Outcome` to a `Statistic`, and list it in `METRICS`. It is
then in `metrics.json` and `evaluate`, and works in tables, claims and curves, with an interval.
An undefined precision, recall or F1 counts as 0.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError, preview
from labelspace.evaluation import score_metrics
from labelspace.evaluation.counts import Counts, ratio
from labelspace.evaluation.outcome import Outcome, Statistic, mean_of, of_counts

HEADLINE = "specific_macro_f1"
"""The macro-F1 that leads in `compare`, `evaluate` and the model card."""


class Metric(NamedTuple):
    """An entry of the registry.

    Attributes:
        title: Its name in tables and figures.
        statistic: Computes it, or gives None if these predictions do not allow that.
        needs: The optional part of an `Outcome` that it reads.
        applies: Whether it has a meaning for a tree.
        lower_is_better: Whether it measures a fault.
        is_share: Whether it runs from 0 to 1.
    """

    title: str
    statistic: Callable[[Outcome], Statistic | None]
    needs: Literal["train_counts", "scores", "class_weights"] | None = None
    applies: Callable[[Taxonomy], bool] | None = None
    lower_is_better: bool = False
    is_share: bool = True


def micro(outcome: Outcome, figure: str = "f1") -> Statistic:
    """The `f1`, `precision` or `recall` of the decisions on all nodes, pooled."""
    return of_counts(outcome, lambda counts: getattr(counts.pooled, figure), pooled=True)


def macro(
    outcome: Outcome, figure: str = "f1", nodes: np.ndarray | list[int] | None = None
) -> Statistic:
    """The mean `f1`, `precision` or `recall` of some nodes, or else of all."""
    return of_counts(outcome, lambda counts: getattr(counts, figure).mean(-1), nodes)


def specific_macro_f1(outcome: Outcome) -> Statistic:
    """The mean F1 of the labels that are the most specific label of some text."""
    return of_counts(
        outcome.specific, lambda counts: ratio(counts.f1.sum(-1), (counts.support > 0).sum(-1))
    )


def hierarchical_f1(outcome: Outcome) -> Statistic:
    """Micro-F1 after adding the ancestors of each prediction."""
    return micro(replace(outcome, predicted=outcome.tree.close(outcome.predicted)))


def orphan_rate(outcome: Outcome) -> Statistic:
    """The share of predictions that have a child without its parent."""
    return mean_of(outcome.tree.close(outcome.predicted).sum(1) > outcome.predicted.sum(1))


def without_orphans(outcome: Outcome) -> Outcome:
    """Drop each predicted node that has an ancestor which is not predicted."""
    on_path = sparse.csr_array(outcome.predicted.astype(np.float32) @ outcome.tree.lineage.T)
    on_path.data = on_path.data == outcome.tree.depths[on_path.indices]
    on_path.eliminate_zeros()
    return replace(outcome, predicted=on_path)


def f1_of_third(outcome: Outcome, which: int) -> Statistic:
    """The mean F1 of the third of the leaves that is commonest in train (0), or rarest (2)."""
    assert outcome.train_counts is not None
    leaves = outcome.tree.leaves
    by_frequency = leaves[np.argsort(-outcome.train_counts[leaves], kind="stable")]
    third = max(1, len(leaves) // 3)
    thirds = by_frequency[:third], by_frequency[third:-third], by_frequency[-third:]
    return macro(outcome, nodes=thirds[which])


def majority_f1(outcome: Outcome) -> Statistic:
    """The F1 of the node that is commonest in train."""
    assert outcome.train_counts is not None
    return macro(outcome, nodes=[int(outcome.train_counts.argmax())])


def recall_evenness(outcome: Outcome) -> Statistic:
    """Minus the gap between the recalls of two classes."""
    return of_counts(outcome, lambda counts: -np.abs(counts.recall[:, 0] - counts.recall[:, 1]))


def deep_less_top_f1(outcome: Outcome) -> Statistic:
    """The mean F1 of the nodes below the top level, less that of the top level."""
    deep = outcome.tree.depths > 1
    return of_counts(outcome, lambda c: c.f1[:, deep].mean(1) - c.f1[:, ~deep].mean(1))


def accuracy_without(outcome: Outcome, node: int) -> Statistic:
    """The accuracy on the texts that do not truly have this node."""
    return mean_of(outcome.is_right, counted=outcome.gold[:, [node]].sum(1) == 0)


AVERAGES = {
    "micro_f1": Metric("Micro-F1", micro),
    "macro_f1": Metric("Macro-F1", macro),
    "micro_precision": Metric("Micro-precision", partial(micro, figure="precision")),
    "micro_recall": Metric("Micro-recall", partial(micro, figure="recall")),
    "macro_precision": Metric("Macro-precision", partial(macro, figure="precision")),
    "macro_recall": Metric("Macro-recall", partial(macro, figure="recall")),
}
BASIC = AVERAGES | {
    "accuracy": Metric("Accuracy", lambda outcome: mean_of(outcome.is_right)),
    HEADLINE: Metric("Specific macro-F1", specific_macro_f1),
    "hierarchical_f1": Metric("Hierarchical F1", hierarchical_f1),
    "orphan_rate": Metric("Orphans", orphan_rate, lower_is_better=True),
}
"""What training records of its held-out texts. A change here makes every run out of date."""
METRICS = BASIC | {
    "leaf_macro_f1": Metric("Leaf macro-F1", lambda each: macro(each, nodes=each.tree.leaves)),
    "head_f1": Metric("Head F1", partial(f1_of_third, which=0), "train_counts"),
    "middle_f1": Metric(
        "Middle F1", partial(f1_of_third, which=1), "train_counts", lambda t: len(t.leaves) > 2
    ),
    "tail_f1": Metric("Tail F1", partial(f1_of_third, which=2), "train_counts"),
    "majority_f1": Metric("Majority's F1", majority_f1, "train_counts"),
    "constrained_micro_f1": Metric("Constrained micro-F1", lambda o: micro(without_orphans(o))),
    "constrained_macro_f1": Metric("Constrained macro-F1", lambda o: macro(without_orphans(o))),
    "recall_evenness": Metric(
        "Evenness of recall", recall_evenness, applies=lambda tree: len(tree) == 2, is_share=False
    ),
    "deep_less_top_f1": Metric(
        "Deep less top F1", deep_less_top_f1, applies=lambda tree: tree.depth > 1, is_share=False
    ),
    "p_at_1": Metric("P@1", partial(score_metrics.precision_at, k=1), "scores"),
    "p_at_3": Metric("P@3", partial(score_metrics.precision_at, k=3), "scores"),
    "p_at_5": Metric("P@5", partial(score_metrics.precision_at, k=5), "scores"),
    "average_precision": Metric("Average precision", score_metrics.average_precision, "scores"),
    "ece": Metric(
        "Calibration error", score_metrics.calibration_error, "scores", lower_is_better=True
    ),
    "correlation": Metric(
        "Weights against confusions",
        score_metrics.weight_correlation,
        "class_weights",
        applies=lambda tree: tree.kind == "flat" and len(tree) > 2,
        is_share=False,
    ),
}
OF_ONE_LABEL: dict[str, Callable[[Outcome, int], Statistic]] = {
    "f1": lambda outcome, node: macro(outcome, "f1", [node]),
    "precision": lambda outcome, node: macro(outcome, "precision", [node]),
    "recall": lambda outcome, node: macro(outcome, "recall", [node]),
    "accuracy_without": accuracy_without,
}
"""The metrics that are named as `KIND:LABEL`."""


def find(name: str) -> Metric:
    """The metric of this name, which may be `KIND:LABEL`. An unknown name is an `InputError`."""
    kind, _, label = name.partition(":")
    if kind in OF_ONE_LABEL and label:
        return Metric(name, lambda each: OF_ONE_LABEL[kind](each, each.tree.index[label]))
    if name not in METRICS:
        known = [*METRICS, *(f"{each}:LABEL" for each in OF_ONE_LABEL)]
        raise InputError(f"{name!r} is not one of {', '.join(map(repr, known))}")
    return METRICS[name]


def title(name: str) -> str:
    """A metric's name in tables and figures."""
    return find(name).title


def applies(name: str, tree: Taxonomy) -> bool:
    """Whether a metric has a meaning for a tree. Two classes have no `middle_f1`, for example.

    Raises:
        InputError: If there is no such metric, or it names a label that the tree lacks.
    """
    metric, label = find(name), name.partition(":")[2]
    if label and label not in tree.index:
        raise InputError(
            f"The metric {name} names a label that the data set lacks. Correct the table or the "
            f"claim. The labels are {preview(tree.names)}."
        )
    return not metric.applies or metric.applies(tree)


def statistic(name: str, outcome: Outcome) -> Statistic | None:
    """A metric in the form that can be resampled, or None where `value` is."""
    metric = find(name)
    has_inputs = not metric.needs or getattr(outcome, metric.needs) is not None
    return metric.statistic(outcome) if applies(name, outcome.tree) and has_inputs else None


def value(name: str, outcome: Outcome) -> float | None:
    """A metric's value, or None if it has no meaning here or `outcome` lacks what it needs.

    >>> tree = Taxonomy.of([("refund",), ("other",)])
    >>> gold = tree.encode([["refund"], ["refund"], ["other"]])
    >>> predicted = tree.encode([["refund"], ["other"], ["other"]])
    >>> value("accuracy_without:other", Outcome(tree, gold, predicted))
    0.5
    """
    found = statistic(name, outcome)
    return found.value if found else None


def _values(metrics: dict[str, Metric], outcome: Outcome) -> dict[str, float]:
    found = ((name, metric.statistic(outcome)) for name, metric in metrics.items())
    return {name: each.value for name, each in found if each}


def score(gold: sparse.csr_array, predicted: sparse.csr_array, tree: Taxonomy) -> dict[str, Any]:
    """Compute the `BASIC` metrics.

    Args:
        gold: N x L true nodes, ancestors included.
        predicted: N x L predicted nodes.
        tree: The L nodes.

    Returns:
        The metrics by name. `levels` has the averages over each level's nodes, with the `accuracy`
        down to that level, and `labels` has each node's figures.
    """
    outcome, counts = Outcome(tree, gold, predicted), Counts.of(gold, predicted)
    levels = {
        str(depth): _values(AVERAGES, Outcome(tree, gold[:, nodes], predicted[:, nodes]))
        | {"accuracy": float(outcome.to_depth(depth).is_right.mean())}
        for depth, nodes in enumerate(tree.levels, 1)
    }
    figures = zip(counts.precision, counts.recall, counts.f1, counts.support, strict=True)
    labels = {
        name: {"precision": precision, "recall": recall, "f1": f1, "support": int(support)}
        for name, (precision, recall, f1, support) in zip(tree.names, figures, strict=True)
    }
    return _values(BASIC, outcome) | {"levels": levels, "labels": labels}


def all_scores(outcome: Outcome) -> dict[str, Any]:
    """What `score` gives, and every other metric that has a value."""
    others = {name: value(name, outcome) for name in METRICS if name not in BASIC}
    known = {name: each for name, each in others.items() if each is not None}
    return known | score(outcome.gold, outcome.predicted, outcome.tree)
