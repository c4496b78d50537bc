"""Each flat method has the mechanism that defines it."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import toy
from labelspace.data.ragged import Ragged
from labelspace.features.text_graph import word_edges
from labelspace.methods.imbalanced.setconv import SetNetwork, draw_episodes

RNG = np.random.default_rng


def test_hlscl_moves_its_anchors_on_the_manifold_alone(encoder):
    _, [(stage, before, after)] = toy.stages(
        "hlscl", encoder, lambda s: s.module.head.anchors.clone(), epochs=2
    )
    adam, riemannian = stage.optimizers
    anchors = stage.module.head.anchors
    assert all(p is not anchors for group in adam.param_groups for p in group["params"])
    assert (type(riemannian).__name__, riemannian.param_groups[0]["params"]) == (
        "RiemannianSGD",
        [anchors],
    )
    assert not torch.equal(before, after)
    torch.testing.assert_close(after[:, 0] ** 2 - after[:, 1:].square().sum(1), after.new_ones(4))


@pytest.mark.parametrize(
    ("backbone", "trained"), [("frozen", set()), ("table", {"table"}), ("finetune", {"network"})]
)
def test_the_backbone_setting_decides_what_is_trained(encoder, backbone, trained):
    _, [(_, before, after)] = toy.stages(
        "elscl",
        encoder,
        lambda s: toy.weights(s.module.encoder.backbone),
        backbone=backbone,
        epochs=1,
    )
    assert {
        name.split(".")[0] for name in before if not torch.equal(before[name], after[name])
    } == trained


def test_lscl_w_is_elscl_with_two_classes_and_says_so(encoder, caplog):
    data = toy.corpus(sizes=(30, 10))
    one, other = (
        toy.fitted(n, encoder, data=data, epochs=2, tuned=False).predict_proba(data[0])
        for n in ("lscl-w", "elscl")
    )
    np.testing.assert_allclose(one, other, atol=1e-3)
    assert "exactly elscl" in caplog.text


def test_a_sets_vector_ignores_order_and_repeats_but_not_the_anchor():
    network, x = SetNetwork(8, 32), torch.randn(5, 8)
    whole = network.encode(x, torch.ones(1, 5))
    torch.testing.assert_close(network.encode(x.flip(0).repeat(2, 1), torch.ones(1, 10)), whole)
    network.anchor += 1
    assert not torch.allclose(network.encode(x, torch.ones(1, 5)), whole)


def test_every_episode_has_one_query_per_side_however_skewed():
    inside = np.arange(1000) == 7
    for rows in draw_episodes(inside, 64, 20, RNG(0)):
        assert (len(set(rows)), inside[rows[:2]].tolist()) == (64, [False, True])


@pytest.mark.parametrize(("sizes", "networks"), [((40, 12), 1), ((30, 12, 12), 3)])
def test_setconv_anchors_on_the_smaller_side(encoder, sizes, networks):
    _, seen = toy.stages("setconv", encoder, data=toy.corpus(sizes=sizes), epochs=1)
    assert len(seen) == networks
    stage = seen[-1][0]
    rare = stage.examples.inputs["states"].values[
        stage.examples.classes == (1 if networks == 1 else 2)
    ]
    np.testing.assert_allclose(stage.module.anchor.cpu(), rare.astype(float).mean(0), atol=1e-4)


def test_gile_scores_a_label_from_its_description_alone(encoder):
    model, _ = toy.inside(toy.fitted("gile", encoder, epochs=1), *toy.corpus())
    fewer, _ = toy.untrained("gile", encoder, data=toy.corpus(sizes=(9, 9)))
    assert len({sum(p.numel() for p in each.parameters()) for each in (model, fewer)}) == 1
    head, x = model.head.cpu(), torch.randn(3, 16)
    scores = head(x)
    head.descriptions = torch.cat([head.descriptions[[2, 0]], torch.randn(1, 32)])
    torch.testing.assert_close(head(x)[:, :2], scores[:, [2, 0]])


def test_gile_tells_apart_labels_that_read_alike(encoder, caplog):
    texts, labels = toy.corpus(sizes=(40, 40))
    labels = ["Apple" if label == "lemon" else label for label in labels]
    assert toy.fitted("gile", encoder, data=(texts, labels)).score(texts, labels) > 0.9
    assert "'Apple', 'apple' alike" in caplog.text


@pytest.mark.parametrize("share", [0.0, 0.7])
def test_bertgcn_passes_messages_between_texts_that_share_a_word(encoder, share):
    model, examples = toy.untrained("bertgcn", encoder, graph_share=share)
    batch, states = toy.batch_of(model, examples, [0]), examples.inputs["states"]
    neighbour = next(
        r
        for r in range(1, 99)
        if set(examples.inputs["words"][r]) & set(examples.inputs["words"][0])
    )
    model.build_graph(examples)
    before, model.standardise.fit = (
        model.probabilities(batch),
        lambda v: model.standardise(torch.tensor(v, device=model.device)),
    )
    states[neighbour][0] += 5
    model.build_graph(examples)
    assert torch.allclose(before, model.probabilities(batch), atol=1e-6) == (share == 0)
    assert torch.allclose(before, model.linear_logits(batch).softmax(-1)) == (share == 0)


def test_bertgcn_equals_two_convolutions_over_the_whole_graph(encoder):
    model, examples = toy.untrained("bertgcn", encoder)
    model.cpu().build_graph(examples)
    texts, size, words = examples.inputs["words"], len(examples), len(model.idf)
    edges = (
        torch.tensor(np.stack([np.bincount(texts[row], minlength=words) for row in range(size)]))
        * model.idf
    )
    graph = torch.eye(size + words)
    graph[:size, size:], graph[size:, :size] = edges, edges.T
    graph[size:, size:] += torch.tensor(word_edges(texts, words, 10**6).toarray())
    graph /= (graph.sum(0) * graph.sum(1, keepdim=True)).sqrt()
    batch = toy.batch_of(model, examples)
    x = F.pad(model.standardise(batch["states"].values[:, 0]), (0, 0, 0, words))
    expected = model.second(graph @ F.elu(model.first(graph @ x)))[:size]
    torch.testing.assert_close(model.graph_logits(batch), expected, atol=1e-4, rtol=1e-3)


def test_word_edges_are_positive_pmi_and_capped():
    texts = Ragged.of_ids([[2, 3], [2, 3], [4, 5], [2, 6], [6]])
    assert word_edges(texts, 7, 10)[2, 3] == pytest.approx(np.log(2 * 5 / (3 * 2)))
    assert word_edges(texts, 7, 10)[2, 6] == 0
    assert sorted(word_edges(texts, 7, 1).nonzero()[0]) == [4, 5]


@pytest.mark.parametrize("name", ["scl", "kcl"])
def test_the_probe_trains_after_the_encoder_and_leaves_it_alone(encoder, name):
    models = []

    def observe(stage):
        models.append(stage.module)
        return toy.weights(models[0])

    _, [(_, first, second), (_, _, third)] = toy.stages(name, encoder, observe, epochs=2)
    assert toy.same(first, second, "head") and not toy.same(first, second, "encoder")
    assert toy.same(second, third, "encoder") and not toy.same(second, third, "head")


@pytest.mark.parametrize("probe", ["balanced", "mean"])
def test_the_other_probes_learn(encoder, probe):
    assert toy.fitted("scl", encoder, probe=probe, epochs=5).score(*toy.corpus(seed=1)) > 0.9


def test_two_views_of_a_text_differ(encoder):
    model, examples = toy.untrained("scl", encoder, dropout=0.5)
    assert not torch.equal(*model.train().encoder(toy.batch_of(model, examples, [0]), views=2))


def test_kcl_draws_k_references_of_every_class_for_each_batch(encoder):
    model, examples = toy.untrained("kcl", encoder, data=toy.corpus(sizes=(200, 3)))
    for rows in model.batches(examples, RNG(0)):
        assert examples.classes[rows[-10:]].tolist() == [0] * 5 + [1] * 5


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("ce", lambda z, y, n: F.cross_entropy(z, y)),
        ("weighted-ce", lambda z, y, n: F.cross_entropy(z, y, 1 / n)),
        ("class-balanced", lambda z, y, n: F.cross_entropy(z, y, 1 / (1 - 0.999**n))),
        ("logit-adjusted", lambda z, y, n: F.cross_entropy(z + n.log(), y)),
        ("focal", lambda z, y, n: F.nll_loss((1 - z.softmax(1)) ** 2 * z.log_softmax(1), y)),
    ],
)
def test_long_tail_losses(encoder, name, expected):
    model, examples = toy.untrained(name, encoder)
    batch = toy.batch_of(model.cpu(), examples)
    torch.testing.assert_close(
        model.loss(batch),
        expected(model(batch), batch.classes, model.task.frequencies),
        atol=1e-4,
        rtol=1e-4,
    )


def test_oversampling_evens_out_an_epoch(encoder):
    model, examples = toy.untrained("oversampled", encoder, data=toy.corpus(sizes=(570, 30)))
    drawn = examples.classes[np.concatenate(model.batches(examples, RNG(0)))]
    assert (len(drawn), drawn.mean()) == (600, pytest.approx(0.5, abs=0.06))


def test_ldam_weights_start_at_the_switch_and_patience_waits_for_it(encoder):
    classifier, [(stage, _, _)] = toy.stages("ldam-drw", encoder, epochs=5, patience=1)
    model, examples = toy.inside(classifier, *toy.corpus(seed=1))
    batch = replace(
        toy.batch_of(model, examples), targets=toy.batch_of(model, examples).targets.roll(1, 0)
    )
    early, last_plain, weighted = (model.loss(replace(batch, epoch=epoch)) for epoch in (0, 3, 4))
    assert early == last_plain != weighted
    assert model(batch).abs().max() <= 1 + 1e-6
    assert not stage.is_finished([{"valid_macro_f1": 0.5, "valid_micro_f1": 0.5}] * 4)


@pytest.mark.parametrize("seed", range(4))
def test_scl_learns_in_two_dimensions(encoder, seed):
    data = toy.corpus(sizes=(60, 20))
    model = toy.fitted("scl", encoder, data=data, seed=seed, dimensions=2, probe="mean")
    assert model.score(*toy.corpus(sizes=(20, 20), seed=1)) >= 0.9
