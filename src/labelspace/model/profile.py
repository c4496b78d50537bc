"""`profile.npz`: the numbers by which a model tells familiar texts from unfamiliar ones.

It holds a `TextSpace` of the training texts, and the `Signals` of held-out texts, which show what
is usual for a text that the model has not learnt from. Prediction works without it.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from scipy import sparse

from labelspace.data.corpus import Corpus
from labelspace.evaluation.decisions import Decision
from labelspace.files import atomic
from labelspace.model.text_space import Features, TextSpace, hashed_words, neighbourhoods
from labelspace.training.batches import Examples

if TYPE_CHECKING:
    from labelspace.model.predictor import Predictor

PROFILE = "profile.npz"
FORMAT = 1
PLAIN_FIELDS = ("right", "answers", "neighbourhoods", "learnt_from")
MAX_TRAINING_TEXTS = 20_000
MAX_HELD_OUT_TEXTS = 5000
MAX_HELD_OUT_CELLS = 10_000_000
MAX_NEIGHBOURHOODS = 1500


class Signals(NamedTuple):
    """What can be seen of N texts without their labels. Each field holds N numbers.

    Attributes:
        similarity: The cosine with the nearest group of training texts.
        confidence: The probability of the likeliest label.
        label_share: That label's share of the training texts.
        certainty: The probability that the whole answer is right.
    """

    similarity: np.ndarray
    confidence: np.ndarray
    label_share: np.ndarray
    certainty: np.ndarray

    @classmethod
    def of(
        cls,
        decision: Decision,
        scores: np.ndarray,
        labels: sparse.csr_array,
        similarity: np.ndarray,
    ) -> Self:
        """Take them from N x L scores, the N x L nodes that those give, and N similarities."""
        probabilities = decision.end_probabilities(scores)
        if decision.one_path:
            certainty = decision.taxonomy.specific(labels).multiply(probabilities).sum(1)
        else:
            certainty = np.where(labels.toarray(), probabilities, 1 - probabilities).prod(1)
        sizes = 1 + (decision.ends if decision.one_path else decision.counts)
        shares = sizes[probabilities.argmax(1)] / sizes.sum()
        return cls(similarity, probabilities.max(1), shares, certainty)


def _classes(corpus: Corpus) -> np.ndarray:
    """Each text's rarest most specific label. A text without any label has the first node."""
    labels = corpus.taxonomy.specific(corpus.labels)
    return np.asarray(sparse.csr_array(labels.multiply(1 / (1 + labels.sum(0)))).argmax(1))


def _sample(corpus: Corpus, rows: np.ndarray) -> np.ndarray:
    """The different texts among these rows. If they are too many, large classes give up theirs."""
    rows = np.fromiter({corpus.texts[row]: row for row in rows}.values(), np.int64)
    rows = np.random.default_rng(0).permutation(rows)
    classes = _classes(corpus)[rows]
    by_class = np.argsort(classes, kind="stable")
    places = np.arange(len(rows)) - np.searchsorted(classes[by_class], classes[by_class])
    return np.sort(rows[by_class[np.argsort(places, kind="stable")[:MAX_TRAINING_TEXTS]]])


def _features(
    predictor: "Predictor", corpus: Corpus, rows: np.ndarray, *parts: Examples
) -> Features:
    """The features of some rows of a corpus, in rising order. `parts` featurize all of its rows."""
    if predictor.members or not predictor.frozen_encoder:
        return hashed_words([corpus.texts[row] for row in rows])
    vectors = []
    for part in parts:
        # In pieces, since `take` copies the states of every token.
        own = rows[(rows >= 0) & (rows < len(part))]
        pieces = [own[start : start + 512] for start in range(0, len(own), 512)]
        vectors += [predictor.model.sentence_vectors(part.take(piece)) for piece in pieces]
        rows = rows - len(part)
    return np.concatenate([each for each in vectors if each is not None])


def _space(predictor: "Predictor", corpus: Corpus, examples: Examples) -> TextSpace:
    rows = _sample(corpus, np.arange(len(corpus)))
    return TextSpace.fit(_features(predictor, corpus, rows, examples), _classes(corpus)[rows])


def _members_profile(predictor: "Predictor") -> "Profile | None":
    """An ensemble shares the space of the member whose encoder it reads, or else of the first."""
    members = sorted(predictor.members, key=lambda member: not member.frozen_encoder)
    return members[0].profile if members else None


