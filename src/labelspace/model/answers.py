"""A predictor's answers, as every command and `model.answer` give them."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy import sparse

from labelspace.data.taxonomy import EMPTY_LEVEL, SEPARATOR, Taxonomy
from labelspace.data.text import WORD_AS_WRITTEN
from labelspace.errors import InputError, preview
from labelspace.evaluation.abstention import HeldOut, routing
from labelspace.exported import precision
from labelspace.exported.answers import AnswerOptions, Answers, Scorer, Wording, confidence
from labelspace.io.label_map import LabelMap
from labelspace.io.reading import Reading
from labelspace.model.predictor import Predictor
from labelspace.model.watch import Watch

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["AnswerOptions", "Answerer", "Decoded", "LabelCells"]
PLAIN = AnswerOptions()
log = logging.getLogger("labelspace")


@contextmanager
def _as_input_error() -> Iterator[None]:
    """The modules that an export holds cannot import `InputError`, and raise its base class."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from None


class LabelCells:
    """Writes labels as cells, with the separators of the user's own file.

    Args:
        tree: The L nodes.
        spelling: The file's `path_sep` and `label_sep`, where it has them.
    """

    def __init__(self, tree: Taxonomy, spelling: Mapping[str, Any]) -> None:
        label_sep = spelling.get("label_sep") or (None if tree.multi else "")
        path_sep = spelling.get("path_sep") or SEPARATOR
        self.tree, self.type = tree, pa.list_(pa.string()) if label_sep is None else pa.string()
        self.wording = Wording(
            tree.paths, tree.parents.tolist(), (), path_sep, label_sep, (), EMPTY_LEVEL
        )

    def of(self, labels: sparse.csr_array) -> list[Any]:
        """A cell with the most specific labels, for each row of an N x L matrix."""
        specific = self.tree.specific(labels).sorted_indices()
        return [self.wording.cell(specific.indices[a:b]) for a, b in pairwise(specific.indptr)]


class Decoded(NamedTuple):
    """What a model says about N texts and M labels, with nothing withheld.

    Attributes:
        labels: N x M predicted nodes, ancestors included.
        probabilities: N x M probabilities that a text has each node.
        confidence: The N confidences.
    """

    labels: sparse.csr_array
    probabilities: np.ndarray
    confidence: np.ndarray


