"""The order in which fitted models are preferred. Test scores play no part in it."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple, TypeVar

KeyT = TypeVar("KeyT")


class Rank(NamedTuple):
    """A model's standing. The greater of two ranks is the better model.

    Attributes:
        zero_shot: Whether it can predict the classes that have no text. No held-out score can
            show that, so it comes first.
        macro_f1: Its score on valid, or by cross-validation, with any `head_start`.

    >>> Rank(zero_shot=True, macro_f1=0.80) > Rank(zero_shot=False, macro_f1=0.82)
    True
    """

    zero_shot: bool
    macro_f1: float


def head_start(macro_f1: float, texts: int, is_blend: bool) -> float:
    """How far a method must lead a blend to be preferred: two standard errors of a share.

    On few texts, some member often leads by luck, and then does worse than the blend on new ones.

    >>> head_start(0.9, 400, is_blend=True), head_start(1.0, 400, is_blend=True)
    (0.03, 0.0)
    """
    return round(2 * math.sqrt(max(macro_f1 * (1 - macro_f1), 0) / texts), 4) if is_blend else 0.0


def ranking(entries: Mapping[KeyT, Sequence[Rank]]) -> list[KeyT]:
    """Order entries by the mean rank of their seeds, with the best first.

    A tie goes to the earlier entry. An entry without a seed comes last.

    >>> lucky, good = [Rank(False, 0.9), Rank(False, 0.5)], [Rank(False, 0.7), Rank(False, 0.8)]
    >>> ranking({"failed": [], "lucky": lucky, "good": good})
    ['good', 'lucky', 'failed']
    """

    def mean(key: KeyT) -> Rank:
        scores = [seed.macro_f1 for seed in entries[key]] or [-1.0]
        return Rank(any(seed.zero_shot for seed in entries[key]), fmean(scores))

    return sorted(entries, key=mean, reverse=True)


def winner(entries: Mapping[KeyT, Sequence[Rank]]) -> tuple[KeyT, int]:
    """The entry that comes first in `ranking`, and the position of its best seed."""
    best = ranking(entries)[0]
    return best, entries[best].index(max(entries[best]))


def rank_of(record: Mapping[str, Any], macro_f1: float) -> Rank:
    """The standing of the run with this `run.json` and this held-out score."""
    is_zero_shot = bool(record.get("settings", {}).get("zero_shot"))
    return Rank(is_zero_shot, macro_f1 + record.get("head_start", 0))


def held_out_scores(record: Mapping[str, Any]) -> dict[str, float]:
    """The scores in a `run.json` that make choices: by cross-validation, or else on valid."""
    return dict(record.get("cross_validated") or record["valid"])
