"""The entry that wins on a data set's validation texts, and what a page says about it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
import pyarrow.compute as pc
import pyarrow.parquet as pq
from scipy import sparse

from labelspace.data.corpus import CHUNK, stream
from labelspace.evaluation import intervals
from labelspace.evaluation.abstention import HeldOut, routing, stored_held_out
from labelspace.evaluation.confidence import confidence
from labelspace.evaluation.outcome import Outcome
from labelspace.report.analysis import Analysis
from labelspace.report.brief import Brief, Finding
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.folders import DataFolder, RunFolder
from labelspace.report.mistakes import MAX_MISTAKES
from labelspace.report.results import EntryResults
from labelspace.report.wording import counted, macro_f1_sentence, percent

LEADS = {
    "holds": "is more than chance",
    "within noise": "may be chance",
    "reversed": "is more than chance, but the test texts choose nothing",
}


def _scored_test(run: RunFolder, one_path: bool) -> tuple[np.ndarray, HeldOut] | None:
    """The confidence of each test answer, and the answers as routing counts them.

    It is None if the run stored no scores for the test texts.
    """
    outcome, row_of = run.outcome, {name: row for row, name in enumerate(run.data.ids())}
    tree, values, parts = outcome.tree, np.zeros(len(row_of)), []
    batch_rows = min(CHUNK, intervals.MAX_BATCH_CELLS // len(tree))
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
            values[rows] = confidence(scores, outcome.predicted[rows], tree, one_path)
            parts.append(HeldOut.of(scores, outcome.predicted[rows], outcome.gold[rows]))
    return values, HeldOut.join(parts)


def _texts(data: DataFolder, splits: Sequence[str], rows: Sequence[int]) -> list[tuple[str, str]]:
    """The id and the text of some rows, which are numbered through these splits in turn."""
    files = (data.folder / f"{split}.parquet" for split in splits)
    pairs = (pair for file in files for chunk in stream(file) for pair in zip(*chunk, strict=True))
    wanted = set(rows)
    found = {row: pair for row, pair in enumerate(pairs) if row in wanted}
    return [found[row] for row in rows]


def _with_cross_validation(test: Diagnostics, data: DataFolder, held_out: HeldOut) -> Diagnostics:
    tree, own = data.tree, test.outcome
    gold, predicted, confidences = [own.gold], [own.predicted], []
    for probabilities, answers, true in held_out.chunks(len(tree)):
        gold.append(sparse.csr_array(true))
        predicted.append(sparse.csr_array(answers))
        confidences.append(confidence(probabilities, predicted[-1], tree, test.one_path))
    all_gold, all_predicted = (sparse.vstack(parts, format="csr") for parts in (gold, predicted))
    return Diagnostics(
        Outcome(tree, all_gold, all_predicted, own.train_counts),
        test.one_path,
        None if test.confidence is None else np.concatenate([test.confidence, *confidences]),
        lambda rows: _texts(data, ["test", "train", "valid"], rows),
    )


def diagnostics_of(run: RunFolder) -> Diagnostics:
    """A run's answers for the test texts, and those of its cross-validation if it had one."""
    data, decoding = run.data, run.record.get("settings", {}).get("decoding", "auto")
    one_path = decoding in ("path", "leaf") or (decoding == "auto" and not data.tree.multi)
    confidences, answers = _scored_test(run, one_path) or (None, None)
    held_out, outcome = stored_held_out(run.folder / "model"), run.outcome
    if run.record.get("chosen"):
        outcome = replace(outcome, train_counts=data.counts("train") + data.counts("valid"))
    found = Diagnostics(outcome, one_path, confidences, lambda rows: _texts(data, ["test"], rows))
    if held_out:
        found.routes = routing(data.tree, held_out, answers)
        if held_out.texts == data.facts["sizes"]["train"] + data.facts["sizes"]["valid"]:
            found.with_cross_validation = _with_cross_validation(found, data, held_out)
    return found


def why_chosen(valid_lead: float, is_only_zero_shot: bool) -> str:
    """Why `selection` put a method ahead of the runner-up.

    >>> why_chosen(0.01, True)
    'had the best validation score'
    >>> why_chosen(-0.01, True)
    'can also give the labels that have no training text'
    >>> why_chosen(-0.01, False)
    'blends several methods, and none of them had a clearly better validation score'
    """
    if valid_lead >= 0:
        return "had the best validation score"
    if is_only_zero_shot:
        return "can also give the labels that have no training text"
    return "blends several methods, and none of them had a clearly better validation score"


class Winner:
    """The best of a data set's entries.

    Args:
        entries: The entries that have runs, as `Results.ranked` orders them.
        metric: The macro-F1 that the page's table shows, so that the sentences agree with it.
        max_mistakes: How many wrong answers the page quotes.
    """

    def __init__(
        self, entries: Sequence[EntryResults], metric: str, max_mistakes: int = MAX_MISTAKES
    ) -> None:
        self.entry, self.run, self.metric = entries[0], entries[0].best_run, metric
        self.name, self.data = self.entry.chosen or self.entry.name, self.run.data
        self.rivals = [entry for entry in entries if not entry.chosen]
        self.analysis = Analysis(diagnostics_of(self.run), self.rivals, max_mistakes)

    @cached_property
    def standing(self) -> str:
        """Why it won, and whether its lead holds on the test texts."""
        if len(self.rivals) < 2:
            return ""
        first, second = self.rivals[:2]
        is_only_zero_shot = first.best_run.rank.zero_shot and not second.best_run.rank.zero_shot
        reason = why_chosen(first.valid_score() - second.valid_score(), is_only_zero_shot)
        lead = first.margin(self.metric, second)
        assert lead is not None
        ours, theirs = (round(each.values(self.metric).mean(), 3) for each in (first, second))
        return (
            f"{first.name} was chosen because it {reason}. On the test texts its macro-F1 is "
            f"{ours:.3f}, and that of the runner-up, {second.name}, is {theirs:.3f}. The "
            f"difference of {ours - theirs:+.3f} (likely {lead.low:+.3f} to {lead.high:+.3f}) "
            f"{LEADS[lead.verdict]}."
        )

    def brief(self) -> Brief:
        """Its scores beside the majority's, and what they are good for."""
        brief, outcome, data = self.analysis.brief(), self.run.outcome, self.data
        sizes = data.facts["sizes"]
        if warning := self.run.majority_warning:
            brief.verdicts, brief.findings = (
                [Finding("Not yet shown to be useful", warning, "bad")],
                [],
            )
        brief.context = [
            *brief.context,
            "For comparison, always giving the most common answer would be right on "
            f"{percent(data.majority_scores['accuracy'])}.",
            macro_f1_sentence(intervals.estimate(self.metric, outcome)),
        ]
        brief.notes = [
            f"The scores come from {counted(sizes['test'], 'test text')}, which played no part in "
            "training or in any choice."
        ]
        if wider := self.analysis.diagnostics.with_cross_validation:
            brief.notes.append(
                f"Each label is judged on all {len(wider.outcome):,} texts, by cross-validation."
            )
        if len(self.entry.runs) > 1:
            brief.notes.append(
                f"The winner was trained {len(self.entry.runs)} times from different random seeds. "
                "These are the scores of the run with the best validation score."
            )
        return brief
