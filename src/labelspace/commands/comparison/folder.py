"""The folder that `compare` works in, and what in it may be replaced.

`.labelspace/state.json` exists once a comparison has started there. It holds the checksums of what
was published, so that a file of the user's under the same name is never taken for ours.
"""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import filelock

from labelspace.commands.comparison import migrations
from labelspace.errors import InputError
from labelspace.files import link, read_json, remove, sha256, write_json, write_text
from labelspace.io.output_folder import foreign_entries, move_into
from labelspace.model.manifest import CARD, MANIFEST, Manifest
from labelspace.settings import read_yaml

FORMAT = 1
STUDY, DATASET = "compare", "data"
PRIVATE, STUDY_FILE, CONFIG_FILE = ".labelspace", f"{STUDY}.yaml", "config/config.yaml"
MODEL, REPORT, LEADERBOARD = PUBLISHED = ("model", "report.html", "leaderboard.csv")
RESERVED = (*PUBLISHED, "results", "logs", "config", ".snakemake", STUDY_FILE)
MAX_WAIT_SECONDS = 30
"""The time that the workflow of a `compare` which was killed gets to stop."""


def _checksum(path: Path) -> str | None:
    """Hash a file, or a model by its manifest. Anything else has no checksum.

    A model may have an edited card, since it is kept as a version and never deleted.
    """
    if path.is_symlink():
        return None
    if path.is_dir():
        with suppress(InputError):
            if not foreign_entries(path, {MANIFEST, CARD, *Manifest.read(path).originals}):
                return sha256(path / MANIFEST)
    return sha256(path) if path.is_file() else None


def _yaml_or_empty(path: Path) -> dict[str, Any]:
    try:
        return read_yaml(path)
    except InputError:
        return {}


