"""`predict` with --precision, --explain and standard streams, and the model card."""

import json
import subprocess

import numpy as np
import pytest

import project
import toy
from labelspace import InputError, TextClassifier, __version__, load
from labelspace.exported.precision import PrecisionCurve
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor
from labelspace.model.summary import Summary
from project import read_csv, write_csv


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    TextClassifier().fit(*toy.corpus("tree", (100,) * 4)).save(folder)
    return folder


def test_precision_falls_back_to_the_parent_before_it_gives_up(model, monkeypatch):
    predictor = Predictor.load(model)
    tree, curve = predictor.taxonomy, PrecisionCurve([0, 0.8], [900, 700], [700, 690])
    predictor.summary, predictor.decision = Summary(precision_curve=curve), predictor.model.decision
    leaves = np.array([[0.9, 0.04, 0.03, 0.03], [0.5, 0.4, 0.05, 0.05], [0.4, 0.2, 0.2, 0.2]])
    monkeypatch.setattr(predictor, "scores", lambda texts: leaves @ tree.lineage[tree.leaves])
    table = Answerer(predictor, AnswerOptions(precision=0.95)).rows(["a", "b", "", "c"])
    cells = [[row["prediction"], row["confidence"]] for row in table]
    assert cells == [["fruit > apple", 0.9], ["fruit", 0.9], [None, None], [None, 0.4]]
    assert [row["best_guess"] for row in table] == [*["fruit > apple"] * 2, None, "fruit > apple"]


def test_precision_says_what_valid_supports(command, model, tmp_path):
    write_csv(tmp_path / "in.csv", [["sour zest lemon"]], ["text"])
    status, _, said = command("predict", model, "in.csv", "--out", "o.csv", "--precision", 0.9)
    assert status == 0 and "of the 60 validation texts" in said
    assert read_csv(tmp_path / "o.csv")[0]["prediction"] == "fruit > lemon"
    for precision, message in ((0.999, "they are too few"), (95, "share below 1")):
        status, _, said = command(
            "predict", model, "in.csv", "--out", "p", "--precision", precision
        )
        assert status == 1 and message in said and not (tmp_path / "p").exists()


def test_precision_warns_when_it_does_not_apply_to_the_texts(command, model, tmp_path):
    familiar = toy.corpus("tree", (100,) * 4)[0][::4]
    for texts in (familiar, [f"quantum {n} flux" for n in range(100)]):
        write_csv(tmp_path / "in.csv", [[text] for text in texts], ["text"])
        status, _, said = command("predict", model, "in.csv", "--out", "o.csv", "--precision", 0.9)
        assert status == 0 and ("does not apply" in said) == (texts is not familiar)


def test_a_model_without_validation_results_has_no_precision(model):
    predictor = Predictor.load(model)
    predictor.summary = Summary()
    with pytest.raises(InputError, match="Train it again"):
        Answerer(predictor, AnswerOptions(precision=0.9))


@pytest.mark.parametrize(
    ("name", "kind"), [("tfidf-linear", "multipath"), ("tree-anchors", "tree"), ("cnn", "tree")]
)
def test_removing_key_words_lowers_the_confidence_more_than_removing_others(encoder, name, kind):
    predictor = toy.fitted(name, encoder, kind)._predictor
    texts, rng = toy.corpus(kind)[0][::4], np.random.default_rng(0)
    answerer = Answerer(predictor, AnswerOptions(explain=True))
    predicted = predictor.taxonomy.specific(predictor.decision.labels(predictor.scores(texts)))

    def confidence_without(words):
        shortened = list(map(answerer.answers.without_words, texts, words))
        return predicted.multiply(predictor.probabilities(shortened)).sum() / predicted.sum()

    key = [row["key_words"].split(", ")[:1] for row in answerer.rows(texts)]
    others = [
        rng.permutation(sorted(set(text.split()) - set(words)))[:1].tolist()
        for text, words in zip(texts, key, strict=True)
    ]
    assert confidence_without(key) < confidence_without(others) - 0.01


def test_key_words_leave_out_function_words():
    texts = [f"{start} {n}" for n in range(9) for start in ("it is a lemon", "The saw")]
    model = TextClassifier(refit=False).fit(texts, ["fruit", "tool"] * 9)
    words = model.answer(["It IS a lemon", "the"], explain=True)["key_words"]
    assert words.tolist() == ["lemon", ""]


def test_a_long_text_is_explained_in_its_own_spelling(command, model, tmp_path):
    filler = [f"qq{n}" for n in range(300)]
    texts = [" ".join([*filler[:200], "ANVIL!", *filler[200:]]), "?!", ""]
    write_csv(tmp_path / "in.csv", [[text, 1] for text in texts], ["text", "n"])
    assert command("predict", model, "in.csv", "--out", "o.csv", "--explain")[0] == 0
    words = [row["key_words"].split(", ")[0] for row in read_csv(tmp_path / "o.csv")]
    assert words == ["ANVIL", "", ""]


def test_a_model_stores_no_training_text(model):
    stored = b"".join(path.read_bytes() for path in model.rglob("*") if path.is_file())
    assert not any(text.encode() in stored for text in toy.corpus("tree", (100,) * 4)[0])


def test_a_dash_means_the_standard_streams(model, tmp_path):
    command = ["labelspace", "predict", model, "-", "--out", "-", "--format", "jsonl"]
    options = {"cwd": tmp_path, "env": project.environment(), "text": True}
    written = subprocess.check_output(command, input='{"text": "sour zest"}\n', **options)
    assert json.loads(written)["prediction"] == "fruit > lemon" and not list(tmp_path.iterdir())


def test_the_version_and_shell_completion(command, tmp_path):
    assert command("--version")[:2] == (0, f"labelspace {__version__}\n")
    typed = {"COMP_WORDS": "labelspace ex", "COMP_CWORD": "1"}
    offered = project.call(tmp_path, "labelspace", _LABELSPACE_COMPLETE="complete_bash", **typed)
    assert offered.split() == ["export"]


def test_the_card_gives_the_labels_the_scores_and_the_encoders_licence(tmp_path):
    encoder = toy.make_encoder(tmp_path / "tiny")
    (encoder / "README.md").write_text("---\nlicense: apache-2.0\n---\n# Tiny\n")
    texts, labels = toy.corpus()
    labels = [label.replace("saw", "saw | <b>") for label in labels]
    TextClassifier("embedding-linear", encoder=encoder).fit(texts, labels).save(tmp_path / "model")
    card = (tmp_path / "model/README.md").read_text()
    assert "- tiny. Licence: apache-2.0." in card and str(tmp_path) not in card
    assert r"| saw \| &lt;b> |" in card and "| valid |" in card and "embedding-linear" in card


def test_an_edited_card_is_no_damage_and_is_not_overwritten(model, tmp_path):
    load(model).save(tmp_path / "copy")
    (tmp_path / "copy/README.md").write_text("Our own notes.")
    with pytest.raises(InputError, match=r"would delete 'README\.md'"):
        load(model).save(tmp_path / "copy")
    (tmp_path / "copy/README.md").unlink()
    assert load(tmp_path / "copy").predict(["nail anvil"]).tolist() == ["tool > hammer"]
