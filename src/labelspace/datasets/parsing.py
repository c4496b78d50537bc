"""The parse stage: from a data set's files to labelled rows."""

import logging
from collections.abc import Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, write_rows
from labelspace.datasets import official_splits
from labelspace.datasets.parsers import (
    banking77,
    clinc,
    emotion,
    germeval,
    goemotions,
    icd,
    marc,
    pubmed,
    rcv1,
    reuters,
    trec,
    wos,
)
from labelspace.datasets.schema import Dataset
from labelspace.files import atomic, write_json
from labelspace.io.labelled_data import read_labelled

PUBLIC = {
    "emotion": emotion.parse,
    "marc": marc.parse,
    "wos": wos.parse,
    "rcv1": rcv1.parse,
    "banking77": banking77.parse,
    "clinc150-imbalanced": clinc.parse,
    "trec": trec.parse,
    "goemotions": goemotions.parse,
    "germeval2018": germeval.parse,
    "reuters90": reuters.parse,
    "hallmarks-of-cancer": pubmed.parse_hallmarks,
    "chemical-exposure": pubmed.parse_exposure,
}


def parse(dataset: Dataset, files: Sequence[Path], output: Path) -> None:
    """Read a data set's files, and store its rows.

    Args:
        dataset: The data set's settings.
        files: For a user's data, the paths in the order of `Dataset.files`. For a public data
            set, the downloaded files in the order that its parser expects.
        output: The Parquet file for the rows. A JSON file of the same name gets the other fields
            of `Parsed`.
    """
    if dataset.parser == "table":
        data = read_labelled(
            dataset.with_files(dict(zip(dataset.files, files, strict=True))).options
        )
        parsed = Parsed(data.rows, data.nodes, data.descriptions, spelling=data.notes)
    elif dataset.parser in PUBLIC:
        parsed = PUBLIC[dataset.parser](files)
    else:
        parsed = icd.parse(sections=dataset.parser == "icd-sections")
    rows = parsed.rows
    if dataset.texts_per_class:
        rows = official_splits.few_shot(list(rows), dataset.texts_per_class, dataset.seed)
    if dataset.valid_from_train:
        rows = official_splits.valid_from_train(list(rows), dataset.valid, dataset.seed)
    with atomic(output) as draft:
        write_rows(rows, draft)
        facts = {name: getattr(parsed, name) for name in ("descriptions", "note", "spelling")}
        write_json(output.with_suffix(".json"), facts | {"nodes": list(parsed.nodes)})
    if parsed.note:
        logging.getLogger("labelspace").warning(parsed.note)
