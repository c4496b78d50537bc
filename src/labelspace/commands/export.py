"""`labelspace export`: write a model that runs without PyTorch, and check its answers."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from labelspace.errors import InputError
from labelspace.exported.model import Model
from labelspace.features.ngrams import Ngrams
from labelspace.io.output_folder import replacing_folder, write_index
from labelspace.model import export
from labelspace.model.answers import Answerer
from labelspace.model.predictor import Predictor, model_folder

PROBES = 100
ODD_PROBES = (
    "?",
    "Café 苹果 \N{THUMBS UP SIGN}",
    "It's 2 o'clock,\tisn't it?",
    "a long text " * 200,
)
MAX_GAP_IN_FLOAT32 = 0.01
"""No probe's confidence may differ from the original's by more than this."""
MAX_MEAN_GAP_IN_INT8 = 0.1


def probe_texts(predictor: Predictor) -> list[str]:
    """Made-up texts to check with, from label names and known words. A model stores no texts."""
    tree, rng = predictor.taxonomy, np.random.default_rng(0)
    names = [tree.words(node).replace("_", " ") for node in range(len(tree))]
    words = " ".join(names).split()
    for model in (predictor, *predictor.members):
        for featurizer in model.model.task.featurizers.values():
            words += list(featurizer.word_ids)[:2000] if isinstance(featurizer, Ngrams) else []
    texts = [
        " ".join([names[rng.integers(len(names))], *rng.choice(words, rng.integers(12))])
        for _ in range(PROBES - len(ODD_PROBES))
    ]
    return [text.strip() or "?" for text in (*texts, *ODD_PROBES)]


def _compare(answers: list[dict[str, Any]], expected: list[dict[str, Any]], int8: bool) -> str:
    """Say how well an export's answers match the original's, or refuse it."""
    pairs = list(zip(answers, expected, strict=True))
    same = np.array([ours["prediction"] == theirs["prediction"] for ours, theirs in pairs])
    gaps = np.abs([ours["confidence"] - theirs["confidence"] for ours, theirs in pairs])
    finding = (
        f"On {len(pairs)} made-up texts, {same.sum()} answers are the same as the original's, and "
        f"confidences differ by {gaps.mean():.4f} on average."
    )
    if int8:
        matches = same.mean() >= 0.5 and gaps.mean() <= MAX_MEAN_GAP_IN_INT8
    else:  # A near tie may still fall the other way.
        matches = same.mean() >= 0.98 and gaps[same].max() <= MAX_GAP_IN_FLOAT32
    if not matches:
        cure = "Export without --int8" if int8 else "Use labelspace.load, or another encoder"
        raise InputError(f"The export does not match, and was not kept. {finding} {cure}.")
    return finding


def export_model(model: Path, out: Path, int8: bool) -> None:
    """Write an export, which replaces an earlier one only if its answers match the model's.

    Args:
        model: A saved model's folder, or a comparison's.
        out: A new folder, an empty one, or an earlier export.
        int8: Whether to store encoders in 8 bits.
    """
    if not all(map(find_spec, ("onnx", "onnxruntime"))):
        raise InputError("Export needs onnx and onnxruntime. Run: pip install onnx onnxruntime")
    folder = model_folder(model)
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--out {out} lies within the model. Name another folder.")
    predictor = Predictor.load(folder)
    export.check_exportable(predictor)
    answerer, probes = Answerer(predictor), probe_texts(predictor)
    expected = answerer.rows(probes)
    with replacing_folder(out, export.DESCRIPTION, "an earlier export") as draft:
        write_index(draft, export.DESCRIPTION, export.write_export(answerer, draft, int8))
        finding = _compare(Model(draft).predict(probes), expected, int8)
    megabytes = sum(path.stat().st_size for path in out.iterdir()) / 1e6
    print(f"{finding}\nWrote {out} ({megabytes:,.1f} MB). To try it: python {out / 'predict.py'}")
