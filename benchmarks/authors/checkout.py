"""Makes another repository's code importable for a while, without changing its checkout."""

import importlib
import io
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple


class Patch(NamedTuple):
    """Replaces `old` with `new` in a temporary copy of one of their files."""

    file: str
    old: str
    new: str


@dataclass(frozen=True)
class Repository:
    """A repository on GitHub at one commit.

    Attributes:
        name: `OWNER/NAME`. Its clone is the folder `NAME`.
        commit: The commit whose files are run, whatever the clone has checked out.
        patches: What its files need in order to run here, or to be comparable.
        stand_ins: Modules that it imports and that are not installed, with their attributes.
        files: The files that are needed besides the Python code.
    """

    name: str
    commit: str
    patches: tuple[Patch, ...] = ()
    stand_ins: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    files: tuple[str, ...] = ()

    def clone_in(self, folder: Path) -> Path:
        return folder / self.name.partition("/")[2]

    def _export(self, clone: Path, copy: Path) -> None:
        command = ["git", "-C", str(clone), "archive", "--format=zip", self.commit]
        archive = subprocess.run([*command, "*.py", *self.files], capture_output=True)
        if archive.returncode:
            problem = archive.stderr.decode().strip()
            raise SystemExit(f"{clone} must be a clone with the commit {self.commit}: {problem}")
        zipfile.ZipFile(io.BytesIO(archive.stdout)).extractall(copy)
        for file, old, new in self.patches:
            source = (copy / file).read_text("utf-8")
            assert old in source, f"{file} of {self.name} lacks {old!r}"
            (copy / file).write_text(source.replace(old, new), "utf-8")

    @contextmanager
    def imported(self, folder: Path) -> Iterator[Path]:
        """Put a patched copy of the clone in `folder` on the import path, and give that copy."""
        with tempfile.TemporaryDirectory() as copy:
            self._export(self.clone_in(folder), Path(copy))
            packages = {path.stem for path in Path(copy).iterdir()}
            for name, attributes in self.stand_ins.items():
                sys.modules[name] = ModuleType(name)
                vars(sys.modules[name]).update(attributes)
            sys.path.insert(0, copy)
            importlib.invalidate_caches()
            try:
                yield Path(copy)
            finally:  # Most repositories have a package named `models`.
                sys.path.remove(copy)
                for name in list(sys.modules):
                    if name in self.stand_ins or name.partition(".")[0] in packages:
                        del sys.modules[name]
