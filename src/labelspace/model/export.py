"""Turning a predictor into the files that `exported/predict.py` reads."""

import json
import shutil
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from labelspace import __version__, exported
from labelspace.data.text import WORD_AS_WRITTEN, word_patterns
from labelspace.errors import InputError
from labelspace.evaluation.decisions import Decision
from labelspace.exported.exported_model import FORMAT
from labelspace.features.ngrams import MAX_CHARACTERS_READ, Ngrams
from labelspace.features.tokens import Pieces
from labelspace.features.transformer import TokenStates
from labelspace.features.words import Words
from labelspace.files import checksums, digest, sha256, write_text
from labelspace.methods.general import ensemble, tfidf_linear
from labelspace.methods.general.embedding_linear import EmbeddingLinear
from labelspace.methods.general.feature_columns import FeatureColumns
from labelspace.methods.general.finetune import FineTune
from labelspace.methods.general.tree_anchors import TreeAnchors
from labelspace.methods.general.word_cnn import WordCnn
from labelspace.model import card, onnx_graphs
from labelspace.model.answers import Answerer
from labelspace.model.cascade import CascadePlan
from labelspace.model.manifest import CARD
from labelspace.model.predictor import Predictor
from labelspace.model.quantization import quantize

EXPORTABLE = (
    "tfidf-linear, nb-svm, embedding-linear, tree-anchors, finetune, word-cnn without stop words, "
    "feature-columns and ensembles of these"
)
USE = """## Use

Install `requirements.txt`, and run `python predict.py` with one text per line. For a service on
this machine, also install `fastapi` and `uvicorn`, and run `python serve.py`."""

Part = tuple[dict[str, Any], dict[str, np.ndarray]]
"""What a kind of classifier adds to `export.json`, and its arrays."""


