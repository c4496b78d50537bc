"""Reading the models that earlier releases stored. Nothing else knows their formats.

| Format | What it brought |
| --- | --- |
| 1 | `model.json`, with a checksum for each file. |
| 2 | `shared`, for identical files that are stored once. |
| 3 | How the model's input was read, cut-offs per label, and a profile of familiar texts. |

What an old model lacks stays absent, so it keeps the answers that it gave.
"""

from pathlib import PurePosixPath
from typing import Any

from labelspace.io.output_folder import SNAKEMAKE_TIMESTAMP


def _to_format_2(manifest: dict[str, Any]) -> dict[str, Any]:
    """Format 1 could list Snakemake's marker, which a copy of the model rarely has."""
    listed = manifest["files"].items()
    files = {name: sha for name, sha in listed if PurePosixPath(name).name != SNAKEMAKE_TIMESTAMP}
    return manifest | {"files": files}


def migrate(manifest: dict[str, Any]) -> dict[str, Any]:
    """Convert the content of a `model.json` of any released format to today's."""
    if manifest["format"] < 2:
        manifest = _to_format_2(manifest)
    return manifest | {"format": 3}
