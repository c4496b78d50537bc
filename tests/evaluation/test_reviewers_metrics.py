"""Each metric against an independent implementation: scikit-learn's, or a plain loop."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from sklearn.metrics import average_precision_score, f1_score, top_k_accuracy_score

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation import intervals, metrics, predictions, score_metrics
from labelspace.evaluation.outcome import Outcome

TREE = Taxonomy.of(
    [("a", "b", "c"), ("a", "b", "d"), ("a", "e"), ("f", "g"), ("f", "h"), ("i",), ("j",)], True
)
LEAVES = ["i", "f > g", "a > b > c", "a > e", "j", "a > b > d", "f > h"]
"""From the most frequent in train to the rarest."""
TRAIN = np.array([70 - 10 * LEAVES.index(n) if n in LEAVES else 99 for n in TREE.names])


@pytest.fixture
def outcome():
    rng = np.random.default_rng(0)
    gold = TREE.close(sparse.csr_array(rng.random((300, len(TREE))) < 0.15)).toarray()
    scores = (0.35 * gold + 0.65 * rng.random(gold.shape)).round(2).astype(np.float32)
    return gold, scores > 0.5, scores


def value(name, gold, predicted, tree=TREE):
    return metrics.value(name, Outcome(tree, *map(sparse.csr_array, (gold, predicted)), TRAIN))


@pytest.mark.parametrize(
    ("name", "leaves"),
    [
        ("leaf_macro_f1", LEAVES),
        ("head_f1", LEAVES[:2]),
        ("middle_f1", LEAVES[2:5]),
        ("tail_f1", LEAVES[5:]),
    ],
)
def test_f1_over_leaves_by_frequency(outcome, name, leaves):
    gold, predicted, _ = outcome
    expected = f1_score(gold, predicted, labels=[TREE.index[n] for n in leaves], average="macro")
    assert value(name, gold, predicted) == pytest.approx(expected)


def test_two_classes_have_a_head_and_a_tail_but_no_middle():
    tree, counts = Taxonomy.of([("rare",), ("usual",)]), np.array([1, 9])
    gold, predicted = tree.encode([["rare"], ["usual"]]), tree.encode([["usual"], ["usual"]])
    outcome = Outcome(tree, gold, predicted, counts)
    assert metrics.value("middle_f1", outcome) is None
    assert metrics.value("tail_f1", outcome) == 0
    assert metrics.value("head_f1", outcome) == pytest.approx(2 / 3)


@pytest.mark.parametrize("average", ["micro", "macro"])
def test_constrained_f1_counts_a_node_only_with_its_ancestors(outcome, average):
    gold, predicted, _ = outcome
    kept = predicted.copy()
    for node, path in enumerate(TREE.paths):
        for end in range(1, len(path)):
            kept[:, node] &= predicted[:, TREE.paths.index(path[:end])]
    assert kept.sum() < predicted.sum()
    expected = f1_score(gold, kept, average=average)
    assert value(f"constrained_{average}_f1", gold, predicted) == pytest.approx(expected)


@pytest.mark.parametrize("name", [*metrics.METRICS, "recall:a > e", "accuracy_without:i"])
def test_a_resample_is_the_metric_of_the_texts_that_it_draws(outcome, name):
    gold, predicted, scores = (each[:40] for each in outcome)
    whole = Outcome(TREE, sparse.csr_array(gold), sparse.csr_array(predicted), TRAIN, scores)
    drawn = np.random.default_rng(1).multinomial(40, np.full(40, 1 / 40))
    if found := metrics.statistic(name, whole):
        expected = metrics.value(name, whole.take(np.repeat(np.arange(40), drawn)))
        assert found.of_sums(drawn[None] @ found.terms) == pytest.approx([expected])
        assert intervals.estimate(name, whole).value == pytest.approx(found.value, abs=1e-6)
    else:
        assert name in ("recall_evenness", "correlation")


def test_the_headline_is_over_the_most_specific_labels_that_have_texts():
    true = ["a > b > c", "a > b > c", "a > b", "a > e", "i", "i"]
    answers = ["a > b > c", "a > b", "a > b > c", "a > e", "j", "i"]
    gold, predicted = (TREE.close(TREE.encode([n] for n in each)) for each in (true, answers))
    expected = f1_score(true, answers, labels=sorted(set(true)), average="macro")
    assert metrics.score(gold, predicted, TREE)[metrics.HEADLINE] == pytest.approx(expected)


def test_ranking_metrics_with_tied_scores(outcome, monkeypatch):
    monkeypatch.setattr(score_metrics, "MAX_CELLS_AT_ONCE", 500)
    gold, predicted, scores = outcome
    found = metrics.all_scores(
        Outcome(TREE, *map(sparse.csr_array, (gold, predicted)), None, scores)
    )
    assert found["average_precision"] == pytest.approx(average_precision_score(gold, scores))
    for k in (1, 3, 5):
        tops = [sorted(range(len(TREE)), key=lambda node: -row[node])[:k] for row in scores]
        expected = np.mean([row[top].mean() for row, top in zip(gold, tops, strict=True)])
        assert found[f"p_at_{k}"] == pytest.approx(expected)


def test_flat_classes_give_top_k_accuracy_and_the_usual_calibration_error():
    rng, tree = np.random.default_rng(0), Taxonomy.of([(name,) for name in "abcdef"])
    scores = rng.dirichlet(np.full(6, 0.3), 500)
    true = np.where(rng.random(500) < 0.5, scores.argmax(1), rng.integers(6, size=500))
    one_hot = sparse.csr_array(np.eye(6, dtype=bool))
    found = metrics.all_scores(
        Outcome(tree, one_hot[true], one_hot[scores.argmax(1)], None, scores)
    )
    assert 3 * found["p_at_3"] == pytest.approx(top_k_accuracy_score(true, scores, k=3))
    texts = pd.DataFrame({"sure": scores.max(1), "right": scores.argmax(1) == true})
    bins = texts.groupby(pd.cut(texts["sure"], np.linspace(0, 1, 16)), observed=True)
    gaps = (bins["sure"].mean() - bins["right"].mean()).abs()
    assert found["ece"] == pytest.approx((gaps * bins.size()).sum() / 500)
    margins = metrics.all_scores(Outcome(tree, one_hot[true], one_hot[true], None, scores - 0.5))
    assert "ece" not in margins and margins["p_at_1"] == found["p_at_1"]


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([[0.1, 0.9], [5, 5], [0.7, 0.3]], [[0.7, 0.3], [0.1, 0.9]]),
        ([None, None, None], None),
        ([[0.1, 0.9], [5, 5], None], None),
        ([[0.1], [5], [0.7]], None),
        (["high", "low", "low"], None),
    ],
)
def test_scores_are_read_in_the_order_of_the_ids_or_not_at_all(tmp_path, scores, expected):
    rows = {"id": [2, 9, 1], "split": ["test", "valid", "test"], "scores": scores}
    pd.DataFrame(rows).to_parquet(tmp_path / "p.parquet")
    found = predictions.read_scores(tmp_path / "p.parquet", "test", ["1", "2"], 2)
    assert found is None if expected is None else np.allclose(found, expected)


def test_p_values_are_welchs_when_only_the_seeds_vary():
    ours, theirs = np.array([0.80, 0.83, 0.82]), np.array([0.78, 0.77, 0.80, 0.74])
    margin = intervals.interval(*(np.tile(each[:, None], 9) for each in (ours, theirs)))
    assert margin.p_value() == pytest.approx(stats.ttest_ind(ours, theirs, equal_var=False).pvalue)


def test_holms_correction():
    assert intervals.holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert intervals.holm([0.6, 0.7]) == [1, 1] and intervals.holm([]) == []
