import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_model
from torch import nn

import toy
from labelspace import load
from labelspace.training.weights import load_weights, save_weights


def share_one_buffer(rnn):
    """Do on a CPU what `flatten_parameters` does under cuDNN."""
    weights = list(rnn.parameters())
    parts = nn.utils.parameters_to_vector(weights).detach().split([w.numel() for w in weights])
    for weight, part in zip(weights, parts, strict=True):
        weight.data = part.view_as(weight)


@pytest.mark.parametrize("name", ["rnn", "sgm"])
def test_recurrent_weights_in_one_buffer_are_saved_and_loaded(name, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(nn.RNNBase, "flatten_parameters", share_one_buffer)
    fitted = toy.fitted(name, encoder, epochs=1)
    fitted.save(tmp_path)
    loaded = load(tmp_path)
    for each in (fitted, loaded):
        rnn = next(m for m in each._predictor.model.modules() if isinstance(m, nn.RNNBase))
        assert len({weight.untyped_storage().data_ptr() for weight in rnn.parameters()}) == 1
    texts = ["zest", "old saw"]
    np.testing.assert_array_equal(loaded.predict_proba(texts), fitted.predict_proba(texts))


def tied():
    layers = nn.Sequential(nn.Embedding(5, 3), nn.Linear(3, 5))
    layers[1].weight = layers[0].weight
    return layers


@pytest.mark.parametrize("save", [save_weights, save_model], ids=["ours", "safetensors"])
def test_tied_weights_are_stored_once(save, tmp_path):
    saved, loaded, file = tied(), tied(), str(tmp_path / "weights")
    save(saved, file)
    load_weights(loaded, file)
    assert len(load_file(file)) == 2
    assert loaded[1].weight is loaded[0].weight
    torch.testing.assert_close(loaded.state_dict(), saved.state_dict())
    with pytest.raises(RuntimeError, match="Missing key"):
        load_weights(nn.Linear(3, 5), file)