class ComparisonFolder:
    """The folder that `--out` names.

    Attributes:
        path: Its absolute path.
        model: The published model.
        versions: The folder of the earlier models.
        private: Where `compare` keeps its locks, its state, the splits and copies of the data.
        results: The study's results folder.
        prepared: The prepared data set within that.
        model_on_all_splits: Where the workflow puts the model that has learnt from every row.
        log: The workflow's whole output.
        state_file: What `compare` remembers of the folder.
        splits_file: The record of each text's split.
    """

    def __init__(self, out: Path) -> None:
        self.path = Path(os.path.realpath(out))
        self.model, self.versions = self.path / MODEL, self.path / "versions"
        self.private = self.path / PRIVATE
        self.results = self.path / "results" / STUDY
        self.prepared = self.results / "data" / DATASET
        self.model_on_all_splits = self.results / "models" / DATASET
        self.log = self.path / "logs" / "workflow.log"
        self.state_file = self.private / "state.json"
        self.splits_file = self.private / "splits.json"

    def state(self) -> dict[str, Any] | None:
        """Return what `compare` remembers of this folder, or None if it never started here."""
        if not self.state_file.exists():
            if not self._has_our_study():
                return None
            ours = migrations.published_without_state(*(self.path / name for name in PUBLISHED))
            return {"checksums": list(map(_checksum, ours))}
        try:
            state = dict(read_json(self.state_file))
            is_readable = state["format"] <= FORMAT and "checksums" in state
        except (ValueError, KeyError, TypeError):
            is_readable = False
        if not is_readable:
            raise InputError(
                f"{self.state_file} is damaged, or was written by a newer labelspace. "
                "Upgrade, or give --out a new folder."
            )
        return state

    def _has_our_study(self) -> bool:
        match _yaml_or_empty(self.path / STUDY_FILE):
            case {"datasets": {"data": {"file": str(file) | [str(file), *_]}}}:
                return PRIVATE in Path(file).parts
        return False

    def _foreign_names(self) -> list[str]:
        """List what a comparison would overwrite here, although `compare` did not write it."""
        present = [name for name in (*RESERVED, CONFIG_FILE) if os.path.lexists(self.path / name)]
        state = self.state()
        if state is None:
            return present
        kept = map(_checksum, self.versions.glob("*/"))  # The user may have put one of them back.
        ours = {*state["checksums"], *kept} - {None}
        is_ours = {name: _checksum(self.path / name) in ours for name in PUBLISHED}
        is_ours[STUDY_FILE] = self._has_our_study()
        config_keys = _yaml_or_empty(self.path / CONFIG_FILE).keys()
        is_ours[CONFIG_FILE] = config_keys - {"plugins"} == {"resources", "cluster", "mirror"}
        return [name for name in present if not is_ours.get(name, True)]

    def check(self) -> None:
        """Refuse the folder if a comparison would overwrite anything of the user's."""
        if os.path.lexists(self.versions) and not self.versions.is_dir():
            raise InputError(f"{self.versions} is in the way of earlier models. Move it away.")
        if foreign := self._foreign_names():
            raise InputError(
                f"{self.path / foreign[0]} holds something that compare did not make, or has been "
                "changed, and would be overwritten. Move it away, or give --out a new folder."
            )

    def claim(self) -> None:
        """Record that a comparison starts here. Call it only after `check`."""
        self._update_state(checksums=(self.state() or {}).get("checksums", []))

    def written_study(self, key: str) -> str | None:
        """Return the study that was written for the same data and options, if it is still here."""
        if (self.state() or {}).get("request") != key or not (self.path / STUDY_FILE).exists():
            return None
        return (self.path / STUDY_FILE).read_text(encoding="utf-8")

    def write_study(self, text: str, key: str) -> None:
        """Write the study, and remember by `key` the data and options that it is for."""
        self._update_state(request=None)
        write_text(self.path / STUDY_FILE, text)
        self._update_state(request=key)

    def _update_state(self, **changes: Any) -> None:
        write_json(self.state_file, (self.state() or {}) | {"format": FORMAT} | changes)

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """Yield an empty folder, in which to write what `replace` then moves into place."""
        staged = self.private / "staged"
        remove(staged)
        staged.mkdir()
        try:
            yield staged
        finally:
            remove(staged)

    def replace(self, staged: Path, keep_as: Path | None = None, **state: Any) -> None:
        """Move a new model, report and leaderboard into the folder, all of them or none.

        Args:
            staged: The folder from `staging`. It holds all three, or only a model.
            keep_as: A new path, at which the model that is replaced is kept.
            **state: What else to remember once they are in place.
        """
        self.check()
        names = [name for name in PUBLISHED if (staged / name).exists()]
        old = [_checksum(self.path / name) for name in PUBLISHED]
        both = old + [_checksum(staged / name) for name in names]
        self._update_state(checksums=both, **({"winner": None} if state else {}))
        with ExitStack() as undo:
            if keep_as:
                link(self.model, keep_as)
                undo.callback(remove, keep_as)
            move_into(self.path, staged, names)
            undo.pop_all()
        self._update_state(checksums=[_checksum(self.path / name) for name in PUBLISHED], **state)

    @contextmanager
    def locked(self) -> Iterator[IO[str]]:
        """Create the folder and lock it. If no comparison starts, what was created goes again.

        Yields:
            A second lock, for the workflow to inherit. If this process is killed, that one keeps
            the next comparison out until the workflow and its jobs have ended.

        Raises:
            InputError: If another comparison is running here.
        """
        created = [path for path in (self.private, *self.private.parents) if not path.exists()]
        self.private.mkdir(parents=True, exist_ok=True)
        own, inherited = self.private / "lock", self.private / "workflow.lock"
        with ExitStack() as stack:
            try:
                stack.enter_context(filelock.FileLock(own, timeout=0))
            except filelock.Timeout as error:
                raise InputError(
                    f"{self.path} is busy: another compare is running there. Wait, or give --out "
                    "another folder."
                ) from error
            stack.callback(self._remove_if_unused, created, [inherited, own])
            try:
                with filelock.FileLock(inherited, timeout=MAX_WAIT_SECONDS):
                    pass
            except filelock.Timeout as error:
                raise InputError(
                    f"{self.path} is busy: the workflow of an earlier compare is still running "
                    f"there (process group {inherited.read_text() or 'unknown'}). Stop it, or wait."
                ) from error
            file = stack.enter_context(inherited.open("w"))
            with suppress(OSError):  # On a file system without such locks, the first one must do.
                filelock.lock_descriptor(file.fileno())
                stack.callback(filelock.unlock_descriptor, file.fileno())
            yield file

    def _remove_if_unused(self, created: list[Path], locks: list[Path]) -> None:
        if created and not self.state_file.exists():
            for path in locks:
                remove(path)
            for path in created:
                with suppress(OSError):
                    path.rmdir()
