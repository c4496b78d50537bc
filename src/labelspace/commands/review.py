"""`labelspace review`: a copy of the user's rows, with the likeliest label errors first."""

import logging
import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from labelspace.automl import encoders
from labelspace.automl.fit import download
from labelspace.automl.recipe import CONTROL, ENSEMBLE, FOLDS, SENTENCE_CONTROL
from labelspace.automl.workload import Workload
from labelspace.commands.check import Audit
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.datasets.resources import Need
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError
from labelspace.io.labelled_files import SPLIT_FILES, columns_for
from labelspace.io.table_copy import TableCopy, common_schema
from labelspace.io.table_output import write_table
from labelspace.io.tables import format_of
from labelspace.model.answers import LabelCells
from labelspace.scheduling import sizing
from labelspace.upkeep import label_errors

MIN_ROWS = 2 * FOLDS
MAX_CELLS = 100_000_000
MAX_TOKENS = 128
MAX_ENCODING_SECONDS = 600
"""If the default encoder would take longer than about this on one core, it is left out."""
log = logging.getLogger("labelspace")


def choose_methods(workload: Workload, encoder: str | None) -> dict[str, dict[str, Any]]:
    """The two linear controls and their blend, each with fixed settings that resist noise."""
    methods = {CONTROL: {"pairs": [True], "balanced": [False], "cost": [0.3]}}
    default = encoders.MULTILINGUAL if workload.language else encoders.SMALL
    tokens = workload.train * workload.tokens_per_text(MAX_TOKENS)
    is_quick = tokens * default.cost * sizing.ENCODING_SECONDS_PER_TOKEN <= MAX_ENCODING_SECONDS
    if not encoder and not (is_quick and default.is_available):
        log.info("No encoder is used. For a slower and better list, name one with --encoder.")
        return methods
    name = encoders.named(encoder or default.name).name
    on_vectors = {"encoder": name, "max_tokens": MAX_TOKENS, "balanced": [False], "cost": [3.0]}
    blend = {"members": [CONTROL, SENTENCE_CONTROL]}
    return {**methods, SENTENCE_CONTROL: on_vectors, ENSEMBLE: blend}


def _check_out(out: Path, dataset: Dataset) -> None:
    target = Path(os.path.realpath(out))
    for path in map(Path, dataset.files.values()):
        if target.is_relative_to(path.resolve()) or (out.exists() and out.samefile(path)):
            raise InputError(f"--out would change the input, {path}. Name another file.")
    if out.is_dir():
        raise InputError(f"--out {out} is a folder. Name a file.")


def _corpus(audit: Audit) -> Corpus:
    rows, tree = audit.rows, audit.tree
    folds = splits.folds(rows, FOLDS, seed=0)
    if len(rows) < MIN_ROWS or folds.max() < FOLDS - 1 or len(audit.counts) < 2:
        raise InputError(
            f"{audit.path} is too small to review. That takes two labels, and {MIN_ROWS} rows with "
            f"at least {FOLDS} different texts or groups."
        )
    if len(rows) * len(tree) > MAX_CELLS:
        raise InputError(
            f"{audit.path} has too many rows to review with {len(tree):,} labels. Review parts of "
            f"up to {MAX_CELLS // len(tree):,} rows."
        )
    corpus = Corpus.of([row.text for row in rows], [row.paths for row in rows], tree)
    return replace(corpus, folds=folds)


def _tables(dataset: Dataset) -> dict[str, TableCopy]:
    """Each file of the data set, by what comes before the ids of its rows."""
    main, columns = Path(dataset.files["file"]), dataset.columns
    tables = {"": TableCopy(main, columns.text, columns)}
    for key in SPLIT_FILES.keys() & dataset.files.keys():
        path = Path(dataset.files[key])
        own = columns_for(path, main, columns)
        tables[f"{SPLIT_FILES[key]}-"] = TableCopy(path, columns.text, own)
    return dict(sorted(tables.items()))


def _rows(
    tables: dict[str, TableCopy], schemas: list[pa.Schema], names: list[str]
) -> Iterator[tuple[str, str, list[Any]]]:
    """Yield the id, the text and the cells of every row, with the cells in the order of `names`."""
    for (prefix, table), schema in zip(tables.items(), schemas, strict=True):
        for row_id, text, cells in table.rows_with_ids(len(schema)):
            if schema.names != names:
                by_name = dict(zip(schema.names, cells, strict=True))
                cells = [by_name.get(name) for name in names]
            yield f"{prefix}{row_id}", text, cells


def review_labels(dataset: Dataset, out: Path, encoder: str | None) -> None:
    """Write every row with the added columns `suggestion` and `suspicion`, the most suspect first.

    Args:
        dataset: The user's files, and how to read them. They are not changed.
        out: Where to write, in the format that the ending names.
        encoder: A Hugging Face name or a folder, or None to have it chosen.
    """
    audit = Audit(dataset)
    _check_out(out, dataset)
    audit.warn()
    corpus, tables = _corpus(audit), _tables(dataset)
    schemas = [table.schema(infer_types=format_of(out) == "parquet") for table in tables.values()]
    given, label_cells = common_schema(schemas), LabelCells(audit.tree, audit.spelling)
    added = pa.schema({"suggestion": label_cells.type, "suspicion": pa.float64()})
    if taken := [name for name in added.names if name in given.names]:
        raise InputError(f"{audit.path} has a column {taken[0]!r} already. Rename or remove it.")
    rows = list(_rows(tables, schemas, given.names))

    methods = choose_methods(Workload.of(audit.rows, ["train"] * len(corpus), audit.tree), encoder)
    if SENTENCE_CONTROL in methods:
        download([Need("encoder", methods[SENTENCE_CONTROL]["encoder"])])
    log.info("Predicting each of the %s rows from the others.", f"{len(corpus):,}")
    review = label_errors.review(corpus, methods)

    place_of_id = {row.id: place for place, row in enumerate(audit.rows)}
    merged = audit.rows if dataset.columns.merge_rows else []
    place_of_text = {splits.normal_form(row.text): place for place, row in enumerate(merged)}
    suggestions, ranked = label_cells.of(review.suggestions), []
    for row_id, text, cells in rows:
        place = place_of_id.get(row_id, place_of_text.get(splits.normal_form(text)))
        if place is None:  # The row has no text or no label.
            ranked.append((-1.0, [*cells, None, None]))
        else:
            suspicion = float(review.suspicion[place])
            ranked.append((suspicion, [*cells, suggestions[place], round(suspicion, 6)]))
    ranked.sort(key=lambda pair: -pair[0])
    count = write_table(out, pa.schema([*given, *added]), (cells for _, cells in ranked))
    disputed = np.count_nonzero((review.suggestions != corpus.labels).sum(1))
    log.info(
        f"Wrote {count:,} rows to {out}, the most suspect first. The suggestion differs from the "
        f"label for {disputed:,} texts."
    )
