"""The texts that both sides get, and our model for them."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from benchmarks import corpora
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR, Taxonomy
from labelspace.features.words import WordsSpec
from labelspace.methods import registry
from labelspace.methods.base.task import label_statistics
from labelspace.model.predictor import build_model
from labelspace.training.batches import Batch, Examples

WORDS = corpora.invented_words(60)
"""The words of the small problems."""
UNEVEN_TREE = [
    ["a > d > i"],
    ["a > d > j", "b > f"],
    ["a > e"],
    ["b > g > k", "c > h"],
    ["b > g > l"],
    ["b > f"],
    ["c > h", "c > m"],
    ["a > d"],
]
"""The labels of eight texts. Some have two paths, and one ends at an inner node."""


@dataclass(frozen=True)
class Problem:
    """Texts, each with its labels."""

    name: str
    texts: list[str]
    labels: list[list[str]]

    @classmethod
    def of(cls, name: str, rows: list[Row], split: str) -> "Problem":
        """One split of a parsed data set."""
        rows = [row for row in rows if row.split == split]
        labels = [[SEPARATOR.join(path) for path in row.paths] for row in rows]
        return cls(name, [row.text for row in rows], labels)

    @classmethod
    def small(cls, lengths: list[int], labels: list[list[str]] = UNEVEN_TREE) -> "Problem":
        """Random words. The texts take the `lengths` in turn."""
        rng = np.random.default_rng(0)
        texts = [" ".join(rng.choice(WORDS, size)) for size in np.resize(lengths, len(labels))]
        return cls(f"{len(texts)} random texts of up to {max(lengths)} words", texts, labels)

    @classmethod
    def web_of_science(cls) -> "Problem":
        """2,048 texts of `wos-sample` if that is in place, or else made-up texts like them."""
        table = corpora.RESOURCES.root / "subsets" / "splits" / "wos-sample.parquet"
        if table.exists():
            rows = pd.read_parquet(table).sample(2048, random_state=0)
            return cls("wos-sample", list(rows["text"]), list(map(list, rows["labels"])))
        words, parents, leaves = corpora.SHAPES["wos-sample"]
        texts, classes = corpora.made_up(2048, words, leaves, corpora.invented_words(30_000))
        labels = [[f"p{n % parents} > c{n}"] for n in classes]
        return cls("made-up texts like wos-sample", texts, labels)


class Ours:
    """A new model of one of our methods, with the problem's texts featurized for it.

    Args:
        method: The method's name.
        settings: Its settings.
        problem: The training texts.
        table: The shape of the random word vectors. Rows of 0 mean the vocabulary's size.
    """

    def __init__(
        self,
        method: str,
        settings: dict[str, Any],
        problem: Problem,
        table: tuple[int, int] = (0, 12),
    ) -> None:
        self._folder = tempfile.TemporaryDirectory()
        self.folder, entry = Path(self._folder.name), registry.method(method)
        self.settings: Any = entry.settings(settings, {"vectors": "none", "min_count": 1})
        paths = [label.split(SEPARATOR) for labels in problem.labels for label in labels]
        self.tree = Taxonomy.of(paths, multi=len(paths) > len(problem.texts))
        self.tree.save(self.folder / "taxonomy.json")
        for spec in entry.model.featurizers(self.settings):
            featurizer = spec.at(self.folder / "features" / spec.kind)
            featurizer.fit(problem.texts, corpora.RESOURCES)
            if isinstance(spec, WordsSpec) and spec.vectors == "none":
                vectors = 0.4 * torch.randn(table[0] or featurizer.sizes["vocabulary"], table[1])
                vectors[0] = 0
                np.save(featurizer.folder / "vectors.npy", vectors.numpy())
        statistics = label_statistics(self.tree.close(self.tree.encode(problem.labels)), self.tree)
        self.model: Any = build_model(method, self.settings, self.folder, statistics, False)
        self.examples = self.featurize(problem)

    def featurize(self, problem: Problem) -> Examples:
        featurizers = self.model.task.featurizers
        inputs = {kind: each.transform(problem.texts) for kind, each in featurizers.items()}
        return Examples(inputs, self.tree.close(self.tree.encode(problem.labels)))

    def batch(self) -> Batch:
        """All the texts as one batch."""
        return self.examples.batch(np.arange(len(self.examples)), self.model.device)
