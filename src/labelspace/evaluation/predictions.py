"""The predictions file, which is all that passes from a method to the evaluator."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from labelspace.data.corpus import CHUNK, chunk_size
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError, preview

SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "split": pa.string(),
        "labels": pa.list_(pa.string()),
        "scores": pa.list_(pa.float32()),
    }
)
_CURE = "Write the columns id (text), split (valid or test) and labels (a list of node paths)."


class Answers(NamedTuple):
    """Predictions for N texts of one split: their node names, and perhaps N x L probabilities."""

    ids: Sequence[str]
    split: str
    labels: Sequence[Sequence[str]]
    scores: np.ndarray | None


def write(parts: Iterable[Answers], path: Path) -> None:
    """Write a predictions file, holding one part at a time in memory."""
    with pq.ParquetWriter(path, SCHEMA, compression="zstd") as writer:
        for ids, split, labels, scores in parts:
            listed = [None] * len(ids) if scores is None else list(scores)
            writer.write_table(pa.table([ids, [split] * len(ids), labels, listed], schema=SCHEMA))


def read(path: Path, split: str) -> Iterator[Answers]:
    """Yield one split of a file that `write` made, in the same parts."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            if file.read_row_group(group, ["split"])["split"][0].as_py() == split:
                part = file.read_row_group(group)
                scores = None if part["scores"].null_count else np.stack(part["scores"].to_numpy())
                yield Answers(part["id"].to_pylist(), split, part["labels"].to_pylist(), scores)


def _score_columns(path: Path, split: str) -> Iterator[pa.ListArray]:
    """Yield the `scores` of one split, a row group at a time."""
    with pq.ParquetFile(path, pre_buffer=False) as file:
        for group in range(file.num_row_groups):
            in_split = pc.equal(file.read_row_group(group, ["split"])["split"], split)
            if pc.any(in_split).as_py():
                column = file.read_row_group(group, ["scores"])["scores"]
                yield column.filter(in_split).combine_chunks()


def has_scores(path: Path, split: str) -> bool:
    """Whether a predictions file stores the scores of `split`."""
    return not next(_score_columns(path, split)).null_count


def stream_scores(path: Path, split: str, size: int) -> Iterator[np.ndarray]:
    """Yield the stored scores of a split in the file's order, as arrays of `size` x L.

    The last array may have fewer rows.
    """
    pending: list[np.ndarray] = []
    for column in _score_columns(path, split):
        pending.append(column.flatten().to_numpy().reshape(len(column), -1))
        while sum(map(len, pending)) >= size:
            scores = np.concatenate(pending)
            yield scores[:size]
            pending = [scores[size:]]
    if sum(map(len, pending)):
        yield np.concatenate(pending)


def _read_chunks(path: Path, columns: list[str]) -> Iterator[dict[str, list]]:
    try:
        with pq.ParquetFile(path, pre_buffer=False) as file:
            if absent := [name for name in columns if name not in file.schema_arrow.names]:
                raise InputError(f"{path} has no column {preview(absent)}. {_CURE}")
            if not hasattr(file.schema_arrow.field("labels").type, "value_field"):
                raise InputError(f"{path}: labels is not a column of lists. {_CURE}")
            yield from (chunk.to_pydict() for chunk in file.iter_batches(CHUNK, columns=columns))
    except pa.ArrowInvalid as error:
        raise InputError(f"{path} is not a Parquet file ({error}). {_CURE}") from error


def read_gold(data: Path, split: str, tree: Taxonomy) -> tuple[list[str], sparse.csr_array]:
    """Read the true labels of a split.

    Args:
        data: The folder of a prepared data set.
        split: `valid` or `test`.
        tree: The L nodes.

    Returns:
        The N ids, and a boolean N x L matrix.
    """
    path = data / ("gold.parquet" if split == "test" else f"{split}.parquet")
    ids, parts = [], []
    for chunk in _read_chunks(path, ["id", "labels"]):
        ids += chunk["id"]
        parts.append(tree.encode(chunk["labels"]))
    return ids, sparse.vstack(parts, format="csr")


