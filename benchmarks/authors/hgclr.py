"""HGCLR's code, for `hgclr`."""

from importlib import import_module
from typing import Any

import torch
from transformers import AutoTokenizer

from benchmarks.authors import bert
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours
from benchmarks.authors.timing import time_steps

REPOSITORY = Repository(
    "wzh9969/contrastive-htc",
    "322a7ff2d83c878534bed25bb288cf4479d00363",
    patches=(
        # For transformers 5.
        Patch("model/contrast.py", "(BertPreTrainedModel)", "(OldBertBase)"),
        Patch("model/contrast.py", "(ModelOutput)", "(dict)"),
        Patch("model/contrast.py", "= outputs[0]", "= outputs['last_hidden_state']"),
        Patch("model/contrast.py", "contrast_output[0]", "contrast_output['last_hidden_state']"),
        Patch("model/contrast.py", " outputs.hidden_states", " None"),
        Patch("model/contrast.py", " outputs.attentions", " None"),
        Patch("model/contrast.py", "import torch\n", f"import torch\n{bert.IMPORT}\n"),
        # The tokenizer is that of the encoder in use.
        Patch("model/contrast.py", "'bert-base-uncased'", "config.encoder"),
        Patch("model/graph.py", "'bert-base-uncased'", "config.encoder"),
    ),
    stand_ins={"torch_geometric.nn": {"GCNConv": None, "GATConv": None}},  # Only for ablations.
)
LAYER = "graph_encoder.hir_layers.0."


def _convert(weights: Weights, ours: Ours) -> Weights:
    prefixes = {
        "bert.": "network.",
        "classifier.": "classifier.",
        "contrastive_lossfct.transform.": "projection.",
        f"{LAYER}hir_attn.self.out_proj.": "graph.attention.out_proj.",
        f"{LAYER}hir_attn.layer_norm.": "graph.norm.",
        f"{LAYER}cross_attn.q_proj.": "queries.",
        f"{LAYER}cross_attn.k_proj.weight": "keys.weight",
    }
    converted = renamed(weights, prefixes)
    for part in ("weight", "bias"):
        three = [weights[f"{LAYER}hir_attn.self.{each}_proj.{part}"] for each in "qkv"]
        converted[f"graph.attention.in_proj_{part}"] = torch.cat(three)
    distances = len(ours.model.graph.distance_bias)
    return converted | {
        "label_vectors": weights["graph_encoder.id_embedding.weight"][:-1],
        "graph.distance_bias": weights["graph_encoder.distance_embedding.weight"][:distances],
        "graph.edge_weights": weights["graph_encoder.edge_embedding.weight"][1:],
    }


def _their_model(ours: Ours, encoder: str) -> Any:
    tree, tokenizer, own = ours.tree, AutoTokenizer.from_pretrained(encoder), ours.settings
    nodes = range(len(tree))
    names = {node: tokenizer.encode(tree.words(node), add_special_tokens=False) for node in nodes}
    children = {node: [each for each in nodes if tree.parents[each] == node] for node in nodes}
    torch.save(names, ours.folder / "bert_value_dict.pt")
    torch.save(children, ours.folder / "slot.pt")
    config = bert.config_of(encoder, num_labels=len(tree))
    config.encoder = encoder
    options = {"lamb": own.contrastive, "threshold": own.keep_above, "multi_label": True}
    model_class = import_module("model.contrast").ContrastModel
    return model_class(config, graph=True, data_path=ours.folder, **options)


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        # With so few labels, it takes a high threshold to leave some tokens out.
        ours = Ours("hgclr", {"encoder": encoder, "keep_above": 0.2}, bert.TEXTS)
        theirs = _their_model(ours, encoder)
    perturb(theirs, 0.05)
    # A label's bias towards itself is 1e8 times this weight of theirs. Ours is a trained distance.
    theirs.graph_encoder.edge_embedding.weight.data[0] = 0
    theirs.graph_encoder.distance_embedding.padding_idx = None
    model, batch = ours.model, ours.batch()
    texts = (batch["pieces"].values, batch["pieces"].mask.long())
    sides = (
        Side(model, lambda: model(batch), lambda: model.loss(batch)),
        Side(
            theirs,
            lambda: theirs(*texts, return_dict=True)["logits"],
            lambda: theirs(*texts, labels=batch.targets, return_dict=True)["loss"],
        ),
    )
    gaps = compare(*sides, lambda weights: _convert(weights, ours))
    speed = time_steps(*sides, model.optimizers(), bert.TIMED_ON) if timed else {}
    return gaps | speed
