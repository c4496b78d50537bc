"""HPT's code, for `hpt`. It needs torch-geometric."""

from importlib import import_module
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.authors import bert
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours
from benchmarks.authors.timing import time_steps
from labelspace.training.batches import Padded

REPOSITORY = Repository(
    "wzh9969/HPT",
    "0ddb3cf488ca5601f4d431cf81efef47a9098bd1",
    patches=(
        Patch("models/prompt.py", "self.init_weights()", "self.post_init()"),  # For transformers 5.
        # A departure of ours: a hidden word competes with words alone, and not with the labels.
        Patch(
            "models/prompt.py",
            "loss_fct(prediction_scores.view(-1, prediction_scores.size(-1))",
            "loss_fct(prediction_scores[..., :self.vocab_size].flatten(0, 1)",
        ),
    ),
)
TABLE = "bert.embeddings.word_embeddings."


def _convert(weights: Weights, labels: int) -> Weights:
    layer = renamed(weights, {f"{TABLE}graph.hir_layers.0.": ""})
    prefixes = {
        "bert.": "network.",
        f"{TABLE}original_embedding.": "network.embeddings.word_embeddings.",
        "cls.predictions.transform.dense.": "head.dense.",
        "cls.predictions.transform.LayerNorm.": "head.norm.",
        "multiclass_bias": "label_bias",
    }
    ordinary = {k: v for k, v in weights.items() if not k.startswith(TABLE) or "original" in k}
    converted = renamed(ordinary, prefixes)
    del converted["network.embeddings.word_embeddings.original_embedding.weight"]
    added = weights[f"{TABLE}new_embedding.weight"][1:]
    return converted | {
        "label_vectors": added[:labels],
        "level_vectors": added[labels:-1],
        "slot": added[-1],
        "head.word_bias": weights["cls.predictions.decoder.bias"][: bert.VOCABULARY],
        "graph.messages.weight": layer["graph.lin.weight"],
        "graph.scores.weight": torch.cat([layer["graph.att_dst"], layer["graph.att_src"]]),
        "graph.bias": layer["graph.bias"],
        "graph.norm.weight": layer["layer_norm.weight"],
        "graph.norm.bias": layer["layer_norm.bias"],
    }


def _their_model(ours: Ours, encoder: str) -> Any:
    tree, labels = ours.tree, len(ours.tree)
    torch.save({node: tree.words(node) for node in range(labels)}, ours.folder / "value_dict.pt")
    levels = {level: nodes.tolist() for level, nodes in enumerate(tree.levels)}
    edges = [(int(parent), child) for child, parent in enumerate(tree.parents) if parent >= 0]
    edges += [(labels + level, node) for level, nodes in levels.items() for node in nodes]
    config = bert.config_of(encoder, num_labels=labels, tie_word_embeddings=False)
    config.name_or_path = encoder
    options = {"path_list": edges, "depth2label": levels, "data_path": ours.folder}
    model = import_module("models.prompt").Prompt(config, **options)
    model.init_embedding()
    return model


def _prompted(texts: Padded, ours: Ours) -> Tensor:
    """The ids that their model takes: each text, whose `[SEP]` follows the prompt."""
    first, depth = bert.VOCABULARY + len(ours.tree), ours.tree.depth
    prompt = [each for level in range(depth) for each in (first + level, first + depth)]
    ids = F.pad(texts.values, (0, len(prompt)))
    for row, length in enumerate(texts.lengths.tolist()):
        ids[row, length - 1 : length + len(prompt)] = torch.tensor([*prompt, ours.model.end_id])
    return ids


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        ours = Ours("hpt", {"encoder": encoder, "two_way": False}, bert.TEXTS)
        theirs = _their_model(ours, encoder)
    perturb(theirs, 0.05)
    theirs.cls.predictions.decoder.bias.data[bert.VOCABULARY :] = 0  # A label's second bias.
    model, batch = ours.model, ours.batch()
    texts, ids = batch["pieces"], _prompted(batch["pieces"], ours)
    is_own_level = torch.arange(1, ours.tree.depth + 1)[:, None] == model.depths
    targets = batch.targets[:, None].where(is_own_level, -100).long()

    def their_logits() -> Tensor:
        return (theirs.generate(ids, theirs.depth2label)[1] * is_own_level).sum(1)

    def their_loss() -> Tensor:
        return theirs(ids, (ids != 0).long(), labels=targets, return_dict=True).loss

    sides = (
        Side(model, lambda: model(batch), lambda: model.loss(batch)),
        Side(theirs, their_logits, their_loss),
    )
    hidden = model.corrupted(texts)[1]  # Both sides get `[MASK]` in place of these words.
    masked = Padded(texts.values.masked_fill(hidden, model.mask_id), texts.lengths)
    draws = 0.9 * F.pad(hidden, (0, ids.shape[1] - hidden.shape[1]))
    with (
        mock.patch.object(model, "corrupted", return_value=(masked, hidden)),
        mock.patch("torch.rand", return_value=draws),
    ):
        gaps = compare(*sides, lambda weights: _convert(weights, len(ours.tree)))
    speed = time_steps(*sides, model.optimizers(), bert.TIMED_ON) if timed else {}
    return gaps | speed
