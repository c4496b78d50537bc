"""Our own forward pass gives the states of transformers, whatever else is in the batch."""

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_model

from labelspace.features import transformer
from labelspace.features.frozen_bert import FrozenBert

SIZES = {"vocab_size": 50, "hidden_size": 16, "num_attention_heads": 2, "intermediate_size": 24}


@pytest.mark.parametrize("kind", ["bert", "mpnet", "roberta"])
@pytest.mark.parametrize("tokens_per_pass", [25, 2048])
def test_texts_of_many_lengths_get_the_states_of_transformers(
    kind, tokens_per_pass, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, num_hidden_layers=2, **SIZES)
    network = transformers.AutoModel.from_config(config).eval().requires_grad_(False)
    for weights in network.parameters():
        weights.add_(0.3 * torch.randn_like(weights))  # The first biases are all zero.
    config.to_json_file(tmp_path / "config.json")
    save_model(network, str(tmp_path / "model.safetensors"))
    frozen = transformer.load_frozen(tmp_path)
    assert isinstance(frozen, FrozenBert) == (kind != "roberta")

    rng = np.random.default_rng(0)
    texts = [rng.integers(50, size=length) for length in (9, 1, 300, 9, 4, 9, 9, 20)]
    texts[0][3] = 1  # MPNet's padding token, which has no position.
    monkeypatch.setattr(transformer, "TOKENS_PER_PASS", tokens_per_pass)
    for ids, found in zip(texts, transformer.token_states(frozen, texts, None), strict=True):
        expected = network(input_ids=torch.tensor(ids)[None]).last_hidden_state[0]
        np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4)
    assert transformer.token_states(frozen, [], None) == []
