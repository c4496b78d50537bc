"""An entry of a study with its settings worked out: what a training job is told."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from labelspace.features.base import Spec
from labelspace.files import digest
from labelspace.methods import registry
from labelspace.methods.base.interface import BaseSettings
from labelspace.study.fingerprint import fingerprint

FEATURE_STAGE = "labelspace.features.cache.build"
TRAINING_STAGE = "labelspace.model.runs.train_run"
REFIT_STAGE = "labelspace.study.final.run_final"
FINAL = "final"


def cache_name(spec: Spec) -> str:
    """The name of a feature cache's folder, which depends on the featurizer's settings and code."""
    code = fingerprint(f"{type(spec).__module__}.{type(spec).__name__}", FEATURE_STAGE)
    return f"{spec.kind}-{digest([spec.model_dump(), code])}"


@dataclass(frozen=True)
class PlannedEntry:
    """An entry of a study on one data set.

    Attributes:
        method: The name of its method.
        points: The settings of each grid point. An entry without a grid has one point, and a
            baseline that is a rule of its own has none.
        keep_scores: Whether its runs store their scores however many there are.
        seeds: How many seeds it runs with.
        notes: What the study says about it, for showing under tables.
        rule_grid: The settings of each grid point, for a baseline that is a rule.
    """

    method: str
    points: list[BaseSettings]
    keep_scores: bool = False
    seeds: int = 1
    notes: list[str] = field(default_factory=list)
    rule_grid: list[dict[str, Any]] = field(default_factory=list)

    @property
    def members(self) -> tuple[str, ...]:
        """The entries that it blends."""
        return self.points[0].blends() if self.points else ()

    @cached_property
    def settings(self) -> list[dict[str, Any]]:
        """Each grid point as plain JSON values."""
        return [point.model_dump(mode="json") for point in self.points]

    @property
    def summary(self) -> dict[str, Any]:
        """Its method and settings, with a list of values for each setting that its grid varies."""
        points = self.settings or self.rule_grid
        summary: dict[str, Any] = {"method": self.method}
        for name in points[0] if points else ():
            values = [point[name] for point in points]
            distinct = [value for n, value in enumerate(values) if value not in values[:n]]
            summary[name] = distinct if len(distinct) > 1 else distinct[0]
        return summary

    @cached_property
    def features(self) -> list[dict[str, Spec]]:
        """For each grid point, its featurizers by the names of their caches."""
        specs = (registry.method(self.method).model.featurizers(point) for point in self.points)
        return [{cache_name(spec): spec for spec in each} for each in specs]

    @cached_property
    def code_hash(self) -> str | None:
        """The fingerprint of the code that computes its runs, or None for a rule of its own."""
        if not self.points:
            return None
        module = registry.method(self.method).model.__module__
        return fingerprint(module, FEATURE_STAGE, TRAINING_STAGE)

    def to_json(self, point: int | None = None) -> str:
        """What a training job needs to know, with the whole grid or with one point of it."""
        grid = self.settings if point is None else [self.settings[point]]
        job = {"method": self.method, "grid": grid, "keep_scores": self.keep_scores}
        return json.dumps(job, sort_keys=True)

    @classmethod
    def from_json(cls, text: str) -> Self:
        """The entry that `to_json` describes."""
        job = json.loads(text)
        points = [registry.method(job["method"]).settings(each) for each in job["grid"]]
        return cls(job["method"], points, job["keep_scores"])


class FinalSettings(BaseSettings):
    """The settings of the entry `final`."""

    candidates: tuple[str, ...]

    def blends(self) -> tuple[str, ...]:
        return self.candidates


@dataclass(frozen=True)
class PlannedFinal(PlannedEntry):
    """The entry `final`, which trains the best of its candidates again on train and valid.

    Attributes:
        candidates: The entries to choose from.
        on_all_splits: Whether another model is trained on the test texts too.
    """

    candidates: list[PlannedEntry] = field(default_factory=list)
    on_all_splits: bool = False

    @cached_property
    def features(self) -> list[dict[str, Spec]]:
        points = [point for entry in self.candidates for point in entry.features]
        return [{name: spec for point in points for name, spec in point.items()}]

    @cached_property
    def code_hash(self) -> str:
        return fingerprint(REFIT_STAGE)

    def to_json(self, point: int | None = None) -> str:
        job = {"settings": self.settings[0], "keep_scores": self.keep_scores}
        return json.dumps(job, sort_keys=True)

    @classmethod
    def of(cls, entries: dict[str, PlannedEntry], on_all_splits: bool = False) -> Self:
        """Plan to choose among these entries, by name."""
        settings = FinalSettings(candidates=tuple(entries))
        candidates = list(entries.values())
        keep_scores = any(entry.keep_scores for entry in candidates)
        return cls(FINAL, [settings], keep_scores, 1, [], [], candidates, on_all_splits)
