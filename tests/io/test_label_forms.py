"""The forms of `y` that the estimator takes, and gives back."""

import json

import numpy as np
import pandas as pd
import pytest

from labelspace import InputError, TextClassifier
from labelspace.io.label_forms import LabelForm

LEVELS = [["Money", "refund"], ["Login", ""], ["Money", "card"]]
ONE_PATH = [[("Money", "refund")], [("Login",)], [("Money", "card")]]
PATH_LISTS = [[["Login", ""], ["Money", "refund"]], [["Money", "card"]]]
SEVERAL_PATHS = [[("Login",), ("Money", "refund")], [("Money", "card")]]
CUBE = [PATH_LISTS[0], [["Money", "card"], ["", ""]]]


@pytest.mark.parametrize(
    ("given", "paths", "written"),
    [
        (LEVELS, ONE_PATH, LEVELS),
        (np.array(LEVELS), ONE_PATH, LEVELS),
        (pd.Series(LEVELS), ONE_PATH, LEVELS),
        (list(np.array(LEVELS)), ONE_PATH, LEVELS),
        ([[level or None for level in row] for row in LEVELS], ONE_PATH, LEVELS),
        (PATH_LISTS, SEVERAL_PATHS, PATH_LISTS),
        ([np.array(paths) for paths in PATH_LISTS], SEVERAL_PATHS, PATH_LISTS),
        (np.array(CUBE), SEVERAL_PATHS, CUBE),
        ([[[1, 2]], [[3, ""]], []], [[("1", "2")], [("3",)], []], [[[1, 2]], [[3, ""]], []]),
        ([["a", "b"], ["b", "c"]], [[("a",), ("b",)], [("b",), ("c",)]], [["a", "b"], ["b", "c"]]),
        (np.array([[1, 0], [1, 1]]), [[("0",)], [("0",), ("1",)]], [[1, 0], [1, 1]]),
    ],
)
def test_each_form_is_read_and_written_back_after_saving(given, paths, written):
    form = LabelForm()
    assert form.read(given) == paths
    stored = LabelForm.of_notes(json.loads(json.dumps(form.notes)), multi=False)
    assert stored.write(paths).tolist() == written
    assert stored.read_again(stored.write(paths)) == paths


def test_an_array_of_paths_grows_for_a_text_with_more_paths():
    form = LabelForm()
    form.read(np.array(CUBE))
    assert form.write([[("a",), ("b",), ("c",)], []]).shape == (2, 3, 2)
    assert form.write([]).shape == (0, 2, 2)


def test_lists_without_padding_stay_several_labels_with_a_warning(caplog):
    full = [LEVELS[0], LEVELS[2]]
    assert LabelForm().read(full)[0] == [("Money",), ("refund",)]
    assert "numpy.array(y)" in caplog.text
    form = LabelForm()
    form.read(LEVELS)
    assert form.read_again(full) == [ONE_PATH[0], ONE_PATH[2]]


@pytest.mark.parametrize(
    "given", [[["a", ""], ["", "b"]], [["a", ""], ["", ""]], [[["a", "b"]], ["c"]]]
)
def test_a_gap_or_a_mixture_of_forms_is_named(given):
    with pytest.raises(InputError, match="position 1"):
        LabelForm().read(given)


@pytest.mark.parametrize("labels", [LEVELS, PATH_LISTS, np.array(CUBE)])
def test_the_estimator_answers_in_hiclass_forms(labels):
    texts = ["refund my money", "password reset link", "stolen card"][: len(labels)]
    repeated = np.tile(labels, (12, 1, 1)) if isinstance(labels, np.ndarray) else labels * 12
    numbered = [f"{text} {number}" for number, text in enumerate(texts * 12)]
    found = TextClassifier().fit(numbered, repeated).predict(texts).tolist()
    given = labels.tolist() if isinstance(labels, np.ndarray) else labels
    assert list(map(sorted, found)) == list(map(sorted, given))
