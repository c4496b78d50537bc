"""What has changed in new texts, found without their labels."""

import datetime
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np

from labelspace.errors import InputError
from labelspace.model.answers import LabelCells
from labelspace.model.familiarity import DOUBTFUL, MIN_TEXTS
from labelspace.model.predictor import Predictor
from labelspace.model.watch import Sample, Watch
from labelspace.report import drift_page
from labelspace.upkeep import topics

FORMAT = 1
FALSE_DISCOVERIES = 0.05
MIN_RATIO = 1.25
"""A label's share has moved only if it grew or shrank by at least this factor."""
MAX_TEXTS_CLUSTERED = 4000
MAX_TEXTS_COUNTED = 20_000
MAX_TOPICS, EXAMPLES, MAX_EXAMPLE_CHARACTERS = 30, 5, 500
MIN_TOPIC_TEXTS = 3
MIN_TOPIC_WITHOUT_DRIFT = 5, 0.01
"""Familiar texts form small groups by chance. Without drift, a topic needs this count and share."""
TIGHTNESS = 0.47
"""The mean cosine within a topic, as a share of the usual similarity to the training texts."""
USUAL_SIMILARITY = 0.7
"""What stands in for that similarity in a model without a profile."""
VERDICTS = {
    True: "More of them are unfamiliar than chance explains, so the model's test scores and its "
    "promised precision no longer apply. Label some with `labelspace select`, and train again.",
    False: "The model knows these texts about as well as those that it was checked on.",
    None: "It cannot be told whether these texts are like those that the model learnt from.",
}


@dataclass(frozen=True, repr=False)
class Drift:
    """How new texts differ from those that a model learnt from. What cannot be known is None.

    Attributes:
        model: The name of the model.
        data: The name of the texts.
        date: Today, as YYYY-MM-DD.
        rows: The number of texts.
        empty_rows: The number of further rows that had no text.
        drifted: Whether more of the texts are unfamiliar than chance explains.
        verdict: What that means, in a sentence or two.
        estimated_accuracy: The share of the texts that are expected to get a wholly right answer.
        usual_accuracy: That share among the model's held-out texts.
        unfamiliar_share: The share of the texts that are unlike those that it learnt from.
        usual_unfamiliar_share: That share among the held-out texts, about 0.05.
        label_shares: For each label: `label`, the `rows` that get it, their `share`, its
            `usual_share`, and whether it has `moved` beyond chance. Those that have come first.
        new_topics: For each group of similar, unfamiliar texts, largest first: its count of `rows`,
            its `key_words`, some `examples`, and the label that most are `answered_as`, if any.
        notes: Sentences on what could not be given.
    """

    model: str
    data: str
    date: str
    rows: int
    empty_rows: int
    drifted: bool | None
    verdict: str
    estimated_accuracy: float
    usual_accuracy: float | None
    unfamiliar_share: float | None
    usual_unfamiliar_share: float | None
    label_shares: list[dict[str, Any]]
    new_topics: list[dict[str, Any]]
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        """What `drift --json` prints."""
        return {"format": FORMAT, **asdict(self)}

    def __repr__(self) -> str:
        return drift_page.brief(self.to_dict()).text()

    def _repr_html_(self) -> str:
        return drift_page.brief(self.to_dict()).html()


class _Doubtful(NamedTuple):
    """Texts that may be on a new topic: their rows, vectors, similarities and likeliest labels."""

    rows: np.ndarray
    vectors: np.ndarray
    similarity: np.ndarray
    answers: np.ndarray


def _observe(watch: Watch, texts: Sequence[str]) -> tuple[_Doubtful, int]:
    """Show texts to the watch. Return the doubtful ones or a sample of them, and their count."""
    sample, start = Sample(MAX_TEXTS_CLUSTERED), 0
    for seen in watch.observe(texts):
        rows = np.flatnonzero(seen.percentiles < DOUBTFUL)
        labels = watch.predictor.taxonomy.specific(seen.labels)
        answers = np.where(labels.sum(1) > 0, labels.argmax(1), -1)
        sample.add(start + rows, seen.vectors[rows], seen.signals.similarity[rows], answers[rows])
        start += len(seen.scores)
    return _Doubtful(*sample.columns), sample.count


def _groups(
    predictor: Predictor, doubtful: _Doubtful, texts: float, drifted: bool
) -> list[np.ndarray]:
    """The groups among the doubtful texts, which were found among this many."""
    profile = predictor.profile
    usual = float(np.median(profile.held_out.similarity)) if profile else 0
    count, share = (MIN_TOPIC_TEXTS, 0) if drifted else MIN_TOPIC_WITHOUT_DRIFT
    return topics.find_groups(
        doubtful.vectors,
        doubtful.similarity,
        TIGHTNESS * (usual or USUAL_SIMILARITY),
        max(count, round(share * texts)),
    )


