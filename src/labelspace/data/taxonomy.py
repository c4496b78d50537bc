"""The tree of labels. Flat classes are a tree one level deep."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Literal, Self

import numpy as np
from scipy import sparse

from labelspace.errors import InputError, preview
from labelspace.files import read_json, write_json

SEPARATOR = " > "
EMPTY_LEVEL = "(none)"
"""Stands in a path for an empty column above a filled one, so that each level keeps its column."""
FORMAT = 1
MAX_LEVELS = 32
MAX_LABELS = 50_000

LabelPath = tuple[str, ...]
Kind = Literal["flat", "multilabel", "tree", "multipath"]
KINDS: dict[Kind, str] = {
    "flat": "one class per text",
    "multilabel": "several flat labels per text",
    "tree": "one path of a tree per text",
    "multipath": "several paths of a tree per text",
}


def level_cells(path: LabelPath, width: int) -> list[str]:
    """A path as the cells of `width` columns, one per level.

    >>> level_cells(("Goods", EMPTY_LEVEL, "late"), 4)
    ['Goods', '', 'late', '']
    """
    return ["" if name == EMPTY_LEVEL else name for name in path] + [""] * (width - len(path))


@dataclass(frozen=True)
class Taxonomy:
    """A tree of L labels, called nodes, which are numbered so that parents come first.

    Attributes:
        paths: Each node's path, from the top level down.
        multi: Whether a text may have several paths, or none.
        descriptions: What a node means, by its name. This helps where labels are codes.

    >>> tree = Taxonomy.of([("Money", "refund"), ("Login",)])
    >>> tree.names, tree.kind
    (['Login', 'Money', 'Money > refund'], 'tree')
    >>> tree.decode(tree.close(tree.encode([["Money > refund"]])))
    [['Money', 'Money > refund']]
    """

    paths: tuple[LabelPath, ...]
    multi: bool = False
    descriptions: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        paths: Iterable[Sequence[str]],
        multi: bool = False,
        descriptions: Mapping[str, str] | None = None,
    ) -> Self:
        """Build the tree that holds `paths` and all their ancestors.

        Args:
            paths: Paths in any order, which may repeat.
            multi: Whether a text may have several paths, or none.
            descriptions: What a node means, by its name.

        Raises:
            InputError: If there are too many labels or levels, or two paths have one name.
        """
        given = {tuple(path) for path in paths}
        if deep := [path[0] for path in given if len(path) > MAX_LEVELS]:
            raise InputError(
                f"A label under {deep[0]!r} has more than {MAX_LEVELS} levels, which is the "
                "limit. Check the separator of the levels."
            )
        nodes = {path[:end] for path in given for end in range(1, len(path) + 1)}
        if len(nodes) > MAX_LABELS:
            raise InputError(
                f"There are {len(nodes):,} labels, and the limit is {MAX_LABELS:,}. "
                "Check that the label column is the right one."
            )
        tree = cls(tuple(sorted(nodes, key=lambda p: (len(p), p))), multi, descriptions or {})
        if twice := [name for name, count in Counter(tree.names).items() if count > 1]:
            raise InputError(f"{preview(twice)} is the name of two different paths. Rename one.")
        return tree

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def names(self) -> list[str]:
        """Each node's name, which is its path joined with `SEPARATOR`."""
        return [SEPARATOR.join(path) for path in self.paths]

    @cached_property
    def index(self) -> dict[str, int]:
        """Each node's number, by its name."""
        return {name: node for node, name in enumerate(self.names)}

    @cached_property
    def parents(self) -> np.ndarray:
        """Each node's parent, or -1 at the top level."""
        nodes = {path: node for node, path in enumerate(self.paths)}
        return np.array([nodes.get(path[:-1], -1) for path in self.paths], dtype=np.int64)

    @cached_property
    def depths(self) -> np.ndarray:
        """Each node's level, from 1."""
        return np.array([len(path) for path in self.paths], dtype=np.int64)

    @property
    def depth(self) -> int:
        """The number of levels."""
        return int(self.depths.max())

    @cached_property
    def levels(self) -> list[np.ndarray]:
        """The nodes of each level, top first."""
        return [np.flatnonzero(self.depths == level + 1) for level in range(self.depth)]

    @cached_property
    def leaves(self) -> np.ndarray:
        """The nodes that have no children."""
        return np.setdiff1d(np.arange(len(self)), self.parents)

    @property
    def kind(self) -> Kind:
        """`flat` or `tree` with one label per text, and otherwise `multilabel` or `multipath`."""
        if self.depth == 1:
            return "multilabel" if self.multi else "flat"
        return "multipath" if self.multi else "tree"

    @cached_property
    def edges(self) -> sparse.csr_array:
        """The adjacency matrix of shape (L, L), with a 1 at each (child, parent)."""
        children = np.flatnonzero(self.parents >= 0)
        ones = np.ones(len(children), dtype=np.float32)
        return sparse.csr_array((ones, (children, self.parents[children])), (len(self),) * 2)

    @cached_property
    def lineage(self) -> sparse.csr_array:
        """A matrix of shape (L, L), whose row k has a 1 for node k and for each ancestor."""
        total = step = sparse.eye_array(len(self), dtype=np.float32, format="csr")
        for _ in range(self.depth - 1):
            step = step @ self.edges
            total = total + step
        return sparse.csr_array(total)

    def words(self, node: int) -> str:
        """What a node means: its description, or else its own name."""
        return self.descriptions.get(self.names[node], self.paths[node][-1])

    def find(self, label: str) -> int:
        """The node that has this name, or the only one whose last level is `label`.

        >>> Taxonomy.of([("Money", "refund"), ("Login",)]).find("refund")
        2
        """
        if label in self.index:
            return self.index[label]
        nodes = [node for node, path in enumerate(self.paths) if path[-1] == label]
        if len(nodes) > 1:
            options = preview(self.names[node] for node in nodes)
            raise InputError(f"Several labels are called {label!r}. Give one of {options}.")
        if not nodes:
            raise InputError(f"There is no label {label!r}. Give one of {preview(self.names)}.")
        return nodes[0]

    def encode(self, rows: Iterable[Iterable[str]]) -> sparse.csr_array:
        """Turn N lists of node names into an indicator matrix (N, L), adding no ancestors."""
        nodes: list[int] = []
        offsets = [0]
        for row in rows:
            nodes.extend(sorted({self.index[name] for name in row}))
            offsets.append(len(nodes))
        ones = np.ones(len(nodes), dtype=bool)
        return sparse.csr_array((ones, nodes, offsets), (len(offsets) - 1, len(self)))

    def decode(self, labels: sparse.csr_array) -> list[list[str]]:
        """Turn an indicator matrix of shape (N, L) into N lists of node names."""
        labels = labels.sorted_indices()
        names = [self.names[node] for node in labels.indices]
        return [names[start:end] for start, end in pairwise(labels.indptr)]

    def close(self, labels: sparse.csr_array) -> sparse.csr_array:
        """Add the ancestors of each label to an indicator matrix of shape (N, L)."""
        return sparse.csr_array(labels @ self.lineage > 0)

    def specific(self, labels: sparse.csr_array) -> sparse.csr_array:
        """Drop from an indicator matrix of shape (N, L) each label whose child is also set."""
        return sparse.csr_array(labels > (labels @ self.edges > 0))

    def save(self, path: Path) -> None:
        """Write the taxonomy as JSON."""
        write_json(
            path,
            {
                "format": FORMAT,
                "nodes": self.names,
                "paths": self.paths,
                "multi": self.multi,
                "descriptions": dict(self.descriptions),
            },
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read what `save` wrote."""
        stored = read_json(path)
        if stored["format"] > FORMAT:
            raise InputError(f"{path} was written by a newer labelspace. Upgrade to open it.")
        return cls(tuple(map(tuple, stored["paths"])), stored["multi"], stored["descriptions"])


def paths_from_edges(
    edges: Iterable[tuple[str | None, str]], source: object
) -> dict[str, LabelPath]:
    """Find each name's path from the top level.

    Args:
        edges: Pairs of parent and child. A name that has no parent is at the top level.
        source: The file that holds the edges, for messages.

    Raises:
        InputError: If a name has two parents, or the edges form a cycle or are too deep.

    >>> paths_from_edges([("Money", "refund")], Path("tree.csv"))
    {'refund': ('Money', 'refund'), 'Money': ('Money',)}
    """
    parents: dict[str, str | None] = {}
    for parent, child in edges:
        if parents.setdefault(child, parent) != parent:
            raise InputError(
                f"In {source}, {child!r} has two parents, {parents[child]!r} and {parent!r}. "
                "Keep one, or give the two children different names."
            )
    paths = {}
    for name in [*parents, *filter(None, parents.values())]:
        path = [name]
        while above := parents.get(path[0]):
            if above in path:
                cycle = SEPARATOR.join([above, *path[: path.index(above) + 1]])
                raise InputError(f"{source} has a cycle: {cycle}. Remove one of these edges.")
            path.insert(0, above)
            if len(path) > MAX_LEVELS:
                raise InputError(
                    f"In {source}, {name!r} is more than {MAX_LEVELS} levels deep, which is the "
                    "limit. Remove some levels."
                )
        paths[name] = tuple(path)
    return paths
