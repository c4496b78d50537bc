"""CLINC150 of Larson et al. 2019: 150 intents in 10 domains, and queries that are out of scope."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from labelspace.data.rows import Parsed, Row
from labelspace.data.taxonomy import LabelPath
from labelspace.errors import InputError

OUT_OF_SCOPE = "oos"
PARTS = {"train": "train", "val": "valid", "test": "test"}
"""The split of each part of the file. Its out-of-scope queries are in the part `oos_NAME`."""


def _read(path: Path, layout: Any) -> Any:
    try:
        return TypeAdapter(layout).validate_json(path.read_bytes())
    except ValidationError as error:
        fault = error.errors()[0]
        place = "".join(f"[{key!r}]" for key in fault["loc"])
        raise InputError(
            f"{path}{place}: {fault['msg']}. Use the file as it was published."
        ) from error


def parse(files: Sequence[Path]) -> Parsed:
    """Read the queries and `domains.json`, in that order. `oos` is a top-level class."""
    queries_file, domains_file = files
    queries = _read(queries_file, dict[str, list[tuple[str, str]]])
    paths: dict[str, LabelPath] = {OUT_OF_SCOPE: (OUT_OF_SCOPE,)}
    for domain, intents in _read(domains_file, dict[str, list[str]]).items():
        paths |= {intent: (domain, intent) for intent in intents}
    try:
        return Parsed(
            [
                Row(f"{part}-{number}", text, [paths[intent]], split)
                for name, split in PARTS.items()
                for part in (name, f"{OUT_OF_SCOPE}_{name}")
                for number, (text, intent) in enumerate(queries[part], 1)
            ]
        )
    except KeyError as error:
        raise InputError(
            f"{error} is neither a part of {queries_file} nor an intent in {domains_file}. "
            "Use the files as they were published."
        ) from error