def _new_topics(
    predictor: Predictor,
    texts: Sequence[str],
    doubtful: _Doubtful,
    groups: list[np.ndarray],
    scale: float,
) -> list[dict[str, Any]]:
    """Describe the largest groups. Each of their texts stands for `scale` rows."""
    wording = LabelCells(predictor.taxonomy, predictor.notes).wording
    counted = texts[:: 1 + len(texts) // MAX_TEXTS_COUNTED] if groups else []
    everywhere, found = topics.word_counts(counted), []
    for group in groups[:MAX_TOPICS]:
        own = [texts[row] for row in doubtful.rows[group]]
        ((answer, times),) = Counter(doubtful.answers[group]).most_common(1)
        topic = {
            "rows": round(scale * len(own)),
            "key_words": topics.key_words(own, everywhere, len(counted)),
            "examples": [
                text[:MAX_EXAMPLE_CHARACTERS] for text in [*dict.fromkeys(own)][:EXAMPLES]
            ],
            "answered_as": wording.name(answer) if answer >= 0 and 2 * times > len(own) else None,
        }
        found.append(topic)
    return found


def _label_shares(predictor: Predictor, answers: np.ndarray, texts: int) -> list[dict[str, Any]]:
    """Compare each label's count with the usual one, by Fisher's test and Benjamini-Hochberg.

    The usual counts are of the answers for the held-out texts, or else of the training labels.
    """
    from scipy import stats

    profile, task = predictor.profile, predictor.model.task
    usual, usual_texts = (
        (profile.answers, len(profile.right)) if profile else (task.ends, task.texts)
    )
    nodes = np.flatnonzero(answers + usual)
    now, before = answers[nodes], np.asarray(usual)[nodes]
    chance = stats.hypergeom(texts + usual_texts, now + before, texts)
    p_values = np.minimum(1, 2 * np.minimum(chance.cdf(now), chance.sf(now - 1)))
    shares = np.array([now / texts, before / usual_texts])
    is_large = shares.max(0, initial=0) >= MIN_RATIO * shares.min(0, initial=1)
    moved = is_large & (stats.false_discovery_control(p_values) < FALSE_DISCOVERIES)
    wording = LabelCells(predictor.taxonomy, predictor.notes).wording
    return [
        {
            "label": wording.name(nodes[place]),
            "rows": int(now[place]),
            "share": float(shares[0, place]),
            "usual_share": float(shares[1, place]),
            "moved": bool(moved[place]),
        }
        for place in np.lexsort((-np.abs(shares[0] - shares[1]), ~moved))
    ]


def _notes(watch: Watch, texts: int, groups: int, is_sampled: bool) -> list[str]:
    notes = []
    if not watch.baseline:
        notes.append(
            "This model stored nothing about held-out texts: it is from an earlier release, or had "
            "too few texts. So it cannot tell whether texts have drifted or are unfamiliar, and "
            "the estimated accuracy is its own confidence, which new topics leave too high. Train "
            "it again to get the rest."
        )
    elif not watch.predictor.profile:
        notes.append(
            "This model is from an earlier release, so a text counts as unfamiliar only if the "
            "model is unsure of it. Train it again for a keener test."
        )
    if watch.baseline and texts < MIN_TEXTS:
        notes.append(f"Fewer than {MIN_TEXTS} texts are too few to show drift.")
    if groups > MAX_TOPICS:
        notes.append(f"The topics are the {MAX_TOPICS} largest of {groups:,} groups.")
    if is_sampled:
        notes.append(
            f"The topics were found in a sample of {MAX_TEXTS_CLUSTERED:,} unfamiliar texts, so "
            "their numbers of rows are estimates."
        )
    return notes


def find_drift(
    predictor: Predictor, texts: Sequence[str], model: str = "the model", data: str = "the data"
) -> Drift:
    """Compare new texts with those that a model learnt from.

    Args:
        predictor: The model.
        texts: The new texts. Empty ones are counted and left out.
        model: What to call the model.
        data: What to call the texts.

    Raises:
        InputError: If there is no text.
    """
    given, texts = len(texts), [text for text in texts if text]
    if not texts:
        raise InputError(
            f"{data} has no texts. If they are in another column, name it with --text."
        )
    watch, valid = Watch(predictor), predictor.summary.valid
    doubtful, count = _observe(watch, texts)
    found, scale = watch.assessment(), max(1, count / MAX_TEXTS_CLUSTERED)
    groups = _groups(predictor, doubtful, len(texts) / scale, bool(found.drifted))
    return Drift(
        model=model,
        data=data,
        date=datetime.date.today().isoformat(),
        rows=len(texts),
        empty_rows=given - len(texts),
        drifted=found.drifted,
        verdict=VERDICTS[found.drifted if len(texts) >= MIN_TEXTS else None],
        estimated_accuracy=found.estimated_accuracy,
        usual_accuracy=valid.accuracy if valid else None,
        unfamiliar_share=found.unfamiliar_share,
        usual_unfamiliar_share=found.usual_unfamiliar_share,
        label_shares=_label_shares(predictor, watch.answers, len(texts)),
        new_topics=_new_topics(predictor, texts, doubtful, groups, scale),
        notes=_notes(watch, len(texts), len(groups), scale > 1),
    )
