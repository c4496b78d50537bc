"""`labelspace export`, and the module that runs an export."""

import json
import logging
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import save_file
from transformers import AutoConfig, AutoModel

import labelspace
import project
import toy
from labelspace.automl.fit import fit_best, with_members
from labelspace.commands.export import export_model
from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import Taxonomy
from labelspace.data.text import words
from labelspace.exported import exported_model
from labelspace.exported.classifiers import _words, open_graph
from labelspace.exported.predict import Model
from labelspace.features.transformer import TokenStates
from labelspace.files import checksums, read_json, write_json
from labelspace.io.texts import read_texts
from labelspace.model import cascade, onnx_graphs
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor

pytestmark = pytest.mark.xdist_group("export")
FROZEN = ["nb-svm", "embedding-linear", "tree-anchors", "word-cnn"]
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


def about(row, gap=2e-3):
    return {k: pytest.approx(v, abs=gap) if isinstance(v, float) else v for k, v in row.items()}


def assert_same_answers(model, export, texts, **options):
    expected = Answerer(Predictor.load(model), AnswerOptions(**options)).rows(texts)
    found = Model(export).predict(texts, **options)
    assert found == list(map(about, expected))


@pytest.fixture(autouse=True)
def no_trace_log(monkeypatch):
    """torch writes a slow log of its tracing if this logger has a handler, as pytest gives it."""
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "addHandler", lambda handler: None)
    monkeypatch.setattr(logging.getLogger("torch.__trace"), "handlers", [])


@pytest.fixture(scope="module")
def blend(tmp_path_factory, encoder):
    """An ensemble as `compare` makes it, and its export."""
    folder = tmp_path_factory.mktemp("blend")
    saved(
        folder / "model",
        encoder,
        "ensemble",
        "tree",
        {"members": FROZEN},
        pooled=False,
        inner_layers=True,
    )
    export_model(folder / "model", folder / "export")
    return folder / "model", folder / "export"


@pytest.fixture
def traced_already(blend, monkeypatch):
    """Tracing takes seconds, so take the frozen toy encoder's graph from the earlier export."""

    def copy(network, path, limit):
        shutil.copyfile(blend[1] / "encoder-0.onnx", path)

    monkeypatch.setattr(onnx_graphs, "write_encoder", copy)


def with_own_modules(encoder, folder):
    """The encoder as a sentence-transformers model with a length, max pooling and Dense."""
    shutil.copytree(encoder, folder)
    kinds = {"": "Transformer", "1": "Pooling", "2": "Dense"}
    listed = [{"path": at, "type": f"sentence_transformers.{kind}"} for at, kind in kinds.items()]
    write_json(folder / "modules.json", listed)
    write_json(folder / "sentence_bert_config.json", {"max_seq_length": 14})
    write_json(folder / "1/config.json", {"pooling_mode": "max"})
    write_json(folder / "2/config.json", {"in_features": 32, "out_features": 24, "bias": False})
    save_file({"linear.weight": torch.randn(24, 32) / 8}, folder / "2/model.safetensors")
    return folder


@pytest.mark.parametrize(
    ("name", "kind", "settings", "defaults"),
    [
        (
            "ensemble",
            "multipath",
            {"members": FROZEN},
            {"zero_shot": True, "other": "saw", "pooled": False, "inner_layers": True},
        ),
        (
            "ensemble",
            "flat",
            {"members": FROZEN},
            {"zero_shot": True, "pooled": True, "windows": True, "inner_layers": True},
        ),
        ("finetune", "tree", {"other": "saw"}, {}),
        ("word-cnn", "multipath", {"region": 4, "max_words": 5}, {}),
        ("tfidf-linear", "multilabel", {"decoding": "closed", "pairs": [True]}, {}),
    ],
)
def test_an_export_answers_as_its_model_does(
    request, tmp_path, encoder, name, kind, settings, defaults
):
    if defaults.get("pooled"):
        encoder = with_own_modules(encoder, tmp_path / "encoder")
    elif name == "ensemble":
        request.getfixturevalue("traced_already")
    saved(tmp_path / "model", encoder, name, kind, settings, **defaults)
    export_model(tmp_path / "model", tmp_path / "export")
    assert_same_answers(tmp_path / "model", tmp_path / "export", TEXTS)


