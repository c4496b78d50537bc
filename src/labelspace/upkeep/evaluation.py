"""Scoring a model on labelled rows: by itself, against its own test scores, and against another."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR
from labelspace.errors import InputError, preview
from labelspace.evaluation import intervals, metrics
from labelspace.evaluation.outcome import Outcome
from labelspace.io.label_map import LabelMap
from labelspace.io.labelled_data import LabelledData, read_labelled
from labelspace.io.options import DataOptions
from labelspace.io.reading import KEY as READING
from labelspace.report.diagnostics import Diagnostics
from labelspace.upkeep.labelled_set import LabelledSet
from labelspace.upkeep.scored_model import ScoredModel, printable
from labelspace.upkeep.verdict import REPORTED, judge, main_scores

FORMAT = 1
NO_RECORD = "{} does not record the texts that it learnt from, so any that are here flatter it."
NO_FAIR_ROW = (
    "Each of these texts trained one of the two models, so none compares them fairly. Use texts "
    "that are new to both."
)


def _unflattered_answers(
    model: ScoredModel, texts: Sequence[str], learnt: np.ndarray, labelled: LabelledSet
) -> sparse.csr_array:
    """A model's answers. For a text that it has `learnt`, it is the one stored from its test."""
    fresh = [text for text, is_learnt in zip(texts, learnt, strict=True) if not is_learnt]
    parts = [model.answers_in(labelled.tree, each.labels) for each in model.decode(fresh)]
    if model.seen and model.test_outcome:
        stored = model.test_outcome.predicted[model.seen.test_rows(texts)[learnt]]
        parts.append(model.own_nodes_in(labelled.tree, stored))
    places = np.argsort(np.argsort(learnt, kind="stable"))
    return sparse.vstack(parts, format="csr")[places]


def _against(
    model: ScoredModel,
    other: ScoredModel,
    rows: Sequence[Row],
    other_texts: Sequence[str] | None = None,
) -> dict[str, Any]:
    """The paired comparison, on the rows that both models can answer without being flattered."""
    other = replace(other, rename=model.reading.own_path)
    labelled = LabelledSet(rows, model, other)
    sides, is_fair = [], np.ones(len(rows), dtype=bool)
    for each, texts in ((model, labelled.texts), (other, other_texts or labelled.texts)):
        learnt = each.has_learnt(texts)
        if each.seen:
            is_fair &= ~learnt | (each.seen.test_rows(texts) >= 0)
        sides.append((each, texts, learnt))
    fair = np.flatnonzero(is_fair)
    facts = {
        "model": other.description,
        "rows": len(fair),
        "seen_rows": len(rows) - len(fair),
        "test": other.test_scores,
    }
    if not len(fair):
        return facts | {"verdict": None, "reason": NO_FAIR_ROW, "margins": {}, "intervals": {}}
    answers = (
        _unflattered_answers(each, list(compress(texts, is_fair)), learnt[fair], labelled)
        for each, texts, learnt in sides
    )
    ours, theirs = (labelled.outcome(fair, each) for each in answers)
    return facts | judge(ours, theirs, paired=True)


def against(
    model: Path, other: Path, rows: Sequence[Row], label_map: LabelMap | None = None
) -> dict[str, Any]:
    """Judge a saved model against another, on the same rows.

    A row counts if each model either has not learnt from it, or stores the answer that it gave
    before it did.

    Args:
        model: The folder of the model that is judged.
        other: That of the model that it is measured against.
        rows: Labelled rows, with the labels as `model` names them.
        label_map: Renames the answers of `other`.

    Returns:
        What `verdict.judge` gives, with the other `model`, its own `test` scores, the number of
        `rows` that counted, and the `seen_rows` that did not. If none counts, the `verdict` is
        None, and `reason` says why.
    """
    earlier = replace(ScoredModel.load(other), label_map=label_map)
    return _against(ScoredModel.load(model), earlier, rows)


def _test_like(now: Outcome, model: ScoredModel, labelled: LabelledSet) -> Outcome | None:
    """The model's own test, at the depth of `now`, without the texts of labels that `now` lacks."""
    if not (test := model.test_outcome):
        return None
    tree = labelled.tree
    gold, answers = (model.own_nodes_in(tree, each) for each in (test.gold, test.predicted))
    test = labelled.cut(Outcome(tree, gold, answers, groups=test.groups))
    is_absent = now.specific.gold.sum(0) == 0
    alike = np.flatnonzero(test.specific.gold[:, is_absent].sum(1) == 0)
    return test.take(alike) if test.gold[alike].nnz else test


def _mean_f1_of_present(outcome: Outcome) -> float:
    present = np.flatnonzero(outcome.gold.sum(0))
    return metrics.macro(outcome, nodes=present).value if len(present) else 0.0


def _change(now: Outcome | None, model: ScoredModel, labelled: LabelledSet) -> dict[str, Any]:
    """The keys on the change from the model's own test to the rows that it has not seen."""
    result = dict.fromkeys(["test_now", "change", "change_intervals", "verdict"])
    result |= {"label_changes": None, "moved_labels": None}
    if now is None:
        return result | {"unseen": None}
    scores = main_scores(now)
    if before := _test_like(now, model, labelled):
        found = judge(now, before, paired=False)
        result |= {"test_now": found["scores"], "change": found["margins"]}
        result |= {key: found[key] for key in ("verdict", "moved_labels")}
        result["label_changes"] = found["labels"]
        result["change_intervals"], scores = found["intervals"], found["own_scores"]
    elif (test := model.test_scores) and not labelled.depth and not model.label_map:
        scores["macro_f1"] = _mean_f1_of_present(now)
        result |= {"test_now": test, "change": {key: scores[key] - test[key] for key in test}}
    return result | {"unseen": scores}


