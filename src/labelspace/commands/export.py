"""`labelspace export`: write a model that runs without PyTorch, and check its answers."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from labelspace.errors import InputError
from labelspace.exported.exported_model import Model
from labelspace.io.output_folder import check_output_folder, replacing_folder, write_index
from labelspace.model.answers import Answerer
from labelspace.model.cascade import CascadePlan, choose_cascade
from labelspace.model.export_check import as_records, compare_answers, cpu_seconds, probe_texts
from labelspace.model.predictor import Predictor, model_folder

DESCRIPTION, KIND = "export.json", "an earlier export"
PACKAGES = ("onnx", "onnxruntime", "onnxscript")


@dataclass(frozen=True, repr=False)
class Export:
    """A finished export.

    Attributes:
        folder: Where it is.
        version: The name that its service gives in each reply.
        findings: What its check found, in sentences.
    """

    folder: Path
    version: str
    findings: list[str]

    def __fspath__(self) -> str:
        return str(self.folder)

    def __repr__(self) -> str:
        megabytes = sum(path.stat().st_size for path in self.folder.iterdir()) / 1e6
        wrote = f"Wrote {self.folder} ({megabytes:,.1f} MB, version {self.version})."
        return "\n".join(
            [*self.findings, f"{wrote} To try it: python {self.folder / 'predict.py'}"]
        )


def _cascade_finding(cascade: CascadePlan, model: Model, probes: list[str], seconds: float) -> str:
    """What a cascade gains and loses. The original model took `seconds` for the probes."""
    member = model.classifier.members[cascade.member]
    own = cpu_seconds(lambda texts: member.scores(texts, []), probes)
    own += cascade.share * cpu_seconds(model.predict, probes)
    return (
        f"The n-gram member answers {1 - cascade.share:.0%} of the validation texts alone. Their "
        f"accuracy is then {cascade.accuracy:.3f}, against the whole model's "
        f"{cascade.whole_accuracy:.3f}, both before rounding to 8 bits. At that share, short texts "
        f"are answered {seconds / own:.1f} times as fast as by the original."
    )


def export_model(
    model: Path, out: Path, int8: bool = False, fast: bool = False, label_map: Any = None
) -> Export:
    """Write an export, which replaces an earlier one only if its answers match the model's.

    Args:
        model: A saved model's folder, or a comparison's.
        out: A new folder, an empty one, or an earlier export.
        int8: Whether to store encoders in 8 bits.
        fast: Whether to do that, and also let an ensemble's n-gram member answer when it is sure.
        label_map: Renames and merges the labels of the answers.
    """
    if not all(map(find_spec, PACKAGES)):
        raise InputError(f"Export needs more packages. Run: pip install {' '.join(PACKAGES)}")
    from labelspace.model import export

    folder, int8 = model_folder(model), int8 or fast
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"--out {out} lies within the model. Name another folder.")
    check_output_folder(out, DESCRIPTION, KIND)
    predictor, findings = Predictor.load(folder), []
    export.check_exportable(predictor)
    cascade = choose_cascade(predictor) if fast else None
    if isinstance(cascade, str):
        findings, cascade = [f"--fast does only what --int8 does here, since {cascade}."], None
    elif cascade:
        predictor.summary = predictor.summary.model_copy(update={"held_out": cascade.held_out})
    answerer, probes = Answerer(predictor, label_map=label_map), probe_texts(predictor)
    expected = answerer.rows(probes)
    seconds = cpu_seconds(answerer.rows, probes) if cascade else 0

    with replacing_folder(out, DESCRIPTION, KIND) as draft:
        description = export.write_export(answerer, draft, int8, cascade)
        # The check is of the whole model, which includes the member that a cascade starts with.
        write_index(draft, DESCRIPTION, description | {"cascade": None})
        whole, records = Model(draft), as_records(probes, answerer.reading)
        findings.append(compare_answers(whole.predict(records), expected, int8))
        if cascade:
            findings.append(_cascade_finding(cascade, whole, probes, seconds))
            write_index(draft, DESCRIPTION, description)
    return Export(out, description["version"], findings)
