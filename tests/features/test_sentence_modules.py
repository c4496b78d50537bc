"""A sentence-transformers encoder gives the vectors of its own modules, or is refused by name."""

import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch.nn import functional as F

import labelspace
import toy
from labelspace import InputError
from labelspace.datasets import hub
from labelspace.datasets.resources import REVISION_FILE, Resources
from labelspace.datasets.transfer import DownloadError
from labelspace.features.tokens import PiecesSpec, StatesSpec
from labelspace.files import write_json
from labelspace.nn.pooling import pool

TEXTS = ["apple", "sour lemon zest", "old saw " * 20]
POOLED = {
    "mean": lambda x: x.mean(0),
    "cls": lambda x: x[0],
    "max": lambda x: x.amax(0),
    "lasttoken": lambda x: x[-1],
    "weightedmean": lambda x: 2 * torch.arange(1.0, len(x) + 1) @ x / (len(x) * (len(x) + 1)),
    "mean_sqrt_len_tokens": lambda x: x.sum(0) / len(x) ** 0.5,
}
WEIGHT = torch.randn(12, 32, generator=torch.Generator().manual_seed(0))
DENSE = {"in_features": 32, "out_features": 12, "bias": False}


def declare(encoder, folder, *modules, **settings):
    """Copy the encoder, and give it these modules after its transformer, each with its config."""
    shutil.copytree(encoder, folder)
    listed = [{"path": "", "type": "sentence_transformers.models.Transformer"}]
    for number, (kind, config) in enumerate(modules, 1):
        listed.append({"path": f"{number}_{kind}", "type": f"sentence_transformers.models.{kind}"})
        write_json(folder / f"{number}_{kind}/config.json", config)
        if kind == "Dense":
            save_file({"linear.weight": WEIGHT}, folder / f"{number}_{kind}/model.safetensors")
    write_json(folder / "modules.json", listed)
    write_json(folder / "sentence_bert_config.json", settings)
    return folder


def fitted(source, folder, spec=StatesSpec, max_tokens=600, **settings):
    spec = spec(encoder=str(source), max_tokens=max_tokens, **settings)
    spec.at(folder).fit([], Resources(folder))
    return spec.at(folder)


@pytest.mark.parametrize("mode", POOLED)
def test_pooling_ignores_padding(mode):
    x, lengths = torch.randn(3, 5, 4), [5, 1, 3]
    mask = torch.arange(5) < torch.tensor(lengths)[:, None]
    expected = [POOLED[mode](each[:length]) for each, length in zip(x, lengths, strict=True)]
    torch.testing.assert_close(pool(x, mask, mode), torch.stack(expected))


@pytest.mark.parametrize(
    ("mode", "config", "pooled"),
    [
        ("cls", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, True),
        ("cls", {"pooling_mode": "cls"}, False),
        ("mean", {"pooling_mode_mean_tokens": True}, False),
        ("weightedmean", {"pooling_mode": ["weightedmean"]}, True),
    ],
)
def test_vectors_follow_the_modules_and_the_length(encoder, tmp_path, mode, config, pooled):
    modules = ("Pooling", config), ("Normalize", {}), ("Dense", DENSE), ("Normalize", {})
    source = declare(encoder, tmp_path / "source", *modules, max_seq_length=16)
    tokens = fitted(encoder, tmp_path / "plain", max_tokens=16).transform(TEXTS)
    inputs = torch.stack([POOLED[mode](torch.tensor(tokens[row]).float()) for row in range(3)])
    expected = F.normalize((F.normalize(inputs) @ WEIGHT.T).tanh())
    own = fitted(source, tmp_path / "own", pooled=pooled)
    np.testing.assert_allclose(own.sentence_vectors(own.transform(TEXTS)), expected, atol=2e-3)


def test_the_declared_length_holds_for_a_frozen_encoder_only(encoder, tmp_path):
    short = declare(encoder, tmp_path / "short", ("Pooling", {}), max_seq_length=16)
    assert fitted(short, tmp_path / "a", PiecesSpec).transform(TEXTS).lengths[-1] == 42
    full = declare(encoder, tmp_path / "full", ("Pooling", {}), max_seq_length=512)
    assert fitted(full, tmp_path / "b").transform(["saw " * 999]).lengths[0] == 512


