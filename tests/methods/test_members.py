"""What the default recipe's members add to the controls."""

import numpy as np
import pytest
import torch
from scipy import sparse

import toy
from labelspace import TextClassifier
from labelspace.automl.fit import fit_best, fit_methods, with_members
from labelspace.data.corpus import Corpus
from labelspace.data.taxonomy import Taxonomy
from labelspace.data.train_sample import train_sample
from labelspace.features import transformer
from labelspace.features.tokens import States, StatesSpec
from labelspace.methods.general.nb_svm import Choice
from labelspace.model.inputs import FeatureStore
from labelspace.training.batches import Examples

KINDS = ["flat", "multilabel", "tree", "multipath"]


def corpus(sizes, descriptions=None):
    texts, labels = toy.corpus("tree", sizes)
    paths = [[tuple(label.split(" > "))] for label in labels]
    tree = Taxonomy.of([tuple(name.split(" > ")) for name in toy.TOPICS], False, descriptions)
    return Corpus.of(texts, paths, tree)


def halves(whole):
    return whole.take(np.arange(0, len(whole), 2)), whole.take(np.arange(1, len(whole), 2))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["nb-svm", "word-cnn"])
def test_learns_every_kind_of_corpus(encoder, name, kind):
    assert toy.fitted(name, encoder, kind).score(*toy.corpus(kind, seed=1)) > 0.85


def test_nb_svm_scales_each_term_by_its_log_count_ratio(encoder):
    model = toy.fitted("nb-svm", encoder, smoothing=1)._predictor.model
    x = sparse.csr_matrix([[1.0, 1, 0], [1, 1, 0], [0, 1, 1], [0, 1, 0]])
    y = np.array([True, True, False, False])
    train = Examples({}, sparse.csr_array(y[:, None]))
    scales = model.term_scales(train, x, Choice(True, False, 1, power=1))(y)
    np.testing.assert_allclose(scales / scales[0], [1, 0, np.log(3) / np.log(5)])
    assert x.multiply(scales).power(2).sum(1).mean() == pytest.approx(1)


def test_nb_svm_finds_the_one_telling_word_in_a_long_text():
    rng, words = np.random.default_rng(0), [f"w{number}" for number in range(300)]
    labels = rng.choice(["apple", "lemon", "saw"], 400)
    texts = [" ".join([*rng.choice(words, 150), label[::-1]]) for label in labels]
    plain, scaled = (
        TextClassifier(name, settings={"pairs": [False]}).fit(texts[:60], labels[:60])
        for name in ("tfidf-linear", "nb-svm")
    )
    assert scaled.score(texts[60:], labels[60:]) > plain.score(texts[60:], labels[60:]) + 0.1


def test_nb_svm_passes_a_parents_evidence_to_its_children(encoder):
    def weight_of_cider_for_lemons(inherit):
        fixed = {"balanced": [False], "power": [1.0], "inherit": inherit}
        classifier = toy.fitted("nb-svm", encoder, "tree", **fixed)
        model = classifier._predictor.model
        cider = model.task.featurizers["ngrams"].word_ids["cider"]
        return model.weights[cider, model.task.taxonomy.find("lemon")]

    assert weight_of_cider_for_lemons(1) > weight_of_cider_for_lemons(0)


@pytest.mark.parametrize("name", ["nb-svm", "word-cnn", "embedding-linear"])
def test_a_description_teaches_its_label(encoder, tmp_path, name):
    described = "heavy green heavy green"
    train, valid = halves(corpus((20, 20, 20, 6), {"tool > saw": described}))
    found = []
    for label_texts in (False, True):
        given = toy.small(name, label_texts=label_texts)
        methods = with_members(name, given, {"encoder": str(encoder), "calibrate": False})
        model = fit_best(methods, train, valid, tmp_path / str(label_texts), keep=name)
        found.append(model.scores([described])[0, train.taxonomy.find("saw")])
    assert found[1] > 1.5 * found[0]


def test_word_cnn_reads_the_last_words_of_a_long_text_and_shares_weights_along_the_tree(encoder):
    classifier = toy.fitted("word-cnn", encoder, "tree")
    texts = ["old thing " * 1000 + ending for ending in ("sour lemon zest", "nail anvil hammer")]
    assert list(classifier.predict(texts)) == ["fruit > lemon", "tool > hammer"]
    model = classifier._predictor.model
    fruit, lemon = map(model.task.taxonomy.find, ("fruit", "lemon"))
    offsets = model.offsets.weight
    torch.testing.assert_close(model.output_layer()[0][lemon], offsets[lemon] + offsets[fruit])


