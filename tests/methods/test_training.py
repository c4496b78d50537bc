import numpy as np
import pytest
import torch
from filelock import FileLock

import toy
from labelspace import InputError
from labelspace.methods import registry
from labelspace.training.batches import bucketed
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.devices import claim_gpu
from labelspace.training.trainer import Trainer


def test_the_seed_alone_decides_the_result(encoder):
    one, other, again = (
        toy.fitted("hcl-mtc", encoder, seed=seed, epochs=2).predict_proba(["apple nail"])
        for seed in (0, 1, 0)
    )
    np.testing.assert_allclose(one, again, rtol=0, atol=1e-3 * torch.cuda.is_available())
    assert not np.array_equal(one, other)


def test_patience_ends_training_at_the_best_epoch(encoder):
    model, examples = toy.untrained("ce", encoder)
    scores, seen, trainer = iter([0.2, 0.9, 0.5, 0.6, 1.0]), [], Trainer(0, model.device)

    def validate():
        seen.append(toy.weights(model))
        return {"macro_f1": next(scores)}

    trainer.run(model.stage(examples, examples, validate=validate, watch=["macro_f1"], patience=2))
    assert len(trainer.history) == 4
    assert toy.same(toy.weights(model), seen[1])


def test_a_non_finite_loss_stops_with_the_cure(encoder):
    with pytest.raises(InputError, match=r"loss became (nan|inf).*`lr`"):
        toy.fitted("ce", encoder, lr=1e30)


def test_buckets_hold_every_row_once_and_cut_the_padding():
    rng = np.random.default_rng(0)
    lengths = rng.integers(1, 200, 2000)
    batches = bucketed(rng.permutation(2000), lengths, 32, rng)
    assert sorted(np.concatenate(batches)) == list(range(2000))
    assert sum(len(rows) * lengths[rows].max() for rows in batches) < 1.1 * lengths.sum()


def test_one_setting_turns_every_fast_path_off(encoder):
    model, examples = toy.untrained("hcl-mtc", encoder, tuned=False)
    assert {layer.fast_path for layer in model.modules() if hasattr(layer, "fast_path")} == {False}
    assert not model.optimizers()[0].defaults["fused"]
    assert (
        np.concatenate(model.batches(examples, np.random.default_rng(0))).tolist()
        == np.random.default_rng(0).permutation(len(examples)).tolist()
    )
    with Trainer(0, model.device, mixed_precision=False).autocast():
        assert not torch.is_autocast_enabled(model.device.type)


def test_a_foreign_or_truncated_checkpoint_is_never_resumed(tmp_path):
    Checkpoints(tmp_path, "one").save("train", {"best": {"w": torch.ones(99)}}, [])
    assert Checkpoints(tmp_path, "one").load("train")
    assert Checkpoints(tmp_path, "other").load("train") is None
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:-9])
    assert Checkpoints(tmp_path, "one").load("train") is None


def test_jobs_claim_different_gpus(tmp_path):
    with FileLock(tmp_path / "gpu-0.lock"):
        assert [claim_gpu(3, tmp_path), claim_gpu(3, tmp_path)] == [1, 2]


def test_wrong_names_and_settings_list_the_right_ones(encoder):
    with pytest.raises(InputError, match=r"no method 'elcsl'.*elscl"):
        registry.method("elcsl")
    with pytest.raises(InputError, match=r"rate: no such key.*lr"):
        registry.method("elscl").settings({"rate": 1})
    with pytest.raises(InputError, match=r"one class per text.*hcl-mtc"):
        toy.fitted("elscl", encoder, "tree")


@pytest.mark.gpu
@pytest.mark.parametrize("name", toy.text_methods())
def test_a_model_trained_on_cuda_scores_alike_on_a_cpu(encoder, name):
    classifier, texts = toy.fitted(name, encoder), toy.corpus(seed=1)[0]
    if not isinstance(classifier._predictor.model, torch.nn.Module):
        pytest.skip("It has no tensors.")
    assert classifier._predictor.model.device.type == "cuda"
    found = classifier.predict_proba(texts)
    classifier._predictor.model.cpu()
    np.testing.assert_allclose(classifier.predict_proba(texts), found, atol=0.02)


@pytest.mark.parametrize(("float32", "expected"), [(False, torch.bfloat16), (True, torch.float32)])
def test_float32_changes_the_precision_alone(encoder, monkeypatch, float32, expected):
    monkeypatch.setattr("labelspace.training.trainer.has_bf16", lambda device: True)
    model_class, seen = registry.method("ce").model, set()
    loss = model_class.loss

    def watched(model, batch):
        ones = torch.ones(1, 1, device=model.device)
        seen.add((ones @ ones).dtype)
        return loss(model, batch)

    monkeypatch.setattr(model_class, "loss", watched)
    model = toy.fitted("ce", encoder, epochs=1, float32=float32)._predictor.model
    assert seen == {expected} and model.optimizers()[0].defaults["fused"]


@pytest.mark.parametrize(("schedule", "later"), [("constant", 1), ("linear", 0.5)])
def test_the_rate_rises_over_the_warm_up_steps(encoder, schedule, later):
    model, examples = toy.untrained("ce", encoder, epochs=1, warmup_steps=20, schedule=schedule)
    stage = model.stage(examples, examples)
    factors = [stage.lr_factor([], step / 100, epoch_steps=100) for step in (5, 20, 60)]
    assert factors == pytest.approx([0.25, 1, later])