@pytest.mark.parametrize(
    ("modules", "message"),
    [
        ([("Pooling", {}), ("LayerNorm", {})], "the module 'LayerNorm'"),
        ([("Dense", DENSE)], "Transformer, Dense"),
        ([("Pooling", {"pooling_mode": ["cls", "max"]})], r"cls \+ max"),
        ([("Pooling", {}), ("Dense", DENSE | {"activation_function": "my.Tanh"})], "my.Tanh"),
        ([("Pooling", {}), ("Dense", DENSE | {"use_residual": True})], "use_residual"),
        ([("Pooling", {}), ("Dense", DENSE | {"bias": True})], "cannot be read.*linear.bias"),
        ([("Pooling", {}), ("Dense", DENSE), ("Dense", DENSE)], "do not fit its width"),
    ],
)
def test_other_modules_are_refused_by_name(encoder, tmp_path, modules, message):
    with pytest.raises(InputError, match=message):
        fitted(declare(encoder, tmp_path / "source", *modules), tmp_path / "f")


@pytest.mark.parametrize("name", ["embedding-linear", "tree-anchors"])
def test_a_model_keeps_its_encoders_modules(encoder, tmp_path, name):
    source = declare(
        encoder, tmp_path / "source", ("Pooling", {"pooling_mode": "max"}), ("Dense", DENSE)
    )
    model, (texts, labels) = toy.fitted(name, source, zero_shot=True), toy.corpus("tree", seed=1)
    model.save(tmp_path / "model")
    shutil.rmtree(source)
    assert model.score(texts, labels) > 0.7
    loaded = labelspace.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.predict_proba(texts), model.predict_proba(texts))


def test_a_download_without_its_modules_is_completed_or_refused(encoder, tmp_path, monkeypatch):
    upstream = declare(encoder, tmp_path / "hub", ("Pooling", {"pooling_mode": "cls"}))
    old = shutil.copytree(encoder, tmp_path / "old")
    write_json(old / "config_sentence_transformers.json", {})
    write_json(old / REVISION_FILE, {"repository": "owner/name", "commit": "0123"})

    def offline(*_):
        raise DownloadError("no network")

    monkeypatch.setattr(hub, "_needed_files", offline)
    with pytest.raises(InputError, match="how owner/name pools its tokens"):
        fitted(old, tmp_path / "a")
    monkeypatch.setattr(hub, "_needed_files", lambda *_: ["modules.json", "1_Pooling/config.json"])
    monkeypatch.setattr(hub, "_download", lambda filename, **_: upstream / filename)
    assert fitted(old, tmp_path / "b").metadata.pooling == "cls"
    monkeypatch.setattr(hub, "_needed_files", offline)
    assert fitted(old, tmp_path / "c").metadata.pooling == "cls"


@pytest.mark.parametrize("mode", ["mean", "cls"])
def test_windows_read_a_long_text_as_its_parts(encoder, tmp_path, mode):
    source = declare(
        encoder, tmp_path / "e5-small", ("Pooling", {"pooling_mode": mode}), max_seq_length=14
    )
    parts = ["apple cider old new good", "sour lemon good zest", "saw blade timber nail"]
    texts = [" ".join(parts), "apple"]  # The prefix has 6 pieces, so 6 words fit.
    cut = fitted(source, tmp_path / "cut")
    whole = fitted(source, tmp_path / "whole", max_tokens=17, windows=True)
    pooled = fitted(source, tmp_path / "pooled", max_tokens=17, windows=True, pooled=True)
    assert cut.transform(texts).lengths.tolist() == [14, 9]
    windows, found = cut.transform(parts), whole.transform(texts)
    np.testing.assert_allclose(found[0][1:], windows.values[1:], atol=2e-3)
    np.testing.assert_array_equal(found[1], cut.transform(["apple"]).values)
    summary = windows.values[windows.offsets[:-1]] if mode == "cls" else windows.values
    expected = F.normalize(torch.tensor(summary).float().mean(0), dim=0)
    for each in (whole, pooled):
        vector = each.sentence_vectors(each.transform(texts))[0]
        np.testing.assert_allclose(vector, expected, atol=2e-3)
