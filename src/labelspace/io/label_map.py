"""Renaming, merging and moving labels, in data and in a model's answers."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from labelspace.data.taxonomy import SEPARATOR, LabelPath, Taxonomy
from labelspace.errors import InputError, preview
from labelspace.io.label_cells import label_key, label_name
from labelspace.io.options import as_option_source
from labelspace.io.readers.base import MissingColumns, is_blank
from labelspace.io.tables import Dialect, open_table


def _levels(cell: Any, path_sep: str | None) -> LabelPath:
    if isinstance(cell, list):
        return tuple(map(label_name, cell))
    text = label_name(cell).replace(path_sep or SEPARATOR, SEPARATOR)
    return tuple(level.strip() for level in text.split(SEPARATOR))


@dataclass(frozen=True)
class LabelMap:
    """Old labels, each with the new one that takes its place. Children follow their parent.

    An old label is a whole path, or the name of a label at any level. A new label is a whole path,
    or the name of one label that exists. Any other name replaces what was given as old: the whole
    path, or the one level. The map is applied once, so two labels can swap their names.

    Attributes:
        name: What to call the map in messages.
        entries: The new label of each old one, as written.
        moves: The new path of each old path, which `among` works out.
        nodes: The labels that it has done so for.

    >>> paths = [("Money", "refund"), ("Money", "card"), ("Login",)]
    >>> bound = LabelMap.read({"Money": "Finance", "refund": "Login"}).among(paths)
    >>> [bound.apply(path) for path in paths]
    [('Login',), ('Finance', 'card'), ('Login',)]
    """

    name: str
    entries: Mapping[LabelPath, LabelPath]
    moves: Mapping[LabelPath, LabelPath] = field(default_factory=dict)
    nodes: frozenset[LabelPath] = frozenset()

    @classmethod
    def read(cls, given: Any, path_sep: str | None = None) -> Self:
        """Read a table with the columns `old` and `new`, or a dictionary from old to new.

        Args:
            given: A path, a DataFrame or a dictionary.
            path_sep: A separator between levels, which counts as well as ` > `.
        """
        source = as_option_source(given, "label_map")
        entries: dict[LabelPath, LabelPath] = {}
        try:
            with open_table(source, ["old", "new"], Dialect()) as table:
                places = table.place("old"), table.place("new")
                rows = [(number, cells) for number, cells in table.rows if not is_blank(cells)]
        except MissingColumns as error:
            raise InputError(
                f"{error.fault} A label map is a table with the columns old and new."
            ) from error
        for number, cells in rows:
            fault = f"it has {len(cells)} cells. Quote labels that hold the delimiter"
            if len(cells) == len(table.header):
                old, new = (_levels(cells[place], path_sep) for place in places)
                if not all([*old, *new, old, new]):
                    fault = "a label is empty. Fill it in, or remove the row to keep the old label"
                elif entries.setdefault(old, new) != new:
                    fault = f"{SEPARATOR.join(old)!r:.80} has two new labels. Keep one"
                else:
                    continue
            raise InputError(f"{source}, row {number}: {fault}.")
        return cls(str(source), entries)

    def among(self, paths: Iterable[LabelPath]) -> Self:
        """Work out what the map means for these labels, their ancestors, and any earlier ones.

        The first call warns of old labels that are not among them.
        """
        nodes = self.nodes | {path[:end] for path in paths for end in range(1, len(path) + 1)}
        by_path, by_name = defaultdict(list), defaultdict(list)
        for node in sorted(nodes):
            by_path[label_key(node)].append(node)
            by_name[label_key(node[-1:])].append(node)
        given: dict[LabelPath, tuple[LabelPath, bool]] = {}
        unused = []
        for old, new in sorted(self.entries.items(), key=lambda entry: len(entry[0])):
            found = (by_path if old[1:] else by_name).get(label_key(old), [])
            given |= dict.fromkeys(found, (new, len(old) > 1))
            unused += [] if found else [SEPARATOR.join(old)]
        if unused and not self.nodes:
            message = "%s maps %s, and there is no such label. Check the spelling."
            logging.getLogger("labelspace").warning(message, self.name, preview(unused))

        renamed = {node for node, (new, _) in given.items() if new not in (node, node[-1:])}
        moves: dict[LabelPath, LabelPath] = {(): ()}

        def with_its_parent(node: LabelPath) -> LabelPath:
            return (*moved(node[:-1]), node[-1])

        def moved(node: LabelPath) -> LabelPath:
            if node not in moves:
                moves[node] = node  # Ends the search if two labels are moved below each other.
                moves[node] = target(node, *given[node]) if node in given else with_its_parent(node)
            return moves[node]

        def target(node: LabelPath, new: LabelPath, old_is_path: bool) -> LabelPath:
            if len(node) == 1 and SEPARATOR in node[0]:  # The labels were not read as paths.
                return (SEPARATOR.join(new),)
            if new[1:]:
                return new
            namesakes = [each for each in by_name.get(label_key(new), []) if each not in renamed]
            kin = [each for each in namesakes if each[:-1] == node[: len(each) - 1]]
            if kin or (len(namesakes) == 1 and namesakes[0][: len(node)] != node):
                return with_its_parent(max(kin or namesakes, key=len))
            return new if old_is_path else (*moved(node[:-1]), *new)

        changed = {n: moved(n) for n in sorted(nodes) if moved(n) != n or n in given}
        return replace(self, moves=changed, nodes=nodes)

    def apply(self, path: LabelPath) -> LabelPath:
        """The new path of a label, after `among`."""
        for end in range(len(path), 0, -1):
            if path[:end] in self.moves:
                return (*self.moves[path[:end]], *path[end:])
        return path

    def onto(self, taxonomy: Taxonomy) -> tuple[Taxonomy, np.ndarray]:
        """The tree of the new labels, and the new node of each old one, after `among`."""
        paths = list(map(self.apply, taxonomy.paths))
        tree = Taxonomy.of(paths, taxonomy.multi, self.renamed(taxonomy.descriptions))
        return tree, np.array([tree.index[SEPARATOR.join(path)] for path in paths])

    def renamed(self, descriptions: Mapping[str, str]) -> dict[str, str]:
        """Descriptions by their labels' new names. A label that others join keeps its own."""
        names = {SEPARATOR.join(old): SEPARATOR.join(new) for old, new in self.moves.items()}
        moved = {names[name]: text for name, text in descriptions.items() if name in names}
        return moved | {name: text for name, text in descriptions.items() if name not in names}
