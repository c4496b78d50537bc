"""Files from outside the workflow, and receipts that say which content a study was made from.

A rule never takes such a file as input. It takes the receipt, whose number rises when the
content changes. So touching a file reruns nothing, and a missing one fails only its own jobs.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from labelspace.data.datasets import Strict
from labelspace.data.resources import Need, Resources
from labelspace.files import read_json, sha256, write_json


class File(Strict):
    """`rows` counts a Parquet file's rows, or the lines that match `line`.

    `holds` names Parquet columns or archive members.
    """

    path: str
    urls: tuple[str, ...] = ()
    sha256: str | None = None
    line: str | None = None
    rows: int | None = None
    holds: tuple[str, ...] = ()


class Source(Strict):
    """Any one layout will do. `optional` files are used if the user has put them there.

    With `encoder`, the one file is a folder, which is filled from that Hugging Face repository.
    """

    layouts: tuple[tuple[File, ...], ...]
    optional: tuple[str, ...] = ()
    encoder: str | None = None

    def present(self, root: Path) -> dict[str, Path]:
        """Its files that exist, by name."""
        found: dict[str, Path] = {}
        for name in [*(file.path for layout in self.layouts for file in layout), *self.optional]:
            within = sorted((root / name).rglob("*")) if (root / name).is_dir() else [root / name]
            found |= {f"{name}:{p.relative_to(root / name)}": p for p in within if p.is_file()}
        return found


def own_files(*paths: str) -> Source:
    """Files that only the user can supply."""
    return Source(layouts=(tuple(File(path=path) for path in paths),))


def source_of(need: Need, listed: Iterable[Source]) -> Source:
    path = Resources(Path()).path(need)
    if need.kind != "encoder":
        return next((s for s in listed if Path(s.layouts[0][0].path) == path), own_files(str(path)))
    if Path(need.name).is_dir():
        return own_files(str(path.absolute()))
    return Source(layouts=((File(path=str(path)),),), encoder=need.name)


def _look(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_size, status.st_mtime_ns]


def _unchanged(recorded: dict[str, Any], present: dict[str, Path]) -> bool:
    return recorded.keys() == present.keys() and all(
        recorded[name]["look"] == _look(path) or recorded[name]["sha256"] == sha256(path)
        for name, path in present.items()
    )


def receipt(source: Source, root: Path, folder: Path) -> Path:
    """The receipt for the files as they are now. It exists if they have been accepted."""
    numbers = [int(path.stem) for path in folder.glob("[0-9]*.json")]
    if not numbers:
        return folder / "0.json"
    last = folder / f"{max(numbers)}.json"
    return (
        last
        if _unchanged(read_json(last)["files"], source.present(root))
        else folder / f"{max(numbers) + 1}.json"
    )


def write_receipt(source: Source, root: Path, used: Iterable[str], path: Path) -> None:
    files = {
        name: {"look": _look(p), "sha256": sha256(p)} for name, p in source.present(root).items()
    }
    write_json(path, {"used": list(used), "files": files})
