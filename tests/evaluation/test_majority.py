"""The warning for a model that does not beat the majority class."""

import numpy as np
import pytest
from scipy import sparse

from labelspace import TextClassifier
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.majority import majority_warning

TREE = Taxonomy.of([("a",), ("b",), ("c",)])


def warning(gold, predicted, groups=None):
    marks = (sparse.csr_array(np.eye(3, dtype=bool)[each]) for each in (gold, predicted))
    return majority_warning(*marks, TREE, [50, 30, 20], 100, groups)


@pytest.mark.parametrize("copies", [1, 5])
def test_guessing_does_not_pass_although_its_macro_f1_is_higher(copies):
    draws = np.random.default_rng(0).integers(3, size=(10, 2, 40)).repeat(copies, axis=2)
    assert all(warning(*each, np.arange(40).repeat(copies)) for each in draws)


def test_the_warning_gives_both_counts():
    found = warning([0] * 8 + [1, 2], [0] * 10)
    assert "right on 8 of 10 texts" in found and "always answering 'a' is right on 8" in found


def test_finding_a_rare_class_beats_the_majority_even_at_a_lower_accuracy():
    assert warning([1] * 5 + [0] * 495, [1] * 12 + [0] * 488) is None


def test_a_few_texts_that_are_all_right_pass():
    assert warning([0, 1], [0, 1]) is None


def test_the_estimator_warns_of_random_labels_only(caplog):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(200)]
    labels = rng.choice(["x", "y"], 200).tolist()
    settings = {"cost": [1], "pairs": [False], "balanced": [False]}
    TextClassifier(settings=settings).fit(
        [f"{text} {label * 4}" for text, label in zip(texts, labels, strict=True)], labels
    )
    assert "majority" not in caplog.text
    TextClassifier(settings=settings).fit(texts, labels)
    assert "does not beat the majority class" in caplog.text
