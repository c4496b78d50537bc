"""`labelspace drift`: say how new texts differ from those that a model learnt from."""

import json
import logging
from pathlib import Path

from labelspace.io.options import DataOptions
from labelspace.model.predictor import Predictor, model_folder
from labelspace.upkeep.drift_files import REPORT, drift_in_table


def show_drift(model: Path, data: DataOptions, out: Path | None, as_json: bool) -> None:
    """Print what has changed, as sentences or as one JSON object, and write the page to `out`."""
    folder = model_folder(model)
    found = drift_in_table(Predictor.load(folder), data, str(model), out, [folder])
    print(json.dumps(found.to_dict(), indent=1) if as_json else found)
    if out:
        logging.getLogger("labelspace").info("Report: %s", out / REPORT)
