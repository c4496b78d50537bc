"""`seen.parquet`: the texts that went into a model, as hashes, and its answers on test.

It lets a later evaluation leave out the texts that would flatter the model. The answers on test are
from before the model learnt those texts, so they can be scored again when the labels are corrected.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelspace.data.copies import fingerprints, is_known
from labelspace.data.corpus import data_hash, stream
from labelspace.data.splits import text_hash
from labelspace.data.taxonomy import Taxonomy
from labelspace.errors import InputError
from labelspace.evaluation.outcome import Outcome
from labelspace.evaluation.predictions import read_gold, read_groups, read_labels
from labelspace.files import read_json
from labelspace.model.summary import Summary

SEEN = "seen.parquet"
FORMAT = 1
SCHEMA = pa.schema(
    {
        "fingerprints": pa.list_(pa.uint64()),
        "hash": pa.string(),
        "labels": pa.list_(pa.string()),
        "answers": pa.list_(pa.string()),
        "group": pa.int64(),
    },
    metadata={"format": str(FORMAT)},
)
"""Only the test texts have more than `fingerprints`."""


def _untested(texts: Iterable[str]) -> pa.Table:
    found = sorted({tuple(fingerprints(text)) for text in texts})
    return pa.table([found, *[[None] * len(found)] * (len(SCHEMA) - 1)], schema=SCHEMA)


def _texts(data: Path, *splits: str) -> Iterable[str]:
    return (t for split in splits for _, texts in stream(data / f"{split}.parquet") for t in texts)


@dataclass(frozen=True)
class Seen:
    """The texts that trained a model, made its choices, or tested it."""

    table: pa.Table

    @classmethod
    def of_texts(cls, texts: Iterable[str]) -> Self:
        """The record of a model that was never tested."""
        return cls(_untested(texts))

    @classmethod
    def of_test(cls, others: Iterable[str], texts: Sequence[str], outcome: Outcome) -> Self:
        """The record of a model that was made from `others`, and had this outcome on `texts`."""
        columns = [
            list(map(fingerprints, texts)),
            list(map(text_hash, texts)),
            outcome.tree.decode(outcome.gold),
            outcome.tree.decode(outcome.predicted),
            np.arange(len(texts)) if outcome.groups is None else outcome.groups,
        ]
        return cls(pa.concat_tables([_untested(others), pa.table(columns, schema=SCHEMA)]))

    @classmethod
    def of_run(cls, run: Path, data: Path) -> Self:
        """The record of the run in the folder `run`, on the prepared data set in `data`."""
        tree = Taxonomy.load(data / "taxonomy.json")
        ids, gold = read_gold(data, "test", tree)
        answers = read_labels(run / "predictions.parquet", "test", ids, tree)
        outcome = Outcome(tree, gold, answers, groups=read_groups(data))
        return cls.of_test(_texts(data, "train", "valid"), list(_texts(data, "test")), outcome)

    @classmethod
    def read(cls, folder: Path) -> Self | None:
        """The record in a model's folder, if it has one."""
        if not (folder / SEEN).exists():
            return None
        table = pq.read_table(folder / SEEN)
        if int(table.schema.metadata[b"format"]) > FORMAT:
            raise InputError("The model was written by a newer labelspace. Upgrade to use it.")
        return cls(table)

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        """A model's own record, or else one that is made from its run, if that lies beside it."""
        if own := cls.read(folder):
            return own
        for run in _possible_runs(folder.resolve()):
            data = run.parents[3] / "data" / run.parents[1].name
            with suppress(OSError, ValueError, KeyError):  # The results may be gone, or be newer.
                if read_json(run / "run.json")["data_hash"] == data_hash(data):
                    return cls.of_run(run, data)
        return None

    def write(self, folder: Path) -> None:
        """Write it into the folder of a model that is not yet saved."""
        pq.write_table(self.table, folder / SEEN, compression="zstd")

    @property
    def _tested(self) -> pa.Table:
        return self.table.filter(pc.field("hash").is_valid())

    def knows(self, texts: Sequence[str], with_test: bool = True) -> np.ndarray:
        """Whether each text, or a near-copy of it, is among these. `with_test` counts test too."""
        known = self.table if with_test else self.table.filter(pc.field("hash").is_null())
        return is_known(texts, known["fingerprints"].to_pylist())

    def test_rows(self, texts: Sequence[str]) -> np.ndarray:
        """Each text's row in `test_outcome`, or -1 if it was no test text."""
        row_of = {key: row for row, key in enumerate(self._tested["hash"].to_pylist())}
        return np.array([row_of.get(text_hash(text), -1) for text in texts], dtype=np.int64)

    def test_outcome(self, tree: Taxonomy) -> Outcome | None:
        """The answers on test and the labels of that time, in the model's own `tree`."""
        tested = self._tested.to_pydict()
        if not tested["hash"]:
            return None
        gold, answers = tree.encode(tested["labels"]), tree.encode(tested["answers"])
        return Outcome(tree, gold, answers, groups=np.array(tested["group"]))


def _possible_runs(model: Path) -> Iterable[Path]:
    """The run that holds a model, or that a study's refit or a comparison's model came from."""
    if (model.parent / "run.json").exists() and len(model.parents) > 4:
        yield model.parent
    elif model.parent.name == "models":
        yield from model.parents[1].glob(f"runs/{model.name}/final/seed-*")
    elif test := Summary.read(model).test:
        for file in sorted(model.parent.glob("results/compare/runs/*/*/seed-*/metrics.json")):
            scores = read_json(file)["test"]
            if (scores["accuracy"], scores["macro_f1"]) == (test.accuracy, test.macro_f1):
                yield file.parent
