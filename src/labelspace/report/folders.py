"""Readers of a prepared data set's folder and of a run's folder."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.corpus import data_hash
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation import judge, metrics, selection
from labelspace.evaluation.majority import majority_labels, majority_warning
from labelspace.evaluation.outcome import Outcome
from labelspace.evaluation.predictions import read_gold, read_groups, read_labels, read_scores
from labelspace.files import read_json, sha256
from labelspace.report import convergence, migrations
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

    @cached_property
    def groups(self) -> np.ndarray | None:
        """For each test text, a number that it shares with its copies and its group."""
        return read_groups(self.folder)

    def outcome(self, predicted: sparse.csr_array, split: str = "test") -> Outcome:
        """Some predictions for valid or test, ready to be scored."""
        groups = self.groups if split == "test" else None
        return Outcome(self.tree, self.labels(split), predicted, self.counts("train"), None, groups)

    def has_metric(self, name: str) -> bool:
        """Whether a metric has a meaning here. Without the data, only one that always has does."""
        if self.available:
            return metrics.applies(name, self.tree)
        return name in metrics.METRICS and not metrics.METRICS[name].applies

    def plain_name(self, metric: str) -> str:
        """A metric's name, with `majority_f1` spelled as that label's F1, as papers give it."""
        if metric == "majority_f1" and self.available:
            return f"f1:{self.tree.names[self.counts('train').argmax()]}"
        return metric

    @cached_property
    def majority_outcome(self) -> Outcome:
        """Always predicting the most frequent path or labels of train, on test."""
        predicted = majority_labels(self.tree, self.counts("train"), self.facts["sizes"]["train"])
        return self.outcome(sparse.csr_array(predicted[None])[np.zeros(len(self.ids()), int)])

    @cached_property
    def majority_scores(self) -> dict[str, Any]:
        """The scores of `majority_outcome`, by metric."""
        return metrics.score(self.labels(), self.majority_outcome.predicted, self.tree)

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
    _outcomes: dict[str, Outcome] = field(default_factory=dict, init=False, repr=False)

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
        """Whether an earlier release made it, with code that cannot be compared with today's."""
        is_same_code = self.record.get("code_hash") == self.plan["code_hash"]
        is_earlier = migrations.is_from_earlier_release(self.record)
        return bool(self.plan["points"]) and is_earlier and not is_same_code

    @cached_property
    def still_rising(self) -> bool | None:
        """Whether its valid score was still rising at its last epoch. None if that is not known."""
        return convergence.was_still_rising(self.folder, self.record)

    @property
    def metrics_file(self) -> Path:
        return self.folder / "metrics.json"

    @property
    def predictions(self) -> Path:
        return self.folder / "predictions.parquet"

    @cached_property
    def predictions_sha256(self) -> str:
        return sha256(self.predictions)

    def value(self, metric: str, split: str = "test") -> float | None:
        """Any metric. It is None if it has no meaning here, or needs scores that are not stored."""
        if not self.data.has_metric(metric):
            return None
        stored, (kind, _, label) = self.metrics[split], metric.partition(":")
        figures = stored.get("labels", {}).get(label, {}) if label else stored
        if kind in figures:
            return float(figures[kind])
        return metrics.value(metric, self.outcome_for(metric, split))

    def held_out_value(self, metric: str) -> float:
        """The score that makes choices: by cross-validation if it has one, or else on valid.

        It is -1 if the run lacks the metric.
        """
        cross_validated = self.record.get("cross_validated") or {}
        found = cross_validated.get(metric, self.value(metric, "valid"))
        return -1.0 if found is None else float(found)

    @property
    def rank(self) -> selection.Rank:
        """Its standing among the runs of its data set."""
        return selection.rank_of(self.record, self.held_out_value("macro_f1"))

    def predicted(self, split: str = "test") -> sparse.csr_array:
        """The predicted labels of valid or test, as texts x nodes."""
        return self.outcome_for("accuracy", split).predicted

    @property
    def test_labels(self) -> sparse.csr_array:
        return self.predicted()

    @property
    def outcome(self) -> Outcome:
        """Its predicted labels for test, ready to be scored."""
        return self.outcome_for("accuracy")

    @cached_property
    def majority_warning(self) -> str | None:
        """Sentences for the user, if its answers on test do not beat the majority class."""
        outcome, data = self.outcome, self.data
        train = data.counts("train"), data.facts["sizes"]["train"]
        return majority_warning(outcome.gold, outcome.predicted, data.tree, *train, outcome.groups)

    def outcome_for(self, metric: str, split: str = "test") -> Outcome:
        """Its predictions, with what this metric needs. Scores are large, and are not kept."""
        ids, tree = self.data.ids(split), self.data.tree
        if split not in self._outcomes:
            predicted = read_labels(self.predictions, split, ids, tree)
            outcome = self.data.outcome(predicted, split)
            self._outcomes[split] = replace(outcome, class_weights=judge.class_weights(self.folder))
        if metrics.find(metric).needs != "scores":
            return self._outcomes[split]
        scores = read_scores(self.predictions, split, ids, len(tree))
        return replace(self._outcomes[split], scores=scores)

    def artifact(self, name: str) -> np.ndarray:
        """An array that the method saved. It is mapped from disk, since it may be large."""
        path = self.folder / "artifacts" / f"{name}.npy"
        if not path.exists():
            raise InputError(
                f"A figure or claim needs {path}, which is missing. Train that run again, or "
                f"name an entry whose method saves `{name}`."
            )
        return np.asarray(np.load(path, mmap_mode="r"))
