"""A model that is to be scored: its answers, and what it knows of its own past."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse

from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy
from labelspace.evaluation.outcome import Outcome
from labelspace.io.label_map import LabelMap
from labelspace.io.reading import Reading
from labelspace.model.answers import Answerer, Decoded
from labelspace.model.predictor import Predictor, model_folder
from labelspace.model.seen import Seen
from labelspace.upkeep.verdict import REPORTED, main_scores


@dataclass
class ScoredModel:
    """A model that is to be scored.

    Attributes:
        predictor: The model.
        path: What the user called it.
        folder: Its folder, unless it is only in memory.
        label_map: Renames its answers.
        rename: Renames them after that, as another model would have read those labels.
    """

    predictor: Predictor
    path: str
    folder: Path | None = None
    label_map: LabelMap | None = None
    rename: Callable[[LabelPath], LabelPath] = tuple

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a saved model, or the one in a run's or a comparison's folder."""
        folder = model_folder(path)
        return cls(Predictor.load(folder), str(path), folder)

    @cached_property
    def reading(self) -> Reading:
        return Reading.of(self.predictor.notes, self.predictor.taxonomy)

    @cached_property
    def answerer(self) -> Answerer:
        return Answerer(self.predictor, label_map=self.label_map)

    @cached_property
    def seen(self) -> Seen | None:
        return Seen.find(self.folder) if self.folder else Seen.read(self.predictor.folder)

    @property
    def description(self) -> dict[str, Any]:
        """Which model it is, for a report."""
        known = self.predictor.summary.model_dump(include={"data", "date", "version"})
        return {"path": printable(self.path), "method": self.predictor.name, **known}

    @cached_property
    def paths(self) -> list[LabelPath]:
        """What each of its own nodes is called, after the map and the renaming."""
        own = self.predictor.taxonomy.paths
        mapped = map(self.label_map.among(own).apply, own) if self.label_map else own
        return list(map(self.rename, mapped))

    @property
    def end_paths(self) -> set[LabelPath]:
        """The labels at which some training text's path ends."""
        return {self.paths[node] for node in np.flatnonzero(self.predictor.decision.ends)}

    @cached_property
    def test_outcome(self) -> Outcome | None:
        """Its stored answers for its test texts, in its own tree."""
        return self.seen.test_outcome(self.predictor.taxonomy) if self.seen else None

    @property
    def test_scores(self) -> dict[str, float]:
        """Its scores on its test texts. They are empty if it was never tested."""
        if self.test_outcome:
            return main_scores(self.test_outcome)
        test = self.predictor.summary.test
        return test.model_dump(include=set(REPORTED), exclude_none=True) if test else {}

    def has_learnt(self, texts: Sequence[str]) -> np.ndarray:
        """Whether each text trained it or made its choices, as far as it knows."""
        if not self.seen:
            return np.zeros(len(texts), dtype=bool)
        return self.seen.knows(texts, with_test="test" in self.predictor.summary.learnt_from)

    def decode(self, texts: Sequence[str]) -> Iterator[Decoded]:
        """Its answers in chunks, in the nodes of `answerer.taxonomy`."""
        return map(self.answerer.decode, self.predictor.score_chunks(texts))

    def own_nodes_in(self, tree: Taxonomy, labels: sparse.csr_array) -> sparse.csr_array:
        """Carry N rows of its own nodes into a tree that holds its `paths`."""
        return tree.close(self.predictor.taxonomy.specific(labels) @ places_in(self.paths, tree))

    def answers_in(self, tree: Taxonomy, labels: sparse.csr_array) -> sparse.csr_array:
        """Carry N rows of the nodes of `answerer.taxonomy` into such a tree."""
        own = self.answerer.taxonomy
        return tree.close(own.specific(labels) @ places_in(map(self.rename, own.paths), tree))


def printable(name: str) -> str:
    """A file's name without the bytes that are no text."""
    return name.encode(errors="replace").decode()


def places_in(paths: Iterable[LabelPath], tree: Taxonomy) -> sparse.csr_array:
    """A matrix with a row for each path, which has a 1 at that path's node."""
    return tree.encode([SEPARATOR.join(path)] for path in paths)
