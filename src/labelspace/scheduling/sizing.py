"""Rough estimates of the time, memory and disk that jobs need. A retry gets twice as much."""

import math
from typing import NamedTuple

from labelspace.datasets.schema import Size
from labelspace.features.base import Spec
from labelspace.features.cache import MAX_TEST_BYTES
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings
from labelspace.study.entries import PlannedEntry, PlannedFinal

GPU_AS_CORES = 40
"""How many CPU cores a GPU is taken to equal, until `labelspace doctor` has timed one."""
ENCODING_SECONDS_PER_TOKEN = 2.2e-4
DECODING_SECONDS_PER_TEXT_AND_LABEL = 2e-6
START_MINUTES = 20
BASE_MEGABYTES = 4000
PIECES_PER_WORD = 1.3
MAX_TOKENS = 256
LONGEST_TEXT = 4096
"""The most tokens of a text that a recipe lets an encoder read."""

# Disk is estimated for an encoder the size of BERT-base.
ENCODER_BYTES = 450e6
MODEL_BYTES = 100e6
BYTES_PER_WORD = 5
MAX_STORED_SCORES = 20e6


class Needs(NamedTuple):
    """What one job needs.

    Attributes:
        core_seconds: Its time on one CPU core.
        megabytes: Its peak memory.
        uses_gpu: Whether it runs a network, which can use a GPU or several cores.
        holds_up_others: Whether most other jobs wait for it, so that it should get more cores.
        serial_seconds: The part of `core_seconds` that neither a GPU nor more cores shorten.
        disk_bytes: The size of its output.
        step: The kind of its training step, by which measured speeds are kept.
    """

    core_seconds: float
    megabytes: float
    uses_gpu: bool
    holds_up_others: bool = False
    serial_seconds: float = 0
    disk_bytes: float = 0
    step: str = ""

    def seconds(self, speed: float) -> float:
        """Its time where its network runs `speed` times as fast as on one CPU core."""
        return self.serial_seconds + (self.core_seconds - self.serial_seconds) / speed

    def minutes(self, speed: float, attempt: int) -> int:
        """The time limit to ask for: twice the estimate plus time to start, doubled at each retry.

        >>> Needs(core_seconds=2400, megabytes=4000, uses_gpu=True).minutes(speed=4, attempt=2)
        80
        """
        return int((START_MINUTES + 2 * self.seconds(speed) / 60) * 2 ** (attempt - 1))


class FixedNeeds(Needs):
    """The needs of a job whose `core_seconds` are its time limit on any device."""

    def seconds(self, speed: float) -> float:
        return self.core_seconds

    def minutes(self, speed: float, attempt: int) -> int:
        return int(math.ceil(self.core_seconds / 60) * 2 ** (attempt - 1))


def tokens_of(size: Size, texts: int, max_tokens: int | None = None) -> float:
    """The number of word pieces in `texts` texts of a data set, each cut to `max_tokens`."""
    return texts * min(size.words * PIECES_PER_WORD, max_tokens or MAX_TOKENS)


def text_bytes(size: Size) -> float:
    """The size of one copy of a data set's texts."""
    return BYTES_PER_WORD * size.words * (size.train + size.test)


def _caches_test(spec: Spec, size: Size) -> bool:
    tokens = tokens_of(size, size.test, spec.token_limit)
    return spec.always_cache_test or spec.cache_bytes(size.test, tokens) <= MAX_TEST_BYTES


def for_features(spec: Spec, size: Size) -> Needs:
    """The needs of the job that fills a featurizer's cache for a data set of this size."""
    texts = round(spec.share_of_train * size.train) + (size.test if _caches_test(spec, size) else 0)
    tokens = tokens_of(size, texts, spec.token_limit)
    return Needs(
        spec.seconds(tokens),
        BASE_MEGABYTES + size.train / 200,
        uses_gpu=spec.runs_encoder,
        holds_up_others=spec.runs_encoder,
        disk_bytes=spec.cache_bytes(texts, tokens) + ENCODER_BYTES * spec.stores_encoder,
    )


def step_name(method: str, settings: BaseSettings) -> str:
    """The name under which a method's speed is kept. Running an encoder makes another step."""
    encoder = registry.method(method).traits(settings).encoder
    return method if encoder in (None, "frozen") else f"{method} ({encoder})"


def _for_point(entry: PlannedEntry, settings: BaseSettings, size: Size, folds: int) -> Needs:
    method = registry.method(entry.method)
    model, traits, tokens = method.model, method.traits(settings), tokens_of(size, size.train)
    seconds = model.seconds(settings, tokens, size.labels)
    seconds = (1 + folds) * (seconds + model.text_seconds(settings, size.train, size.labels))
    seconds += model.scoring_seconds(settings, tokens_of(size, size.test), size.labels)
    serial = DECODING_SECONDS_PER_TEXT_AND_LABEL * size.test * size.labels
    for spec in model.featurizers(settings):
        if not _caches_test(spec, size):
            featurizing = spec.seconds(tokens_of(size, size.test, spec.token_limit))
            seconds += featurizing if spec.runs_encoder else 0
            serial += 0 if spec.runs_encoder else featurizing
    scores = size.test * size.labels
    stored_scores = scores if entry.keep_scores or scores <= MAX_STORED_SCORES else 0
    model_bytes = MODEL_BYTES if traits.encoder in (None, "frozen") else ENCODER_BYTES
    return Needs(
        seconds + serial,
        BASE_MEGABYTES + tokens / 2000 + (2000 + 15 * size.labels) * traits.network,
        uses_gpu=traits.network,
        serial_seconds=serial,
        disk_bytes=model_bytes + 4 * stored_scores,
        step=step_name(entry.method, settings),
    )


def for_training(entry: PlannedEntry, size: Size, folds: int | None = None) -> Needs:
    """The needs of the job that trains an entry's slowest grid point and scores the test texts."""
    if not isinstance(entry, PlannedFinal):
        return max(_for_point(entry, settings, size, folds or 0) for settings in entry.points)
    each = [for_training(candidate, size) for candidate in entry.candidates]
    return max(each)._replace(  # An ensemble may win, and train them all again.
        core_seconds=sum(needs.core_seconds for needs in each),
        megabytes=max(needs.megabytes for needs in each),
        uses_gpu=any(needs.uses_gpu for needs in each),
        serial_seconds=sum(needs.serial_seconds for needs in each),
    )
