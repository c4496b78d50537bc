"""Pretrained encoders: which folders are accepted, and how texts reach them."""

import io
import os
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

import toy
import upstream
from labelspace import InputError
from labelspace.datasets.resources import REVISION_FILE, Resources
from labelspace.features.pretrained import open_pretrained, text_prefix
from labelspace.features.tokens import PiecesSpec, StatesSpec
from labelspace.features.words import WordsSpec
from labelspace.files import checksums, read_json, write_json


@pytest.fixture
def folder(encoder, tmp_path):
    """A copy of the tiny encoder, free to be changed."""
    return shutil.copytree(encoder, tmp_path / "encoder")


def fitted(encoder, folder, spec=StatesSpec, max_tokens=20, **settings):
    featurizer = spec(encoder=str(encoder), max_tokens=max_tokens, **settings).at(folder)
    featurizer.fit([], Resources(folder.parent))
    return featurizer


def change_config(folder, **changes):
    write_json(folder / "config.json", read_json(folder / "config.json") | changes)


def change_weights(folder, change):
    weights = change(load_file(folder / "model.safetensors"))
    save_file({name: each.clone() for name, each in weights.items()}, folder / "model.safetensors")


def without(part):
    return lambda weights: {name: each for name, each in weights.items() if part not in name}


def under(prefix):
    return lambda weights: {prefix + name: each for name, each in weights.items()}


def with_second_layer(weights):
    return weights | {name.replace("layer.0", "layer.1"): each for name, each in weights.items()}


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: change_weights(f, without("query.bias")), r"1 missing \('encoder.*query.bias"),
        (lambda f: change_weights(f, under("model.")), "21 missing"),
        (lambda f: change_config(f, num_hidden_layers=2), "16 missing"),
        (lambda f: change_config(f, intermediate_size=64), "3 of another shape"),
        (lambda f: change_weights(f, with_second_layer), "16 in extra layers"),
        (
            lambda f: change_weights(f, lambda w: under("bert.")(with_second_layer(w))),
            "16 in extra layers",
        ),
        (lambda f: (f / "model.safetensors").write_bytes(b"cut"), "cannot be opened"),
        (lambda f: (f / "tokenizer.json").unlink(), r"vocab\.txt"),
    ],
)
def test_an_encoder_whose_parts_do_not_fit_is_refused(folder, harm, message):
    harm(folder)
    with pytest.raises(InputError, match=f"(?s){folder}.*{message}"):
        open_pretrained(folder)


def test_a_task_head_and_a_missing_pooler_change_nothing(encoder, folder, tmp_path, caplog):
    head = {"classifier.weight": torch.ones(2, 32)}
    change_weights(folder, lambda weights: under("bert.")(without("pooler")(weights)) | head)
    original, one, other = (
        fitted(source, tmp_path / str(n)) for n, source in enumerate([encoder, folder, folder])
    )
    assert np.array_equal(one.transform(["apple"]).values, original.transform(["apple"]).values)
    assert checksums(one.folder) == checksums(other.folder)
    assert not caplog.text


def test_pickled_weights_and_a_plain_vocabulary_load_and_long_texts_are_cut(folder, tmp_path):
    """This is the layout of the LSCL paper's BERT."""
    model, tokenizer = open_pretrained(folder)
    vocabulary = tokenizer.get_vocab()
    old = tmp_path / "old"
    upstream.put(old / "vocab.txt", "\n".join(sorted(vocabulary, key=vocabulary.get)))
    shutil.copy(folder / "config.json", old)
    torch.save(model.state_dict(), old / "pytorch_model.bin")
    found = fitted(old, tmp_path / "f", max_tokens=9999).transform(["apple " * 2000, "apple"])
    assert (found.lengths.tolist(), found.values.dtype) == ([510, 3], "float16")


def test_a_t5_with_only_a_sentencepiece_tokenizer_gives_its_encoders_states(tmp_path):
    import sentencepiece
    from transformers import T5Config, T5Model

    proto = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(toy.corpus()[0]),
        model_writer=proto,
        vocab_size=40,
        **{"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "minloglevel": 2},
    )
    upstream.put(tmp_path / "t5/spiece.model", proto.getvalue())
    config = T5Config(vocab_size=140, d_model=8, d_kv=4, d_ff=8, num_layers=1, num_heads=2)
    model = T5Model(config).eval()
    model.save_pretrained(tmp_path / "t5")
    ids = sentencepiece.SentencePieceProcessor(model_proto=proto.getvalue()).encode("sour lemon")
    expected = model.encoder(torch.tensor([[*ids, 1]])).last_hidden_state[0].detach()
    states = fitted(tmp_path / "t5", tmp_path / "f").transform(["sour lemon"])
    np.testing.assert_allclose(states.values, expected, atol=5e-3)


