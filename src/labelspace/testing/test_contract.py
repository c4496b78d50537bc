"""What every registered method must do. A new method is included automatically."""

import os
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
import torch

from labelspace.methods import plugins, registry
from labelspace.methods.base.method import Method
from labelspace.testing import METHODS_VARIABLE, toy
from labelspace.testing.steps import take_step
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.trainer import Trainer

pytestmark = pytest.mark.xdist_group("contract")
NAMES = os.environ.get(METHODS_VARIABLE, ",".join(toy.text_methods())).split(",")
TRAINED = [name for name in NAMES if registry.method(name).takes("epochs")]
MULTI_LABEL = [name for name in NAMES if "multipath" in registry.method(name).model.accepts]
ODD_TEXTS = ["", "   ", "?", "qqq zzz", "苹果", "apple " * 400]


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    return toy.make_encoder(tmp_path_factory.mktemp("encoder"), with_head=True)


@pytest.fixture(scope="module")
def models(encoder):
    @cache
    def fitted(name):
        return toy.fitted(name, encoder, data=toy.corpus(toy.kind_for(name), (90, 60, 50, 40)))

    return fitted


def unseen(name):
    return toy.corpus(toy.kind_for(name), (10, 10, 10, 10), seed=1)


@pytest.mark.parametrize("name", NAMES)
def test_learns_a_separable_corpus(models, name):
    assert models(name).score(*unseen(name)) >= 0.8


@pytest.mark.parametrize("name", NAMES)
def test_scores_do_not_depend_on_the_batch(models, name):
    texts, predictor = [*unseen(name)[0][:4], *ODD_TEXTS], models(name)._predictor
    together = predictor.scores(texts)
    assert ((together >= 0) & (together <= 1)).all()
    alone = np.concatenate([predictor.scores([text]) for text in texts])
    np.testing.assert_allclose(together, alone, atol=2e-3)


def test_saved_models_give_the_same_scores_in_a_new_process(models, tmp_path):
    texts = unseen(NAMES[0])[0]
    for name in NAMES:
        models(name).save(tmp_path / name)
    program = (
        "import sys, pathlib, numpy, labelspace\n"
        "for folder in list(pathlib.Path(sys.argv[1]).iterdir()):\n"
        "    numpy.save(f'{folder}.npy', labelspace.load(folder).predict_proba(sys.argv[2:]))"
    )
    environment = os.environ | {plugins.FILES_VARIABLE: os.pathsep.join(map(str, plugins.files()))}
    subprocess.run([sys.executable, "-c", program, tmp_path, *texts], check=True, env=environment)
    for name in NAMES:
        expected = models(name).predict_proba(texts)
        np.testing.assert_allclose(
            np.load(tmp_path / f"{name}.npy"), expected, atol=1e-5, err_msg=name
        )


@pytest.mark.parametrize("name", TRAINED)
def test_every_trainable_parameter_gets_a_gradient(encoder, name, monkeypatch):
    moved, step = set(), Trainer._step

    def watched(stage, loss):
        parameters = [p for p in stage.module.parameters() if p.requires_grad]
        stepped = {
            p for each in stage.optimizers for group in each.param_groups for p in group["params"]
        }
        gradients = torch.autograd.grad(loss, parameters, retain_graph=True, allow_unused=True)
        moved.update(
            p
            for p, s in zip(parameters, gradients, strict=True)
            if s is not None and s.any() and p in stepped
        )
        step(stage, loss)

    monkeypatch.setattr(Trainer, "_step", staticmethod(watched))
    trained = []  # The estimator holds a copy, which it has loaded from the saved files.
    monkeypatch.setattr(Method, "finish_training", lambda model: trained.append(model.eval()))
    toy.fitted(name, encoder, epochs=1)
    (model,) = trained
    assert moved
    assert [n for n, p in model.named_parameters() if p.requires_grad and p not in moved] == []


@pytest.mark.parametrize("name", NAMES)
def test_takes_a_step_on_made_up_texts(encoder, name):
    settings = registry.method(name).settings(toy.small(name))
    step = take_step(name, settings, encoder, words=8, labels=9)
    assert (min(step) > 0) == (name in TRAINED)


class Killed(Exception):
    pass


def fit_with_breaks(name, encoder, folder, monkeypatch, **changes):
    """Fit, dying after every second checkpoint, until a fit gets through."""
    save, saves = Checkpoints.save, []

    def dying(self, *state):
        save(self, *state)
        saves.append(state[0])
        if len(saves) % 2:
            raise Killed

    monkeypatch.setattr("labelspace.training.trainer.WORK_PER_CHECKPOINT", 0)
    monkeypatch.setattr(Checkpoints, "save", dying)
    checkpoints = Checkpoints(folder, "key")
    monkeypatch.setattr(
        "labelspace.methods.base.method.Trainer", lambda *a: Trainer(*a[:3], checkpoints)
    )
    while True:
        try:
            return toy.fitted(name, encoder, **changes), saves
        except Killed:
            continue


@pytest.mark.parametrize("name", TRAINED)
def test_a_resumed_fit_equals_an_unbroken_one(encoder, name, tmp_path, monkeypatch):
    texts = unseen(name)[0]
    unbroken = toy.fitted(name, encoder, epochs=2)
    resumed, saves = fit_with_breaks(name, encoder, tmp_path, monkeypatch, epochs=2)
    assert max(map(saves.count, saves)) == 2  # No epoch was trained twice.
    same = {"atol": 0.05 if torch.cuda.is_available() else 0, "rtol": 0}
    np.testing.assert_allclose(resumed.predict_proba(texts), unbroken.predict_proba(texts), **same)


@pytest.mark.parametrize("name", MULTI_LABEL)
def test_takes_a_real_taxonomy(encoder, name):
    """Uneven depth, an inner end, several paths, and one name under two parents."""
    texts, labels = toy.corpus("multipath")
    renamed = {
        "fruit > apple": "fruit > other > red",
        "fruit > lemon": "fruit",
        "tool > saw": "tool > other",
    }
    labels = [[renamed.get(path, path) for path in row] for row in labels]
    brief = {"epochs": 6} if name in TRAINED else {}
    model = toy.fitted(name, encoder, data=(texts, labels), **brief)
    assert {"fruit > other", "tool > other"} < set(model.classes_)
    probabilities = dict(zip(model.classes_, model.predict_proba(texts).T, strict=True))
    tools = np.array([any(path.startswith("tool") for path in row) for row in labels])
    assert probabilities["tool"][tools].mean() > probabilities["tool"][~tools].mean()


@pytest.mark.parametrize("name", MULTI_LABEL)
def test_takes_texts_with_no_label(encoder, name):
    """The short unlabelled texts fill one batch on their own, and share another."""
    texts, labels = toy.corpus("multipath", (6, 6, 6, 6))
    texts, labels = [*texts, *["old thing"] * 24], [*labels, *[[]] * 24]
    one_epoch = {key: 1 for key in ("epochs", "policy_epochs") if key in toy.small(name)}
    model = toy.fitted(name, encoder, data=(texts, labels), **one_epoch)
    assert np.isfinite(model.predict_proba(texts)).all()
