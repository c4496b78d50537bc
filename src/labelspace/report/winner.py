"""What the report says about the entry that wins on a data set's validation split."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq

from labelspace.data.corpus import CHUNK, stream
from labelspace.evaluation.confidence import confidence
from labelspace.evaluation.intervals import MAX_BATCH_CELLS
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.results import EntryResults

VERDICTS = {
    "holds": "Its lead is more than noise.",
    "within noise": "That is within noise.",
    "reversed": "The runner-up is ahead on test by more than noise.",
}


def _test_confidence(run: RunFolder, one_path: bool) -> np.ndarray | None:
    """The confidence of each test prediction, or None if the run stored no test scores."""
    row_of, tree = {name: row for row, name in enumerate(run.data.ids())}, run.data.tree
    values, batch_rows = np.zeros(len(row_of)), min(CHUNK, MAX_BATCH_CELLS // len(tree))
    with pq.ParquetFile(run.predictions, pre_buffer=False, buffer_size=2**20) as file:
        if "scores" not in file.schema_arrow.names:
            return None
        for batch in file.iter_batches(batch_rows, columns=["id", "split", "scores"]):
            test = batch.filter(pc.field("split") == "test")
            if not len(test):
                continue
            if test["scores"].null_count or len(test["scores"].flatten()) != len(test) * len(tree):
                return None
            rows = [row_of[str(name)] for name in test["id"].to_pylist()]
            scores = test["scores"].flatten().to_numpy().reshape(len(rows), len(tree))
            values[rows] = confidence(scores, run.test_labels[rows], tree, one_path)
    return values


def _test_texts(data: DataFolder, rows: Sequence[int]) -> list[tuple[str, str]]:
    wanted = dict.fromkeys((data.ids()[row] for row in rows), "")
    for ids, texts in stream(data.folder / "test.parquet"):
        wanted |= {name: text for name, text in zip(ids, texts, strict=True) if name in wanted}
    return list(wanted.items())


def diagnostics_of(run: RunFolder) -> Diagnostics:
    """Analyse a run's predictions for the test split."""
    data, decoding = run.data, run.record.get("settings", {}).get("decoding", "auto")
    one_path = decoding in ("path", "leaf") or (decoding == "auto" and not data.tree.multi)
    return Diagnostics(
        data.tree,
        data.labels(),
        run.test_labels,
        one_path,
        data.counts("train").tolist(),
        _test_confidence(run, one_path),
        partial(_test_texts, data),
    )


def findings(data: DataFolder, entries: Sequence[EntryResults]) -> list[str]:
    """Sentences on the winner's standing, given the finished entries with the best first."""
    winner, rivals = entries[0], [entry for entry in entries if not entry.chosen]
    sentences = []
    if winner.chosen:
        sentences.append("The scores are those of final: the winner, trained again with valid.")
    elif len(winner.runs) > 1:
        sentences.append("The scores are those of its best seed on valid.")
    majority = data.majority_scores["macro_f1"]
    sentences.append(f"Always predicting the majority would give a macro-F1 of {majority:.3f}.")
    if len(rivals) > 1 and (lead := rivals[0].margin("macro_f1", rivals[1])):
        sentences.append(
            f"On test, the macro-F1 of {rivals[0].name} differs from that of the runner-up, "
            f"{rivals[1].name}, by {lead.value:+.3f} (95% interval {lead.low:+.3f} to "
            f"{lead.high:+.3f}). {VERDICTS[lead.verdict]}"
        )
    return sentences
