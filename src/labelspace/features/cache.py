"""A fitted featurizer with its output for each split, made once for all methods and seeds."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from labelspace.data.corpus import CHUNK, Corpus, row_count, stream
from labelspace.data.ragged import Ragged
from labelspace.data.rows import chunks
from labelspace.data.train_sample import train_sample
from labelspace.datasets.resources import Resources
from labelspace.features.base import Featurizer, Spec
from labelspace.files import checksums, link, write_json
from labelspace.training.checkpoints import Checkpoints
from labelspace.training.parts import PART, discard_part, make_part

MANIFEST = "cache.json"
MAX_TEST_BYTES = 2**30
"""A larger test set is featurized as it streams past the model, unless that would be slow."""


def cached_texts(spec: Spec, data: Path, split: str) -> Iterator[list[str]]:
    """Yield, in chunks, those texts of a prepared data set's split whose features are cached."""
    if split == "train" and spec.share_of_train < 1:
        yield from chunks(train_sample(Corpus.load(data, split), spec.share_of_train).texts, CHUNK)
    else:
        yield from (texts for _, texts in stream(data / f"{split}.parquet"))


def build(
    spec: Spec,
    data: Path,
    resources: Resources,
    cache: Path,
    checkpoints: Checkpoints | None = None,
) -> None:
    """Fit a featurizer on the training texts, and store it with the features of each split.

    Args:
        spec: The featurizer's settings.
        data: The folder of a prepared data set.
        resources: Where the encoders, word vectors and stop words are.
        cache: A new folder. It gets `featurizer/`, `train/`, `valid/`, perhaps `test/`, and
            last a manifest with their checksums and the time taken.
        checkpoints: Where the fitted featurizer and each chunk of features wait until all are
            done, so that a killed job goes on from there.
    """
    work = checkpoints.parts("features") if checkpoints else cache / "parts"

    def fit(folder: Path) -> None:
        texts = [text for _, chunk in stream(data / "train.parquet") for text in chunk]
        spec.at(folder).fit(texts, resources)

    fit_seconds = make_part(work / "featurizer", fit)
    link(work / "featurizer" / PART, cache / "featurizer")
    featurizer = spec.at(cache / "featurizer")
    # Valid comes first, so that loading an encoder does not count in the time per text.
    parts = {split: _featurize(featurizer, data, split, work) for split in ("valid", "train")}
    texts = sum(len(Ragged.open(folder / PART)) for folder in parts["train"])
    train_bytes = sum(Ragged.open(folder / PART).values.nbytes for folder in parts["train"])
    test_bytes = train_bytes / texts * row_count(data / "test.parquet")
    if spec.always_cache_test or test_bytes <= MAX_TEST_BYTES:
        parts["test"] = _featurize(featurizer, data, "test", work)

    for split, folders in parts.items():
        Ragged.write(_consume(folders), cache / split)
    discard_part(work)
    train_seconds = sum(parts["train"].values())
    seconds = fit_seconds + sum(parts["valid"].values()) + train_seconds
    times = {"seconds": seconds, "seconds_per_text": train_seconds / texts}
    write_json(cache / MANIFEST, {"files": checksums(cache), **times})


def _featurize(
    featurizer: Featurizer[Any], data: Path, split: str, work: Path
) -> dict[Path, float]:
    """Store a split's features chunk by chunk. Return each chunk's folder, and its seconds."""

    def store(texts: list[str], folder: Path) -> None:
        Ragged.write([featurizer.transform(texts)], folder)

    seconds = {}
    for number, texts in enumerate(cached_texts(featurizer.spec, data, split)):
        folder = work / f"{split}-{number}"
        seconds[folder] = make_part(folder, partial(store, texts))
    return seconds


def _consume(folders: Iterable[Path]) -> Iterator[Ragged]:
    """Yield each chunk and then delete it, so that the disk never holds the features twice."""
    for folder in folders:
        yield Ragged.open(folder / PART)
        discard_part(folder)
