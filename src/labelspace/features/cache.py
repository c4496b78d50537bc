"""A fitted featurizer with its output for each split, made once for all methods and seeds."""

import time
from pathlib import Path

from labelspace.data.corpus import row_count, stream
from labelspace.data.ragged import Ragged
from labelspace.datasets.resources import Resources
from labelspace.features.base import Spec
from labelspace.files import checksums, write_json

MANIFEST = "cache.json"
MAX_TEST_BYTES = 2**30
"""A larger test set is featurized as it streams past the model, unless that would be slow."""


def build(spec: Spec, data: Path, resources: Resources, cache: Path) -> None:
    """Fit a featurizer on the training texts, and store it with the features of each split.

    Args:
        spec: The featurizer's settings.
        data: The folder of a prepared data set.
        resources: Where the encoders, word vectors and stop words are.
        cache: A new folder. It gets `featurizer/`, `train/`, `valid/`, perhaps `test/`, and
            last a manifest with their checksums and the time taken.
    """
    started = time.monotonic()
    featurizer = spec.at(cache / "featurizer")
    featurizer.fit(
        [text for _, texts in stream(data / "train.parquet") for text in texts], resources
    )

    def store(split: str) -> None:
        chunks = (featurizer.transform(texts) for _, texts in stream(data / f"{split}.parquet"))
        Ragged.write(chunks, cache / split)

    store("valid")
    loaded = time.monotonic()
    store("train")
    train, finished = Ragged.open(cache / "train"), time.monotonic()
    times = {"seconds": finished - started, "seconds_per_text": (finished - loaded) / len(train)}
    test_bytes = train.values.nbytes / len(train) * row_count(data / "test.parquet")
    if spec.always_cache_test or test_bytes <= MAX_TEST_BYTES:
        store("test")
    write_json(cache / MANIFEST, {"files": checksums(cache), **times})
