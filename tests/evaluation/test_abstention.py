"""The cut-offs that `predict --precision` takes from the held-out texts."""

import numpy as np
import pytest
from scipy import stats

from labelspace.data.taxonomy import EMPTY_LEVEL, Taxonomy
from labelspace.evaluation.abstention import HeldOut, routing
from labelspace.exported.precision import NEVER, Claims, PooledClaims, cutoffs_for, shows

TREE = Taxonomy.of([("a", "x"), ("a", "y"), ("b", "z")])
FLAT = Taxonomy.of([(name,) for name in "abcd"])


def drawn(tree, ends, rng):
    """Probabilities from which the true leaves are drawn, with the predicted and true nodes."""
    true = (ends.cumsum(1)[:, :-1] < rng.random((len(ends), 1))).sum(1)
    lineage = tree.lineage[tree.leaves]
    return ends @ lineage, lineage[ends.argmax(1)].astype(bool), lineage[true].astype(bool)


def calibrated(texts, seed, tree=TREE, concentration=(0.3,) * 3):
    rng = np.random.default_rng(seed)
    return drawn(tree, rng.dirichlet(concentration, texts), rng)


def made(tree, *groups):
    """Answers from groups of: a number of texts, their leaves' probabilities, the true leaf."""
    ends = np.concatenate([np.tile(each, (count, 1)) for count, each, _ in groups])
    true = np.concatenate([[leaf] * count for count, _, leaf in groups])
    lineage = tree.lineage[tree.leaves]
    return ends @ lineage, lineage[ends.argmax(1)].astype(bool), lineage[true].astype(bool)


def claims_of(data, tree=TREE):
    return Claims(**HeldOut.of(*data).claims(tree))


def kept_at(probabilities, labels, cutoffs, tree):
    return (labels.toarray() & (probabilities >= cutoffs[:-1])) @ tree.lineage > 0


def test_a_true_parent_counts_as_a_right_answer():
    probabilities, labels, gold = data = calibrated(200, seed=0)
    for cutoffs in np.random.default_rng(0).random((20, len(TREE) + 1)):
        kept = kept_at(probabilities, labels, cutoffs, TREE)
        right = kept.any(1) & ~(kept > gold.toarray()).any(1)
        whole = kept.sum(1) == 2
        assert claims_of(data).counts(cutoffs) == (200, kept.any(1).sum(), whole.sum(), right.sum())


@pytest.mark.parametrize("precision", [0.9, 0.95, 0.98])
def test_new_texts_reach_the_precision(precision):
    held_out, new = (HeldOut.of(*calibrated(*each)) for each in ((4000, 1), (50_000, 2)))
    (route,) = routing(TREE, held_out, new, [precision])
    assert precision - 0.005 < route.right / route.answered < precision + 0.035


@pytest.mark.parametrize("seed", range(5))
def test_a_common_label_does_not_pay_for_the_others(seed):
    concentration = (2, 0.1, 0.05, 0.02)
    cutoffs = claims_of(calibrated(4000, seed, FLAT, concentration), FLAT).cutoffs(0.95)
    probabilities, labels, gold = calibrated(100_000, 9, FLAT, concentration)
    kept = kept_at(probabilities, labels, cutoffs, FLAT)
    assert kept[:, 0].mean() > 0.5
    assert ((kept & gold.toarray()).sum(0) >= 0.9 * kept.sum(0)).all()


def test_rare_labels_are_judged_together_but_a_bad_one_is_withheld():
    a, b, c, d = 0.9 * np.eye(4) + 0.025
    good = [(2000, a, 0), (40, b, 1), (40, c, 2)]
    assert (claims_of(made(FLAT, *good, (5, d, 3)), FLAT).cutoffs(0.95)[:4] < 0.925).all()
    cutoffs = claims_of(made(FLAT, *good, (2, d, 3), (3, d, 0)), FLAT).cutoffs(0.95)
    assert (cutoffs[:3] < 0.925).all() and cutoffs[3] > 0.925
    (route,) = routing(FLAT, HeldOut.of(*made(FLAT, good[0], (8, d, 3), (2, d, 0))), None, [0.95])
    assert route.answered == route.right == 2000 and "d" in route.never_given


