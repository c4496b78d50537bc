import numpy as np
import pytest
from scipy import sparse, stats

from benchmarks.intervals import Case, coverage
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation import intervals
from labelspace.evaluation.intervals import (
    Interval,
    bootstrap,
    estimate,
    interval,
    margin,
    share_interval,
)
from labelspace.evaluation.outcome import Outcome

SHARES = np.array([0.7, 0.2, 0.1])
TREE = Taxonomy.of([(name,) for name in "abc"])


def one_hot(classes):
    return sparse.csr_array(
        (np.ones(len(classes), bool), classes, np.arange(len(classes) + 1)), (len(classes), 3)
    )


def outcome(classes, answered):
    return Outcome(TREE, one_hot(classes), one_hot(answered))


def answers(classes, hardness, skill, rng):
    """Right on a share `skill` of the texts, mostly the easy ones, and else one class off."""
    hardness = np.where(rng.random(len(classes)) < 0.7, hardness, rng.random(len(classes)))
    return np.where(hardness < skill, classes, (classes + 1) % 3)


def true_macro_f1(skill):
    return np.mean(
        2 * skill * SHARES / (SHARES + skill * SHARES + (1 - skill) * np.roll(SHARES, 1))
    )


@pytest.mark.parametrize(
    ("texts", "seeds", "seed_noise"), [(400, 1, 0), (400, 3, 0.03), (3000, 3, 0.02)]
)
def test_the_interval_covers_the_true_margin_95_times_in_100(texts, seeds, seed_noise, monkeypatch):
    monkeypatch.setattr(intervals, "MAX_BLOCKS", 400)
    rng, truth, covered = np.random.default_rng(0), true_macro_f1(0.8) - true_macro_f1(0.75), []
    for _ in range(200):
        classes, hardness = rng.choice(3, texts, p=SHARES), rng.random(texts)
        sides = (
            [
                outcome(classes, answers(classes, hardness, each, rng))
                for each in rng.normal(skill, seed_noise, seeds)
            ]
            for skill in (0.8, 0.75)
        )
        found = margin("macro_f1", *sides)
        covered.append(found.low <= truth <= found.high)
    assert 0.91 <= np.mean(covered) <= 0.99


def test_a_method_has_no_margin_over_itself():
    classes = np.arange(90) % 3
    values = bootstrap("macro_f1", outcome(classes, np.sort(classes))).values
    found = interval(values, values)
    assert (found.value, found.low, found.high, found.p_value()) == (0, 0, 0, 1)
    assert interval(values).low < interval(values).value == pytest.approx(1 / 3)


def test_batches_of_resamples_change_no_value(monkeypatch):
    classes = np.arange(90) % 3
    at_once = bootstrap("macro_f1", outcome(classes, np.sort(classes))).values
    monkeypatch.setattr(intervals, "MAX_BATCH_CELLS", 100)
    assert bootstrap("macro_f1", outcome(classes, np.sort(classes))).values == pytest.approx(
        at_once, abs=1e-15
    )


def test_verdicts():
    found = [Interval(*each, 1e6).verdict for each in ((0.2, 0.1), (0.1, 0.1), (-0.2, 0.1), (0, 0))]
    assert found == ["holds", "within noise", "reversed", "within noise"]


def test_no_interval_collapses():
    classes = np.arange(16) % 3
    perfect = outcome(classes, classes)
    assert estimate("accuracy", perfect).low == pytest.approx(0.025 ** (1 / 16))
    assert estimate("macro_f1", perfect).low < 0.8
    assert margin("accuracy", perfect, perfect).high > 0.15
    assert share_interval(np.zeros(16, dtype=bool)).high == pytest.approx(1 - 0.025 ** (1 / 16))


@pytest.mark.parametrize("texts", [20, 30, 50, 150, 400])
def test_the_exact_coverage_of_a_share_is_93_percent_or_more(texts):
    counts = np.arange(0, texts + 1) if texts < 100 else np.arange(texts // 2, texts + 1)
    found = [share_interval(np.arange(texts) < right) for right in counts]
    low, high = np.array([(each.low, each.high) for each in found]).T
    for truth in np.linspace(0.7, 0.999, 60):
        assert stats.binom.pmf(counts, texts, truth) @ ((low <= truth) & (truth <= high)) >= 0.93


@pytest.mark.parametrize(
    ("case", "texts"), [(Case(6, 0.1, 4), 20), (Case(2, 0.3, 1), 30), (Case(100, 0.3, 1), 100)]
)
def test_intervals_cover_with_few_texts_copies_and_rare_labels(case, texts):
    assert min(coverage(case, texts, trials=100).values()) >= 0.93