def test_an_export_has_the_options_of_predict(blend):
    texts = ["sour zest", "zest\nnail", "", "the apple and a lemon", "anvil " * 9000]
    assert_same_answers(*blend, texts, precision=0.9, top_k=2, min_confidence=0.55)
    assert_same_answers(*blend, texts[:1], explain=True)
    with pytest.raises(ValueError, match="cannot support a precision"):
        Model(blend[1]).predict(texts, precision=0.999)


def test_python_values_are_read_as_the_library_reads_them(blend):
    values = [["sour", "zest"], ("nail",), np.array(["a", "saw"]), "['nail', 'anvil']", b"zest", 7]
    values += [float("nan"), pd.NA, None, [], " ", "zest\r\nnail", "nan"]
    model = Model(blend[1])
    expected = model.predict(read_texts(values))
    assert [row["prediction"] is None for row in expected].count(True) == 5
    assert model.predict(values) == model.predict(pd.Series(values)) == expected
    assert model.predict(pd.DataFrame({"Text": values, "id": 1})) == expected
    assert model.predict([{"text": value} for value in values]) == expected
    with pytest.raises(ValueError, match="no 'text'"):
        model.predict({"body": ["zest"], "id": [1]})


SIZES = {"vocab_size": 50, "hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 4}
TOKENS = dict.fromkeys(["pad_token_id", "bos_token_id", "eos_token_id", "cls_token_id"], 0)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("modernbert", {"num_hidden_layers": 2, "local_attention": 16, "sep_token_id": 0}),
        ("qwen3", {"num_hidden_layers": 1, "num_key_value_heads": 2, "head_dim": 4}),
    ],
)
def test_a_graph_is_right_at_every_length(tmp_path, kind, settings):
    config = AutoConfig.for_model(kind, **SIZES, **TOKENS, **settings, initializer_range=0.5)
    network, path = AutoModel.from_config(config, attn_implementation="sdpa"), tmp_path / "graph"
    onnx_graphs.write_encoder(TokenStates(network), path, 70)
    assert onnx_graphs.lengths_checked(network, 70) == list(range(1, 71))
    ids = torch.randint(50, (3, 100))
    (states,) = open_graph(path, 1).run(None, {"ids": ids.numpy()})
    assert states == pytest.approx(network(ids).last_hidden_state.detach().numpy(), abs=1e-3)
    assert b"site-packages" not in path.read_bytes()

    def differ_at_41(module, inputs, output):
        return output.flip(-1) if output.shape[1] == 41 else output

    network.get_input_embeddings().register_forward_hook(differ_at_41)
    assert onnx_graphs.first_wrong_length(TokenStates(network), path, 70) == 41


def test_an_ensemble_holds_its_shared_encoder_once(blend):
    assert_same_answers(*blend, TEXTS)
    assert len(list(blend[1].glob("encoder-*.onnx"))) == 1


def test_any_text_gets_the_same_terms(blend, monkeypatch):
    exported = Model(blend[1]).classifier.members[0]
    monkeypatch.setattr("labelspace.exported.classifiers.MAX_DENSE_WEIGHTS", 0)
    with_sparse_weights = exported_model.Model(blend[1]).classifier.members[0]
    assert exported.dense is not None and with_sparse_weights.dense is None
    predictor = Predictor.load(blend[0])
    original = predictor.members[0]
    alphabet = "aestz B1\n'é苹ก☹\ufe0f\u200d\N{THUMBS UP SIGN}İ"

    @given(st.text(st.sampled_from(alphabet)) | st.text())
    def check(text):
        assert _words(text, exported.stored["patterns"]) == words(text)
        for each in (exported, with_sparse_weights):
            assert each.scores([text], []) == pytest.approx(original.scores([text]), abs=1e-5)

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


def test_the_documented_program_answers(blend, tmp_path):
    (tmp_path / "exported").symlink_to(blend[1])
    program = project.code_blocks("docs/export.md", "python")[0] + "\nprint(*answers[0])"
    columns = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert columns.split()[:3] == ["prediction", "confidence", "best_guess"]