def test_answers_that_are_more_likely_wrong_than_right_are_never_admitted():
    sure, unsure, torn = [0.97, 0.01, 0.01, 0.01], [0.6, 0.4, 0, 0], [0.4, 0.3, 0.3, 0]
    data = made(FLAT, (5000, sure, 0), (8, unsure, 0), (12, unsure, 1), (9, torn, 0))
    assert 0.6 < claims_of(data, FLAT).cutoffs(0.8)[0] < 0.97
    assert claims_of(made(FLAT, (5000, sure, 0), (9, torn, 0)), FLAT).cutoffs(0.8)[0] == 0.5
    assert PooledClaims(2, ([0, 0.9], [1000, 900], [990, 900])).cutoffs(0.9).tolist() == [0.5] * 3


def test_a_sure_parent_is_given_where_no_child_is():
    torn, z = [0.46, 0.44, 0.1], [0.01, 0.01, 0.98]
    held_out = HeldOut.of(*made(TREE, (50, torn, 0), (50, torn, 1), (100, z, 2)))
    (route,) = routing(TREE, held_out, precisions=[0.95])
    assert (route.answered, route.whole, route.right) == (200, 100, 200)


def test_sure_children_do_not_pay_for_a_parent_that_stands_alone():
    x, torn = [0.98, 0.01, 0.01], [0.45, 0.35, 0.2]
    held_out = HeldOut.of(*made(TREE, (2000, x, 0), (40, torn, 1), (10, torn, 2)))
    assert routing(TREE, held_out, precisions=[0.95])[0].answered == 2000


def test_an_empty_level_is_no_answer():
    tree = Taxonomy.of([("a", EMPTY_LEVEL, "x"), ("a", EMPTY_LEVEL, "y")])
    cutoffs = claims_of(made(tree, (50, [0.6, 0.4], 0), (50, [0.6, 0.4], 1)), tree).cutoffs(0.95)
    assert cutoffs[0] < 1 and cutoffs[1] == NEVER


def test_whole_answers_of_several_labels_reach_the_precision():
    tree, rng = Taxonomy.of([(name,) for name in "abcdef"], multi=True), np.random.default_rng(0)
    probabilities = rng.beta(0.4, 0.2, (6000, 6))
    labels, gold = (
        tree.encode(np.array(tree.names)[row] for row in probabilities > limit)
        for limit in (0.5, rng.random(probabilities.shape))
    )
    halves = (slice(3000), slice(3000, None))
    held_out, new = (HeldOut.of(probabilities[rows], labels[rows], gold[rows]) for rows in halves)
    (route,) = routing(tree, held_out, new, [0.9])
    assert route.right / route.answered > 0.89 and route.answered > 2500
    assert HeldOut.join([held_out, new]) == HeldOut.of(probabilities, labels, gold)


@pytest.mark.parametrize(("right", "answers"), [(95, 100), (20, 20), (9000, 10_000)])
def test_the_bound_is_clopper_and_pearsons(right, answers):
    bound = stats.binomtest(right, answers, alternative="greater").proportion_ci(0.9).low
    assert shows(answers, right, bound - 1e-6) and not shows(answers, right, bound + 1e-6)


def test_no_label_is_an_answer_too():
    tree = Taxonomy.of([("a",), ("b",)], multi=True)
    nothing, gold = tree.encode([[], []]), tree.encode([[], ["a"]])
    claims = claims_of((np.array([[0.125, 0], [0.25, 0]]), nothing, gold), tree)
    assert claims.counts(np.full(3, 0.75)) == (2, 2, 2, 1)
    assert claims.counts(np.full(3, 0.875)) == (2, 1, 1, 1)


def test_the_error_tells_too_few_texts_from_a_weak_model():
    with pytest.raises(ValueError, match=r"20 validation .* too few.* 45 .* Ask for 0\.891 or"):
        cutoffs_for(claims_of(made(FLAT, (20, [1, 0, 0, 0], 0)), FLAT), 0.95)
    with pytest.raises(ValueError, match="not that precise"):
        cutoffs_for(PooledClaims(2, ([0, 0.9], [5000, 1000], [3000, 800])), 0.95)
