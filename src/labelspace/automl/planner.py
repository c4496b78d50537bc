"""Choosing the methods, encoder and folds of `compare` and `auto` for a time budget."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from labelspace.automl import encoders
from labelspace.automl.duration import Duration
from labelspace.automl.encoders import Encoder
from labelspace.automl.recipe import (
    CANDIDATES,
    CONTROL,
    DEFAULT_MINUTES,
    ENSEMBLE,
    FEATURE_COLUMNS,
    FINETUNE,
    FOLDS,
    NB_SVM,
    WORD_CNN,
    Recipe,
    Request,
    with_feature_columns,
)
from labelspace.automl.workload import REFERENCE, Hardware, Speed, Workload
from labelspace.errors import InputError
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.scheduling import sizing

MAX_TEXTS_CROSS_VALIDATED = 5000
MIN_TEXTS_CROSS_VALIDATED = 4 * FOLDS
TOKEN_LIMITS = (128, 256, 512, 1024, 2048, sizing.LONGEST_TEXT)
MAX_SHARE_CUT = 0.01
"""An encoder gets the lowest limit that cuts no more of the texts than this, if time allows."""
MIN_SHARE_READ = 0.5
"""An encoder that could read less of the tokens than this is left out."""
MAX_SHARE_FOR_LARGE_ENCODER = 1 / 3
"""The larger encoder may take this share of the budget. Beyond it, more members gain more."""
TRAIN_SHARES = (0.5, 0.25, 0.1, 0.05)
MIN_TEXTS_SAMPLED = 1000
MIN_TOKENS_FOR_WORD_CNN = 100_000
MAX_STATE_BYTES = 20e9
MIN_STEPS = 400
"""Small data gets more epochs, so that a network takes at least about this many steps."""
LARGE_BACKBONE_LR = 3e-5
MIN_TEXTS_FOR_FINETUNE = 2000
"""On a CPU, fewer texts than this are not worth the time of fine-tuning in every fold."""
SHORT_FINETUNE = {"layers": 2, "backbone_lr": 5e-4, "batch_size": 64, "epochs": 2, "refit": False}
"""A sixth of the time of `finetune`'s defaults, and it is trained only once."""
MIN_TEXTS_FOR_SHORT_FINETUNE = 10_000
SHORT_WORD_CNN = (
    (30_000, {"epochs": 3, "batch_size": 128}),
    (8000, {"epochs": 3, "batch_size": 64}),
)
"""The schedule of `word-cnn` from a number of training texts on. Its time is mostly per step."""


