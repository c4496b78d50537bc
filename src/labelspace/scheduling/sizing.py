"""Rough estimates of the time, memory and disk that jobs need. A retry gets twice as much."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from labelspace.datasets.schema import Size
from labelspace.features.base import Spec
from labelspace.methods import registry

if TYPE_CHECKING:
    from labelspace.study.entries import PlannedEntry
    from labelspace.study.planning import Plan

GPU_AS_CORES = 40
ENCODING_SECONDS_PER_TOKEN = 2e-4
COUNTING_SECONDS_PER_TOKEN = 5e-6
SCORING_SECONDS_PER_TOKEN = 2e-5
SCORING_SECONDS_PER_TEXT_AND_LABEL = 2e-6
START_MINUTES = 20
BASE_MEGABYTES = 4000
PIECES_PER_WORD = 1.3
MAX_TOKENS = 256

# Disk is estimated for an encoder the size of BERT-base, which stores 768 half floats per token.
STATE_BYTES = 2 * 768
ENCODER_BYTES = 450e6
MODEL_BYTES = 100e6
MAX_STORED_SCORES = 20e6


class Needs(NamedTuple):
    """What one job needs.

    Attributes:
        core_seconds: Its time on one CPU core.
        megabytes: Its peak memory.
        uses_gpu: Whether it runs a network, which can use a GPU or several cores.
        holds_up_others: Whether most other jobs wait for it, so that it should get more cores.
    """

    core_seconds: float
    megabytes: float
    uses_gpu: bool
    holds_up_others: bool = False

    def minutes(self, cores: int, gpu: bool, attempt: int) -> int:
        """The time limit to ask for: twice the estimate plus time to start, doubled at each retry.

        >>> Needs(core_seconds=2400, megabytes=4000, uses_gpu=True).minutes(4, False, attempt=2)
        80
        """
        cpu_speedup = cores if self.uses_gpu else 1
        estimate = self.core_seconds / (GPU_AS_CORES if gpu else cpu_speedup) / 60
        return int((START_MINUTES + 2 * estimate) * 2 ** (attempt - 1))


class FixedNeeds(Needs):
    """The needs of a user's own rule, whose `core_seconds` are its time limit on any device."""

    def minutes(self, cores: int, gpu: bool, attempt: int) -> int:
        return int(math.ceil(self.core_seconds / 60) * 2 ** (attempt - 1))


def tokens_of(size: Size, texts: int, max_tokens: int = MAX_TOKENS) -> float:
    """The number of word pieces in `texts` texts of a data set, each cut to `max_tokens`."""
    return texts * min(size.words * PIECES_PER_WORD, max_tokens)


def _cached_tokens(spec: Spec, size: Size) -> float:
    return tokens_of(size, size.train + size.test, getattr(spec, "max_tokens", MAX_TOKENS))


def for_features(spec: Spec, size: Size) -> Needs:
    """The needs of the job that fills a featurizer's cache for a data set of this size."""
    runs_encoder = spec.kind == "states"
    rate = ENCODING_SECONDS_PER_TOKEN if runs_encoder else COUNTING_SECONDS_PER_TOKEN
    megabytes = BASE_MEGABYTES + size.train / 200
    return Needs(rate * _cached_tokens(spec, size), megabytes, runs_encoder, runs_encoder)


def for_training(entry: "PlannedEntry", size: Size, folds: int | None = None) -> Needs:
    """The needs of the job that trains an entry's slowest grid point and scores the test texts."""
    if candidates := getattr(entry, "candidates", None):  # An ensemble may win, and refit them all.
        each = [for_training(candidate, size) for candidate in candidates]
        seconds, megabytes, uses_gpu, _ = zip(*each, strict=True)
        return Needs(sum(seconds), max(megabytes), any(uses_gpu))
    model, tokens = registry.method(entry.method).model, tokens_of(size, size.train)
    training = max(model.seconds(settings, tokens, size.labels) for settings in entry.points)
    training *= 1 + (folds or 0)
    scoring = SCORING_SECONDS_PER_TOKEN * tokens_of(size, size.test)
    scoring += SCORING_SECONDS_PER_TEXT_AND_LABEL * size.test * size.labels
    neural = hasattr(entry.points[0], "epochs")
    network_megabytes = 2000 + 15 * size.labels if neural else 0
    return Needs(training + scoring, BASE_MEGABYTES + tokens / 2000 + network_megabytes, neural)


def job_needs(plan: "Plan") -> Iterator[Needs]:
    """The needs of each of a study's feature caches and entries."""
    for dataset in plan.datasets:
        for spec in plan.specs(dataset).values():
            yield for_features(spec, plan.study.datasets[dataset].size)
    for (dataset, _), entry in plan.runs.items():
        if entry.points:
            yield for_training(entry, plan.study.datasets[dataset].size)


def _cache_bytes(spec: Spec, size: Size) -> float:
    texts = size.train + size.test
    if spec.kind == "states":
        vectors = texts if getattr(spec, "pooled", False) else _cached_tokens(spec, size)
        return ENCODER_BYTES + STATE_BYTES * vectors
    graph_cells = getattr(spec, "centres", 0) * getattr(spec, "slots", 0)
    return 8 * max(_cached_tokens(spec, size), texts * graph_cells)


def _run_bytes(entry: "PlannedEntry", size: Size) -> float:
    kinds = {spec.kind for point in entry.features for spec in point.values()}
    scores = size.test * size.labels
    if scores > MAX_STORED_SCORES and not entry.keep_scores:
        scores = 0
    return (ENCODER_BYTES if "pieces" in kinds else MODEL_BYTES) + 4 * scores


def disk_bytes(plan: "Plan") -> float:
    """The size of a study's results folder: its texts, feature caches, models and scores."""
    total = 0.0
    for dataset in plan.datasets:
        size = plan.study.datasets[dataset].size
        total += 10 * size.words * (size.train + size.test)
        total += sum(_cache_bytes(spec, size) for spec in plan.specs(dataset).values())
    for (dataset, _), entry in plan.runs.items():
        total += entry.seeds * _run_bytes(entry, plan.study.datasets[dataset].size)
    return total
