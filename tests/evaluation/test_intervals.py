import numpy as np
import pytest
from scipy import sparse

from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation import intervals
from labelspace.evaluation.intervals import Interval, bootstrap, interval, margin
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