def test_a_line_of_json_may_hold_several_lines_of_text(blend):
    command = [sys.executable, blend[1] / "predict.py", "--jsonl", "--top-k", "2"]
    lines = subprocess.check_output(command, input=b'"sour\\nzest"\n{"text": "a nail"}\n')
    expected = Model(blend[1]).predict(["sour\nzest", "a nail"], top_k=2)
    assert list(map(json.loads, lines.splitlines())) == expected


@pytest.mark.parametrize("kind", ["tree", "multilabel"])
def test_fast_spares_the_encoder_where_ngrams_are_sure(
    tmp_path, encoder, kind, traced_already, monkeypatch
):
    monkeypatch.setattr(cascade, "MIN_HELD_OUT", 50)
    monkeypatch.setattr(cascade, "SHARES", [0.4])
    saved(tmp_path / "model", encoder, "ensemble", kind, {"members": FROZEN[:2]})
    export = labelspace.export(tmp_path / "model", tmp_path / "out", fast=True)
    assert "answers 60% of the validation texts alone" in repr(export)

    model, predictor = Model(export), Predictor.load(tmp_path / "model")
    encoded, states = [], model.encoders[0].states
    monkeypatch.setattr(
        model.encoders[0], "states", lambda texts: encoded.extend(texts) or states(texts)
    )
    texts = toy.corpus(kind, (30,) * 4)[0][1::2]
    found = model.predict(texts)
    assert abs(len(encoded) - 24) <= 1
    of_member, of_whole = (Answerer(each).rows(texts) for each in (predictor.members[0], predictor))
    for text, row, *rows in zip(texts, found, of_member, of_whole, strict=True):
        assert row == about(rows[text in encoded], 0.05 if text in encoded else 2e-3)
    stored = read_json(tmp_path / "out/held-out.json")["probabilities"]
    sure = [
        row["confidence"] for text, row in zip(texts, of_member, strict=True) if text not in encoded
    ]
    assert np.abs(np.subtract.outer(sure, stored)).min(1).max() < 1e-5


def test_int8_is_smaller_and_replaces_only_an_export(command, blend, tmp_path, traced_already):
    status, printed, _ = command("export", blend[0], "--out", "out", "--int8")
    assert status == 0 and "answers are the same" in printed
    small, whole = (each / "encoder-0.onnx" for each in (tmp_path / "out", blend[1]))
    assert b"MatMulInteger" in small.read_bytes() and b"MatMulInteger" not in whole.read_bytes()
    assert small.stat().st_size < whole.stat().st_size / 2
    model = Model(tmp_path / "out")
    texts = [f"{a} {b}" for a in ("sour", "nail", "apple") for b in ("zest", "anvil", "saw")]
    alone = [pytest.approx(model.predict([text])[0], abs=2e-6) for text in texts]
    assert model.predict(texts) == alone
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


def test_an_export_loses_nothing_that_a_user_edited(command, tmp_path):
    toy.fitted("tfidf-linear", "unused").save(tmp_path / "model")
    (tmp_path / "model/README.md").write_text("Ours.\n## Use\nAsk us first.")
    assert "only what --int8 does" in command("export", "model", "--out", "out", "--fast")[1]
    assert (tmp_path / "out/README.md").read_text() == "Ours.\n## Use\nAsk us first."
    write_json(tmp_path / "out/export.json", read_json(tmp_path / "out/export.json") | {"team": 1})
    before = checksums(tmp_path)
    assert "would delete 'export.json'" in command("export", "model", "--out", "out")[2]
    assert "would delete" in command("export", "model", "--out", ".")[2]
    assert checksums(tmp_path) == before


def test_the_working_folder_stays_the_same_folder(tmp_path, monkeypatch):
    (tmp_path / "out").mkdir()
    monkeypatch.chdir(tmp_path / "out")
    for _ in range(2):
        labelspace.export(toy.fitted("tfidf-linear", "unused"), ".")
        assert Model(".").predict(["sour zest"])[0]["prediction"] == "fruit > lemon"
