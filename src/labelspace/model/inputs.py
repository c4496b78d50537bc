"""A method's inputs for labelled texts, computed once however often the texts are used."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from labelspace.data.corpus import CHUNK
from labelspace.data.ragged import Ragged
from labelspace.data.rows import chunks
from labelspace.datasets.resources import Resources, user_cache
from labelspace.features.base import Featurizer, Spec
from labelspace.features.cache import cached_texts
from labelspace.files import link


class FeatureStore:
    """Fits featurizers and applies them, for the folds, members and refits of one data set.

    A featurizer that learns from its texts is fitted anew each time. A pretrained one is not, and
    it sees each text only once.

    Args:
        scratch: A folder for the features, which must outlast their use.
        resources: Where the encoders, vectors and stop words are. The default is the user's cache.
    """

    def __init__(self, scratch: Path, resources: Resources | None = None) -> None:
        self.scratch, self.resources = scratch, resources or Resources(user_cache())
        self._pretrained: dict[Spec, Path] = {}
        self._by_text: dict[Spec, dict[str, np.ndarray]] = defaultdict(dict)
        self._caches: list[Ragged] = []

    def new_folder(self) -> Path:
        """An unused path within `scratch`."""
        return self.scratch / uuid.uuid4().hex[:8]

    def add_cache(self, spec: Spec, cache: Path, data: Path) -> None:
        """Take over a pretrained featurizer from the workflow's cache of a prepared data set."""
        if not spec.pretrained or spec in self._pretrained:
            return
        self._pretrained[spec] = cache / "featurizer"
        for split in ("train", "valid", "test"):
            if (cache / split).exists():
                texts = chain.from_iterable(cached_texts(spec, data, split))
                self._caches.append(Ragged.open(cache / split))
                self._remember(spec, texts, self._caches[-1])

    def fit_transform(
        self, spec: Spec, target: Path, train: Sequence[str], valid: Sequence[str]
    ) -> tuple[Ragged, Ragged]:
        """Fit a featurizer on `train` into the folder `target`, and apply it to both lists."""
        featurizer = spec.at(target)
        if not spec.pretrained:
            featurizer.fit(train, self.resources)
        else:
            if spec not in self._pretrained:
                self._pretrained[spec] = self.new_folder()
                spec.at(self._pretrained[spec]).fit(train, self.resources)
            link(self._pretrained[spec], target)
        return self._transform(featurizer, train), self._transform(featurizer, valid)

    def _transform(self, featurizer: Featurizer[Any], texts: Sequence[str]) -> Ragged:
        folder = self.new_folder()
        Ragged.write(self._chunks(featurizer, texts), folder)
        for cache in self._caches:  # Training reads the copy, so memory need not hold both.
            cache.unload()
        features = Ragged.open(folder)
        if featurizer.spec.pretrained:
            self._remember(featurizer.spec, texts, features)
        return features

    def _chunks(self, featurizer: Featurizer[Any], texts: Sequence[str]) -> Iterator[Ragged]:
        """Featurize in the chunks that a cache uses, so that an encoder rounds in the same way."""
        known = self._by_text[featurizer.spec]
        for chunk in chunks(texts, CHUNK):
            if all(text in known for text in chunk):
                yield Ragged.of([known[text] for text in chunk])
            else:
                yield featurizer.transform(chunk)

    def _remember(self, spec: Spec, texts: Iterable[str], features: Ragged) -> None:
        for row, text in enumerate(texts):
            self._by_text[spec].setdefault(text, features[row])
