"""Finding texts whose labels are likely wrong, from predictions that did not see those labels."""

import logging
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from scipy import sparse

from labelspace.automl.out_of_fold import out_of_fold
from labelspace.automl.recipe import (
    ANCHORS,
    CONTROL,
    FINETUNE,
    FOLDS,
    NB_SVM,
    SENTENCE_CONTROL,
    WORD_CNN,
    Request,
)
from labelspace.data.copies import input_form
from labelspace.data.corpus import Corpus
from labelspace.errors import InputError
from labelspace.io.audit import Audit
from labelspace.io.labelled_data import LabelledData, read_labelled
from labelspace.io.options import DataOptions
from labelspace.io.table_copy import common_schema
from labelspace.upkeep.ranked_rows import Destination, InputRow, RankedRows, check_free

MIN_ROWS = 2 * FOLDS
MAX_CELLS = 100_000_000
LEFT_OUT = (NB_SVM, WORD_CNN, ANCHORS, FINETUNE)
"""Five more trainings of each of these would take too long."""
AGAINST_NOISE = {
    CONTROL: {"pairs": [True], "balanced": [False], "cost": [0.3]},
    SENTENCE_CONTROL: {"balanced": [False], "cost": [3.0], "label_texts": False},
}
"""Strong regularisation, so that the models do not learn the wrong labels."""
log = logging.getLogger("labelspace")


def suspicion(probabilities: np.ndarray, labels: sparse.csr_array, multi: bool) -> np.ndarray:
    """One minus cleanlab's label quality score, for each of N texts.

    Args:
        probabilities: N x L out-of-fold probabilities: of each node, or with one path per text, of
            the path ending at each node.
        labels: The N x L given labels in the same sense.
        multi: Whether a text can have several labels.
    """
    from cleanlab import multilabel_classification, rank

    if multi:
        given = [row.tolist() for row in np.split(labels.indices, labels.indptr[1:-1])]
        quality = multilabel_classification.get_label_quality_scores(given, probabilities)
    else:
        quality = rank.get_label_quality_scores(labels.argmax(1), probabilities)
    return np.asarray(1 - quality).clip(0, 1)


def _check_size(data: LabelledData) -> None:
    rows, labels = len(data.rows), len(data.taxonomy)
    if rows < MIN_ROWS or len({path for row in data.rows for path in row.paths or [()]}) < 2:
        raise InputError(
            f"{data.name} is too small to review. That takes two labels and {MIN_ROWS} rows."
        )
    if rows * labels > MAX_CELLS:
        raise InputError(
            f"{data.name} has too many rows to review with {labels:,} labels. Review parts of up "
            f"to {MAX_CELLS // labels:,} rows."
        )


def _all_rows(data: LabelledData, typed: bool) -> tuple[pa.Schema, list[tuple[str, InputRow]]]:
    """The columns of all the sources, and each of their rows after its id, labelled or not."""
    tables = data.tables
    schemas = [table.schema(infer_types=typed) for table in tables.values()]
    common = common_schema(schemas)

    def rows() -> Iterator[tuple[str, str, list[object]]]:
        for (prefix, table), schema in zip(tables.items(), schemas, strict=True):
            for row_id, text, cells in table.rows_with_ids(len(schema)):
                if schema.names != common.names:
                    cells = list(map(dict(zip(schema.names, cells, strict=True)).get, common.names))
                yield f"{prefix}{row_id}", text, cells

    return common, [
        (name, InputRow(position, text, cells))
        for position, (name, text, cells) in enumerate(rows())
    ]


def review(
    options: DataOptions,
    destination: Destination,
    encoder: str | None = None,
    minutes: float | None = None,
) -> RankedRows:
    """Rank every row by how likely its label is wrong, and write them to `destination`.

    Args:
        options: The labelled data, and how to read it. It is not changed.
        destination: Where the rows go. It is checked before anything is trained.
        encoder: A Hugging Face name or a folder, or None to have it chosen.
        minutes: The time budget by which it is chosen, or None for that of `compare`.

    Returns:
        The rows, the most suspect first. Those that were not read as labelled texts come last.
    """
    destination.check(options.paths)
    data = read_labelled(options)
    Audit(data).warn()
    _check_size(data)
    schema, rows = _all_rows(data, destination.needs_types)
    check_free(("suggestion", "suspicion"), schema, data.name)

    tree, request = data.taxonomy, Request(encoder=encoder, minutes=minutes)
    found = out_of_fold(data.rows, tree, request._replace(without=LEFT_OUT, settings=AGAINST_NOISE))
    given = Corpus.of(
        [row.text for row in data.rows], [row.paths for row in data.rows], tree
    ).labels
    probabilities = found.decision.end_probabilities(found.scores)
    suspicions = suspicion(probabilities, given if tree.multi else tree.specific(given), tree.multi)
    predicted = found.decision.labels(found.scores)

    by_id = {row.id: place for place, row in enumerate(data.rows)}
    merged = data.rows if options.columns.merge_rows else []
    by_text = {input_form(row.text): place for place, row in enumerate(merged)}
    placed = [(by_id.get(name, by_text.get(input_form(row.text))), row) for name, row in rows]
    placed.sort(key=lambda pair: 1 if pair[0] is None else -suspicions[pair[0]])
    places = [place for place, _ in placed if place is not None]
    ordered, ordered_suspicions = [row for _, row in placed], suspicions[places].tolist()
    ranked = RankedRows(schema, ordered, predicted[places], tree, data.notes, ordered_suspicions)
    ranked.write(destination)
    disputed = np.count_nonzero((predicted != given).sum(1))
    log.info(f"The suggestion differs from the label for {disputed:,} of {len(by_id):,} texts.")
    return ranked
