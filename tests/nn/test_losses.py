import math

import pytest
import torch
from torch.nn import functional as F

from labelspace.nn import (
    EuclideanAnchors,
    FocalLoss,
    KPositiveLoss,
    LDAMLoss,
    LSCLLoss,
    SupConLoss,
    WeightedLSCLLoss,
)
from labelspace.nn.long_tail import effective_number_weights


def learnt_weights(**options):
    """W for five classes, of which 0 and 1 overlap."""
    centres, classes = 4 * torch.eye(5), torch.arange(200) % 5
    centres[1] = centres[0] + 0.3
    x, head, loss = (
        centres[classes] + torch.randn(200, 5),
        EuclideanAnchors(5, 5),
        WeightedLSCLLoss(5, **options),
    )
    optimizer = torch.optim.Adam([*head.parameters(), *loss.parameters()], 0.05)
    for _ in range(300):
        optimizer.zero_grad()
        loss(head(x), classes).backward()
        optimizer.step()
    return loss.weights().fill_diagonal_(0)


def test_look_alike_classes_get_the_highest_weights():
    weights = learnt_weights()
    assert sorted(weights.flatten().topk(2).indices.tolist()) == [1, 5]
    torch.testing.assert_close(weights.sum(1), torch.ones(5))
    assert weights.max() < 0.9


def test_the_printed_form_collapses_onto_an_unlike_class():
    weights = learnt_weights(printed=True)
    assert weights.max(1).values.min() > 0.9
    assert weights[0, 1] < 0.01


def test_weights_of_one_give_the_plain_loss():
    scores, classes = torch.randn(6, 2), torch.arange(6) % 2
    torch.testing.assert_close(WeightedLSCLLoss(2)(scores, classes), LSCLLoss()(scores, classes))


def test_scl_averages_over_every_other_view_of_the_class():
    z, classes = F.normalize(torch.randn(8, 4)), torch.tensor([0, 0, 0, 1] * 2)
    t, expected = z @ z.T / 0.1, 0
    for i in range(8):
        others = [j for j in range(8) if j != i]
        positives = [j for j in others if classes[j] == classes[i]]
        assert len(positives) == (5 if classes[i] == 0 else 1)
        expected += t[i, others].logsumexp(0) - t[i, positives].mean()
    torch.testing.assert_close(SupConLoss()(z, classes), expected / 8)


@pytest.mark.parametrize("classes", [[0, 0, 0], [0, 1, 2], [0]])
def test_scl_is_finite_without_negatives_or_positives(classes):
    z = torch.randn(len(classes), 4, requires_grad=True)
    SupConLoss()(z, torch.tensor(classes)).backward()
    assert z.grad.isfinite().all()


def test_kcl_has_k_plus_one_positives_and_no_batch_mate():
    z, references = F.normalize(torch.randn(6, 4)), F.normalize(torch.randn(4, 4))
    classes, expected = torch.tensor([0, 0, 1] * 2), 0
    for i in range(6):
        t = torch.cat([z[[(i + 3) % 6]], references]) @ z[i] / 0.1
        expected += t.logsumexp(0) - t[[0, 3, 4] if classes[i] else [0, 1, 2]].mean()
    torch.testing.assert_close(
        KPositiveLoss()(z, classes, references, torch.tensor([0, 0, 1, 1])), expected / 6
    )


def test_focal_loss_discounts_easy_texts():
    logits, classes = torch.tensor([[0.9, 0.1]]).log(), torch.tensor([0])
    assert FocalLoss(0)(logits, classes) == pytest.approx(-math.log(0.9), rel=1e-5)
    assert FocalLoss(2)(logits, classes) == pytest.approx(-0.01 * math.log(0.9), rel=1e-4)


def test_effective_numbers_run_from_even_to_inverse_frequency():
    counts = torch.tensor([90, 10])
    assert effective_number_weights(counts, 0).tolist() == [1, 1]
    assert effective_number_weights(counts, 1 - 1e-9).tolist() == pytest.approx([0.2, 1.8])


def test_ldam_margins_fall_with_the_fourth_root():
    loss = LDAMLoss(torch.tensor([5, 80]))
    assert loss.margins.tolist() == pytest.approx([0.5, 0.25])
    assert loss(torch.tensor([[0.5, 0.0]]), torch.tensor([0])) == pytest.approx(math.log(2))
