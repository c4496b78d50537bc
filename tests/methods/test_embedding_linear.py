"""The logistic regression on sentence vectors."""

import numpy as np
import pytest
import torch
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import toy
from labelspace.data.ragged import Ragged
from labelspace.training.batches import Examples
from labelspace.training.trainer import Trainer

NAME = "embedding-linear"


def examples(model, sizes, seed=0):
    """Overlapping classes of texts with two tokens each, their mean states and their classes."""
    classes = np.repeat(np.arange(len(sizes)), sizes)
    width = model.weights.shape[1] - 1
    noise = np.random.default_rng(seed).normal(size=(len(classes), 2, width))
    states = (3 + noise + np.eye(width)[classes, None]).astype(np.float32)
    labels = sparse.csr_array(np.eye(4, dtype=bool)[classes])
    return Examples({"states": Ragged.of(list(states))}, labels), states.mean(1), classes


def fit(model, train, valid):
    trainer = Trainer(0, torch.device("cpu"))
    model.fit(train, valid, trainer)
    return trainer.history


@pytest.mark.parametrize("kind", ["flat", "multilabel", "tree", "multipath"])
def test_learns_every_kind_of_corpus(encoder, kind):
    model = toy.fitted(NAME, encoder, kind, cost=[10], balanced=[False])
    assert model.score(*toy.corpus(kind, seed=1)) > 0.85


@pytest.mark.parametrize("sizes", [(60, 30, 20, 10), (60, 0, 20, 0)])
def test_probabilities_are_scikit_learns_on_standardised_vectors(encoder, sizes):
    model, _ = toy.untrained(NAME, encoder, "flat", cost=[3], balanced=[True])
    train, means, classes = examples(model, sizes)
    fit(model, train, train)
    x = normalize(means) - normalize(means).mean(0)
    x /= np.sqrt(np.square(x).sum(1).mean())
    expected = np.zeros((len(x), 4))
    regression = LogisticRegression(C=3, class_weight="balanced").fit(x, classes)
    expected[:, regression.classes_] = regression.predict_proba(x)
    np.testing.assert_allclose(model.predict(train), expected, atol=2e-3)


def test_keeps_the_settings_that_are_best_on_valid(encoder):
    grid = {"cost": [1, 1e-6], "balanced": [False, True]}
    model, _ = toy.untrained(NAME, encoder, "flat", **grid)
    train, valid = examples(model, (400, 20, 20, 20))[0], examples(model, (50,) * 4, seed=1)[0]
    history = fit(model, train, valid)
    best = max(history, key=lambda record: record["valid_macro_f1"])
    kept = model.decision.validation_scores(model.predict(valid), valid.labels)
    assert (len(history), best["balanced"], best["cost"]) == (4, True, 1)
    assert kept["macro_f1"] == best["valid_macro_f1"]


def test_both_caches_give_the_same_model(encoder):
    texts = toy.corpus(seed=1)[0]
    models = [toy.fitted(NAME, encoder, "flat", cost=[1], pooled=each) for each in (True, False)]
    np.testing.assert_allclose(*(model.predict_proba(texts) for model in models), atol=0.01)
