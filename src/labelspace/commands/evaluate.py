"""`labelspace evaluate`: score a saved model on newly labelled texts."""

import json
import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from labelspace.commands.check import read_dataset
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row
from labelspace.data.taxonomy import SEPARATOR, Taxonomy
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError, preview
from labelspace.evaluation.confidence import confidence
from labelspace.evaluation.intervals import estimate
from labelspace.evaluation.metrics import all_scores
from labelspace.evaluation.outcome import Outcome
from labelspace.files import read_json, write_json, write_text
from labelspace.model.predictor import Predictor, model_folder
from labelspace.model.runs import MAX_SCORES_KEPT
from labelspace.report import terminal
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.table import ResultTable

TITLES = {"macro_f1": "Macro-F1", "micro_f1": "Micro-F1", "accuracy": "Accuracy"}
METRICS, REPORT = "metrics.json", "report.html"
log = logging.getLogger("labelspace")


def _in_models_terms(rows: Sequence[Row], known: Taxonomy) -> list[Row]:
    """Read a label that holds a whole path, as the model names it, as that path."""

    def path_of(path: tuple[str, ...]) -> tuple[str, ...]:
        node = known.index.get(SEPARATOR.join(path))
        return path if node is None else known.paths[node]

    return [row._replace(paths=list(map(path_of, row.paths))) for row in rows]


def _diagnose(predictor: Predictor, corpus: Corpus) -> tuple[Diagnostics, dict[str, float]]:
    """Predict and analyse a corpus whose taxonomy includes the model's.

    Returns:
        The analysis, and the metrics that need probabilities if there are few enough to keep.
    """
    own, tree, decision = predictor.taxonomy, corpus.taxonomy, predictor.serving_decision
    to_corpus = tree.encode([name] for name in own.names)
    keeps_scores = len(corpus) * len(tree) <= MAX_SCORES_KEPT
    labels, confidences, kept = [], [], []
    for scores in predictor.score_chunks(corpus.texts):
        predicted, probabilities = decision.labels(scores), decision.probabilities(scores)
        labels.append(predicted @ to_corpus)
        confidences.append(confidence(probabilities, predicted, own, decision.one_path))
        kept += [probabilities @ to_corpus] if keeps_scores else []
    counts = np.array(predictor.model.task.counts) @ to_corpus
    diagnostics = Diagnostics(
        Outcome(tree, corpus.labels, sparse.vstack(labels, format="csr"), counts),
        decision.one_path,
        np.concatenate(confidences),
        lambda rows: [(corpus.ids[row], corpus.texts[row]) for row in rows],
    )
    if not keeps_scores:
        return diagnostics, {}
    ranking = all_scores(
        Outcome(tree, corpus.labels, diagnostics.outcome.predicted, None, np.concatenate(kept))
    )
    return diagnostics, ranking


def _own_test_scores(predictor: Predictor, folder: Path) -> dict[str, float]:
    """The model's scores on its own test split: from its summary, or from its run's folder."""
    run = folder.resolve().parent
    if predictor.summary.test:
        return predictor.summary.test.model_dump(include=set(TITLES))
    if folder.name == "model" and (run / "run.json").exists() and (run / METRICS).exists():
        return {name: read_json(run / METRICS)["test"][name] for name in TITLES}
    return {}


def _table(result: dict[str, Any]) -> ResultTable:
    earlier = ["Its test score", "Change"] if result["test"] else []
    table = ResultTable("Scores", ["Metric", "Score", "95% interval", *earlier])
    for name, title in TITLES.items():
        ends = " to ".join(f"{end:.3f}" for end in result["intervals"].get(name, ()))
        cells = [f"{result['test'][name]:.3f}", f"{result['change'][name]:+.3f}"] if earlier else []
        table.add("", title, f"{result[name]:.3f}", ends, *cells)
    if not earlier:
        table.notes.append("The model holds no test score to compare with. `compare` stores one.")
    if absent := sum(not each["support"] for each in result["labels"].values()):
        table.notes.append(
            f"{absent:,} of the labels have no text here, and count as 0 in macro-F1. Over the "
            f"others it is {result['macro_f1_of_present_labels']:.3f}."
        )
    return table


