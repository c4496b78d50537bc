"""A tree of label names, from a table of parents and children or a list of paths."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple, Self

from labelspace.data.taxonomy import SEPARATOR, LabelPath, paths_from_edges
from labelspace.errors import InputError
from labelspace.io.label_cells import label_key, label_name
from labelspace.io.readers.base import MissingColumns, name_key
from labelspace.io.readers.decoding import TextFile
from labelspace.io.readers.frames import Source
from labelspace.io.tables import DAMAGED, Dialect, format_from_ending, open_table

ROOT = "root"
TABLE_FORMATS = ("xlsx", "parquet", "json", "jsonl")
_ID_AND_PATH = re.compile(r"([\w.-]+?)(?: - |\t|: )(.+)")
log = logging.getLogger("labelspace")


class _Edge(NamedTuple):
    parent: str
    child: str
    description: str = ""


def _table_edges(path: Source) -> Iterator[_Edge]:
    with open_table(path, ["parent", "child"], Dialect()) as table:
        names = list(map(name_key, table.header))
        for number, cells in table.rows:
            texts = list(map(label_name, cells))
            if any(texts[len(names) :]):
                message = "%s, row %d has extra cells. Quote cells that hold the delimiter."
                log.warning(message, path, number)
            row = dict(zip(names, texts, strict=False))
            parent, child, description = (row.get(name, "") for name in _Edge._fields)
            is_childless_label = parent and len(texts) >= len(names)
            if (child or is_childless_label) and texts != table.header:
                yield _Edge(parent, child, description)


def _hiagm_edges(path: Path) -> list[_Edge]:
    """Each line holds a parent and its children, between tabs. `Root` is above the top level."""
    lines = (line.split("\t") for line in TextFile.open(path, None) if line.strip())
    families = [[label_name(name) for name in line if name.strip()] for line in lines]
    has_root = any(name_key(family[0]) == ROOT and family[1:] for family in families)
    if not has_root and not (".taxonomy" in path.name.lower() and any(f[1:] for f in families)):
        return []
    children = {child for family in families for child in family[1:]}
    return [
        _Edge("" if name_key(parent) == ROOT and parent not in children else parent, child)
        for parent, *below in families
        for child in below or [""]
    ]


def _listed_paths(path: Path) -> dict[str, LabelPath]:
    """Each line holds a path, perhaps after an id, as in `11 - Money > billing`.

    Returns:
        The paths by their ids, by their whole names, and by those last names that are unique.
    """
    stripped = map(label_name, TextFile.open(path, None))
    lines = [line for line in stripped if line and not line.startswith("#")]
    found = [match for line in lines if (match := _ID_AND_PATH.fullmatch(line))]
    has_ids = len(found) == len(lines)
    if not any(">" in line for line in lines) and not (has_ids and " - " in "".join(lines)):
        return {}
    paths: dict[str, LabelPath] = {}
    for number, line in enumerate(lines):
        key, written = found[number].groups() if has_ids else (line, line)
        levels = tuple(name.strip() for name in written.split(">"))
        if not all(levels) or paths.setdefault(key, levels) != levels:
            fault = "has the id of another path" if all(levels) else "has an empty level"
            raise InputError(f"In {path}, the line {line!r:.80} {fault}. Correct it.")
    nodes = sorted({each[:end] for each in paths.values() for end in range(1, len(each) + 1)})
    uses = Counter(node[-1] for node in nodes)
    by_last_name = {node[-1]: node for node in nodes if uses[node[-1]] == 1}
    return by_last_name | {SEPARATOR.join(node): node for node in nodes} | paths


@dataclass(frozen=True)
class Hierarchy:
    """Where each label name lies in a tree.

    Attributes:
        source: The file or DataFrame that was read.
        paths: The full path of each name or id.
        descriptions: What each node means, by its path joined with `SEPARATOR`.
    """

    source: Source
    paths: dict[str, LabelPath]
    descriptions: dict[str, str]

    @classmethod
    def read(cls, path: Source) -> Self:
        """Read a table of parents and children, a HiAGM `.taxonomy` file or a list of paths.

        >>> _ = Path("t.taxonomy").write_text("Root\\tMoney\\nMoney\\tbilling\\n")
        >>> Hierarchy.read(Path("t.taxonomy")).paths
        {'Money': ('Money',), 'billing': ('Money', 'billing')}
        """
        try:
            return cls._of_edges(path, list(_table_edges(path)))
        except MissingColumns as error:
            fault = error.fault
        if (
            isinstance(path, Path)
            and path.is_file()
            and format_from_ending(path) not in TABLE_FORMATS
        ):
            with suppress(OSError, *DAMAGED):
                if edges := _hiagm_edges(path):
                    return cls._of_edges(path, edges)
                if paths := _listed_paths(path):
                    return cls(path, paths, {})
        raise InputError(
            f"{fault} A hierarchy is a table with the columns parent, child and optionally "
            "description. Or each line has a path, such as `11 - Money > billing`, or a parent and "
            "its children between tabs, starting from Root."
        )

    @property
    def nodes(self) -> list[LabelPath]:
        """All the paths."""
        return list(dict.fromkeys(self.paths.values()))

    @cached_property
    def _by_key(self) -> dict[str, LabelPath]:
        return {label_key((name,)): path for name, path in self.paths.items()} | self.paths

    def find(self, label: LabelPath) -> LabelPath | None:
        """The full path of a label: by its whole name, or else by its last level."""
        names = (SEPARATOR.join(label), label[-1], label_key(label[-1:]))
        return next((self._by_key[name] for name in names if name in self._by_key), None)

    @classmethod
    def _of_edges(cls, path: Source, edges: list[_Edge]) -> Self:
        links = [(edge.parent or None, edge.child) for edge in edges if edge.child]
        children = {child for _, child in links}
        alone = [e.parent for e in edges if e.parent and not e.child and e.parent not in children]
        paths = paths_from_edges([*links, *((None, name) for name in alone)], path)
        tops = {each[0] for each in paths.values()}
        if set(map(name_key, tops)) == {ROOT}:
            log.warning(
                "%s: %r becomes a label that every text has, which raises the scores. To avoid "
                "that, leave the parent of the top level empty.",
                path,
                min(tops),
            )
        descriptions = {
            SEPARATOR.join(paths[edge.child or edge.parent]): edge.description
            for edge in edges
            if edge.description
        }
        return cls(path, paths, descriptions)
