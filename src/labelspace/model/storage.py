"""Checking, copying and replacing model folders. Nothing here needs torch."""

import mmap
import os
import shutil
import stat
import tempfile
import uuid
import weakref
from contextlib import suppress
from pathlib import Path

from labelspace.errors import InputError
from labelspace.files import first_fault, link, remove, sha256
from labelspace.io.output_folder import entries, foreign_entries, replacing_folder
from labelspace.model.manifest import CARD, MANIFEST, Manifest, damaged


def verify(folder: Path, quick: bool = False) -> Manifest:
    """Check that a model has all of its files, unchanged, and return its manifest.

    Args:
        folder: A saved model.
        quick: Whether to hash only the files that are newer than the manifest.

    Raises:
        InputError: If the folder is not a model, or is damaged. The message names the file.
    """
    manifest = Manifest.read(folder)
    for name, path in entries(folder).items():
        if path.is_symlink():
            raise damaged(folder, f"{name} is a link, and a model holds all of its own files")
    saved_at = (folder / MANIFEST).stat().st_mtime_ns if quick else None
    if fault := first_fault(folder, manifest.files, saved_at):
        raise damaged(folder, fault)
    return manifest


def is_intact(folder: Path, quick: bool = False) -> bool:
    """Whether `verify` accepts the folder."""
    try:
        verify(folder, quick)
    except (InputError, OSError):
        return False
    return True


def _own_files(folder: Path) -> set[str]:
    """The files of the model in `folder`, damaged ones too. Without a manifest there are none."""
    try:
        return {MANIFEST, *Manifest.read(folder).originals}
    except InputError:
        return set()


def is_model_folder(path: Path) -> bool:
    """Whether `path` holds one of our models and nothing else. Checksums are not compared."""
    return (path / MANIFEST).is_file() and not foreign_entries(path, _own_files(path))


class TemporaryFolder:
    """A private folder, deleted with this object. A forked worker never deletes its parent's."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="labelspace-"))
        weakref.finalize(self, self._remove, self.path, os.getpid())

    @staticmethod
    def _remove(path: Path, owner: int) -> None:
        if os.getpid() == owner:
            shutil.rmtree(path, ignore_errors=True)


class Snapshot:
    """A verified copy of a model folder, which no later change on disk can reach.

    The bytes lie in a temporary file without a name. So no cleaner of temporary folders deletes
    them, forked workers inherit them, and the system frees them with the last process.

    Args:
        folder: A saved model.

    Raises:
        InputError: If the folder is not a model, or a file is missing or has changed.
    """

    def __init__(self, folder: Path) -> None:
        self.manifest = verify(folder)
        self._stored_manifest = (folder / MANIFEST).read_bytes()
        has_edited_card = CARD not in self.manifest.files and (folder / CARD).is_file()
        self._edited_card = (folder / CARD).read_bytes() if has_edited_card else None
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._spans: dict[str, slice] = {}
        for name in self.manifest.files:
            start = self._file.tell()
            with (folder / name).open("rb") as file:
                shutil.copyfileobj(file, self._file)
            self._spans[name] = slice(start, self._file.tell())
        if Manifest.read(folder) != self.manifest:
            raise InputError(f"The model in {folder} was replaced while it was read. Try again.")
        self._file.write(b"\0")  # An empty file cannot be mapped.
        self._file.flush()

    def _write(self, manifest: Manifest, folder: Path) -> None:
        """Write the files that `manifest` lists, and then the manifest."""
        originals = self.manifest.originals
        # Forked workers share the file's position, and a mapping does not use it.
        with (
            mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ) as mapping,
            memoryview(mapping) as view,
        ):
            for name in manifest.files:
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                with view[self._spans[originals[name]]] as content:
                    (folder / name).write_bytes(content)
        if self._edited_card is not None:
            (folder / CARD).write_bytes(self._edited_card)
        if manifest == self.manifest:  # A copy is then the same byte for byte, in any format.
            (folder / MANIFEST).write_bytes(self._stored_manifest)
        else:
            manifest.write(folder)

    def _replaceable_files(self, folder: Path) -> set[str]:
        """The files of an earlier model, and its edited card if the same one takes its place."""
        is_same_card = (folder / CARD).is_file() and (
            folder / CARD
        ).read_bytes() == self._edited_card
        return _own_files(folder) | ({CARD} if is_same_card else set())

    def save(self, target: Path) -> None:
        """Write the model to `target`, replacing an earlier model there and nothing else."""
        sizes = {name: span.stop - span.start for name, span in self._spans.items()}
        with replacing_folder(target, MANIFEST, "a saved model", self._replaceable_files) as draft:
            self._write(self.manifest.deduplicated(sizes), draft)

    def extract(self) -> TemporaryFolder:
        """A private folder with every file that the model reads, the shared ones included."""
        folder = TemporaryFolder()
        self._write(self.manifest, folder.path)
        for name, original in self.manifest.shared.items():
            link(folder.path / original, folder.path / name)
        return folder

    def is_extracted(self, folder: Path) -> bool:
        """Whether `folder` still has every file that the model reads."""
        return all(os.access(folder / name, os.R_OK) for name in self.manifest.originals)


def copy_model(source: Path, target: Path) -> None:
    """Verify a model folder, and write a copy that shares no file with it.

    Args:
        source: A saved model.
        target: A new path, an empty folder, or a folder that holds only an earlier model. If the
            copy fails, it stays as it was.

    Raises:
        InputError: If `source` is damaged, or `target` holds anything but a model.
    """
    Snapshot(source).save(target)


def link_model(source: Path, target: Path) -> None:
    """Verify a model folder, and hard-link every file that it reads into `target`."""
    for name, original in (verify(source).originals | {MANIFEST: MANIFEST}).items():
        link(source / original, target / name)


def share_files(folder: Path, other: Path) -> None:
    """Save disk space by hard-linking the files of one model to identical ones of another.

    The card is left out, since people edit it.
    """
    twins = {checksum: other / name for name, checksum in Manifest.read(other).files.items()}
    for name, checksum in Manifest.read(folder).files.items():
        twin = twins.get(checksum)
        if name != CARD and twin and twin.is_file() and sha256(twin) == checksum:
            link(twin, folder / name)


def deduplicate(folder: Path) -> None:
    """Keep one of each set of identical large files, in a model that is no longer in use."""
    manifest = Manifest.read(folder)
    sizes = {name: (folder / name).stat().st_size for name in manifest.files}
    manifest = manifest.deduplicated(sizes)
    for name in manifest.shared:
        remove(folder / name)
    manifest.write(folder)


def apply_umask(folder: Path) -> None:
    """Give everything under `folder` the mode of a new file or folder. safetensors writes 0600."""
    probe = folder / f".probe-{uuid.uuid4().hex[:8]}"
    probe.mkdir()  # `os.umask` can only be read by changing it, which other threads would see.
    folder_mode = stat.S_IMODE(probe.stat().st_mode)
    probe.rmdir()
    for path in folder.rglob("*"):
        with suppress(PermissionError):  # It is a hard link to another user's file.
            path.chmod(folder_mode if path.is_dir() else folder_mode & 0o666)