class Reading(NamedTuple):
    """The encoder, the most tokens that it reads of a text, and its share of train."""

    encoder: Encoder
    max_tokens: int
    train_share: float = 1.0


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
        if FEATURE_COLUMNS in self.request.methods:
            raise InputError(
                f"Leave {FEATURE_COLUMNS} out of --methods. It is added when you give --feature."
            )
        recipes = list(self._recipes())
        budget = self.request.minutes or DEFAULT_MINUTES
        in_time = (n for n, recipe in enumerate(recipes) if self.budget_for(recipe) <= budget)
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

    def _fold_options(self) -> list[int | None]:
        if self.request.cross_validate is not None:
            return [FOLDS if self.request.cross_validate else None]
        texts = self.workload.train + self.workload.valid
        is_small = MIN_TEXTS_CROSS_VALIDATED <= texts <= MAX_TEXTS_CROSS_VALIDATED
        return [FOLDS, None] if is_small else [None]

    def _cheaper_readings(self, whole: Reading) -> Iterator[Reading]:
        """Ever smaller samples of whole texts, and then the smallest with ever shorter texts."""
        workload, reading = self.workload, whole
        for share in TRAIN_SHARES:
            if share * workload.train >= MIN_TEXTS_SAMPLED:
                yield (reading := whole._replace(train_share=share))
        for limit in reversed(TOKEN_LIMITS):
            read = workload.tokens_per_text(limit) / workload.tokens_per_text(whole.max_tokens)
            if MIN_SHARE_READ <= read < 0.9:
                yield reading._replace(max_tokens=limit)

    def _recipes(self) -> Iterator[Recipe]:
        """Yield the candidates, from the strongest to the quickest."""
        workload, (frozen, tuned), fold_options = (
            self.workload,
            self._encoders(),
            self._fold_options(),
        )
        uncut = (limit for limit in TOKEN_LIMITS if workload.share_cut(limit) <= MAX_SHARE_CUT)
        longest = next(uncut, TOKEN_LIMITS[-1])
        readings = [Reading(encoder, longest) for encoder in frozen]
        if names := list(dict.fromkeys(self.request.methods)):
            yield from (self._recipe(names, each, n) for each in readings for n in fold_options)
            return

        def without(*left_out: str) -> list[str]:
            return [name for name in CANDIDATES if name not in (*left_out, *self.request.without)]

        tokens = workload.train * workload.tokens_per_text(longest)
        idle = [WORD_CNN] if tokens < MIN_TOKENS_FOR_WORD_CNN else []
        may_tune, smallest = FINETUNE not in self.request.without, readings[-1]
        is_wanted = self.hardware.gpu or FINETUNE in self.request.settings
        if tuned and may_tune and (is_wanted or workload.train >= MIN_TEXTS_FOR_FINETUNE):
            rate = {"backbone_lr": LARGE_BACKBONE_LR} if tuned.width > 384 else {}
            tuning = {"encoder": tuned.name, **rate}
            yield self._recipe(without(*idle), readings[0], fold_options[0], tuning)
        for reading in readings:
            has_enough = workload.train >= MIN_TEXTS_FOR_SHORT_FINETUNE
            if may_tune and has_enough and reading.encoder == tuned == encoders.SMALL:
                yield self._recipe(without(*idle), reading, fold_options[-1], SHORT_FINETUNE)
            for folds in fold_options:
                yield self._recipe(without(FINETUNE, *idle), reading, folds)
            yield self._recipe(without(FINETUNE, WORD_CNN), reading, fold_options[-1])
        for reading in self._cheaper_readings(smallest):
            yield self._recipe(without(FINETUNE, WORD_CNN), reading, fold_options[-1])
        for names in ([CONTROL, NB_SVM], [CONTROL]):
            if set(names).isdisjoint(self.request.without):
                yield from (self._recipe(names, smallest, folds) for folds in fold_options)

    def _recipe(
        self,
        names: Sequence[str],
        reading: Reading,
        folds: int | None,
        tuning: Mapping[str, Any] | None = None,
    ) -> Recipe:
        """These methods with their settings. `tuning` holds those of `finetune`."""
        request, methods = self.request, [name for name in names if name != ENSEMBLE]
        defaults = self._defaults(reading)
        if request.zero_shot and any(registry.method(name).takes("zero_shot") for name in methods):
            defaults["zero_shot"] = True
        entries = {name: self._schedule(name, reading.train_share) for name in methods}
        if tuning:
            entries[FINETUNE] |= tuning
        # nb-svm reads the same terms, so the control would only slow the blend down.
        is_blended = request.methods or NB_SVM not in methods
        members = [name for name in methods if name != CONTROL or is_blended]
        if self.workload.has_features:
            entries |= with_feature_columns(members)
        elif ENSEMBLE in names:
            entries[ENSEMBLE] = {"members": members}
        used = {}
        for name, entry in entries.items():
            entry |= request.settings.get(name, {})
            method = registry.method(name)
            if method.traits(method.settings({})).encoder:
                used[name] = encoders.named(entry.get("encoder", reading.encoder.name))
                entry |= {"encoder": used[name].name} if "encoder" in entry else {}
        return Recipe(entries, defaults, folds, used)

    def _defaults(self, reading: Reading) -> dict[str, Any]:
        workload = self.workload
        texts = workload.sampled(reading.train_share) + workload.valid + workload.test
        state_bytes = (
            2 * reading.encoder.width * texts * workload.tokens_per_text(reading.max_tokens)
        )
        return {
            "calibrate": True,
            "encoder": reading.encoder.name,
            "max_tokens": reading.max_tokens,
            "windows": True,
            "inner_layers": True,
            "label_texts": True,
            "pooled": state_bytes > min(MAX_STATE_BYTES, self.hardware.disk_bytes / 3),
            "other": self.request.other,
            **({"train_share": reading.train_share} if reading.train_share < 1 else {}),
        }

    def _schedule(self, name: str, train_share: float) -> dict[str, Any]:
        """How a method's epochs and batches change with the number of training texts."""
        usual, texts = registry.method(name).defaults, round(self.workload.sampled(train_share))
        if not {"epochs", "batch_size", "patience"} <= usual.keys():
            return {}
        for least, schedule in SHORT_WORD_CNN if name == WORD_CNN else ():
            if texts >= least:
                return dict(schedule)
        epochs = MIN_STEPS * usual["batch_size"] // max(texts, usual["batch_size"])
        return {"epochs": min(epochs, 60), "patience": 10} if epochs > usual["epochs"] else {}

    def minutes(self, recipe: Recipe, speed: Speed = REFERENCE) -> float:
        """Estimate the time from start to finish, on a machine of this speed."""
        return self._duration(recipe).minutes(speed)

    def budget_for(self, recipe: Recipe) -> float:
        """The least budget, in minutes, under which a recipe may be chosen."""
        is_large = not self.request.encoder and encoders.LARGE in recipe.encoders.values()
        encoding = self._duration(recipe).encoding_minutes(REFERENCE.cores) if is_large else 0
        return max(self.minutes(recipe), encoding / MAX_SHARE_FOR_LARGE_ENCODER)

    def _duration(self, recipe: Recipe) -> Duration:
        return Duration(recipe, self.workload, self.request, self.hardware.gpu)
