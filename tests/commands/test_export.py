"""`labelspace export`, and the module that runs an export."""

import json
import runpy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

import project
import toy
from labelspace.automl.fit import fit_best, with_members
from labelspace.commands.export import export_model
from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import Taxonomy
from labelspace.exported.predict import Model
from labelspace.files import checksums
from labelspace.model.answers import Answerer
from labelspace.model.predictor import Predictor

pytestmark = pytest.mark.xdist_group("export")
FROZEN = ["tfidf-linear", "embedding-linear", "tree-anchors"]
TEXTS = [*toy.corpus("multilabel")[0][::5], "saw", "drill bit", "x" * 3000, "Zest, \ud7ff é!"]
WITHOUT_OUR_LIBRARIES = """
import runpy, sys
sys.modules.update(dict.fromkeys(["torch", "transformers", "labelspace", "scipy", "sklearn"]))
runpy.run_path(sys.argv[1], run_name="__main__")
"""


def saved(folder, encoder, name, kind, settings, **defaults):
    """A model of the toy corpus, in whose taxonomy the class `drill` has no text."""
    texts, labels = toy.corpus(kind, (30,) * 4)
    cells = [[each] if isinstance(each, str) else each for each in labels]
    paths = [[tuple(label.split(" > ")) for label in cell] for cell in cells]
    drill = ("tool", "drill")[-len(paths[0][0]) :]
    tree = Taxonomy.of([drill, *(p for each in paths for p in each)], kind.startswith("multi"))
    corpus, rows = Corpus.of(texts, paths, tree), np.arange(len(texts))
    defaults |= {"encoder": str(encoder), "epochs": 2}
    methods = with_members(name, settings, defaults)
    train, valid = corpus.take(rows[::2]), corpus.take(rows[1::2])
    predictor = fit_best(methods, train, valid, folder, keep=name, refit=False)
    cutoff = 0.6 if methods[name].other else 0
    predictor.decision = replace(predictor.decision, rarity=0.5, sharpness=1.3, other_cutoff=cutoff)
    predictor.save()
    return folder


def assert_same_answers(model, export, texts):
    expected = [row.values() for row in Answerer(Predictor.load(model)).rows(texts)]
    found = [list(answer.values()) for answer in Model(export).predict(texts)]
    assert found == [[labels, pytest.approx(value, abs=2e-3)] for labels, value in expected]


@pytest.fixture(scope="module")
def blend(tmp_path_factory, encoder):
    """An ensemble as `compare` makes it, and its export."""
    folder = tmp_path_factory.mktemp("blend")
    saved(folder / "model", encoder, "ensemble", "tree", {"members": FROZEN}, pooled=False)
    export_model(folder / "model", folder / "export", int8=False)
    return folder / "model", folder / "export"


@pytest.mark.parametrize(
    ("name", "kind", "settings", "defaults"),
    [
        ("ensemble", "multipath", {"members": FROZEN}, {"zero_shot": True, "other": "saw"}),
        ("ensemble", "flat", {"members": FROZEN}, {"zero_shot": True, "pooled": True}),
        ("finetune", "tree", {"other": "saw"}, {}),
        ("tfidf-linear", "multilabel", {"decoding": "closed", "pairs": [True]}, {}),
    ],
)
def test_an_export_answers_as_its_model_does(tmp_path, encoder, name, kind, settings, defaults):
    saved(tmp_path / "model", encoder, name, kind, settings, **defaults)
    export_model(tmp_path / "model", tmp_path / "export", int8=False)
    assert_same_answers(tmp_path / "model", tmp_path / "export", TEXTS)


def test_an_ensemble_holds_its_shared_encoder_once(blend):
    assert_same_answers(*blend, TEXTS)
    assert len(list(blend[1].glob("encoder-*.onnx"))) == 1


def test_any_text_gets_the_same_terms(blend):
    predictor = Predictor.load(blend[0])
    ngrams = predictor.members[0].model.task.featurizers["ngrams"]
    exported = Model(blend[1]).classifier.members[0]

    @given(st.text(st.sampled_from("aB 1\n'é苹ก☹\ufe0f\u200d\N{THUMBS UP SIGN}İ")) | st.text())
    def check(text):
        assert exported._words(text) == ngrams._word_vectorizer().tokenizer(text)
        pieces = ngrams._character_vectorizer().build_analyzer()(text)
        assert list(exported._character_ngrams(text)) == pieces

    check()


def test_it_runs_without_our_libraries_and_answers_each_line_at_once(blend):
    command = [sys.executable, "-c", WITHOUT_OUR_LIBRARIES, blend[1] / "predict.py"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(b"sour zest\r\n")
        process.stdin.flush()
        first = json.loads(process.stdout.readline())
        rest = process.communicate(b"\nnail \xff anvil")[0].splitlines()
    assert first == Model(blend[1]).predict(["sour zest"])[0]
    assert [json.loads(line)["prediction"] for line in rest] == [None, "tool > hammer"]
    pins = (blend[1] / "requirements.txt").read_text().split()
    assert [pin.split("==")[0] for pin in pins] == ["numpy", "onnxruntime", "regex", "tokenizers"]


def test_the_documented_service_answers(blend, tmp_path, monkeypatch):
    (tmp_path / "exported").symlink_to(blend[1])
    (tmp_path / "service.py").write_text(project.code_blocks("docs/export.md", "python")[-1])
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    client = TestClient(runpy.run_path("service.py")["app"])
    (answer,) = client.post("/predict", json=["sour zest"]).json()
    assert answer["prediction"] == "fruit > lemon"


def test_int8_is_smaller_and_replaces_only_an_export(command, blend, tmp_path):
    status, printed, _ = command("export", blend[0], "--out", "out", "--int8")
    assert status == 0 and "answers are the same" in printed
    small, whole = (each / "encoder-0.onnx" for each in (tmp_path / "out", blend[1]))
    assert b"MatMulInteger" in small.read_bytes() and b"MatMulInteger" not in whole.read_bytes()
    (tmp_path / "out/predict.py").write_text("# Edited.")
    assert "would delete 'predict.py'" in command("export", blend[0], "--out", "out")[2]


def test_an_export_that_answers_otherwise_is_not_kept(command, tmp_path, monkeypatch):
    toy.fitted("tfidf-linear", "unused").save(tmp_path / "model")
    for _ in range(2):
        assert command("export", "model", "--out", "out")[0] == 0
    before = checksums(tmp_path)
    monkeypatch.setattr("labelspace.model.export.MAX_CHARACTERS_READ", 0)
    assert "does not match" in command("export", "model", "--out", "out")[2]
    assert checksums(tmp_path) == before


def test_other_methods_are_refused_by_name(command, encoder, tmp_path):
    saved(tmp_path / "model", encoder, "ensemble", "flat", {"members": ["tfidf-linear", "ce"]})
    status, _, said = command("export", "model", "--out", "out")
    assert status == 1 and "The method ce cannot be exported" in said
