"""HiTIN's code, for `hitin`. Each side builds its own coding tree."""

from typing import Any

import torch

from benchmarks.authors import hiagm_family as family
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import Ours

REPOSITORY = Repository(
    "Rooooyy/HiTIN",
    "f4f7e6c257477fd6bcb4e16be4d6a7f1c0e7f3e8",
    # It ends the program once the coding tree is built.
    patches=(Patch("models/structure_model/tin.py", "sys.exit()", "pass"),),
    stand_ins={"numba": {"jit": lambda **_: lambda function: function}},  # For that tree alone.
)


class Theirs(family.Theirs):
    graph = "TIN"

    def make_trainer(self, parts: dict[str, Any]) -> Any:
        return super().make_trainer(parts | {"scheduler": None})


def _convert(weights: Weights) -> Weights:
    prefixes = {"hiagm.trans_proj.": "project.", "hiagm.trans_dup.": "mix."}
    for level, name in ((1, "to_groups"), (2, "to_root")):
        prefixes |= {
            f"{family.GRAPH}mlps.{level}.linears.0.weight": f"{name}.0.weight",
            f"{family.GRAPH}mlps.{level}.batch_norms.0.": f"{name}.1.",
            f"{family.GRAPH}mlps.{level}.linears.1.weight": f"{name}.3.weight",
            f"{family.GRAPH}batch_norms.{level}.": f"{name}.4.",
        }
    heads = renamed(weights, {f"{family.GRAPH}linears_prediction.": ""})
    classifier = {
        "classifier.weight": torch.cat([heads[f"{level}.weight"] for level in range(3)], 1),
        "classifier.bias": heads["0.bias"],
    }
    return family.encoder_weights(weights) | renamed(weights, prefixes) | classifier


def measure(method: str, timed: bool, seeds: int) -> Row:
    ours = Ours("hitin", family.SMALL | {"node_size": 6}, family.EQUAL_LENGTHS)
    theirs, batch = Theirs(ours), ours.batch()
    perturb(theirs.model)
    network = theirs.model.structure_encoder.model.model[0]
    # We leave out the biases that batch normalisation cancels, and have one for the three heads.
    layers = [layer for mlp in network.mlps[1:] for layer in mlp.linears]
    for layer in [*layers, *network.linears_prediction[1:]]:
        layer.bias.data.zero_()
    heads, texts = [head.weight for head in network.linears_prediction], theirs.whole_batch()
    gaps = compare(
        Side(ours.model, lambda: ours.model(batch), lambda: ours.model.loss(batch)),
        Side(
            theirs.model,
            lambda: theirs.model(texts),
            lambda: theirs.criterion(theirs.model(texts), batch.targets, heads),
        ),
        _convert,
    )
    return gaps | (family.speed("hitin", {}, Theirs) if timed else {})