@pytest.mark.parametrize(
    ("name", "prefix"),
    [
        ("intfloat--e5-small-v2@main", "query: "),
        ("intfloat--multilingual-e5-base", "query: "),
        ("models--intfloat--e5-large/snapshots/0123abc", "query: "),
        ("intfloat--multilingual-e5-large-instruct", ""),
        ("e5-base-trials/bert", ""),
        ("byte5-small", ""),
    ],
)
def test_e5_models_are_known_by_name(tmp_path, name, prefix):
    assert text_prefix(tmp_path / name) == prefix


def test_a_default_prompt_is_the_prefix(folder):
    settings = {"prompts": {"query": "find: ", "topic": "topic: "}, "default_prompt_name": None}
    write_json(folder / "config_sentence_transformers.json", settings)
    assert text_prefix(folder) == ""
    settings["default_prompt_name"] = "topic"
    write_json(folder / "config_sentence_transformers.json", settings)
    assert text_prefix(folder) == "topic: "


def test_the_prefix_reaches_the_network_alone_and_stays_with_the_featurizer(encoder, tmp_path):
    e5_folder = shutil.copytree(encoder, tmp_path / "e5-small")
    plain, e5 = (
        fitted(encoder, tmp_path / "plain"),
        fitted(e5_folder, tmp_path / "e5", max_tokens=3),
    )
    with_prefix = plain.transform(["query: apple"]).values
    assert np.array_equal(e5.spec.at(e5.folder).transform(["apple saw"]).values, with_prefix)
    assert np.array_equal(e5.states(["apple"], pooled=False).values, with_prefix)
    assert np.array_equal(e5.phrase_vectors(["apple"]), plain.phrase_vectors(["apple"]))
    table = fitted(e5_folder, tmp_path / "table", PiecesSpec, use_prefix=False)
    assert table.transform(["apple"]).lengths.tolist() == [3]

    (e5.folder / "metadata.json").unlink()  # As stored before there were prefixes.
    earlier = e5.spec.at(e5.folder).transform(["apple"])
    assert np.array_equal(earlier.values, plain.transform(["apple"]).values)


@pytest.mark.parametrize("commit", ["0123abc", None])
def test_featurizers_keep_the_commit_and_follow_the_umask(folder, tmp_path, commit):
    name = "owner/name@v1"
    fetched = shutil.copytree(folder, tmp_path / "encoders/owner--name@v1")
    if commit:
        write_json(fetched / REVISION_FILE, {"repository": "owner/name", "commit": commit})
    limits = {"max_words": 9, "vocabulary": 9, "min_count": 1}
    specs = [
        StatesSpec(encoder=name, max_tokens=9),
        WordsSpec(vectors=f"encoder:{name}", stopwords="none", **limits),
    ]
    previous = os.umask(0o027)
    try:
        for spec in specs:
            spec.at(tmp_path / spec.kind).fit(["apple saw"], Resources(tmp_path))
    finally:
        os.umask(previous)
    for spec in specs:
        assert spec.at(tmp_path / spec.kind).encoder_revisions == {name: commit}
        assert {path.stat().st_mode & 0o777 for path in (tmp_path / spec.kind).iterdir()} == {0o640}


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["apple 😀", "apple 😡", "apple 😡", "apple"],
            "in 75% of the training texts, such as '😡'",
        ),
        (["apple 😀", "apple 😡", *["lemon"] * 30], None),
        (["apple 😀", "apple"], None),  # One unknown symbol is told apart from its absence.
    ],
)
def test_characters_that_an_encoder_confuses_are_named(encoder, tmp_path, caplog, texts, expected):
    StatesSpec(encoder=str(encoder), max_tokens=20).at(tmp_path).fit(texts, Resources(tmp_path))
    assert expected in caplog.text if expected else not caplog.text
