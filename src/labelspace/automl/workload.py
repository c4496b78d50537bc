"""What a recipe is chosen from: the size and kind of the data, and the machine."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from labelspace.automl import encoders
from labelspace.data.language import foreign_language
from labelspace.data.rows import Row
from labelspace.data.taxonomy import Kind, Taxonomy
from labelspace.data.train_sample import MIN_TEXTS_PER_LABEL
from labelspace.datasets.schema import Size
from labelspace.exported.feature_columns import cells_of
from labelspace.scheduling import sizing
from labelspace.scheduling.cluster import Cluster
from labelspace.scheduling.machine import count_gpus

TEXTS_SAMPLED = 5000
PIECE = re.compile(r"[a-zA-Z]{1,8}|\d{1,3}|[^\W\u2e80-\U0010ffff]{1,3}|\S")
"""About one word piece. The real count needs a tokenizer, and choosing downloads nothing."""
MAX_CHARACTERS_COUNTED = 40_000


@dataclass(frozen=True)
class Workload:
    """A data set, as far as it decides what can be trained on it, and how fast.

    Attributes:
        train: The number of training texts.
        valid: The number of validation texts.
        test: The number of test texts.
        labels: The number of nodes.
        kind: The kind of the labels.
        lengths: The estimated number of word pieces in each of a sample of the texts.
        language: The code of the main language besides English, if there is one.
        has_features: Whether the texts come with feature columns.
    """

    train: int
    valid: int
    test: int
    labels: int
    kind: Kind
    lengths: np.ndarray
    language: str | None = None
    has_features: bool = False

    @classmethod
    def of(
        cls, rows: Sequence[Row], splits: Sequence[str], taxonomy: Taxonomy, encoded: bool = True
    ) -> Self:
        """Describe labelled rows, given the split of each. Test texts are only counted.

        The language is slow to find, and matters only if the texts may be `encoded`.
        """
        texts = [row.text for row, split in zip(rows, splits, strict=True) if split != "test"]
        sample = texts[:: 1 + len(texts) // TEXTS_SAMPLED]
        lengths = np.array([2 + len(PIECE.findall(t, 0, MAX_CHARACTERS_COUNTED)) for t in sample])
        train, valid, test = (splits.count(name) for name in ("train", "valid", "test"))
        language = foreign_language(sample) if encoded else None
        has_features = any(map(cells_of, sample))
        return cls(
            train, valid, test, len(taxonomy), taxonomy.kind, lengths, language, has_features
        )

    def tokens_per_text(self, max_tokens: int = sizing.MAX_TOKENS) -> float:
        """The mean number of word pieces, when texts are cut to `max_tokens`."""
        return float(self.lengths.clip(max=max_tokens).mean())

    def share_cut(self, max_tokens: int) -> float:
        """The share of the texts that are longer than `max_tokens`."""
        return float((self.lengths > max_tokens).mean())

    def sampled(self, share: float) -> float:
        """About how many texts `train_sample` takes of train."""
        return min(self.train, share * self.train + MIN_TEXTS_PER_LABEL / 2 * self.labels)

    @property
    def size(self) -> Size:
        """The same, as a study gives it for sizing jobs."""
        words = round(self.tokens_per_text(512) / sizing.PIECES_PER_WORD)
        held_out = max(self.valid + self.test, 1)
        return Size(train=self.train, test=held_out, words=words, labels=self.labels)


@dataclass(frozen=True)
class Hardware:
    """What a recipe may depend on of the machine. Its speed, load and cores are no part of that.

    Attributes:
        gpu: Whether jobs get a GPU.
        disk_bytes: The space for feature caches.
    """

    gpu: bool
    disk_bytes: float

    @classmethod
    def of(cls, gpu: bool, folder: Path) -> Self:
        """Look at the disk of `folder`. The space of the caches in it counts as free."""
        caches = folder.glob("results/*/data/*/features/**/values.bin")
        return cls(gpu, shutil.disk_usage(folder).free + sum(p.stat().st_size for p in caches))

    @classmethod
    def here(cls, folder: Path) -> Self:
        """The same, for training in this process."""
        return cls.of(has_gpu(None, Cluster()), folder)


@dataclass(frozen=True)
class Speed:
    """How fast a machine is.

    Attributes:
        cores: The number of CPU cores in use.
        seconds_per_token: The time that one core takes to run all-MiniLM-L6-v2.
    """

    cores: int
    seconds_per_token: float

    @classmethod
    def measure(cls, cores: int) -> Self:
        """Time this machine."""
        return cls(cores, encoders.seconds_per_token())


REFERENCE = Speed(cores=2, seconds_per_token=sizing.ENCODING_SECONDS_PER_TOKEN)
"""Two cores of an AMD EPYC (Zen 5). A time budget is defined on it, so all get the same recipe."""


def has_gpu(profile: str | None, cluster: Cluster) -> bool:
    """Whether jobs get a GPU: from the cluster under a profile, otherwise from this machine."""
    return cluster.gpus and bool(profile or count_gpus())
