import copy

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MultiLabelBinarizer

import toy
from labelspace import InputError, TextClassifier, load
from labelspace.data import corpus

TEXTS, NAMES = toy.corpus()
PATHS, SETS = toy.corpus("tree")[1], toy.corpus("multipath")
CODES = [{"apple": 10, "lemon": 2, "hammer": -1, "saw": 0}[name] for name in NAMES]
PADDED = [["tool", ""] if path == "tool > saw" else path.split(" > ") for path in PATHS]
PATH_LISTS = [[path.split(" > ") for path in row] for row in SETS[1]]
FORMS = {
    "strings": (TEXTS, NAMES),
    "integers": (np.array(TEXTS), np.array(CODES)),
    "booleans": (pd.Series(TEXTS, index=range(500, 624)), pd.Series(CODES) > 0),
    "digits": (pd.DataFrame({"t": TEXTS}), pd.Categorical(map(str, CODES))),
    "floats": (TEXTS, [float(code) for code in CODES]),
    "paths": (TEXTS, PATHS),
    "tuples": (TEXTS, [(path[0], code) for path, code in zip(PATHS, CODES, strict=True)]),
    "levels": (TEXTS, np.array([path.split(" > ") for path in PATHS])),
    "padded levels": (TEXTS, PADDED),
    "lists of paths": (SETS[0], PATH_LISTS),
    "array of paths": (SETS[0], np.array([[*row, ["", ""]][:2] for row in PATH_LISTS])),
    "sets": (SETS[0], [set(row) for row in SETS[1]]),
    "lists": (
        SETS[0],
        [[len(path)] + [99] * (len(row) > 1) for row in SETS[1] for path in row[:1]],
    ),
    "indicator": (SETS[0], MultiLabelBinarizer().fit_transform(SETS[1])),
}


@pytest.mark.parametrize("form", FORMS)
def test_labels_come_back_as_they_were_given_even_after_saving(form, tmp_path):
    texts, labels = FORMS[form]
    TextClassifier().fit(texts, labels).save(tmp_path / "model")
    model = load(tmp_path / "model")
    assert model.score(texts, labels) > 0.9
    found, given = (
        model.predict(texts).tolist()[0],
        labels.tolist()[0] if hasattr(labels, "tolist") else labels[0],
    )
    assert (type(found), found) == (type(given), given)


@pytest.mark.parametrize("form", ["integers", "digits", "paths"])
def test_probability_columns_follow_classes(form):
    model = TextClassifier().fit(*FORMS[form])
    probabilities = model.predict_proba(TEXTS)
    assert model.classes_.tolist() == sorted(set(FORMS[form][1]))
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert model.classes_[probabilities.argmax(1)].tolist() == model.predict(TEXTS).tolist()
    assert (model.predict([]).shape, model.predict_proba([]).shape) == ((0,), (0, 4))


def test_rows_of_levels_are_scored_as_such_even_if_none_is_padded():
    model = TextClassifier().fit(TEXTS, PADDED)
    assert model.score(["zest", "nail"], [["fruit", "lemon"], ["tool", "hammer"]]) == 1


def test_works_within_scikit_learn():
    pipeline = make_pipeline(FunctionTransformer(np.char.upper), clone(TextClassifier(seed=1)))
    assert cross_val_score(pipeline, np.array(TEXTS), CODES, cv=2, scoring="f1_macro").min() > 0.9
    search = GridSearchCV(
        TextClassifier(), {"settings": [{"vocabulary": 1}, {}]}, cv=2, scoring="neg_log_loss"
    )
    assert search.fit(TEXTS, NAMES).best_params_ == {"settings": {}}
    copied = copy.deepcopy(search.best_estimator_)
    del search
    assert copied.predict(["zest"]).tolist() == ["lemon"]
    with pytest.raises(NotFittedError):
        clone(copied).predict(TEXTS)


def test_a_class_of_one_text_is_kept():
    assert TextClassifier().fit([*TEXTS, "zebra"], [*NAMES, "zoo"]).predict(["zebra"]).tolist() == [
        "zoo"
    ]


