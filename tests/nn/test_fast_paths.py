"""The fast paths give the outputs and gradients of the plain equations."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional as F

import toy
from benchmarks import plain
from labelspace.nn import onednn
from labelspace.nn.dropout import AttentionDropout, Dropout
from labelspace.nn.encoders import Convolutions
from labelspace.nn.recurrent import BiGRU, length_mask


def gradients(loss, model):
    return torch.autograd.grad(loss, [p for p in model.parameters() if p.requires_grad])


@given(st.lists(st.integers(1, 7), min_size=1, max_size=4))
def test_the_gru_equals_a_packed_one(lengths):
    torch.manual_seed(0)
    gru, x = BiGRU(3, 4), torch.randn(len(lengths), 8, 3, requires_grad=True)
    weights, found = torch.randn(len(lengths), 8, 8), []
    for gru.fast_path in (True, False):
        states = gru(x, torch.tensor(lengths))
        found.append(
            (states, *torch.autograd.grad((states * weights).sum(), [x, *gru.parameters()]))
        )
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("rate", [0.05, 0.5])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    dropped = Dropout(rate)(torch.ones(401, 501))
    assert (dropped == 0).float().mean() == pytest.approx(rate, abs=0.005)
    assert dropped.unique().tolist() == pytest.approx([0, 1 / (1 - rate)])


@pytest.mark.parametrize("mask", [None, torch.arange(5) < 3, -torch.arange(5.0)])
def test_attention_with_cheap_dropout_has_the_stock_mean(mask):
    q, k, v = torch.randn(3, 1, 2, 5, 4).expand(3, 4000, 2, 5, 4)
    mask = None if mask is None else mask.expand(5, 5)
    with AttentionDropout():
        found = F.scaled_dot_product_attention(q, k, v, attn_mask=mask, dropout_p=0.2)
    expected = F.scaled_dot_product_attention(q[0], k[0], v[0], mask)
    torch.testing.assert_close(found.mean(0), expected, atol=0.05, rtol=0)
    assert found.std(0).min() > 0


@pytest.mark.parametrize("name", ["hiagm-tp", "hiagm-la", "hcl-mtc"])
def test_the_graph_layer_infers_as_it_trains(encoder, name):
    model, examples = toy.untrained(name, encoder)
    for parameter in model.cpu().graph.parameters():
        parameter.data.normal_()
    batch = toy.batch_of(model, examples)
    expected = model(batch)
    with torch.no_grad():
        torch.testing.assert_close(model(batch), expected, atol=1e-4, rtol=1e-4)


@given(st.lists(st.integers(1, 7), min_size=1, max_size=4), st.booleans())
def test_the_sparse_gradient_of_max_pooling_equals_autograds(lengths, padded):
    torch.manual_seed(0)
    layer, lengths = Convolutions(3, 5, (1, 2, 3, 4), padded), torch.tensor(lengths)
    x = torch.randn(len(lengths), max(lengths), 3) * length_mask(lengths, max(lengths))[..., None]
    weights, found = torch.randn(len(lengths), layer.width), []
    for layer.fast_path in (True, False):
        pooled = layer(x.requires_grad_(), lengths)
        found.append(
            (pooled, *torch.autograd.grad((pooled * weights).sum(), [x, *layer.parameters()]))
        )
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("bf16", [False, True])
def test_hcl_mtc_equals_the_plain_equations(encoder, bf16):
    model, examples = toy.untrained(
        "hcl-mtc", encoder, contrastive=0.01, recursive=0.01, node_size=700
    )
    model.cpu().graph.bias.data.normal_()
    batch = toy.batch_of(model, examples, range(16))
    torch.manual_seed(1)
    with torch.autocast("cpu", enabled=bf16):
        logits, ours = model(batch).float(), sum(model.loss(batch).values())
    torch.manual_seed(1)
    theirs, tolerance = (
        plain.hcl_mtc_loss(model, *batch["words"], batch.targets),
        0.03 if bf16 else 1e-4,
    )
    torch.testing.assert_close(
        logits, plain.hcl_mtc(model, *batch["words"])[0], atol=tolerance, rtol=tolerance
    )
    assert ours.item() == pytest.approx(theirs.item(), rel=tolerance)
    for found, expected in zip(gradients(ours, model), gradients(theirs, model), strict=True):
        assert (found - expected).norm() <= 8 * tolerance * expected.norm()


def test_elscl_equals_the_plain_equations(encoder):
    model, examples = toy.untrained("elscl", encoder)
    batch = toy.batch_of(model, examples)
    ours, theirs = model(batch), plain.elscl(model, batch["states"].values, batch["states"].mask)
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(
        gradients(ours.mean(), model), gradients(theirs.mean(), model), atol=1e-5, rtol=1e-3
    )


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("enabled", [True, False])
@torch.no_grad()
def test_large_linear_layers_go_to_onednn_only_where_it_is_enabled(monkeypatch, enabled):
    monkeypatch.setattr(onednn, "ENABLED", enabled)
    layer, x = torch.nn.Linear(256, 256), torch.randn(4, 32, 256)
    with torch.profiler.profile() as profile, onednn.onednn_linear(True):
        found = layer(x)
    assert any("mkldnn_linear" in event.name for event in profile.events()) == enabled
    torch.testing.assert_close(found, layer(x), atol=1e-5, rtol=1e-4)