class Answerer:
    """Turns texts, or a predictor's scores, into the columns of `predict`.

    Args:
        predictor: The model.
        options: What the answers hold.
        label_map: Renames, merges and moves the model's labels: a `LabelMap`, or what it reads.

    Attributes:
        taxonomy: The M labels of the answers: the model's own, or what the map makes of them.
        reading: How the model's training data was read.
        answers: The NumPy object that does the work, and that an export builds too.

    Raises:
        InputError: If an option is out of its range, or the precision cannot be reached.
    """

    def __init__(
        self,
        predictor: Predictor,
        options: AnswerOptions = PLAIN,
        label_map: Any = None,
    ) -> None:
        self.predictor, self.options, self.taxonomy = predictor, options, predictor.taxonomy
        decision, targets, merged = predictor.serving_decision, np.arange(len(self.taxonomy)), None
        self.reading = Reading.of(predictor.notes, predictor.taxonomy)
        if label_map is not None:
            if not isinstance(label_map, LabelMap):
                label_map = LabelMap.read(label_map, predictor.notes.get("path_sep"))
            self.taxonomy, targets = label_map.among(self.taxonomy.paths).onto(self.taxonomy)
            merged = _merged(predictor.taxonomy, self.taxonomy, targets)
        self._label_cells = LabelCells(self.taxonomy, predictor.notes)
        wording = self._label_cells.wording._replace(
            candidates=np.unique(targets[decision.ends > 0]).tolist(),
            level_columns=self.reading.level_columns,
            merged=merged,
        )
        self.answers = Answers(decision.decoder, wording, predictor.scores, WORD_AS_WRITTEN)
        with _as_input_error():
            options.check()
            self._cutoffs = self._cutoffs_for(options.precision) if options.precision else None

    @cached_property
    def held_out(self) -> HeldOut | None:
        """The model's answers for its held-out texts, in the labels of `taxonomy`."""
        stored, answers = self.predictor.summary.held_out, self.answers
        if not stored or not answers.wording.merged:
            return stored
        own, (old, new), parts = answers.decoder.tree, answers.wording.merged, []
        to_new = sparse.csr_array((np.ones(len(old)), (old, new)), (len(own), len(self.taxonomy)))
        for of_nodes, predicted, true in stored.chunks(len(own)):
            calibrated = own.end_probabilities(of_nodes) if answers.one_path else of_nodes
            labels, probabilities = answers.relabel(calibrated, predicted)
            gold = self.taxonomy.close(sparse.csr_array(own.specific(true)) @ to_new)
            parts.append(HeldOut.of(probabilities, sparse.csr_array(labels), gold))
        return HeldOut.join(parts)

    def stored_claims(self) -> dict[str, Any] | None:
        """What the cut-offs for any precision come from, as `precision.read_claims` takes it."""
        if self.held_out:
            return self.held_out.claims(self.taxonomy)
        curve = self.predictor.summary.precision_curve
        return {"labels": len(self.taxonomy), "curve": curve} if curve else None

    def _cutoffs_for(self, wanted: float) -> np.ndarray:
        """The probability that each label needs. It also says what to expect."""
        cutoffs = precision.cutoffs_for(precision.read_claims(self.stored_claims()), wanted)
        if not self.held_out:
            log.warning(
                f"A label needs a probability of {cutoffs[0]:.3f}. This model is from an earlier "
                "release, so the precision holds over all labels together. Train it again to "
                "have it hold for each."
            )
            return cutoffs
        (route,) = routing(self.taxonomy, self.held_out, precisions=[wanted])
        log.info(
            f"This precision answers {route.answered / route.texts:.1%} of the {route.texts:,} "
            f"validation texts, and {route.right / route.answered:.1%} of those answers are right."
        )
        if route.never_given:
            log.warning(
                f"These labels are never given, since their validation texts do not show a "
                f"precision of {wanted:g} ({len(route.never_given):,} in all): "
                f"{preview(route.never_given)}. The column best_guess still has them."
            )
        return cutoffs

    def decode(self, scores: np.ndarray) -> Decoded:
        """Turn the predictor's N x L scores into labels, probabilities and confidences."""
        labels, probabilities = self.answers.decode(scores)
        confidences = confidence(probabilities, labels, self.answers.tree, self.answers.one_path)
        return Decoded(sparse.csr_array(labels), probabilities, confidences)

    def cells(self, labels: sparse.csr_array) -> list[Any]:
        """Write each row of an N x M matrix of nodes as the column `prediction` does."""
        return self._label_cells.of(labels)

    def fields(self) -> list[pa.Field]:
        """The name and type of each column."""
        types = {"labels": self._label_cells.type, "number": pa.float64(), "text": pa.string()}
        columns = self.answers.columns(self.options)
        return [pa.field(name, types[kind]) for name, kind in columns.items()]

    def rows(self, texts: Sequence[str], scorer: Scorer | None = None) -> list[dict[str, Any]]:
        """Give each text its cells, by their columns' names. Those of an empty text are None.

        Args:
            texts: The texts.
            scorer: Stands in for `predictor.scores`, and gets each text that is not empty once.
        """
        return self.answers.rows(texts, self.options, self._cutoffs, scorer)

    @contextmanager
    def watching(self) -> Iterator[Scorer]:
        """Give a scorer for `rows`. At the end, warn if its texts void the promised precision."""
        if not self.options.precision:
            yield self.predictor.scores
            return
        watch = Watch(self.predictor)
        yield watch.scores
        if warning := watch.warning():
            log.warning(warning)

    def frame(self, texts: Sequence[str], index: Any = None) -> "pd.DataFrame":
        """The same as `rows`, as a DataFrame with this index, and `watching` the texts."""
        import pandas as pd

        columns = self.answers.columns(self.options)
        with self.watching() as scorer:
            table = pd.DataFrame(self.rows(texts, scorer), index, list(columns), dtype=object)
        return table.astype({name: float for name, kind in columns.items() if kind == "number"})


def _merged(own: Taxonomy, mapped: Taxonomy, targets: np.ndarray) -> tuple[list[int], list[int]]:
    """Pair each of the model's nodes with the mapped labels that it counts for."""
    old, new = np.arange(len(own)), targets
    if own.multi:  # A label that moves lends its probability to its new ancestors.
        to_new = sparse.csr_array((np.ones(len(own)), (old, new)), (len(own), len(mapped)))
        gained = (to_new @ mapped.lineage > 0) > (own.lineage @ to_new > 0)
        old, new = (to_new + gained).nonzero()
    return old.tolist(), new.tolist()
