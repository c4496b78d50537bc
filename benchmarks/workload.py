"""A method at its default settings with a sample of texts, on which both sides of a case work."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from benchmarks import corpora
from labelspace.data.taxonomy import SEPARATOR, Taxonomy
from labelspace.methods import registry
from labelspace.methods.base.task import label_statistics
from labelspace.model.predictor import build_model
from labelspace.training.batches import Examples
from labelspace.training.devices import best_device

Timer = Callable[[], float]
"""Does a case's work once, and returns the seconds that it took."""

WORD_TABLE_SHAPE = (60_002, 300)
"""The HCL-MTC paper's table of word vectors, whatever the sample's own vocabulary."""


def seconds(work: Callable[[], object]) -> float:
    """The time that `work` takes, including what it leaves queued on a GPU."""
    started = time.perf_counter()
    work()
    if torch.cuda.is_available():
        torch.cuda.synchronize()
    return time.perf_counter() - started


@dataclass
class Workload:
    """A new model of `method`, and the first `count` texts of a sample with their labels."""

    method: str
    sample: corpora.Sample
    count: int
    folder: Path

    def __post_init__(self) -> None:
        method, (_, texts, labels, encoder) = registry.method(self.method), self.sample
        shared = {"encoder": encoder, "vectors": "none", "stopwords": "sklearn"}
        settings = method.settings({}, shared)
        tree = Taxonomy.of(label.split(SEPARATOR) for label in labels)
        tree.save(self.folder / "taxonomy.json")
        (spec,) = method.model.featurizers(settings)
        self.featurizer: Any = spec.at(self.folder / "features" / spec.kind)
        self.featurizer.fit(texts, corpora.RESOURCES)
        if spec.kind == "words":
            vectors = 0.4 * torch.randn(WORD_TABLE_SHAPE).numpy()
            np.save(self.featurizer.folder / "vectors.npy", vectors)
        label_matrix = tree.close(tree.encode([label] for label in labels))
        statistics = label_statistics(label_matrix, tree)
        self.model: Any = build_model(self.method, settings, self.folder, statistics, False)
        self.texts, self.labels = texts[: self.count], label_matrix[: self.count]
        self.device = best_device()

    def examples(self) -> Examples:
        """Featurize the texts."""
        inputs = {self.featurizer.spec.kind: self.featurizer.transform(self.texts)}
        return Examples(inputs, self.labels)