def _unknown_labels(rows: Sequence[Row], model: ScoredModel, name: str) -> list[str]:
    """The rows' labels that the model lacks. If that is all of them, the options are wrong."""
    known = model.answerer.taxonomy
    given = {SEPARATOR.join(path) for row in rows for path in row.paths}
    unknown = sorted(given - known.index.keys())
    if unknown and len(unknown) == len(given):
        raise InputError(
            f"The model knows none of the labels in {name}, such as {preview(unknown, 3)}. Its "
            f"own are {preview(known.names, 3)}. Give the --label, --path-sep, --label-sep and "
            "--hierarchy options that it was trained with, or a --label-map."
        )
    return unknown


def _texts_for(other: ScoredModel, told: DataOptions, data: LabelledData) -> dict[str, str]:
    """Each row's text as another model reads it. One that stores no columns takes the first's."""
    columns, text, feature = data.options.columns, other.reading.text, other.reading.columns.feature
    if READING not in other.predictor.notes or "text" in told.columns.model_fields_set:
        text = columns.text
    if len(told.columns.feature) == len(feature):
        feature = told.columns.feature
    if text != columns.text or feature not in ((), columns.feature):
        changed = columns.model_copy(update={"text": text, "feature": feature})
        own = replace(data.options, columns=changed)
        try:
            data = read_labelled(own, other.reading)
        except InputError as error:
            raise InputError(
                f"{other.path} reads the columns {preview([*text, *feature])}. Add them, or name "
                f"the columns for both models with --text. {error}"
            ) from error
    return {row.id: row.text for row in data.rows}


def _notes(labelled: LabelledSet, *models: ScoredModel | None) -> list[str]:
    notes = [NO_RECORD.format(printable(each.path)) for each in models if each and not each.seen]
    if labelled.coarse_rows:
        notes.append(
            f"{labelled.coarse_rows:,} of the labels stop at a parent. Those answers are scored "
            "down to that parent, which is easier."
        )
    return notes


def evaluate_model(
    model: ScoredModel, options: DataOptions, other: ScoredModel | None = None
) -> tuple[dict[str, Any], Diagnostics]:
    """Score a model on labelled data. Where the data names test rows, only those are scored.

    Args:
        model: The model.
        options: The data. What it does not say is taken from how the model's own data was read.
        other: A model to compare it with.

    Returns:
        The content of `evaluate --json`, which docs/after-training.md describes, and the analysis
        of the rows that the model has not seen, or of all rows if it has seen them all.
    """
    data = read_labelled(options, model.reading)
    test_rows = [row for row in data.rows if row.split == "test"]
    rows, model = test_rows or data.rows, replace(model, label_map=data.label_map)
    unknown, labelled = _unknown_labels(rows, model, data.name), LabelledSet(rows, model)

    is_seen = model.seen.knows(labelled.texts) if model.seen else np.zeros(len(rows), dtype=bool)
    is_shown = ~is_seen | is_seen.all()
    outcome, confidence, routes = labelled.score(model, routed=is_shown)
    shown = np.flatnonzero(is_shown)
    shown_outcome = outcome.take(shown) if len(shown) < len(rows) else outcome
    scores = metrics.all_scores(outcome)
    ends = {name: intervals.estimate(name, outcome) for name in REPORTED}
    is_known = np.isin(outcome.tree.names, model.answerer.taxonomy.names)

    comparison = None
    if other:
        texts, other = _texts_for(other, options, data), replace(other, label_map=data.label_map)
        comparison = _against(model, other, rows, [texts.get(row.id, "") for row in rows])
    result = {
        "format": FORMAT,
        "model": model.description,
        "file": printable(str(options.test or data.name)),
        "date": date.today().isoformat(),
        "rows": len(rows),
        "seen_rows": int(is_seen.sum()) if model.seen else None,
        "learnt_rows": int(model.has_learnt(labelled.texts).sum()) if model.seen else None,
        "split": "test" if test_rows else None,
        "other_rows": len(data.rows) - len(rows),
        "skipped": sum(map(len, data.skipped.values())),
        "depth": labelled.depth,
        "unknown_labels": {name: scores["labels"][name]["support"] for name in unknown},
        "absent_labels": int(np.sum(is_known & (shown_outcome.gold.sum(0) == 0))),
        "notes": _notes(labelled, model, other),
        "intervals": {name: [each.low, each.high] for name, each in ends.items() if each},
        "test": model.test_scores,
        **_change(None if is_seen.all() else shown_outcome, model, labelled),
        "against": comparison,
        "macro_f1_of_present_labels": _mean_f1_of_present(outcome),
        **dict.fromkeys(metrics.METRICS),
        **scores,
    }

    def find_texts(places: Sequence[int]) -> list[tuple[str, str]]:
        return [(rows[row].id, rows[row].text) for row in shown[list(places)]]

    one_path = model.answerer.answers.one_path
    return result, Diagnostics(shown_outcome, one_path, confidence[shown], find_texts, routes)
