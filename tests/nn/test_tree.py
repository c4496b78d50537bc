import math
from itertools import permutations

import pytest
import torch

from labelspace.nn import SampledTreeContrastiveLoss
from labelspace.nn.tree import Edges, absolute_cosine
from labelspace.nn.tree_convolution import TreeConvolution

PARENTS = torch.tensor([-1, -1, 0, 0, 1, 2])


def graph_layer(**options):
    return TreeConvolution(PARENTS, 4, 0, **{"prior": torch.rand(6)} | options).eval()


@pytest.mark.parametrize(
    "options", [{}, {"similarity": True}, {"gate": "sender", "bias": "neighbour"}]
)
def test_a_node_reaches_only_itself_its_parent_and_its_children(options):
    graph, v = graph_layer(**options), torch.rand(6, 3, 4)
    moved = v.clone()
    moved[2] += torch.rand(3, 4)
    assert (graph(v) != graph(moved)).flatten(1).any(1).nonzero()[:, 0].tolist() == [0, 2, 5]


def test_the_printed_form_gates_each_message_at_its_sender():
    graph, v = graph_layer(prior=None, gate="sender", bias="neighbour"), torch.rand(6, 1, 4)
    graph.bias.data.uniform_()
    gates, b = (v @ graph.gates).sigmoid(), graph.bias[0]
    expected = (
        (v[0] + b[2]) * gates[0, :, 1]
        + (v[5] + b[2]) * gates[5, :, 0]
        + (v[2] + b[2]) * gates[2, :, 2]
    )
    torch.testing.assert_close(graph(v)[2], expected)


def test_similarities_are_absolute_cosines_of_each_text():
    graph, v = graph_layer(similarity=True), torch.randn(6, 3, 4)
    found = graph.edge_similarity(v)[..., 0]
    torch.testing.assert_close(found, torch.cosine_similarity(v[PARENTS[2:]], v[2:], -1).abs())
    assert found[0, 0] != found[0, 1]
    v[2] *= -3
    torch.testing.assert_close(graph.edge_similarity(v)[..., 0], found)


def test_orthogonal_neighbours_pass_only_the_bias():
    graph = TreeConvolution(torch.tensor([-1, 0]), 2, 0, None, similarity=True)
    graph.bias.data.fill_(0.3)
    graph.gates.data.zero_()
    v = torch.eye(2)[:, None]
    torch.testing.assert_close(graph(v), v / 2 + 0.3)


def test_the_recursive_penalty_and_its_gradient():
    rows = torch.randn(6, 3, dtype=torch.float64, requires_grad=True)
    found, expected = (
        Edges(PARENTS).penalty(rows),
        (rows[2:] - rows[PARENTS[2:]]).square().sum() / 2,
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * each, rows) for each in (found, expected)))
    assert Edges(PARENTS).penalty(rows[[0, 1, 0, 0, 1, 0]]) == 0


def test_samples_approach_the_full_enumeration():
    loss, h = SampledTreeContrastiveLoss(PARENTS), torch.randn(6, 1, 4)
    assert all(1 / math.e <= loss(h) <= math.e for _ in range(20))
    terms = [
        torch.stack(
            [
                (absolute_cosine(h[p], h[q]) - absolute_cosine(h[p], c)).exp()
                for c in h[p == PARENTS]
            ]
        ).mean()
        for p, q in permutations([0, 1])
    ]
    assert loss(h.expand(6, 20_000, 4)) / 20_000 == pytest.approx(sum(terms).item() / 2, rel=0.02)


def test_a_step_draws_children_in_and_pushes_parents_apart():
    h = torch.rand(4, 1, 4, requires_grad=True)
    SampledTreeContrastiveLoss(torch.tensor([-1, -1, 0, 1]))(h.expand(4, 200, 4)).backward()
    after = h - 1e-4 * h.grad
    assert absolute_cosine(after[:2], after[2:]).sum() > absolute_cosine(h[:2], h[2:]).sum()
    assert absolute_cosine(after[0], after[1]) < absolute_cosine(h[0], h[1])
