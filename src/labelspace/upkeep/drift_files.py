"""Drift in a user's table, and the folder that holds its page."""

from collections.abc import Iterable
from pathlib import Path

from labelspace.errors import InputError
from labelspace.files import write_text
from labelspace.io.options import DataOptions
from labelspace.io.output_folder import check_output_folder, replacing_folder, write_index
from labelspace.io.reading import Reading
from labelspace.io.texts import open_texts
from labelspace.model.predictor import Predictor
from labelspace.report import drift_page
from labelspace.upkeep.drift import Drift, find_drift

RESULT, REPORT = "drift.json", "report.html"
KIND = "an earlier output of drift"


def drift_in_table(
    predictor: Predictor,
    options: DataOptions,
    model: str,
    out: Path | None,
    other_inputs: Iterable[Path] = (),
) -> Drift:
    """Find the drift in a table's texts, and write `report.html` and `drift.json` into `out`.

    Args:
        predictor: The model.
        options: The table. Its text columns are the model's, unless they are named here.
        model: What to call the model.
        out: A new or empty folder, an earlier output, or None. It is checked first.
        other_inputs: Further folders that must not be written into, such as the model's.
    """
    if out:
        check_output_folder(out, RESULT, KIND)
        for path in [*options.paths, *other_inputs]:
            if out.resolve().is_relative_to(path.resolve()):
                raise InputError(f"--out would change the input, {path}. Name another folder.")
    with open_texts(options, Reading.of(predictor.notes, predictor.taxonomy)) as table:
        texts = [text for text, _ in table.rows(len(table.schema(infer_types=False)))]
    name = options.name.encode(errors="replace").decode()
    found = find_drift(predictor, texts, model.encode(errors="replace").decode(), name)
    if out:
        with replacing_folder(out, RESULT, KIND) as draft:
            write_text(draft / REPORT, drift_page.page(found.to_dict()))
            write_index(draft, RESULT, found.to_dict())
    return found
