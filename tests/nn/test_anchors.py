import math

import geoopt
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from labelspace.nn import EuclideanAnchors, LorentzAnchors, LSCLLoss, lorentz

NORMS = st.one_of(st.sampled_from([0, 1e-30, 1e-6, 8, 10_000]), st.floats(0, 10_000))


def residual(points):
    return (points[:, 1:].square().sum(1) - points[:, 0] ** 2 + 1).abs().max()


@pytest.mark.parametrize("p", [1, 2])
def test_euclidean_scores_are_minus_distances(p):
    head, x, shift = EuclideanAnchors(3, 4, p), torch.randn(5, 4), torch.randn(4)
    before = head(x)
    torch.testing.assert_close(before, -(x[:, None] - head.anchors).norm(p, -1))
    assert head(head.anchors).diagonal().abs().max() == 0
    head.anchors.data += shift
    torch.testing.assert_close(head(x + shift), before)


def test_texts_are_contrasted_with_labels_only():
    head, x, classes = EuclideanAnchors(3, 4), torch.randn(2, 4), torch.tensor([0, 1])
    loss = LSCLLoss()(head(x), classes)
    torch.testing.assert_close(
        loss, sum(LSCLLoss()(head(x[[n]]), classes[[n]]) for n in (0, 1)) / 2
    )
    loss.backward()
    assert head.anchors.grad[2].any()


def test_distance_is_hyperbolic():
    points = lorentz.exponential_map(torch.tensor([[0.0, 0], [1, 0], [0, 1], [3, 4]]))
    far = lorentz.distances(points, points)
    assert far[0, 3] == pytest.approx(5)
    assert far[1, 2] == pytest.approx(math.acosh(math.cosh(1) ** 2))
    manifold = geoopt.Lorentz(torch.tensor(1.0, dtype=torch.float64))
    torch.testing.assert_close(far[1, 3], manifold.dist(points[1], points[3]))
    assert lorentz.to_poincare(points)[1, 0] == pytest.approx(math.tanh(0.5))


@given(
    norm=NORMS, coincident=st.booleans(), kind=st.sampled_from([EuclideanAnchors, LorentzAnchors])
)
def test_values_and_gradients_stay_finite(norm, coincident, kind):
    torch.manual_seed(0)
    head, x = (
        kind(3, 16),
        (norm * torch.nn.functional.normalize(torch.randn(3, 16))).requires_grad_(),
    )
    if coincident:
        head.anchors.data.copy_(x if kind is EuclideanAnchors else lorentz.exponential_map(x))
    loss = LSCLLoss()(head(x), torch.arange(3))
    loss.backward()
    assert all(each.isfinite().all() for each in (loss, x.grad, head.anchors.grad))


@given(norm=NORMS, rate=st.floats(0.01, 2))
def test_anchors_stay_on_the_manifold(norm, rate):
    torch.manual_seed(0)
    head = LorentzAnchors(3, 8)
    optimizer, x = head.optimizer(rate), norm * torch.nn.functional.normalize(torch.randn(6, 8))
    for _ in range(15):
        optimizer.zero_grad()
        LSCLLoss()(head(x), torch.arange(6) % 3).backward()
        optimizer.step()
    assert residual(head.anchors) < 1e-6
    assert residual(lorentz.exponential_map(x)) < 1e-6
    assert (head.anchors[:, 0] > 0).all()
