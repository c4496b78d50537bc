"""The model card: a model folder's `README.md`, which is written from its other files."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from labelspace import __version__
from labelspace.data.taxonomy import KINDS, Taxonomy
from labelspace.features.base import Metadata
from labelspace.files import read_json, sha256, write_text
from labelspace.io.reading import Reading
from labelspace.markdown import markdown
from labelspace.model.manifest import CARD, Manifest
from labelspace.model.summary import SUMMARY, Scores, Summary

MAX_LABELS_LISTED = 100
USE = """## Use

```sh
labelspace predict THIS_FOLDER new.csv --out answers.csv
```

In Python, call `labelspace.load(folder).predict(texts)`. The scores hold for texts like those that
the model learnt from. `labelspace evaluate` scores it on others."""


def _score_row(split: str, scores: Scores) -> str:
    macro_f1 = scores.macro_f1 if scores.specific_macro_f1 is None else scores.specific_macro_f1
    figures = (f"{figure:.3f}" for figure in (scores.accuracy, macro_f1, scores.micro_f1))
    return f"| {split} | {scores.texts:,} | {' | '.join(figures)} |"


def _scores(summary: Summary) -> Iterator[str]:
    measured = {"valid": summary.valid, "test": summary.test}
    rows = [_score_row(split, scores) for split, scores in measured.items() if scores]
    if not rows:
        yield "There were too few texts to hold any out, so the model has not been scored."
        return
    header = ["| Split | Texts | Accuracy | Macro-F1 | Micro-F1 |", "| --- " * 5 + "|"]
    if summary.warning:
        yield f"**{markdown(summary.warning)}**"
    yield "\n".join([*header, *rows])
    yield (
        "Macro-F1 is the mean over the most specific labels that have texts in the split. The "
        "validation texts chose the model's settings, so their scores are a little high."
    )
    if summary.learnt_from:
        yield "The model then learnt from these texts too. The scores are from before that."


def _labels(tree: Taxonomy, counts: list[int]) -> Iterator[str]:
    yield f"There are {len(tree):,} labels, with {KINDS[tree.kind]}."
    commonest = np.argsort(np.negative(counts), kind="stable")[:MAX_LABELS_LISTED]
    rows = [f"| {markdown(tree.names[node])} | {counts[node]:,} |" for node in commonest]
    yield "\n".join(["| Label | Training texts |", "| --- | --- |", *rows])
    if len(tree) > len(rows):
        yield f"These are the {len(rows)} most frequent. `taxonomy.json` lists them all."


def _encoders(folder: Path, manifest: Manifest) -> str:
    lines = []
    for stored in manifest.files:
        if Path(stored).match("features/*/metadata.json"):
            metadata = Metadata(**read_json(folder / stored))
            for name, commit in metadata.encoders.items():
                shown = markdown(Path(name).name if Path(name).is_absolute() else name)
                version = f", at commit {markdown(commit)}" if commit else ""
                licence = metadata.licence or "not stated in its files, so ask its publisher"
                lines.append(f"- {shown}{version}. Licence: {markdown(licence)}.")
    return "\n".join(dict.fromkeys(lines)) or "The model holds no pretrained encoder."


def is_edited(folder: Path) -> bool:
    """Whether a model's card is no longer the one that labelspace wrote."""
    return (folder / CARD).is_file() and CARD not in Manifest.read(folder).files


def write_card(folder: Path, manifest: Manifest, summary: Summary) -> None:
    """Write a model's summary and card, and then the manifest with their checksums added."""
    data = f" of {markdown(summary.data)}" if summary.data else ""
    members = ", ".join(manifest.settings.get("members", ()))
    blend = f", a blend of {markdown(members)}" if members else ""
    version = f" It is version {summary.version}, of {summary.date}." if summary.version else ""
    columns = ", ".join(map(markdown, Reading.of(manifest.notes).columns.feature))
    features = f" Each text must come with its row's cells of {columns}." if columns else ""
    paragraphs = [
        "# Text classifier",
        f"labelspace {__version__} trained this model on {manifest.statistics['texts']:,} "
        f"texts{data}.{version} Its method is {markdown(manifest.method)}{blend}. `model.json` has "
        f"the settings.{features}",
        "## Scores",
        *_scores(summary),
        "## Labels",
        *_labels(Taxonomy.load(folder / "taxonomy.json"), manifest.statistics["counts"]),
        "## Encoder",
        _encoders(folder, manifest),
        USE,
    ]
    summary.write(folder)
    write_text(folder / CARD, "\n\n".join(paragraphs) + "\n")
    files = manifest.files | {name: sha256(folder / name) for name in (SUMMARY, CARD)}
    manifest.model_copy(update={"files": files}).write(folder)
