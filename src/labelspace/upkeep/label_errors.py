"""Finding texts whose labels are likely wrong, from predictions that did not see those labels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.corpus import Corpus
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.model.inputs import FeatureStore
from labelspace.model.storage import TemporaryFolder


@dataclass(frozen=True)
class Review:
    """What out-of-fold predictions say about the labels of N texts.

    Attributes:
        suspicion: For each text, a number from 0 to 1. The higher, the more likely is an error.
        suggestions: The N x L predicted nodes.
    """

    suspicion: np.ndarray
    suggestions: sparse.csr_array


def suspicion(probabilities: np.ndarray, labels: sparse.csr_array, multi: bool) -> np.ndarray:
    """One minus cleanlab's label quality score, for each of N texts.

    Args:
        probabilities: N x L out-of-fold probabilities: of each node, or with one path per text, of
            the path ending at each node.
        labels: The N x L given labels in the same sense.
        multi: Whether a text can have several labels.
    """
    from cleanlab import multilabel_classification, rank

    if multi:
        given = [row.tolist() for row in np.split(labels.indices, labels.indptr[1:-1])]
        quality = multilabel_classification.get_label_quality_scores(given, probabilities)
    else:
        quality = rank.get_label_quality_scores(labels.argmax(1), probabilities)
    return np.asarray(1 - quality).clip(0, 1)


def out_of_fold(
    corpus: Corpus, methods: Mapping[str, Mapping[str, Any]]
) -> tuple[np.ndarray, sparse.csr_array]:
    """Predict each text with models that were trained on the other folds.

    Args:
        corpus: N labelled texts, with folds.
        methods: The settings of each method to fit. The last one, which may blend others, counts.

    Returns:
        The N x L probabilities that `suspicion` takes, and the N x L predicted nodes.
    """
    assert corpus.folds is not None
    scratch = TemporaryFolder()
    store, members = FeatureStore(scratch.path), dict[str, fitting.Member]()
    rows = np.flatnonzero(corpus.folds > 0), np.flatnonzero(corpus.folds == 0)
    train, valid = map(corpus.take, rows)
    for name, given in methods.items():
        settings = registry.method(name).settings(given)
        cache = fitting.FitCache(members=[members[n] for n in settings.blends()], store=store)
        result = fitting.fit(name, settings, train, valid, store.new_folder(), cache=cache)
        members[name] = result.as_member()
    scores = result.scores[np.argsort(np.concatenate(rows))]
    decision = result.predictor.serving_decision
    return decision.end_probabilities(scores), decision.labels(scores)


def review(corpus: Corpus, methods: Mapping[str, Mapping[str, Any]]) -> Review:
    """Judge the label of every text. `out_of_fold` describes the arguments."""
    tree = corpus.taxonomy
    probabilities, predicted = out_of_fold(corpus, methods)
    given = corpus.labels if tree.multi else tree.specific(corpus.labels)
    return Review(suspicion(probabilities, given, tree.multi), predicted)