def test_other_scripts_are_not_cleaned_away():
    texts = ["这个苹果很甜", "苹果好吃", "Старый молоток", "Это молоток"]
    model = TextClassifier().fit(texts, ["果", "果", "工", "工"])
    assert model.predict(["苹果", "молоток"]).tolist() == ["果", "工"]


def test_a_child_comes_with_its_parent_whatever_the_runs_rule(encoder):
    texts, labels = SETS
    model = toy.fitted(
        "cnn",
        encoder,
        data=(texts, [[*row, *{p.split(" > ")[0] for p in row}] for row in labels]),
        decoding="threshold",
        epochs=2,
    )
    bias = model._predictor.model.classifier.bias
    bias.data[:3] = bias.new_tensor([-99, -99, 99])
    assert {"fruit", "fruit > apple"} <= set(model.predict(["old"])[0])


@pytest.mark.parametrize(
    ("texts", "labels", "message"),
    [
        (["a", "b"], ["x", None], "position 1 is None"),
        (["a", "b"], [1, "1"], "both a string and a number"),
        (["a", "b"], ["x", "x"], "two or more"),
        (["a", "b"], ["x"], "2 texts and 1 labels"),
        ("ab", ["x", "y"], "not one text"),
        (b"ab", ["x", "y"], "not one text"),
        ([b"a", b"caf\xe9"], ["x", "y"], "position 1 are not UTF-8"),
        (np.array([["a", "b"], ["c", "d"]]), ["x", "y"], "one column"),
    ],
)
def test_bad_input_is_named(texts, labels, message):
    with pytest.raises(InputError, match=message):
        TextClassifier().fit(texts, labels)


def test_saving_replaces_a_model_and_nothing_else(tmp_path):
    TextClassifier().fit(TEXTS, NAMES).save(tmp_path / "model")
    model = load(tmp_path / "model")
    model.save(tmp_path / "model")
    assert model.predict(["zest"]).tolist() == ["lemon"]
    with pytest.raises(InputError, match="is not a saved model"):
        model.save(tmp_path)


NO_LABEL = {
    "strings": "",
    "integers": -2,
    "booleans": None,
    "digits": "",
    "floats": -2.0,
    "paths": "",
    "tuples": (),
    "levels": ["", ""],
    "padded levels": ["", ""],
    "lists of paths": [],
    "array of paths": [["", ""], ["", ""]],
    "sets": set(),
    "lists": [],
    "indicator": [0, 0, 0, 0],
}


@pytest.mark.parametrize("form", NO_LABEL)
def test_an_empty_text_gets_no_label(form, monkeypatch):
    monkeypatch.setattr(corpus, "MAX_CELLS_PER_CHUNK", 40)
    texts, labels = FORMS[form]
    model, texts = TextClassifier().fit(texts, labels), np.ravel(texts).tolist()
    expected = [NO_LABEL[form]] * 4 + model.predict(texts[4:]).tolist()
    with_empty = ["", None, " \n", np.nan, *texts[4:]]
    assert model.predict(with_empty).tolist() == expected
    assert model.predict([None]).tolist() == [NO_LABEL[form]]
    assert model.predict_proba(with_empty).shape == (len(texts), len(model.classes_))
    assert model.score(with_empty, labels, [1] * 4 + [0] * 120) == 0
    of_the_rest = model.score(texts, labels, [0] * 4 + [1] * 120)
    assert 0.8 < model.score(with_empty, labels) == pytest.approx(of_the_rest * 120 / 124)


@pytest.mark.parametrize("labels", [NAMES, CODES])
def test_cross_validation_counts_an_empty_text_as_wrong(labels):
    texts = [None if row % 4 == 0 else text for row, text in enumerate(TEXTS)]
    for scoring in (None, "accuracy", "f1_micro"):
        scores = cross_val_score(TextClassifier(), texts, labels, cv=2, scoring=scoring)
        assert scores.mean() == pytest.approx(0.75, abs=0.03)


