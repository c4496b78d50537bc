"""The methods, encoder and folds that `compare` and `auto` choose for a time budget."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from labelspace.automl import encoders
from labelspace.automl.encoders import Encoder
from labelspace.automl.workload import REFERENCE, Hardware, Speed, Workload
from labelspace.errors import InputError
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings, Traits
from labelspace.model import fitting
from labelspace.model.refitting import Refit
from labelspace.scheduling import sizing
from labelspace.scheduling.machine import MAX_THREADS

CONTROL, FINETUNE, ENSEMBLE = "tfidf-linear", "finetune", "ensemble"
SENTENCE_CONTROL = "embedding-linear"
CANDIDATES = (CONTROL, SENTENCE_CONTROL, "tree-anchors", FINETUNE, ENSEMBLE)
DEFAULT_MINUTES = 10
FOLDS = 5
MAX_TEXTS_CROSS_VALIDATED = 5000
MIN_TEXTS_CROSS_VALIDATED = 4 * FOLDS
TOKEN_LIMITS = (128, 256, 512, 1024, 2048, 4096)
MAX_SHARE_CUT = 0.01
"""An encoder gets the lowest limit that cuts no more of the texts than this, if time allows."""
MAX_STATE_BYTES = 20e9
MIN_STEPS = 400
"""Small data gets more epochs, so that a network takes at least about this many steps."""
LARGE_BACKBONE_LR = 3e-5
SECONDS_PER_JOB = 3
"""The time to start a job and to score its result, on the core that `Method.seconds` assumes."""
JOBS_BESIDES_TRAINING = 3
SECONDS_TO_LOAD_ENCODER = 0.5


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


@dataclass(frozen=True)
class Planner:
    """Chooses the strongest recipe that is expected to finish in time on the reference machine."""

    workload: Workload
    hardware: Hardware
    request: Request

    def choose(self) -> tuple[Recipe, Recipe | None]:
        """Return the best recipe in the budget, or else the quickest, and the next better one."""
        for name in self.request.methods:
            fitting.check_accepts(name, self.workload.kind)
        if set(self.request.methods) == {ENSEMBLE}:
            raise InputError(f"{ENSEMBLE} blends the other methods. Add some to --methods.")
        recipes = list(self._recipes())
        budget = self.request.minutes or DEFAULT_MINUTES
        in_time = (n for n, recipe in enumerate(recipes) if self.minutes(recipe) <= budget)
        place = next(in_time, len(recipes) - 1)
        return recipes[place], recipes[place - 1] if place else None

    def choose_aloud(self) -> Recipe:
        """Return the chosen recipe, and log what it is."""
        recipe, _ = self.choose()
        logging.getLogger("labelspace").info("Running %s.", recipe)
        return recipe

    def _encoders(self) -> tuple[list[Encoder], Encoder | None]:
        """The frozen encoders to try, largest first, and the encoder to fine-tune."""
        request, gpu = self.request, self.hardware.gpu
        if request.encoder:
            return [encoders.named(request.encoder)], encoders.named(request.encoder)
        if self.workload.language:  # Its table of words is too large to fine-tune on a CPU.
            frozen, tuned = [encoders.MULTILINGUAL], encoders.LARGE_MULTILINGUAL if gpu else None
        else:
            frozen = [encoders.LARGE, encoders.SMALL]
            tuned = encoders.LARGE if gpu else encoders.SMALL
        if request.methods and request.minutes is None:
            frozen = frozen[-1:]
        frozen = [each for each in frozen if each.is_available] or frozen
        return frozen, tuned if tuned and tuned.is_available else None

    def _recipes(self) -> Iterator[Recipe]:
        """Yield the candidates, from the strongest to the quickest."""
        workload, (frozen, tuned) = self.workload, self._encoders()
        texts = workload.train + workload.valid
        is_small = MIN_TEXTS_CROSS_VALIDATED <= texts <= MAX_TEXTS_CROSS_VALIDATED
        fold_options: list[int | None] = [FOLDS, None] if is_small else [None]
        if self.request.cross_validate is not None:
            fold_options = [FOLDS if self.request.cross_validate else None]
        whole = (limit for limit in TOKEN_LIMITS if workload.share_cut(limit) <= MAX_SHARE_CUT)
        longest = next(whole, TOKEN_LIMITS[-1])
        with_tuned = [name for name in CANDIDATES if name not in self.request.without]
        usual = [name for name in with_tuned if name != FINETUNE]
        names = list(dict.fromkeys(self.request.methods)) or usual

        if tuned and FINETUNE in with_tuned and not self.request.methods:
            yield self._recipe(with_tuned, frozen[0], longest, fold_options[0], tuned)
        for encoder in frozen:
            yield from (self._recipe(names, encoder, longest, folds) for folds in fold_options)
        if not self.request.methods:
            for max_tokens in (*reversed(TOKEN_LIMITS), 64):
                if workload.tokens_per_text(max_tokens) < 0.9 * workload.tokens_per_text(longest):
                    yield self._recipe(names, frozen[-1], max_tokens, fold_options[-1])
            yield from (self._recipe([CONTROL], frozen[-1], longest, n) for n in fold_options)

    def _recipe(
        self,
        names: Sequence[str],
        encoder: Encoder,
        max_tokens: int,
        folds: int | None,
        tuned: Encoder | None = None,
    ) -> Recipe:
        state_bytes = 2 * encoder.width * self._all_tokens(max_tokens)
        defaults = {
            "calibrate": True,
            "encoder": encoder.name,
            "max_tokens": max_tokens,
            "windows": True,
            "pooled": state_bytes > min(MAX_STATE_BYTES, self.hardware.disk_bytes / 3),
            "other": self.request.other,
        }
        usual = {name: registry.method(name) for name in names if name != ENSEMBLE}
        entries = {name: self._more_epochs(method.defaults) for name, method in usual.items()}
        used = {n: encoder for n, each in usual.items() if each.traits(each.settings({})).encoder}
        if tuned:
            rate = {"backbone_lr": LARGE_BACKBONE_LR} if tuned.width > 384 else {}
            entries[FINETUNE] |= {"encoder": tuned.name, **rate}
            used[FINETUNE] = tuned
        if ENSEMBLE in names:
            entries[ENSEMBLE] = {"members": list(usual)}
        if self.request.zero_shot and any(each.takes("zero_shot") for each in usual.values()):
            defaults["zero_shot"] = True
        for name in entries.keys() & self.request.settings.keys():
            entries[name] |= self.request.settings[name]
            if name in used and "encoder" in self.request.settings[name]:
                used[name] = encoders.named(entries[name]["encoder"])
                entries[name]["encoder"] = used[name].name
        return Recipe(entries, defaults, folds, used)

    def _more_epochs(self, usual: Mapping[str, Any]) -> dict[str, Any]:
        if not {"epochs", "batch_size", "patience"} <= usual.keys():
            return {}
        epochs = MIN_STEPS * usual["batch_size"] // max(self.workload.train, usual["batch_size"])
        return {"epochs": min(epochs, 60), "patience": 10} if epochs > usual["epochs"] else {}

    def _all_tokens(self, max_tokens: int) -> float:
        texts = self.workload.train + self.workload.valid + self.workload.test
        return texts * self.workload.tokens_per_text(max_tokens)

    def _training_seconds(self, recipe: Recipe, name: str) -> float:
        """The time to train one method once, on the core that `Method.seconds` assumes."""
        model, settings = registry.method(name).model, recipe.settings(name)
        tokens = self.workload.train * self.workload.tokens_per_text(recipe.defaults["max_tokens"])
        seconds = model.seconds(settings, tokens, self.workload.labels)
        if encoder := recipe.encoders.get(name):
            is_tuned = recipe.traits(name).encoder == "finetune"
            seconds *= encoder.cost if is_tuned else encoder.width / encoders.SMALL.width
            seconds += SECONDS_TO_LOAD_ENCODER * encoder.cost
        on_gpu = self.hardware.gpu and recipe.traits(name).network
        return seconds / (sizing.GPU_AS_CORES if on_gpu else 1)

    def minutes(self, recipe: Recipe, speed: Speed = REFERENCE) -> float:
        """Estimate the time from start to finish, on a machine of this speed."""
        request, cores = self.request, speed.cores
        frozen = {
            encoder
            for name, encoder in recipe.encoders.items()
            if recipe.traits(name).encoder == "frozen"
        }
        tokens = self._all_tokens(recipe.defaults["max_tokens"])
        encoding = sizing.ENCODING_SECONDS_PER_TOKEN * tokens * sum(each.cost for each in frozen)
        encoding /= sizing.GPU_AS_CORES if self.hardware.gpu else min(cores, MAX_THREADS) ** 0.9

        once = {name: self._training_seconds(recipe, name) for name in recipe.entries}
        jobs = [SECONDS_PER_JOB + (1 + (recipe.folds or 0)) * each for each in once.values()]
        training = max(*jobs, request.seeds * sum(jobs) / cores)
        # A refit follows the search that was made, so only the networks take as long again.
        refit = sum(s if recipe.traits(n).network else s / 5 for n, s in once.items())
        refits = {"none": 0, "valid": 1, "all": 2 / min(cores, 2)}[request.refit]
        others = SECONDS_PER_JOB * JOBS_BESIDES_TRAINING + refits * (SECONDS_PER_JOB + refit)
        slowness = speed.seconds_per_token / sizing.ENCODING_SECONDS_PER_TOKEN
        return float(slowness * (encoding + training + others) / 60)
