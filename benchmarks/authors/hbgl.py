"""HBGL's code, for the second stage of `hbgl`, in which texts are classified."""

from collections import defaultdict
from importlib import import_module
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers.models.bert import modeling_bert

from benchmarks.authors import bert
from benchmarks.authors.checkout import Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours
from benchmarks.authors.timing import time_steps

ENCODERS = ("bert", "roberta", "distilbert", "xlm_roberta", "electra")
# It was written for transformers 2.10, whose modules had other names and lists of downloads.
OLD_MODULES: dict[str, dict[str, Any]] = {
    f"transformers.modeling_{name}": {f"{name.upper()}_PRETRAINED_MODEL_ARCHIVE_MAP": {}}
    for name in ENCODERS
}
OLD_MODULES["transformers.modeling_bert"] |= {
    name: layer for name, layer in vars(modeling_bert).items() if name.startswith("Bert")
} | {"BertPreTrainedModel": bert.OldBertBase}
DOWNLOADS = dict.fromkeys(["get_checkpoint_from_transformer_cache", "state_dict_convert"])
REPOSITORY = Repository(
    "kongds/HBGL",
    "a40acdf87407a5a6cdd4c921c80c60b9f3522aa1",
    stand_ins=OLD_MODULES | {"s2s_ft.convert_state_dict": DOWNLOADS},
)
TABLE, TYPES = (f"embeddings.{kind}_embeddings.weight" for kind in ("word", "token_type"))


def _convert(weights: Weights, end_id: int) -> Weights:
    """They append the labels to the word table. `label_type` is set by `measure`."""
    prefixes = {
        "bert.": "network.",
        "cls.predictions.transform.dense.": "head.dense.",
        "cls.predictions.transform.LayerNorm.": "head.norm.",
    }
    table, bias = weights[f"bert.{TABLE}"], weights["cls.predictions.bias"]
    converted = renamed(weights, prefixes)
    del converted[f"network.{TYPES}"]
    return converted | {
        f"network.{TABLE}": table[: bert.VOCABULARY],
        "label_vectors.weight": table[bert.VOCABULARY :],
        "bias": torch.cat([bias[end_id, None], bias[bert.VOCABULARY :]]),
    }


def _their_model(ours: Ours, encoder: str) -> Any:
    own = bert.config_of(encoder, vocab_size=bert.VOCABULARY + len(ours.tree)).to_dict()
    config = import_module("s2s_ft.config").BertForSeq2SeqConfig(label_smoothing=0, **own)
    model = import_module("s2s_ft.modeling").BertForSequenceToSequenceWithPseudoMask(config)
    model.soft_label, model.vs = True, bert.VOCABULARY
    model.mask_token_id, model.sep_token_id = ours.model.mask_id, ours.model.end_id
    return model


def _their_batch(ours: Ours, config: Any) -> list[Tensor]:
    """The texts as their data set gives them, with no label hidden."""
    model, pieces, features = ours.model, ours.examples.inputs["pieces"], []
    for row, targets in enumerate(ours.examples.labels.toarray()):
        by_level = defaultdict(list)
        for node in np.flatnonzero(targets):
            by_level[ours.tree.depths[node]].append(bert.VOCABULARY + node)
        levels = [by_level[level] for level in range(1, model.steps)]
        features.append(SimpleNamespace(source_ids=pieces[row][1:-1].tolist(), target_ids=levels))
    ids = {"cls_id": int(pieces[0][0]), "sep_id": model.end_id, "mask_id": model.mask_id}
    unused = dict.fromkeys(["pad_id", "random_prob", "keep_prob", "offset"], 0)
    utils = import_module("s2s_ft.utils")
    sizes = (int(pieces.lengths.max()), model.steps, config.vocab_size)
    options = {"num_training_instances": len(features), "mask_way": "v2", "soft_label": True}
    examples = utils.Seq2seqDatasetForBert(features, *sizes, **ids, **unused, **options)
    return utils.batch_list_to_batch_tensors([examples[row] for row in range(len(features))])


def measure(method: str, timed: bool, seeds: int) -> Row:
    with bert.small_bert() as encoder:
        ours = Ours("hbgl", {"encoder": encoder, "hidden_levels": 0}, bert.TEXTS)
        theirs = _their_model(ours, encoder)
    perturb(theirs, 0.05)
    model, batch, inputs = ours.model, ours.batch(), _their_batch(ours, theirs.config)
    types = theirs.get_parameter(f"bert.{TYPES}").data
    model.get_parameter(f"network.{TYPES}").data.copy_(types)
    model.label_type.data.copy_(types[1] - types[0])
    targets, is_real = model.step_targets(batch.targets)

    def their_logits() -> Tensor:
        scores = []
        with theirs.cls.register_forward_hook(lambda *call: scores.append(call[-1])):
            theirs(*inputs)
        return scores[0][is_real][
            :, [model.end_id, *range(bert.VOCABULARY, theirs.config.vocab_size)]
        ]

    sides = (
        Side(
            model,
            lambda: model.step_logits(batch["pieces"], targets @ model.symbols())[is_real],
            lambda: model.loss(batch),
        ),
        Side(theirs, their_logits, lambda: theirs(*inputs)),
    )
    set_above = ["label_type", f"network.{TYPES}"]
    gaps = compare(*sides, lambda weights: _convert(weights, model.end_id), set_above)
    speed = time_steps(*sides, model.optimizers(), bert.TIMED_ON) if timed else {}
    return gaps | speed
