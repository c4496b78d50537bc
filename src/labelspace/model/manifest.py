"""`model.json`, which describes a model and lists the files of its folder.

`files` maps each file that is present to its SHA-256. `shared` maps the name of a file that was
left out to the identical file that was kept. `plugin` names the file or package of a method that is
not labelspace's own.
"""

from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from labelspace.errors import InputError, explain
from labelspace.files import first_fault, read_json, write_json
from labelspace.model.migrations import migrate

MANIFEST = "model.json"
CARD = "README.md"
FORMAT = 3
MIN_SHARED_BYTES = 100_000


def damaged(folder: Path, fault: str) -> InputError:
    """The error for a model folder that cannot be used."""
    return InputError(f"The model in {folder} is damaged: {fault}. Copy or train it again.")


def _is_within(name: str) -> bool:
    """Whether a listed name stays inside the folder, with either kind of slash as a separator."""
    path = PureWindowsPath(name)
    return not path.anchor and ".." not in path.parts


class Manifest(BaseModel):
    """The content of `model.json`. Keys that a later release adds are kept as they are."""

    model_config = ConfigDict(frozen=True, extra="allow")
    format: int = FORMAT
    method: str
    settings: dict[str, Any]
    statistics: dict[str, Any]
    decision: dict[str, float]
    members: int
    notes: dict[str, Any]
    files: dict[str, str]
    shared: dict[str, str] = {}
    plugin: dict[str, str] = {}

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        """Read the manifest of a folder in today's format, without checking the other files.

        Raises:
            InputError: If there is none, or it is damaged or of a newer format.
        """
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} has no {MANIFEST}. Name the folder of a saved model.")
        try:
            stored = read_json(folder / MANIFEST)
            is_newer = stored["format"] > FORMAT
            stored = stored if is_newer else migrate(stored)
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise damaged(folder, f"{MANIFEST} does not describe it ({error!r:.200})") from error
        if is_newer:
            raise InputError(
                f"The model in {folder} has format {stored['format']}, and this labelspace reads "
                f"up to {FORMAT}. Upgrade labelspace."
            )
        try:
            manifest = cls.model_validate(stored)
        except ValidationError as error:
            raise damaged(folder, f"in {MANIFEST}, {explain(error)}") from error
        files = dict(manifest.files)
        if CARD in files and first_fault(folder, {CARD: files[CARD]}):
            del files[CARD]  # Once the user has edited the card, it is the user's own file.
        for name, original in manifest.shared.items():
            if original not in files or not _is_within(name) or name == MANIFEST:
                raise damaged(folder, f"{name} is not a copy of one of its files")
        if outside := next((name for name in files if not _is_within(name)), None):
            raise damaged(folder, f"{outside} is missing")
        return manifest.model_copy(update={"files": files})

    def write(self, folder: Path) -> None:
        """Write `model.json`. This completes a folder, so it comes after every other file."""
        write_json(folder / MANIFEST, self.model_dump())

    @property
    def originals(self) -> dict[str, str]:
        """For each file that the model reads, the stored file that has its content."""
        return {name: name for name in self.files} | self.shared

    def deduplicated(self, sizes: Mapping[str, int]) -> "Manifest":
        """The manifest of the same model with identical large files stored once.

        Args:
            sizes: The size in bytes of each of `files`.
        """
        first_names: dict[str, str] = {}
        files, shared = {}, {}
        for name, original in sorted(self.originals.items()):
            checksum = self.files[original]
            first = first_names.setdefault(checksum, name)
            if first != name and sizes[original] >= MIN_SHARED_BYTES:
                shared[name] = first
            else:
                files[name] = checksum
        return self.model_copy(update={"files": files, "shared": shared})