def _check_out(out: Path, model: Path) -> None:
    """Refuse a folder in which anything but an earlier evaluation would be overwritten."""
    if out.is_file() or out.resolve().is_relative_to(model.resolve()):
        raise InputError(f"--out {out} is a file, or lies within the model. Name another folder.")
    try:
        is_ours = "unknown_labels" in read_json(out / METRICS)
    except (OSError, ValueError, TypeError):
        is_ours = False
    if not is_ours and (taken := [name for name in (METRICS, REPORT) if (out / name).exists()]):
        raise InputError(
            f"{out} has a {taken[0]} that evaluate did not write. Name another folder."
        )


def evaluate_model(model: Path, dataset: Dataset, out: Path | None, as_json: bool) -> None:
    """Print a model's scores on all the rows of a data set.

    Args:
        model: A saved model's folder, or a comparison's.
        dataset: The labelled files, and how to read them.
        out: A folder for `metrics.json` and `report.html`, if they are wanted.
        as_json: Whether to print the content of `metrics.json`, and no table.
    """
    folder = model_folder(model)
    if out:
        _check_out(out, folder)
    file, data = Path(dataset.files["file"]), read_dataset(dataset)
    predictor = Predictor.load(folder)
    known, rows = predictor.taxonomy, _in_models_terms(data.rows, predictor.taxonomy)
    given = {path for row in rows for path in row.paths}
    unknown = sorted(SEPARATOR.join(path) for path in given - set(known.paths))
    if len(unknown) == len(given):
        raise InputError(
            f"The model knows none of the labels in {file}, such as {preview(unknown, 3)}. "
            f"Its own are {preview(known.names, 3)}. Give the --label, --path-sep, --label-sep and "
            "--hierarchy options that it was trained with."
        )
    tree = Taxonomy.of([*known.paths, *given], known.multi)
    corpus = Corpus.of([row.text for row in rows], [row.paths for row in rows], tree)
    corpus = replace(corpus, ids=[row.id for row in rows])
    diagnostics, ranking = _diagnose(predictor, corpus)

    outcome = diagnostics.outcome
    metrics, test = all_scores(outcome), _own_test_scores(predictor, folder)
    present = [each["f1"] for each in metrics["labels"].values() if each["support"]]
    result = {
        "format": 1,
        "rows": len(rows),
        "skipped": sum(map(len, data.skipped.values())),
        "unknown_labels": {name: metrics["labels"][name]["support"] for name in unknown},
        "intervals": {
            n: (e.low, e.high) for n in TITLES if n != "accuracy" and (e := estimate(n, outcome))
        },
        "test": test,
        "change": {name: metrics[name] - test[name] for name in test},
        "macro_f1_of_present_labels": float(np.mean(present)),
        **ranking,
        **metrics,
    }
    findings = []
    if unknown:
        findings.append(
            f"Labels that the model does not know ({len(unknown):,}): {preview(unknown, 20)}. "
            "Their texts count as errors."
        )
        log.warning("%s", findings[0])
    table = _table(result)
    if as_json:
        print(json.dumps(result, indent=1))
    else:
        print(f"{predictor.name} on the {len(rows):,} texts of {file}")
        terminal.show(table)
    if out:
        from labelspace.report.evaluation_page import page

        name = file.name.encode(errors="replace").decode()
        shown = result | dict.fromkeys(["against", "change", "split", "depth", "seen_rows"])
        shown |= {"model": {"path": predictor.name}, "file": name, "date": "", "notes": []}
        write_json(out / METRICS, result)
        write_text(out / REPORT, page(shown, diagnostics))
        log.info("Report: %s", out / REPORT)