class Exporter:
    """Writes classifiers into a folder, with one copy of each encoder that they share.

    Args:
        folder: An empty folder.
        int8: Whether to store encoders in 8 bits, and the weights of words and n-grams in 16.
    """

    def __init__(self, folder: Path, int8: bool) -> None:
        self.folder, self.int8 = folder, int8
        self.encoders: dict[object, dict[str, Any]] = {}

    def classifier(self, predictor: Predictor, decision: Decision, name: str) -> dict[str, Any]:
        """Write a model's files, whose names start with `name`, and return its description."""
        own, arrays = WRITERS[predictor.traits.export](self, predictor, name)
        task, decoder = predictor.model.task, dict(vars(decision.decoder))
        del decoder["tree"]
        arrays |= {key: decoder.pop(key) for key in ("may_end", "adjustment")}
        arrays |= {"is_known": np.array(task.ends) > 0, "unseen": task.unseen_leaves}
        np.savez(self.folder / f"{name}.npz", allow_pickle=False, **arrays)
        multi = task.taxonomy.multi
        shared = {"method": predictor.name, "arrays": f"{name}.npz", "decoder": decoder}
        return {**shared, "multi": multi, "sigmoids": multi, **own}

    def _encoder(self, pieces: Pieces, fine_tuned: Any = None) -> int:
        """Write an encoder unless it is there already, and return its number."""
        files = [pieces.folder / name for name in ("model.safetensors", "tokenizer.json")]
        prefix, windows = pieces.metadata.prefix, pieces.metadata.windows
        key = fine_tuned or (*map(sha256, files), prefix, windows, pieces.inner_layers)
        if key not in self.encoders:
            name = f"encoder-{len(self.encoders)}"
            stored = {"graph": f"{name}.onnx", "tokenizer": f"{name}-tokenizer.json"}
            states = TokenStates(fine_tuned or pieces.network(), pieces.inner_layers)
            assert pieces.tokenizer.truncation
            limit = windows.size if windows else pieces.tokenizer.truncation["max_length"]
            onnx_graphs.write_encoder(states, self.folder / stored["graph"], limit)
            if self.int8:
                quantize(self.folder / stored["graph"])
            shutil.copyfile(files[1], self.folder / stored["tokenizer"])
            self.encoders[key] = stored | {"prefix": prefix, "windows": windows}
        return list(self.encoders).index(key)

    def network(self, predictor: Predictor, name: str) -> Part:
        """A method on a transformer. This takes a fine-tuned transformer out of the model."""
        model, stored = predictor.model, dict[str, Any](kind="network", graph=f"{name}.onnx")
        (pieces,) = model.task.featurizers.values()
        assert isinstance(pieces, Pieces)
        head: Any
        if isinstance(model, EmbeddingLinear):
            stored["encoder"] = self._encoder(pieces)
            head = onnx_graphs.LinearHead(pieces, model.weights)
        else:
            assert isinstance(model, FineTune | TreeAnchors)
            stored["encoder"] = self._encoder(pieces, model.backbone.network)
            model.backbone.network = None
            head, stored["sigmoids"] = onnx_graphs.PathHead(pieces, model), model.has_sigmoids
        onnx_graphs.write_head(head, pieces.sizes["width"], self.folder / stored["graph"])

        anchors = model.name_anchors
        if not anchors or not anchors.weights.any() or not len(model.task.unseen_leaves):
            return stored, {}
        arrays = {key: value.cpu().numpy() for key, value in anchors.state_dict().items()}
        arrays["evidence"] = arrays.pop("weights")
        return stored, arrays

    def ngrams(self, predictor: Predictor, name: str) -> Part:
        model, ngrams = predictor.model, predictor.model.task.featurizers["ngrams"]
        assert isinstance(model, tfidf_linear.TfidfLinear) and isinstance(ngrams, Ngrams)
        words = {term: n for term, n in ngrams.word_ids.items() if model.pairs or " " not in term}
        terms = {"words": words, "characters": ngrams.character_ids}
        write_text(self.folder / f"{name}-terms.json", json.dumps(terms, separators=(",", ":")))
        weights = tfidf_linear.MARGIN_SCALE * model.weights
        arrays = {
            "idf": ngrams.idf,
            "starts": weights.indptr,
            "labels": weights.indices.astype(np.min_scalar_type(weights.shape[1])),
            "weights": weights.data.astype(np.float16 if self.int8 else np.float32),
            "bias": weights[[-1]].toarray()[0],
        }
        stored = {
            "kind": "ngrams",
            "terms": f"{name}-terms.json",
            "patterns": word_patterns(ngrams.metadata.word_splitting),
            "characters_read": MAX_CHARACTERS_READ,
        }
        return stored, arrays

    def words(self, predictor: Predictor, name: str) -> Part:
        model, words = predictor.model, predictor.model.task.featurizers["words"]
        assert isinstance(model, WordCnn) and isinstance(words, Words)
        write_text(self.folder / f"{name}-terms.json", json.dumps(list(words.ids)))
        (layer,), (weights, bias) = model.convolutions.layers, model.output_layer()
        tensors = {"table": model.words.table.weight, "weights": weights, "bias": bias}
        tensors |= {f"filter_{key}": value for key, value in layer.named_parameters()}
        arrays = {key: value.detach().cpu().numpy() for key, value in tensors.items()}
        arrays["table"] = arrays["table"].astype(np.float16 if self.int8 else np.float32)
        stored = {
            "kind": "words",
            "terms": f"{name}-terms.json",
            "patterns": word_patterns(words.metadata.word_splitting),
            "max_words": words.spec.max_words,
        }
        return stored, arrays

    def columns(self, predictor: Predictor, name: str) -> Part:
        model = predictor.model
        assert isinstance(model, FeatureColumns)
        columns = [column._asdict() for column in model.cells.columns]
        return {"kind": "columns", "columns": columns}, {"weights": model.weights}

    def blend(self, predictor: Predictor, name: str) -> Part:
        model = predictor.model
        assert isinstance(model, ensemble.Ensemble)
        members = [
            self.classifier(member, member.decision, f"{name}-{number}")
            for number, member in enumerate(predictor.members)
        ]
        stored = {"kind": "blend", "zero_shot": model.settings.zero_shot, "members": members}
        return stored | {"floor": ensemble.FLOOR}, {"weights": model.weights.cpu().numpy()}


