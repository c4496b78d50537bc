"""Reading the results folders of earlier releases. No other module knows how they differ.

A metric that an earlier `metrics.json` lacks needs no migration, since `RunFolder.value` computes
it from the predictions. Without the column `group` in `gold.parquet`, each text is its own group.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from labelspace import __version__
from labelspace.files import read_json


def is_from_earlier_release(record: Mapping[str, Any]) -> bool:
    """Whether another release wrote this `run.json`, so that its code hash says nothing today."""
    made_by = record.get("versions", {}).get("labelspace", __version__)
    return "recipe" in record or made_by != __version__


def has_hashes(record: Mapping[str, Any]) -> bool:
    """Whether a `run.json` hashes its grid and its predictions. The first release's does not."""
    return "recipe" not in record


def dataset_settings(folder: Path, facts: Mapping[str, Any]) -> dict[str, Any]:
    """The settings that a data set was prepared with. The first release kept them elsewhere.

    Args:
        folder: The prepared data set.
        facts: The content of its `dataset.json`.
    """
    if facts.get("settings") is not None:
        return dict(facts["settings"])
    recipe = next(folder.parents[1].glob(f"recipes/data/{folder.name}/*.json"), None)
    return dict(read_json(recipe)["dataset"]) if recipe else {}
