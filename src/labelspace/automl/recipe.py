"""What a user asks `compare` or `auto` for, and the methods and settings that answer it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from labelspace.automl.encoders import Encoder
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings, Traits
from labelspace.model.refitting import Refit

CONTROL, SENTENCE_CONTROL = "tfidf-linear", "embedding-linear"
NB_SVM, WORD_CNN, ANCHORS, FINETUNE = "nb-svm", "word-cnn", "tree-anchors", "finetune"
FEATURE_COLUMNS, ENSEMBLE = "feature-columns", "ensemble"
CANDIDATES = (CONTROL, NB_SVM, WORD_CNN, SENTENCE_CONTROL, ANCHORS, FINETUNE, ENSEMBLE)
DEFAULT_MINUTES = 12
FOLDS = 5


def with_feature_columns(members: Sequence[str]) -> dict[str, dict[str, Any]]:
    """The entries that add the feature columns to some text methods, the ensemble last.

    `feature-columns` gives a ratio of likelihoods. Calibration would put the labels' priors back
    in, and by Bayes' rule the ratio counts in full, however many methods read the text.
    """
    usual_weights = [1 / len(members)] * len(members) + [1]
    return {
        FEATURE_COLUMNS: {"calibrate": False, "other": None},
        ENSEMBLE: {"members": [*members, FEATURE_COLUMNS], "usual_weights": usual_weights},
    }


class Request(NamedTuple):
    """What the user has asked for.

    Attributes:
        methods: The methods to compare. If there are none, they are chosen.
        seeds: How many times to train each method.
        encoder: A Hugging Face name or a folder, or None to have it chosen.
        minutes: The time budget on the reference machine, or None for `DEFAULT_MINUTES`.
        refit: Which splits the winner then learns from besides train.
        other: The name of a catch-all class, if there is one.
        zero_shot: Whether classes without texts are to be predicted from their names.
        settings: The user's own settings, by the name of the method.
        cross_validate: Whether choices are made by cross-validation over train and valid. With
            None they are where the data is small and the time allows.
        without: Methods to leave out when the methods are chosen.
    """

    methods: Sequence[str] = ()
    seeds: int = 1
    encoder: str | None = None
    minutes: float | None = None
    refit: Refit = "all"
    other: str | None = None
    zero_shot: bool = False
    settings: Mapping[str, Mapping[str, Any]] = {}
    cross_validate: bool | None = None
    without: Sequence[str] = ()

    @property
    def may_use_encoder(self) -> bool:
        """Whether any method that it allows takes an encoder."""
        return any(registry.method(name).takes("encoder") for name in self.methods or CANDIDATES)


@dataclass(frozen=True)
class Recipe:
    """What to train.

    Attributes:
        entries: Each method's own settings, by its name. An ensemble comes after its members.
        defaults: Settings for every method that has them.
        folds: The number of folds for cross-validation, or None to choose on valid.
        encoders: The encoder of each method that uses one.
    """

    entries: dict[str, dict[str, Any]]
    defaults: dict[str, Any]
    folds: int | None
    encoders: dict[str, Encoder]

    def settings(self, name: str) -> BaseSettings:
        """All the settings of one of its methods."""
        return registry.method(name).settings(self.entries[name], self.defaults)

    def traits(self, name: str) -> Traits:
        """What one of its methods is and can do."""
        return registry.method(name).traits(self.settings(name))

    @property
    def methods(self) -> dict[str, BaseSettings]:
        """All the settings of each of its methods."""
        return {name: self.settings(name) for name in self.entries}

    @property
    def defaults_in_use(self) -> dict[str, Any]:
        """Those of `defaults` that have a value, and that one of its methods takes."""
        methods = list(map(registry.method, self.entries))
        given = {key: value for key, value in self.defaults.items() if value is not None}
        return {key: given[key] for key in given if any(each.takes(key) for each in methods)}

    def __str__(self) -> str:
        names = " and ".join(dict.fromkeys(each.name for each in self.encoders.values()))
        parts = [", ".join(self.entries), f"on {names}" if names else ""]
        parts.append(f"with {self.folds}-fold cross-validation" if self.folds else "")
        return " ".join(filter(None, parts))
