"""The estimates of training time that size jobs and choose methods."""

import pytest

from labelspace.methods import registry


def seconds(name, labels=10, **settings):
    method = registry.method(name)
    model, own = method.model, method.settings(settings)
    return model.seconds(own, 1e6, labels) + model.text_seconds(own, 1e4, labels)


@pytest.mark.parametrize("name", sorted(set(registry.methods()) - {"ensemble"}))
def test_more_labels_take_longer(name):
    assert 0 < seconds(name, 10) < seconds(name, 1000) < seconds(name, 10_000)


@pytest.mark.parametrize("name", ["tfidf-linear", "htrans", "setconv", "hcl-mtc", "hiagm-la"])
def test_time_is_at_least_linear_where_each_label_has_its_own_model(name):
    assert seconds(name, 10_000) > 9 * seconds(name, 1000)


@pytest.mark.parametrize("name", ["elscl", "tree-anchors"])
def test_fine_tuning_costs_about_the_same_under_any_head(name):
    fine_tuned = seconds(name, backbone="finetune", epochs=4)
    assert fine_tuned == pytest.approx(seconds("finetune", epochs=4), rel=0.05)
    assert fine_tuned > 40 * seconds(name, epochs=4)