WRITERS: dict[str | None, Callable[[Exporter, Predictor, str], Part]] = {
    "ngrams": Exporter.ngrams,
    "words": Exporter.words,
    "sentence-linear": Exporter.network,
    "token-network": Exporter.network,
    "columns": Exporter.columns,
    "blend": Exporter.blend,
}


def check_exportable(predictor: Predictor) -> None:
    """Raise an `InputError` that names the method, if it or a member cannot be exported."""
    if not predictor.traits.export:
        variant = " with `backbone: table`" if predictor.traits.encoder == "table" else ""
        raise InputError(
            f"The method {predictor.name}{variant} cannot be exported. Export covers {EXPORTABLE}. "
            "Use labelspace.load, or train one of those."
        )
    for member in predictor.members:
        check_exportable(member)


def _write_card(model: Path, folder: Path, notes: list[str]) -> None:
    """Copy the model's card. One that labelspace wrote gets an export's section on its use."""
    if card.is_edited(model):
        shutil.copyfile(model / CARD, folder / CARD)
    elif (model / CARD).exists():
        about = (model / CARD).read_text(encoding="utf-8").rpartition("## Use")[0]
        write_text(folder / CARD, about + "\n\n".join([USE, *notes]) + "\n")


def write_export(
    answerer: Answerer, folder: Path, int8: bool, cascade: CascadePlan | None
) -> dict[str, Any]:
    """Write an export's files into an empty folder. The predictor cannot be used afterwards.

    Args:
        answerer: Holds a model that `check_exportable` accepts, and the labels of its answers.
        folder: The folder to fill.
        int8: Whether to store encoders in 8 bits.
        cascade: When the n-gram member answers alone, if it ever does.

    Returns:
        The content of `export.json`, which is left to write.
    """
    predictor, exporter = answerer.predictor, Exporter(folder, int8)
    model = exporter.classifier(predictor, predictor.serving_decision, "model")
    write_text(folder / "held-out.json", json.dumps(answerer.stored_claims()))
    description = {
        "format": FORMAT,
        "labelspace": __version__,
        "int8": int8,
        "text_columns": answerer.reading.text,
        "feature_columns": answerer.reading.columns.feature,
        "word_pattern": f"(?V1){WORD_AS_WRITTEN.pattern}",
        "wording": answerer.answers.wording._asdict(),
        "parents": predictor.taxonomy.parents.tolist(),
        "encoders": list(exporter.encoders.values()),
        "model": model,
        "cascade": cascade and {"member": cascade.member, "cutoff": cascade.cutoff},
    }
    number, content = predictor.summary.version, digest([description, checksums(folder)])[:12]

    packages = ["numpy", "regex", *(["onnxruntime", "tokenizers"] if exporter.encoders else [])]
    pins = [f"{name}=={version(name)}\n" for name in sorted(packages)]
    write_text(folder / "requirements.txt", "".join(pins))
    for module in Path(exported.__file__).parent.glob("[!_]*.py"):
        shutil.copyfile(module, folder / module.name)
    notes = ["The scores above are from before the weights were rounded to 8 bits."] * int8
    if answerer.reading.columns.feature:
        notes.append("This model reads feature columns, so give `--jsonl` and one record per line.")
    if cascade:
        notes.append("The n-gram member answers alone where it is sure, unlike in those scores.")
    if answerer.answers.wording.merged:
        notes.append("A label map has changed the labels above. `export.json` has the new ones.")
    _write_card(predictor.folder, folder, notes)
    return {"version": f"{number}-{content}" if number else content, **description}
