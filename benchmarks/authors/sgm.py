"""SGM's code as of its paper, for `sgm`. In 2020 the authors replaced it with another network."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from benchmarks.authors.checkout import Patch, Repository
from benchmarks.authors.parity import Row, Side, Weights, compare, perturb, renamed
from benchmarks.authors.problems import UNEVEN_TREE, Ours, Problem
from benchmarks.authors.timing import time_steps

REPOSITORY = Repository(
    "lancopku/SGM",
    "3cdcd3bbccd8105437b69ce0aea5bf9f99b6fa9a",
    # A departure of ours: the decoder's cells start at zero, and not at the encoder's last cells.
    patches=(Patch("models/rnn.py", "c.transpose(0, 1))", "0 * c.transpose(0, 1))"),),
)
SPECIAL = 3
"""They number padding, an unknown label and BOS before the symbols that can be emitted."""


def _convert(weights: Weights, layers: int) -> Weights:
    """We have one symbol for BOS and EOS, so it takes the vector of their BOS."""
    prefixes = {
        "encoder.embedding.": "words.table.",
        "decoder.rnn.layers.": "decoder.",
        "decoder.attention.linear_in.": "query.",
        "decoder.attention.linear_out.": "joined.",
    }
    converted = renamed(weights, prefixes)
    for layer in range(layers):
        for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh"):
            for own, suffix in (("onward", ""), ("backward", "_reverse")):
                tensor = weights[f"encoder.rnn.{name}_l{layer}{suffix}"]
                converted[f"encoder.{layer}.{own}.{name}_l0"] = tensor
    vectors = weights["decoder.embedding.weight"]
    return converted | {
        "label_vectors.weight": torch.cat([vectors[SPECIAL:-1], vectors[SPECIAL - 1, None]]),
        "output.weight": weights["decoder.linear.weight"][SPECIAL:],
        "output.bias": weights["decoder.linear.bias"][SPECIAL:],
    }


def _sides(ours: Ours) -> tuple[Side, Side]:
    model, batch, own = ours.model, ours.batch(), ours.settings
    config = SimpleNamespace(bidirec=True, global_emb=False, shared_vocab=False)
    config.emb_size = config.encoder_hidden_size = own.hidden
    config.decoder_hidden_size, config.num_layers, config.dropout = 2 * own.hidden, 2, own.dropout
    sizes = (model.words.table.num_embeddings, SPECIAL + model.end + 1)
    theirs: Any = import_module("models").seq2seq(config, *sizes, False, score_fn="")
    sequences = model.sequences(batch.targets).T  # Steps x B
    is_real = torch.arange(len(sequences))[:, None] <= batch.targets.sum(1)
    symbols = F.pad((sequences + SPECIAL) * is_real, (0, 0, 1, 0), value=SPECIAL - 1)
    chosen = F.one_hot(sequences, model.end + 1)
    emitted = (chosen.cumsum(0) - chosen > 0) & (torch.arange(model.end + 1) < model.end)
    ids, lengths = batch["words"]

    def our_logits() -> Tensor:
        (memory, state), policies = model.encode(batch), []
        for last in [torch.full_like(lengths, model.end), *sequences[:-1]]:
            state = model.step(memory, batch["words"].mask, state, last)
            policies.append(state.policy)
        return torch.stack(policies)[is_real[..., None] & ~emitted]

    def their_scores() -> Tensor:
        """A departure of ours: symbols that cannot come next are masked in training too."""
        states, start = theirs.encoder(ids.T, lengths.tolist())
        outputs = theirs.decoder(symbols[:-1], start, states.transpose(0, 1))[0]
        impossible = F.pad(emitted, (SPECIAL, 0), value=True)
        return theirs.decoder.compute_score(outputs).masked_fill(impossible, -1e9)

    def their_logits() -> Tensor:
        return their_scores().log_softmax(-1)[..., SPECIAL:][is_real[..., None] & ~emitted]

    def their_loss() -> Tensor:
        return theirs.criterion(their_scores().flatten(0, 1), symbols[1:].flatten()) / is_real.sum()

    return Side(model, our_logits, lambda: model.loss(batch)), Side(
        theirs, their_logits, their_loss
    )


def measure(method: str, timed: bool, seeds: int) -> Row:
    # They attend to padding and we do not, so the texts are of equal length.
    ours, theirs = _sides(Ours("sgm", {"hidden": 6}, Problem.small([9]), (0, 6)))
    perturb(theirs.module)
    row = compare(ours, theirs, lambda weights: _convert(weights, 2))
    if timed:
        problem = Problem.small([40], 2 * UNEVEN_TREE)
        full = Ours("sgm", {}, problem, (0, 256))
        timed_on = f"{problem.name}, at the paper's layer sizes"
        row |= time_steps(*_sides(full), full.model.optimizers(), timed_on)
    return row
