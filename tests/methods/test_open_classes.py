"""A catch-all class, and classes that have no training text."""

import numpy as np
import pytest
from scipy import sparse

import toy
from labelspace import InputError, TextClassifier, load
from labelspace.automl.fit import fit_best, with_members
from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation.decisions import Decision
from labelspace.io.label_forms import LabelForm
from labelspace.model.predictor import Predictor


@pytest.mark.parametrize("rule", ["path", "nonempty", "closed"])
def test_the_catch_all_takes_the_texts_that_no_class_fits(rule):
    tree = Taxonomy.of([("a",), ("b",), ("c",), ("other",)], multi=rule != "path")
    sure, unsure = [0.9, 0.05, 0.04, 0.01], [0.36, 0.32, 0.319, 0.001]
    scores = np.array([sure] * 8 + [unsure] * 2)
    gold = tree.encode([["a"]] * 8 + [["other"]] * 2)
    plain = Decision(tree, np.ones(4), np.ones(4), rule, other=3)
    fitted = plain.fit_other(scores, gold)
    assert not plain.labels(scores)[:, [3]].sum()
    assert 0.36 < fitted.other_cutoff < 0.9
    assert not (fitted.labels(scores) != gold).nnz
    if rule == "path":
        probabilities = fitted.probabilities(scores)
        assert probabilities.argmax(1).tolist() == [0] * 8 + [3] * 2
        np.testing.assert_allclose(probabilities.sum(1), 1, rtol=1e-6)


@pytest.mark.parametrize("rule", ["path", "nonempty"])
def test_it_also_takes_those_where_it_comes_second_and_leaves_other_close_calls(rule):
    tree = Taxonomy.of([("a",), ("b",), ("other",)], multi=rule != "path")
    between_two, near_other = [0.45, 0.44, 0.11], [0.49, 0.11, 0.4]
    scores = np.array([between_two] * 8 + [near_other] * 2)
    gold = tree.encode([["a"]] * 8 + [["other"]] * 2)
    fitted = Decision(tree, np.ones(3), np.ones(3), rule, other=2).fit_other(scores, gold)
    assert fitted.fitted["other_bonus"] > 0 == fitted.other_cutoff
    assert not (fitted.labels(scores) != gold).nnz


def test_a_catch_all_without_valid_texts_gets_no_cut_off(caplog):
    tree = Taxonomy.of([("a",), ("other",)])
    decision = Decision(tree, np.ones(2), np.ones(2), "path", other=1)
    gold = sparse.csr_array([[True, False]])
    assert decision.fit_other(np.array([[0.6, 0.4]]), gold).other_cutoff == 0
    assert "no cut-off is fitted" in caplog.text


def test_the_cut_off_is_saved_with_the_model(tmp_path):
    texts, labels = toy.corpus(sizes=(30, 30, 30, 30))
    odd = [chr(0x3B1 + n) * 4 for n in range(8)]
    settings = {"other": "misc", "balanced": [False], "cost": [0.01], "calibrate": False}
    model = TextClassifier(settings=settings, valid=0.4).fit(texts + odd, labels + ["misc"] * 8)
    model.save(tmp_path / "model")
    assert load(tmp_path / "model").predict(["ωωω", "zest sour"]).tolist() == ["misc", "lemon"]
    without = TextClassifier(settings=settings | {"other": None}, valid=0.4)
    assert without.fit(texts + odd, labels + ["misc"] * 8).predict(["ωωω"])[0] != "misc"
    with pytest.raises(InputError, match="no label 'mics'"):
        TextClassifier(settings={"other": "mics"}).fit(texts, labels)


@pytest.mark.parametrize(
    ("name", "multi"),
    [("tree-anchors", False), ("embedding-linear", True), ("ensemble", False), ("ensemble", True)],
)
def test_a_class_without_texts_is_predicted_from_its_description(name, multi, encoder, tmp_path):
    texts, labels = toy.corpus("tree", (60, 60, 60, 60))
    descriptions = {label: " ".join(words) for label, words in toy.TOPICS.items()}
    paths, hidden = LabelForm().read(labels), np.array(labels) == "tool > saw"
    whole = Corpus.of(texts, paths, Taxonomy.of([p for (p,) in paths], multi, descriptions))
    train, valid = map(whole.take, np.array_split(np.flatnonzero(~hidden), 2))

    def accuracies(zero_shot):
        defaults = {"encoder": str(encoder), "zero_shot": zero_shot, "lr": 0.01, "cost": [10]}
        methods, folder = with_members(name, {}, defaults), tmp_path / str(zero_shot)
        fit_best(methods, train, valid, folder, keep=name, refit=False)
        predictor = Predictor.load(folder)
        predicted = predictor.decision.labels(predictor.scores(texts))
        has_true_leaf = whole.taxonomy.specific(whole.labels).multiply(predicted).sum(1)
        return has_true_leaf[hidden].mean(), has_true_leaf[~hidden].mean()

    assert accuracies(False)[0] == 0
    unseen, seen = accuracies(True)
    assert unseen > 0.6 and seen > 0.85
