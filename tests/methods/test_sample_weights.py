"""Sample weights reach training, or the method is refused by name."""

from dataclasses import replace

import numpy as np
import pytest

import toy
from labelspace import InputError
from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import Taxonomy
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.training.batches import weighted_rows

TEXTS = ["apple cider"] * 24 + ["saw blade"] * 12
PATHS = [[("a",)], [("b",)]] * 12 + [[("c",)]] * 12
"""One text has the labels a and b equally often, so only weights can decide between them."""


def scores(name, encoder, folder, weights):
    corpus = Corpus.of(TEXTS, PATHS, Taxonomy.of({("a",), ("b",), ("c",)}, False))
    settings = registry.method(name).settings(toy.small(name), {"encoder": str(encoder)})
    result = fitting.fit(name, settings, replace(corpus, weights=weights), corpus, folder)
    return result.predictor.scores(TEXTS[:1])[0]


@pytest.mark.parametrize("name", ["tfidf-linear", "embedding-linear", "tree-anchors", "finetune"])
def test_the_heavier_label_wins(name, encoder, tmp_path):
    for heavy, weights in enumerate([[5, 1], [1, 5]]):
        found = scores(name, encoder, tmp_path / str(heavy), np.array(weights * 12 + [3] * 12))
        assert found[heavy] > 2 * found[1 - heavy]


@pytest.mark.parametrize("name", ["tfidf-linear", "embedding-linear", "tree-anchors"])
def test_equal_weights_of_any_size_are_like_none(name, encoder, tmp_path):
    plain = scores(name, encoder, tmp_path / "plain", None)
    equal = scores(name, encoder, tmp_path / "equal", np.full(36, 1000.0))
    np.testing.assert_allclose(equal, plain, atol=1e-5)


@pytest.mark.parametrize("name", ["oversampled", "kcl", "scl", "setconv"])
def test_a_method_that_would_ignore_weights_is_refused(name, encoder, tmp_path):
    with pytest.raises(InputError, match=f"{name} .* cannot use sample weights"):
        scores(name, encoder, tmp_path, np.arange(1.0, 37))


def test_rows_are_drawn_in_proportion_to_their_weights():
    rng = np.random.default_rng(0)
    weights = rng.exponential(size=20) * (rng.random(20) < 0.8)
    expected = weights / weights.mean()
    counts = np.stack([np.bincount(weighted_rows(weights, rng), minlength=20) for _ in range(2000)])
    assert (abs(counts - expected) < 1).all()
    np.testing.assert_allclose(counts.mean(0), expected, atol=0.05)
