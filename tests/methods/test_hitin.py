"""HiTIN's coding tree and network, and the released form of HCL-MTC."""

import math

import pytest
import torch

import toy
from labelspace.nn.coding_tree import label_groups
from labelspace.nn.tree import Edges

CHAINS = [-1, -1, 0, 0, 2, 2, 3, 3, 4, 6]
"""A branch that forks twice, and a top-level label without children."""


def entropy(parents, groups):
    edges = [(child, parent) for child, parent in enumerate(parents) if parent >= 0]
    ends, total = [end for edge in edges for end in edge], 0
    for group in {groups[end] for end in ends}:
        inside = [end for end in ends if groups[end] == group]
        leaving = sum((groups[a] == group) != (groups[b] == group) for a, b in edges)
        total -= leaving * math.log2(len(inside) / len(ends))
        total -= sum(math.log2(inside.count(end) / len(inside)) for end in inside)
    return total / len(ends)


def test_the_groups_are_connected_and_lower_the_structural_entropy():
    groups = label_groups(CHAINS)
    tops = [node for node, up in enumerate(CHAINS) if up < 0 or groups[up] != groups[node]]
    assert len(tops) == len(set(groups)) and groups.count(groups[1]) == 1
    by_branch, alone = [0, 1, *[0] * 8], list(range(10))
    assert entropy(CHAINS, groups) < 0.8 * min(entropy(CHAINS, by_branch), entropy(CHAINS, alone))


@pytest.mark.parametrize("parents", [[-1, -1], [-1, 0], [-1, 0, 0], [-1, 0, 1, 2]])
def test_the_smallest_trees_have_groups(parents):
    groups = label_groups(parents)
    assert len(groups) == len(parents) and set(groups) == set(range(max(groups) + 1))


def test_hitin_sees_only_the_sum_of_each_group(encoder):
    model = toy.untrained("hitin", encoder)[0].cpu()
    assert model.groups.tolist() == [0, 1, 0, 0, 1, 1]
    leaves = torch.randn(3, 6, model.settings.node_size)
    before = model.levels(leaves)
    torch.testing.assert_close(model.levels(leaves[:, [2, 1, 3, 0, 4, 5]]), before)
    across = model.levels(leaves[:, [1, 0, 2, 3, 4, 5]])
    torch.testing.assert_close(across[0], before[0])
    assert not torch.allclose(across[1], before[1]) and not torch.allclose(across[2], before[2])


def test_a_label_takes_its_highest_descendant():
    scores = torch.tensor([[0.1, 0.2, 0.0, 0.3, 0.0, 0.5, 0.0, 0.0, 0.9, 0.1]])
    expected = torch.tensor([[0.9, 0.2, 0.9, 0.3, 0.9, 0.5, 0.1, 0.0, 0.9, 0.1]])
    assert torch.equal(Edges(torch.tensor(CHAINS)).descendant_max(scores, 4), expected)


def test_the_released_hcl_mtc_has_two_sigmoids_and_looks_at_descendants(encoder):
    released = {"classification": "released", "contrastive": 0, "recursive": 0}
    model, examples = toy.untrained("hcl-mtc", encoder, **released)
    model = model.cpu()
    logits = torch.tensor([[-1.0, -2.0, 0.5, 3.0, 1.0, -3.0]])
    targets = torch.tensor([[1.0, 0.0, 1.0, 0.0, 0.0, 0.0]])
    twice = logits[0, [2, 4, 2, 3, 4, 5]].sigmoid().sigmoid()
    expected = -torch.where(targets[0] > 0, twice, 1 - twice).log().mean()
    torch.testing.assert_close(model.released_loss(logits, targets), expected)
    batch = toy.batch_of(model, examples, range(8))
    torch.testing.assert_close(
        model.loss(batch), {"bce": model.released_loss(model(batch), batch.targets)}
    )
    scores = model.probabilities(batch)
    assert (scores[:, [0, 0, 1, 1]] >= scores[:, 2:]).all()
