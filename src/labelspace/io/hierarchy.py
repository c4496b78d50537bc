"""A tree of label names, from a table of parents and children or a HiAGM `.taxonomy` file."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from labelspace.data.taxonomy import SEPARATOR, LabelPath, paths_from_edges
from labelspace.errors import InputError
from labelspace.io.readers.base import MissingColumns, name_key
from labelspace.io.readers.decoding import TextFile
from labelspace.io.tables import DAMAGED, Dialect, as_text, open_table

ROOT = "root"
log = logging.getLogger("labelspace")


class _Edge(NamedTuple):
    parent: str
    child: str
    description: str = ""


def _table_edges(path: Path) -> Iterator[_Edge]:
    with open_table(path, ["parent", "child"], Dialect()) as table:
        names = list(map(name_key, table.header))
        for number, cells in table.rows:
            texts = [as_text(cell).strip() for cell in cells]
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
    families = [[name.strip() for name in line if name.strip()] for line in lines]
    has_root = any(name_key(family[0]) == ROOT and family[1:] for family in families)
    if not has_root and not (".taxonomy" in path.name.lower() and any(f[1:] for f in families)):
        return []
    children = {child for family in families for child in family[1:]}
    return [
        _Edge("" if name_key(parent) == ROOT and parent not in children else parent, child)
        for parent, *below in families
        for child in below or [""]
    ]


def _edges(path: Path) -> list[_Edge]:
    try:
        return list(_table_edges(path))
    except MissingColumns as error:
        try:
            edges = _hiagm_edges(path)
        except (InputError, OSError, *DAMAGED):
            edges = []
        if not edges:
            raise InputError(
                f"{error.fault} A hierarchy is a table with the columns parent, child and "
                "optionally description, or has a parent and its children on each line, between "
                "tabs, starting from Root."
            ) from error
        return edges


@dataclass(frozen=True)
class Hierarchy:
    """Where each label name lies in a tree.

    Attributes:
        source: The file that was read.
        paths: The full path of each name.
        descriptions: What each node means, by its path joined with `SEPARATOR`.
    """

    source: Path
    paths: dict[str, LabelPath]
    descriptions: dict[str, str]

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read either form of file.

        >>> _ = Path("t.taxonomy").write_text("Root\\tMoney\\nMoney\\tbilling\\n")
        >>> Hierarchy.read(Path("t.taxonomy")).paths
        {'Money': ('Money',), 'billing': ('Money', 'billing')}
        """
        edges = _edges(path)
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