def read_groups(data: Path) -> np.ndarray | None:
    """Each test text's group, or None if the prepared data set in this folder has no groups."""
    path = data / "gold.parquet"
    if "group" not in pq.read_schema(path).names:
        return None
    return np.asarray(pq.read_table(path, columns=["group"])["group"])


def read_labels(path: Path, split: str, ids: Sequence[str], tree: Taxonomy) -> sparse.csr_array:
    """Read the predicted labels of a split.

    Args:
        path: A predictions file.
        split: `valid` or `test`.
        ids: The N ids of that split.
        tree: The L nodes.

    Returns:
        A boolean N x L matrix, in the order of `ids`.

    Raises:
        InputError: If the file has an unknown label, or not exactly one row for each id.
    """
    found_ids, parts = [], [tree.encode([])]
    for chunk in _read_chunks(path, ["id", "split", "labels"]):
        if unknown_splits := set(chunk["split"]) - {"valid", "test"}:
            raise InputError(f"{path} has the unknown split {preview(unknown_splits)}. {_CURE}")
        rows = [row for row, name in enumerate(chunk["split"]) if name == split]
        labels = [chunk["labels"][row] or [] for row in rows]
        names = (name for each in labels for name in each)
        unknown = [str(n) for n in names if not isinstance(n, str) or n not in tree.index]
        if unknown:
            raise InputError(
                f"{path} has the unknown labels {preview(dict.fromkeys(unknown))}. "
                "Use the nodes in taxonomy.json."
            )
        found_ids += [str(chunk["id"][row]) for row in rows]
        parts.append(tree.encode(labels))
    _check_ids(found_ids, ids, path, split)
    row_of = {name: row for row, name in enumerate(found_ids)}
    return sparse.csr_array(sparse.vstack(parts, format="csr")[[row_of[name] for name in ids]])


def read_scores(path: Path, split: str, ids: Sequence[str], labels: int) -> np.ndarray | None:
    """Read the scores of a split, from a file that `read_labels` has accepted.

    Returns:
        An N x `labels` array in the order of `ids`. It is None if the file has no scores for this
        split, and also, with a warning, if some text's are not `labels` finite numbers.
    """
    row_of, scores = {name: row for row, name in enumerate(ids)}, None
    with pq.ParquetFile(path, pre_buffer=False) as file:
        if "scores" not in file.schema_arrow.names:
            return None
        for chunk in file.iter_batches(chunk_size(labels), columns=["id", "split", "scores"]):
            part = chunk.filter(pc.equal(chunk["split"].cast(pa.string()), split))
            if part["scores"].null_count == len(part):
                continue
            if scores is None:
                scores = np.full((len(ids), labels), np.nan, dtype=np.float32)
            rows = [row_of[str(name)] for name in part["id"].to_pylist()]
            with suppress(pa.ArrowException):  # These rows then stay NaN.
                lists = part["scores"].cast(pa.list_(pa.float32(), labels))
                if not lists.null_count:
                    scores[rows] = np.asarray(lists.flatten()).reshape(-1, labels)
    if scores is not None and not np.isfinite(scores).all():
        message = "%s: the scores of %s are ignored. Give each text one number per node, %d in all."
        logging.getLogger("labelspace").warning(message, path, split, labels)
        return None
    return scores


def _check_ids(found: Sequence[str], expected: Sequence[str], path: Path, split: str) -> None:
    counts, known = Counter(found), set(expected)
    faults = {
        "repeated": [name for name, count in counts.items() if count > 1],
        "unknown": [name for name in counts if name not in known],
        "missing": [name for name in expected if name not in counts],
    }
    phrases = [f"{len(ids):,} {fault} ids ({preview(ids)})" for fault, ids in faults.items() if ids]
    if phrases:
        raise InputError(
            f"In {split}, {path} has {' and '.join(phrases)}. Write one row for each id in "
            "valid.parquet and test.parquet."
        )
