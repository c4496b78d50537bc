"""HCL-MTC's code, for `hcl-mtc` and the entry `hcl-mtc-released`."""

from contextlib import chdir
from functools import partial
from typing import Any
from unittest import mock

import torch
from torch import Tensor

from benchmarks.authors import hiagm_family as family
from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, compare, perturb
from benchmarks.authors.problems import Ours

REPOSITORY = Repository(
    "hanggun/HCL-MTC",
    "7a7bb8ae2932ca37dd022c95ee6482eeb03ba746",
    patches=(Patch("models/model.py", "to_numpy_matrix", "to_numpy_array"),),  # For networkx 3.
    stand_ins={"seaborn": {}},  # It is imported and never used.
)
RELEASED = {
    "classification": "released",
    "contrastive": 0,
    "recursive": 0,
    "edge_multipliers": True,
    "epsilon": 1e-8,
}


class Theirs(family.Theirs):
    def make_criterion(self) -> Any:
        with chdir(self.ours.folder):  # It opens data/rcv1_prob.json, whatever the corpus.
            criterion = super().make_criterion()
        if not criterion.second_level_with_child:  # It fails on a tree of two levels.
            criterion._cse_loss = partial(criterion.cal_cseloss, level=criterion.first_level)
        return criterion

    def probabilities(self, batch: dict[str, Any]) -> Tensor:
        return self.model(batch)[0]


def _released_parity() -> Row:
    """The loss that they train on. The logits are those of the final probabilities."""
    ours = Ours("hcl-mtc", family.SMALL | RELEASED | {"node_size": 6}, family.EQUAL_LENGTHS)
    theirs, model, batch = Theirs(ours), ours.model, ours.batch()
    perturb(theirs.model)

    def their_loss() -> Tensor:
        scores, nodes, descendants = theirs.model(theirs.whole_batch())
        weight = theirs.model.hiagm.linear.weight
        return theirs.criterion(scores, batch.targets, weight, nodes, descendants)[0]

    return compare(
        Side(model, lambda: model.probabilities(batch).logit(), lambda: model.loss(batch)),
        Side(theirs.model, lambda: theirs.probabilities(theirs.whole_batch()).logit(), their_loss),
        partial(family.graph_weights, ours=ours),
    )


def _paper_parity() -> Row:
    """The paper's loss, put together from their functions, with the same nodes drawn."""
    settings = family.SMALL | {"node_size": 6, "contrastive": 0.1}
    ours = Ours("hcl-mtc", settings, family.EQUAL_LENGTHS)
    theirs, model, batch = Theirs(ours), ours.model, ours.batch()
    network, criterion = theirs.model, theirs.criterion
    perturb(network)
    for name, weight in network.named_parameters():
        if name.endswith("adj_matrix"):  # The paper has no edge multipliers.
            weight.data.fill_(1)

    draws = [model.contrast.draw(nodes, len(batch.targets)) for nodes in model.contrast.levels]
    model.contrast.draw = mock.Mock(side_effect=draws)
    choices: list[Any] = []
    for drawn in draws:
        parents, others, children = ([f"n{node}" for node in row] for row in drawn.tolist())
        choices += [parents, *([child] for child in children), others]

    def their_logits() -> Tensor:
        texts = theirs.whole_batch()
        words = network.token_embedding(texts["token"])
        return network.hiagm(network.text_encoder(words, texts["token_len"]))[0]

    def their_loss() -> dict[str, Tensor]:
        scores, nodes, _ = network(theirs.whole_batch())
        with mock.patch("numpy.random.choice", side_effect=choices):
            contrast = criterion._similarity_loss1(nodes, torch.device("cpu"))
        penalty = criterion._recursive_regularization(network.hiagm.linear.weight, "cpu")
        return {
            "bce": criterion.loss_fn(scores, batch.targets),
            "recursive": ours.settings.recursive * penalty,
            "contrastive": ours.settings.contrastive * contrast,
        }

    return compare(
        Side(model, lambda: model(batch), lambda: model.loss(batch)),
        Side(network, their_logits, their_loss),
        partial(family.graph_weights, ours=ours),
    )


def measure(method: str, timed: bool, seeds: int) -> Row:
    if method == "hcl-mtc":
        return _paper_parity() | (family.speed(method, {}, Theirs) if timed else {})
    return _released_parity()
