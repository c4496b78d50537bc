"""Training a fitted model again on more texts, with the choices that it made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from labelspace.data.corpus import Corpus
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.model.inputs import FeatureStore
from labelspace.model.manifest import Manifest
from labelspace.model.predictor import MEMBERS, Predictor
from labelspace.model.profile import Profile
from labelspace.model.storage import link_model
from labelspace.model.summary import Summary
from labelspace.training.stage import Record

if TYPE_CHECKING:
    from labelspace.training.checkpoints import Checkpoints

Refit = Literal["none", "valid", "all"]
"""Which splits the winner learns from besides train: none, valid, or valid and test."""

STAND_IN_TEXTS = 1000
"""A refit has no validation split. A method that still reads one gets this many training texts."""


@dataclass(frozen=True)
class TunedRun:
    """All that a fit chose on held-out texts.

    Attributes:
        model: The saved model, whose manifest has the settings and the decision rule.
        history: The history of its training, with the validation scores.
        members: The same for each member, if it is an ensemble.
    """

    model: Path
    history: Sequence[Record]
    members: Sequence["TunedRun"] = ()


def _stays_as_it_is(member: Path, corpus: Corpus) -> bool:
    """Whether a saved member asks not to be trained again, and knows all the corpus's labels."""
    stored = Manifest.read(member)
    if registry.method(stored.method).settings(stored.settings).trains_again():
        return False
    is_unknown = np.array(stored.statistics["ends"]) == 0
    return not corpus.taxonomy.specific(corpus.labels).sum(0)[is_unknown].any()


def refit(
    choices: TunedRun,
    corpus: Corpus,
    folder: Path,
    store: FeatureStore,
    seed: int,
    added: Sequence[str] = ("valid",),
    checkpoints: "Checkpoints | None" = None,
) -> Predictor:
    """Train a model again from the start on all of `corpus`, and save it in `folder`.

    Nothing is held out. The new model takes over the earlier one's hyper-parameters, epochs,
    blend weights and decision rule. It also keeps how the input was read, and all that was measured
    on held-out texts: the scores, and the cut-offs for a precision.

    Args:
        choices: What the earlier fit chose.
        corpus: The texts to learn from, usually train and valid together.
        folder: A new or empty folder for the model.
        store: Holds the encoder's output for texts that it has seen.
        seed: Fixes every random choice.
        added: The names of the splits in `corpus` that the earlier fit held out.
        checkpoints: Where training saves its progress, and resumes from.
    """
    earlier = Manifest.read(choices.model)
    name, settings = earlier.method, registry.method(earlier.method).settings(earlier.settings)
    members = []
    for number, member in enumerate(choices.members):
        place = Path(MEMBERS, str(number))
        own = checkpoints and replace(checkpoints, folder=checkpoints.folder / place)
        if _stays_as_it_is(member.model, corpus):
            link_model(member.model, folder / place)
            members.append(Predictor.open(folder / place))
        else:
            members.append(refit(member, corpus, folder / place, store, seed, added, own))
    corpus.taxonomy.save(folder / "taxonomy.json")
    corpus = fitting.learnt_texts(name, settings, corpus)
    rows = np.random.default_rng(seed).permutation(len(corpus))[:STAND_IN_TEXTS]
    train, valid = fitting.featurize(name, settings, corpus, corpus.take(rows), folder, store)
    model, _ = fitting.train_model(
        name, settings, train, valid, folder, seed, choices.history, checkpoints
    )
    fitted: dict[str, Any] = earlier.decision
    predictor = Predictor(name, model, replace(model.decision, **fitted), members, earlier.notes)
    summary = Summary.read(choices.model)
    predictor.summary = summary.model_copy(update={"learnt_from": tuple(added)})
    predictor.profile = Profile.after_refit(choices.model, predictor, corpus, train)
    predictor.save()
    return predictor