def _similarity_out_of_fold(
    predictor: "Predictor", corpus: Corpus, rows: np.ndarray, *parts: Examples
) -> np.ndarray:
    """The similarity of each of these rows to the texts of the other folds."""
    assert corpus.folds is not None
    known = _sample(corpus, np.arange(len(corpus)))
    of_known, of_rows = (_features(predictor, corpus, each, *parts) for each in (known, rows))
    classes, similarity = _classes(corpus)[known], np.zeros(len(rows), np.float32)
    for fold in np.unique(corpus.folds[rows]):
        others = np.flatnonzero(corpus.folds[known] != fold)
        inside = np.flatnonzero(corpus.folds[rows] == fold)
        space = TextSpace.fit(of_known[others], classes[others])
        similarity[inside] = space.similarity(space.vectors(of_rows[inside]))
    return similarity


@dataclass(frozen=True)
class Profile:
    """The content of `profile.npz`.

    Attributes:
        space: Where the training texts lie.
        held_out: The signals of M texts, each from a model and a space fitted without that text.
        right: Whether each of their M answers was wholly right.
        answers: For each of the L nodes, how many of those answers had it as a most specific label.
        neighbourhoods: For each text in a sample of the M, the rows of the nearest in that sample.
        learnt_from: The number of texts that those models learnt from.
    """

    space: TextSpace
    held_out: Signals
    right: np.ndarray
    answers: np.ndarray
    neighbourhoods: np.ndarray
    learnt_from: float

    @classmethod
    def fit(
        cls,
        predictor: "Predictor",
        train: Corpus,
        train_examples: Examples,
        held_out: Corpus,
        valid_examples: Examples,
        scores: np.ndarray,
    ) -> Self:
        """Profile a model that has just been fitted.

        Args:
            predictor: The model, with its decision rule.
            train: The texts that it learnt from.
            train_examples: Those texts, featurized.
            held_out: N texts: valid, or with folds, train and then valid.
            valid_examples: Those of valid, featurized.
            scores: N x L, each row from weights that were fitted without that text.
        """
        most = min(MAX_HELD_OUT_TEXTS, 1 + MAX_HELD_OUT_CELLS // scores.shape[1])
        rows = np.sort(np.random.default_rng(0).permutation(len(held_out))[:most])
        if shared := _members_profile(predictor):
            space, similarity, near = (
                shared.space,
                shared.held_out.similarity,
                shared.neighbourhoods,
            )
        else:
            parts = [valid_examples] if held_out.folds is None else [train_examples, valid_examples]
            space = _space(predictor, train, train_examples)
            vectors = space.vectors(_features(predictor, held_out, rows, *parts))
            if held_out.folds is None:
                similarity = space.similarity(vectors)
            else:
                similarity = _similarity_out_of_fold(predictor, held_out, rows, *parts)
            sample = np.random.default_rng(0).permutation(len(rows))[:MAX_NEIGHBOURHOODS]
            near = sample[neighbourhoods(vectors[sample])]
        decision = predictor.serving_decision
        labels = decision.labels(scores[rows])
        signals = Signals.of(decision, scores[rows], labels, similarity)
        right = (labels != held_out.labels[rows]).sum(1) == 0
        folds = 0 if held_out.folds is None else len(np.unique(held_out.folds))
        learnt_from = len(held_out) * (1 - 1 / folds) if folds else len(train)
        answers = decision.taxonomy.specific(labels).sum(0)
        return cls(space, signals, right, answers, near, learnt_from)

    @classmethod
    def after_refit(
        cls, earlier: Path, predictor: "Predictor", corpus: Corpus, examples: Examples
    ) -> Self | None:
        """Profile a model that was trained again with nothing held out.

        Its space covers all that it has learnt from. What is usual stays what the earlier model
        measured, and `Baseline` allows for the added texts.

        Args:
            earlier: The folder of the model from before the refit.
            predictor: The new model.
            corpus: The texts that it learnt from.
            examples: Those texts, featurized.
        """
        profile, shared = cls.read(earlier), _members_profile(predictor)
        if not profile:
            return None
        return replace(
            profile, space=shared.space if shared else _space(predictor, corpus, examples)
        )

    def write(self, folder: Path) -> None:
        """Write the profile into a model's folder."""
        arrays = {"format": np.array(FORMAT), **self.space.arrays(), **self.held_out._asdict()}
        arrays |= {name: getattr(self, name) for name in PLAIN_FIELDS}
        with atomic(folder / PROFILE) as draft:
            np.savez_compressed(draft, allow_pickle=False, **arrays)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """A model's profile, or None if it has none in a format that this release knows."""
        if not (folder / PROFILE).exists():
            return None
        with np.load(folder / PROFILE) as stored:
            if stored["format"] > FORMAT:
                return None
            signals = Signals(*(stored[name] for name in Signals._fields))
            return cls(TextSpace.from_arrays(stored), signals, *map(stored.get, PLAIN_FIELDS))
