"""HiAGM's code, for `hiagm-tp`, `hiagm-la` and `rcnn`. It runs unchanged."""

from functools import partial
from typing import Any

import torch
from torch import Tensor

from benchmarks.authors import hiagm_family as family
from benchmarks.authors.checkout import Repository
from benchmarks.authors.parity import Row, Side, compare, perturb
from benchmarks.authors.problems import Ours

REPOSITORY = Repository("Alibaba-NLP/HiAGM", "d215dc7d4de4c2eafc1fe63be3afdab34a047aa6")
CASES: dict[str, tuple[str, dict[str, Any]]] = {
    "rcnn": ("Origin", {}),
    "hiagm-tp": ("HiAGM-TP", {"node_size": 32}),
    "hiagm-la": ("HiAGM-LA", {"attend_to": "positions"}),
    "hiagm-la-topk": ("HiAGM-LA", {"attend_to": "topk"}),
}
"""Their name for each model, and our settings for comparing weights and for training."""


def _at_every_position(model: Any, batch: dict[str, Any]) -> Tensor:
    """Their logits when their label attention gets the features before pooling, as ours does."""
    encoder = model.text_encoder
    states = encoder.rnn(model.token_embedding(batch["token"]), batch["token_len"])[0].mT
    maps = [layer(states).relu()[..., : states.shape[2]] for layer in encoder.convs]
    return model.hiagm([torch.cat(maps, 1).mT.contiguous()])


def _parity(method: str, kind: str, **settings: Any) -> Row:
    ours = Ours(method, family.SMALL | settings, family.EQUAL_LENGTHS)
    theirs, batch = family.Theirs(ours, kind), ours.batch()
    perturb(theirs.model)
    is_unpooled = settings.get("attend_to") == "positions"
    forward = partial(_at_every_position, theirs.model) if is_unpooled else theirs.model
    logits, weight = partial(forward, theirs.whole_batch()), theirs.model.hiagm.linear.weight
    return compare(
        Side(ours.model, lambda: ours.model(batch), lambda: ours.model.loss(batch)),
        Side(theirs.model, logits, lambda: theirs.criterion(logits(), batch.targets, weight)),
        family.encoder_weights if method == "rcnn" else partial(family.graph_weights, ours=ours),
    )


def measure(method: str, timed: bool, seeds: int) -> Row:
    kind, settings = CASES[method]
    name, build = method.removesuffix("-topk"), partial(family.Theirs, kind=kind)
    row = _parity(name, kind, **settings)
    if timed and name == method:
        row |= family.speed(name, {}, build)
    if name != "hiagm-la":
        row |= family.train_both(name, settings, build, seeds)
    return row
