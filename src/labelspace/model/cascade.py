"""Choosing when an ensemble's n-gram member may answer alone, for `export --fast`."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from labelspace.evaluation.abstention import HeldOut
from labelspace.evaluation.metrics import Counts
from labelspace.exported.answers import Decoder, confidence
from labelspace.model.predictor import Predictor

MAX_ACCURACY_LOSS = 0.003
MAX_MACRO_F1_LOSS = 0.005
MIN_HELD_OUT = 200
SHARES = np.arange(0.1, 0.91, 0.025)
"""The shares of the texts that may go on to the whole model."""


class CascadePlan(NamedTuple):
    """A member answers the texts that it is sure of, and the whole ensemble the rest.

    Attributes:
        member: The position of the n-gram member.
        cutoff: The confidence from which it answers.
        share: The share of the held-out texts that it leaves to the ensemble.
        accuracy: The cascade's on those texts.
        whole_accuracy: The ensemble's own.
        held_out: The cascade's answers for them, which set its cut-offs for a precision.
    """

    member: int
    cutoff: float
    share: float
    accuracy: float
    whole_accuracy: float
    held_out: HeldOut


def _answers(held_out: HeldOut, decoder: Decoder) -> tuple[np.ndarray, ...]:
    """The N confidences, then the predicted and the true most specific labels."""
    tree = decoder.tree
    parts = [
        (confidence(of_nodes, labels, tree, decoder.one_path), *map(tree.specific, (labels, gold)))
        for of_nodes, labels, gold in held_out.chunks(len(tree))
    ]
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def _scores(labels: np.ndarray, gold: np.ndarray) -> np.ndarray:
    counts = Counts.of(sparse.csr_array(gold), sparse.csr_array(labels))
    return np.array([(labels == gold).all(1).mean(), counts.f1[gold.any(0)].mean()])


def choose_cascade(predictor: Predictor) -> CascadePlan | str:
    """The cascade that sends the fewest held-out texts to the encoder, at next to no loss.

    Returns:
        The cascade, or else the reason why there is none.
    """
    forms = [member.traits.export for member in predictor.members]
    if "ngrams" not in forms or set(forms) <= {"ngrams", "columns"}:
        return "the model is no ensemble of a method on n-grams and one on an encoder"
    if predictor.traits.zero_shot:
        return "n-grams cannot tell the classes that have no texts"
    if "columns" in forms:
        return "the n-gram member does not read the feature columns"
    place = forms.index("ngrams")
    member, decoder = predictor.members[place], predictor.serving_decision.decoder
    of_member, of_whole = member.summary.held_out, predictor.summary.held_out
    if not of_member or not of_whole or not of_member.texts == of_whole.texts >= MIN_HELD_OUT:
        return f"the model stores answers for fewer than {MIN_HELD_OUT} validation texts"
    if member.decision.one_path != decoder.one_path:
        return "the n-gram member has another kind of decision rule"

    confidences, own_labels, gold = _answers(of_member, decoder)
    whole_labels = _answers(of_whole, decoder)[1]
    whole = _scores(whole_labels, gold)
    for cutoff in np.quantile(confidences, SHARES):
        is_sure = confidences >= cutoff
        scores = _scores(np.where(is_sure[:, None], own_labels, whole_labels), gold)
        if (whole - scores <= [MAX_ACCURACY_LOSS, MAX_MACRO_F1_LOSS]).all():
            share, held_out = 1 - is_sure.mean(), of_member.where(is_sure, of_whole)
            return CascadePlan(place, float(cutoff), share, scores[0], whole[0], held_out)
    return "the n-gram member is too often wrong where it is sure"
