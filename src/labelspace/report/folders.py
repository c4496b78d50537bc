"""Readers of a prepared data set's folder and of a run's folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.corpus import data_hash
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation import intervals, judge
from labelspace.evaluation.label_metrics import LabelMetric, is_label_metric, label_metric
from labelspace.evaluation.metrics import Counts
from labelspace.evaluation.predictions import read_gold, read_labels
from labelspace.files import read_json, sha256
from labelspace.settings import PIPELINE, read_yaml

LABEL_FILES = ("dataset.json", "taxonomy.json", "valid.parquet", "gold.parquet")
TEXT_FILES = ("train.parquet", "test.parquet")


@dataclass
class DataFolder:
    """A prepared data set.

    Attributes:
        folder: Its folder, which has its name.
        plan: Its part of the study's outline: `note`, `published_as` and `settings`.
        recorded: Whether this is the copy among the records, which holds no texts.
        available: Whether tables can use it. `Results` sets this.
    """

    folder: Path
    plan: Mapping[str, Any]
    recorded: bool = False
    available: bool = False

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def has_files(self) -> bool:
        names = LABEL_FILES if self.recorded else LABEL_FILES + TEXT_FILES
        return all((self.folder / name).exists() for name in names)

    @cached_property
    def tree(self) -> Taxonomy:
        return Taxonomy.load(self.folder / "taxonomy.json")

    @cached_property
    def facts(self) -> dict[str, Any]:
        """The content of `dataset.json`."""
        return dict(read_json(self.folder / "dataset.json"))

    @cached_property
    def hash(self) -> str:
        """The hash of what training saw. The recorded copy lacks the texts, so it stores this."""
        return str(self.facts["data_hash"]) if self.recorded else data_hash(self.folder)

    @cached_property
    def gold(self) -> judge.Gold:
        return {split: read_gold(self.folder, split, self.tree) for split in judge.SCORED_SPLITS}

    @cached_property
    def gold_hash(self) -> str:
        return judge.gold_hash(self.gold, self.tree)

    def ids(self, split: str = "test") -> list[str]:
        """The ids of the texts of valid or test."""
        return self.gold[split][0]

    def labels(self, split: str = "test") -> sparse.csr_array:
        """The true labels of valid or test, as texts x nodes."""
        return self.gold[split][1]

    def counts(self, split: str) -> np.ndarray:
        """The number of texts that have each node."""
        return np.array(self.facts["counts"][split])

    def metric(self, name: str) -> LabelMetric | None:
        """How a metric of the predicted labels is computed here, or None if it has no meaning."""
        return label_metric(name, self.tree, self.counts("train"))

    @cached_property
    def majority_scores(self) -> dict[str, float]:
        """The test scores of always predicting the most frequent path or labels of train."""
        train, test = self.counts("train"), self.counts("test")
        tree, sizes = self.tree, self.facts["sizes"]
        if tree.multi:
            predicted = train > sizes["train"] / 2
            predicted[train.argmax()] = True
        else:
            ending_here = train - train @ tree.edges
            predicted = tree.lineage[[ending_here.argmax()]].toarray()[0] > 0
        return Counts(test * predicted, sizes["test"] * predicted, test).headline()

    @cached_property
    def published_scores(self) -> dict[str, dict[str, float]]:
        """The scores that a paper prints for this data set, by entry and then by metric."""
        return self._published("scores.yaml")

    @cached_property
    def published_statistics(self) -> dict[str, float]:
        """The sizes that a paper prints for this data set."""
        return self._published("datasets.yaml")

    @cached_property
    def published_systems(self) -> list[dict[str, Any]]:
        """Other people's results on this benchmark, each with its `system` and `scores`."""
        by_dataset = read_yaml(PIPELINE / "config" / "published" / "benchmarks.yaml")
        return list(by_dataset.get(self.plan["published_as"], []))

    def _published(self, file: str) -> dict[str, Any]:
        by_dataset = read_yaml(PIPELINE / "config" / "published" / file)
        return dict(by_dataset.get(self.plan["published_as"], {}))


@dataclass
class RunFolder:
    """One seed of one entry.

    Attributes:
        folder: The run's folder, or that of its record.
        data: The data set that it is scored against.
        plan: The entry's part of the study's outline.
        seed: The seed that the study expects in this folder.
    """

    folder: Path
    data: DataFolder
    plan: Mapping[str, Any]
    seed: int

    @cached_property
    def metrics(self) -> dict[str, Any]:
        """The content of `metrics.json`."""
        return dict(read_json(self.metrics_file))

    @cached_property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`. It is empty if there is none, as for a user's own rule."""
        path = self.folder / "run.json"
        return dict(read_json(path)) if path.exists() else {}

    @property
    def from_earlier_release(self) -> bool:
        """Whether release 0.1.0 made it, whose code hash cannot be compared with today's."""
        return bool(self.plan["points"]) and "recipe" in self.record

    @property
    def metrics_file(self) -> Path:
        return self.folder / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.folder / "predictions.parquet"

    @cached_property
    def predictions_sha256(self) -> str:
        return sha256(self.predictions)

    def value(self, metric: str, split: str = "test") -> float:
        """A metric by its name, or one label's F1 as `f1:LABEL`."""
        scores = self.metrics[split]
        if metric.startswith("f1:"):
            return float(scores["labels"][metric.removeprefix("f1:")]["f1"])
        return float(scores[metric])

    def test_value(self, metric: str) -> float | None:
        """Any metric on test. It is None if it has no meaning here, or needs absent scores."""
        if metric in self.metrics["test"] or not is_label_metric(metric):
            return self.metrics["test"].get(metric)
        computed = self.data.metric(metric)
        return computed.value(self.data.labels(), self.test_labels) if computed else None

    def held_out_value(self, metric: str) -> float:
        """The score that makes choices: by cross-validation if it has one, or else on valid."""
        cross_validated = self.record.get("cross_validated") or {}
        return cross_validated[metric] if metric in cross_validated else self.value(metric, "valid")

    def predicted(self, split: str = "test") -> sparse.csr_array:
        """The predicted labels of valid or test, as texts x nodes."""
        return read_labels(self.predictions, split, self.data.ids(split), self.data.tree)

    @cached_property
    def test_labels(self) -> sparse.csr_array:
        return self.predicted()

    @cached_property
    def resampler(self) -> intervals.Resampler:
        return intervals.count_resampler(self.data.labels(), self.test_labels)

    def artifact(self, name: str) -> np.ndarray:
        """An array that the method saved. It is mapped from disk, since it may be large."""
        path = self.folder / "artifacts" / f"{name}.npy"
        if not path.exists():
            raise InputError(
                f"A figure or claim needs {path}, which is missing. Train that run again, or "
                f"name an entry whose method saves `{name}`."
            )
        return np.asarray(np.load(path, mmap_mode="r"))