@pytest.mark.parametrize("several", [True, False])
def test_probability_columns_follow_an_indicator_matrix_with_unused_columns(several):
    used = MultiLabelBinarizer().fit_transform(SETS[1] if several else [[n] for n in NAMES])
    texts, indicator = SETS[0] if several else TEXTS, np.zeros((124, 12), dtype=int)
    indicator[:, [1, 2, 10, 11]] = used
    model = TextClassifier().fit(texts, indicator)
    assert model.classes_.tolist() == list(range(12))
    assert np.mean((model.predict_proba(texts) > 0.5) == indicator) > 0.99


def test_bytes_are_read_as_utf_8():
    texts = ["café crème".encode(), b"hammer"]
    model = TextClassifier().fit(np.array(texts), ["drink", "tool"])
    assert model.predict(["crème", "hammer", *texts]).tolist() == ["drink", "tool"] * 2


def test_numpy_numbers_serve_as_seed_and_settings(tmp_path):
    settings = {"vocabulary": np.int64(50), "cost": np.array([1.0]), "calibrate": np.False_}
    model = TextClassifier(settings=settings, seed=np.int64(2), valid=np.float32(0.25))
    model.fit(TEXTS, NAMES).save(tmp_path)
    plain = {"vocabulary": 50, "cost": [1.0], "calibrate": False}
    expected = TextClassifier(settings=plain, seed=2, valid=0.25).fit(TEXTS, NAMES)
    np.testing.assert_array_equal(
        load(tmp_path).predict_proba(TEXTS), expected.predict_proba(TEXTS)
    )
    for seed in (None, -1, 0.5):
        with pytest.raises(InputError, match="whole number"):
            TextClassifier(seed=seed).fit(TEXTS, NAMES)


@pytest.mark.parametrize("settings", [None, {"cost": [1.0]}])
def test_a_grid_search_reaches_single_settings(settings):
    original = copy.deepcopy(settings)
    pipeline = make_pipeline(TextClassifier(settings=settings))
    grid = {"textclassifier__settings__vocabulary": np.array([1, 100])}
    best = GridSearchCV(pipeline, grid, cv=2).fit(TEXTS, NAMES).best_estimator_[0]
    assert best.settings == {**(settings or {}), "vocabulary": 100}
    assert settings == original
    assert clone(best).get_params()["settings__vocabulary"] == 100
    assert TextClassifier().set_params(**best.get_params()).settings == best.settings
    with pytest.raises(InputError, match="vocab: no such key"):
        best.set_params(settings__vocab=1).fit(TEXTS, NAMES)


def test_several_text_columns_are_joined_and_asked_for_again(tmp_path):
    frame = pd.DataFrame({"title": TEXTS, "body": "hello"}, index=range(500, 624))
    TextClassifier().fit(frame, NAMES).save(tmp_path / "model")
    model, with_more = load(tmp_path / "model"), frame.assign(id=1)[["id", "body", "title"]]
    answers = model.answer(with_more, top_k=2)
    assert answers["prediction"].tolist() == model.predict(frame).tolist() == NAMES
    assert answers.index.equals(frame.index) and "confidence_2" in answers
    with pytest.raises(InputError, match="trained on 'title' and 'body'"):
        model.predict(frame[["body"]])


def test_weights_decide_between_conflicting_labels_and_follow_their_rows():
    texts, labels = [None, *TEXTS, "zebra", "zebra", "quail"], ["saw", *NAMES, "saw", "apple", "x"]
    for weights, expected in (([9, 1], "saw"), ([1, 9], "apple")):
        model = TextClassifier().fit(texts, labels, [1] * 125 + weights + [0])
        assert model.predict(["zebra"]).tolist() == [expected] and "x" not in model.classes_
    for bad in ([1] * 127, [-1] * 128, [np.nan] * 128, ["heavy"] * 128, [0] * 128):
        with pytest.raises(InputError, match="sample_weight"):
            TextClassifier().fit(texts, labels, bad)


def test_labels_are_read_as_in_a_file(caplog):
    marks = FORMS["indicator"][1].tolist()
    assert TextClassifier().fit(SETS[0], marks).classes_.tolist() == [0, 1, 2, 3]
    model = TextClassifier().fit([*TEXTS, "zebra"], [*map(float, CODES), None])
    assert model.score(TEXTS, CODES) == 1 and "no label" in caplog.text