@pytest.fixture(scope="module")
def deep_encoder(encoder, tmp_path_factory):
    from transformers import AutoConfig, AutoModel, AutoTokenizer

    folder = tmp_path_factory.mktemp("deep")
    AutoModel.from_config(AutoConfig.from_pretrained(encoder, num_hidden_layers=3)).save_pretrained(
        folder
    )
    AutoTokenizer.from_pretrained(encoder).save_pretrained(folder)
    return folder


def test_inner_layers_change_the_tokens_and_keep_the_sentence_vector(deep_encoder, tmp_path):
    store, texts = FeatureStore(tmp_path), ["sour green apple", "a saw"]

    def states(name, **settings):
        spec = StatesSpec(encoder=str(deep_encoder), max_tokens=32, **settings)
        return store.fit_transform(spec, tmp_path / name, texts, texts)[0][0].astype(np.float32)

    plain, richer = states("plain"), states("richer", inner_layers=True)
    assert np.abs(plain - richer).mean() > 0.1
    np.testing.assert_allclose(plain.mean(0), richer.mean(0), atol=5e-3)
    stock = transformer.TokenStates(transformer.load_network(tmp_path / "richer").eval(), True)
    ids = transformer.load_tokenizer(tmp_path / "richer").encode(texts[0]).ids
    np.testing.assert_allclose(stock(torch.tensor([ids]))[0].detach(), richer, atol=1e-2)


def test_finetune_can_keep_only_the_first_layers(deep_encoder):
    classifier = toy.fitted("finetune", deep_encoder, "flat", layers=2)
    assert len(classifier._predictor.model.backbone.network.encoder.layer) == 2
    assert classifier.score(*toy.corpus(seed=1)) > 0.85


@pytest.mark.parametrize(("new_label", "expected"), [(False, 30), (True, 70)])
def test_a_member_that_is_trained_once_still_learns_a_new_label(
    encoder, tmp_path, new_label, expected
):
    whole = corpus((20, 20, 20, 10 * new_label))
    is_saw = whole.labels[:, [whole.taxonomy.find("saw")]].toarray().ravel()
    learnt = np.flatnonzero(~is_saw)[::2]
    train, valid = whole.take(learnt), whole.take(np.setdiff1d(np.arange(len(whole)), learnt))
    defaults = {"encoder": str(encoder), "epochs": 1, "refit": False}
    methods = with_members("ensemble", {"members": ["nb-svm", "finetune"]}, defaults)
    model = fit_best(methods, train, valid, tmp_path / "model", keep="ensemble")
    assert [member.model.task.texts for member in model.members] == [len(whole), expected]


def test_a_sample_keeps_rare_labels_and_gains_only_new_texts():
    whole = corpus((2000, 1000, 30, 4))
    sample = train_sample(whole, 0.1)
    counts = whole.taxonomy.specific(sample.labels).sum(0)[2:]
    assert counts[2:].tolist() == [10, 4] and 250 < counts[:2].sum() < 350
    half, _ = halves(whole)
    assert set(sample.texts) & set(half.texts) <= set(train_sample(half, 0.1).texts)


def test_a_sampled_member_encodes_only_its_sample(encoder, tmp_path, monkeypatch):
    encoded, transform = set(), States.transform

    def watched(states, texts):
        encoded.update(texts)
        return transform(states, texts)

    monkeypatch.setattr(States, "transform", watched)
    train, valid = halves(corpus((200,) * 4))
    defaults = {"encoder": str(encoder), "train_share": 0.2}
    methods = with_members("ensemble", {"members": ["nb-svm", "embedding-linear"]}, defaults)
    results = fit_methods(methods, train, valid, FeatureStore(tmp_path))
    sample = train_sample(train, 0.2)
    assert encoded == {*sample.texts, *valid.texts} and len(sample) < len(train) / 3
    learnt = [each.predictor.model.task.texts for each in results.values()]
    assert learnt == [len(train), len(sample), len(train)]
    assert results["embedding-linear"].macro_f1 > 0.8


def test_on_few_texts_a_blend_favours_rare_classes(encoder):
    settings = {"members": ["tfidf-linear", "nb-svm"]}
    small, large = (
        TextClassifier("ensemble", settings=settings, refit=False).fit(*toy.corpus(sizes=sizes))
        for sizes in ((300, 100, 30, 10), (900, 300, 90, 30))
    )
    assert (small._predictor.decision.rarity, large._predictor.decision.rarity) == (0.5, 0)
