"""The stages from a source's files to a prepared data set: parse, imbalance and split."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from labelspace.data import splits
from labelspace.data.corpus import SPLITS
from labelspace.data.datasets import Dataset
from labelspace.data.labelled import Columns, LabelledTable
from labelspace.data.parsers import emotion, icd, marc, rcv1, wos
from labelspace.data.rows import Parsed, Row, chunks, has_several, read_rows, write_rows
from labelspace.data.tables import Dialect, as_text, open_table
from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy, paths_from_edges
from labelspace.errors import InputError, some
from labelspace.files import atomic, read_json, write_json

PUBLIC = {"emotion": emotion.parse, "marc": marc.parse, "wos": wos.parse, "rcv1": rcv1.parse}
FILES = {
    "train": ("train", ["id", "text", "labels"]),
    "valid": ("valid", ["id", "text", "labels"]),
    "test": ("test", ["id", "text"]),
    "gold": ("test", ["id", "labels"]),
}
SCHEMA = pa.schema({"id": pa.string(), "text": pa.string(), "labels": pa.list_(pa.string())})


def _hierarchy(path: Path) -> tuple[dict[str, LabelPath], dict[str, str]]:
    """The paths and descriptions in a table of `parent`, `child` and perhaps `description`."""
    with open_table(path, ["parent", "child"], Dialect()) as table:
        names = [name.casefold() for name in table.header]
        rows = [
            dict(zip(names, (as_text(c).strip() for c in cells), strict=False))
            for _, cells in table.rows
        ]
    rows = [row for row in rows if row.get("child")]
    paths = paths_from_edges(((row.get("parent") or None, row["child"]) for row in rows), path)
    described = (row for row in rows if row.get("description"))
    return paths, {SEPARATOR.join(paths[row["child"]]): row["description"] for row in described}


def _table(columns: Columns, file: Path, hierarchy: Path | None = None) -> Parsed:
    table = LabelledTable(file, columns)
    if hierarchy is None:
        return Parsed(table, spelling=table.spelling)
    paths, descriptions = _hierarchy(hierarchy)

    def placed(row: Row) -> Row:
        if unknown := [path[-1] for path in row.paths if path[-1] not in paths]:
            raise InputError(
                f"{file}, row {row.id}: {some(unknown)} is not in {hierarchy}. Add it there."
            )
        return row._replace(paths=[paths[path[-1]] for path in row.paths])

    return Parsed(map(placed, table), paths.values(), descriptions, spelling=table.spelling)


def parse(dataset: Dataset, files: Sequence[Path], output: Path) -> None:
    """Write the rows, and beside them what else the parser found."""
    if dataset.parser == "table":
        parsed = _table(dataset.columns, *files)
    elif dataset.parser in PUBLIC:
        parsed = PUBLIC[dataset.parser](files)
    else:
        parsed = icd.parse(sections=dataset.parser == "icd-sections")
    with atomic(output) as draft:
        write_rows(parsed.rows, draft)
        facts = {name: getattr(parsed, name) for name in ("descriptions", "note", "spelling")}
        write_json(output.with_suffix(".json"), facts | {"nodes": list(parsed.nodes)})
    if parsed.note:
        logging.getLogger("labelspace").warning(parsed.note)


def imbalance(dataset: Dataset, parsed: Path, output: Path) -> None:
    assert dataset.imbalance
    rows = splits.imbalanced(
        list(read_rows(parsed)), dataset.imbalance.ratio, dataset.imbalance.size, dataset.seed
    )
    with atomic(output) as draft:
        write_rows(rows, draft)


def taxonomy_of(
    rows: Iterable[Row],
    nodes: Iterable[Sequence[str]] = (),
    descriptions: dict[str, str] | None = None,
) -> Taxonomy:
    paths, multi = set(map(tuple, nodes)), False
    for row in rows:
        paths.update(row.paths)
        multi = multi or has_several(row.paths)
    if len(paths) < 2:
        raise InputError(
            f"The only label is {some(map(SEPARATOR.join, paths))}. A classifier needs two or more."
        )
    return Taxonomy.of(paths, multi, descriptions)


def _assigned(dataset: Dataset, path: Path) -> Iterator[Row]:
    """Splits that are kept as given stream through, however many rows there are."""
    if dataset.keep_splits:
        return read_rows(path)
    rows = list(read_rows(path))
    names = splits.assign(rows, dataset.valid, dataset.test, dataset.seed)
    return (row._replace(split=name) for row, name in zip(rows, names, strict=True))


def split(dataset: Dataset, rows: Path, facts_file: Path, folder: Path) -> None:
    facts = read_json(facts_file)
    tree = taxonomy_of(read_rows(rows), facts["nodes"], facts["descriptions"])
    sizes, words = Counter[str](), 0
    counts = {name: tree.encode([]).sum(0) for name in SPLITS}
    levels = {name: np.zeros(tree.depth, dtype=int) for name in SPLITS}
    with ExitStack() as stack:
        writers = {}
        for name, (_, columns) in FILES.items():
            draft = stack.enter_context(atomic(folder / f"{name}.parquet"))
            writers[name] = stack.enter_context(
                pq.ParquetWriter(draft, SCHEMA.empty_table().select(columns).schema)
            )
        for chunk in chunks(_assigned(dataset, rows)):
            sizes.update(row.split for row in chunk)
            words += sum(len(row.text.split()) for row in chunk)
            for name in {row.split for row in chunk} & set(SPLITS):
                part = [row for row in chunk if row.split == name]
                labels = tree.close(tree.encode(map(SEPARATOR.join, row.paths) for row in part))
                counts[name] = counts[name] + labels.sum(0)
                levels[name] += [np.count_nonzero(labels[:, nodes].sum(1)) for nodes in tree.levels]
                table = pa.table(
                    [[r.id for r in part], [r.text for r in part], tree.decode(labels)],
                    schema=SCHEMA,
                )
                for file, (source, columns) in FILES.items():
                    if source == name:
                        writers[file].write_table(table.select(columns))
        check_sizes(sizes, rows)
    tree.save(folder / "taxonomy.json")
    if unseen := [
        name for name, count in zip(tree.names, counts["train"], strict=True) if not count
    ]:
        message = "No training text has %s. They are kept, and count in macro-F1 with an F1 of 0."
        logging.getLogger("labelspace").warning(message, some(unseen))
    summary = {
        "sizes": dict(sizes),
        "words": words,
        "counts": {k: v.tolist() for k, v in counts.items()},
        "levels": {k: v.tolist() for k, v in levels.items()},
    }
    write_json(folder / "dataset.json", summary | {key: facts[key] for key in ("note", "spelling")})


def check_sizes(names: Iterable[str], source: Path) -> None:
    """`names` holds each row's split, or counts them."""
    sizes = Counter(names)
    if sizes[""]:
        raise InputError(
            f"{source}: {sizes['']:,} rows name no split. Fill them in, or drop `keep_splits`."
        )
    if empty := [name for name in SPLITS if not sizes[name]]:
        raise InputError(
            f"{source}: no text is left for {' or '.join(empty)}. Some label needs three or more "
            "distinct texts, in different groups. Add rows, or check the label, split and group "
            "columns."
        )
