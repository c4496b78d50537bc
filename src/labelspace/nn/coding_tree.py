"""A coding tree of height 2 over a label tree: groups of labels with little structural entropy.

A set of labels has a volume v, the sum of their degrees, and a number g of edges that leave it.
With V the volume of all labels, a coding tree's structural entropy is

    sum over its nodes of -(g / V) * log2(v / the parent's v)

It is minimised greedily, as by CIRCA in Zhu et al. 2023: neighbouring sets are merged in pairs, and
then inner nodes are removed until only one level of them is left.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field


@dataclass
class _Node:
    """A node of the coding tree, which stands for a set of labels.

    Attributes:
        volume: The sum of their degrees.
        inner_edges: The number of edges among them.
        joining_edges: The number of those that run between different children.
    """

    volume: int
    inner_edges: int = 0
    joining_edges: int = 0
    children: set[int] = field(default_factory=set)


def _merge_pairs(parents: Sequence[int]) -> list[_Node]:
    """The binary coding tree: first the L labels, then each merged pair, and last the root."""
    neighbours: list[set[int]] = [set() for _ in parents]
    for child, parent in enumerate(parents):
        if parent >= 0:
            neighbours[child].add(parent)
            neighbours[parent].add(child)
    nodes = [_Node(len(each)) for each in neighbours]
    total = sum(node.volume for node in nodes)

    def candidate(first: int, second: int) -> tuple[float, int, int]:
        """The change in entropy from merging two neighbours. In a tree, one edge joins them."""
        pair = nodes[first], nodes[second]
        volume = sum(node.volume for node in pair)
        loss = sum(node.inner_edges * math.log2(volume / node.volume) for node in pair)
        return loss - math.log2(total / volume), first, second

    heap = sorted(candidate(a, b) for a, each in enumerate(neighbours) for b in each if a < b)
    unmerged = set(range(len(nodes)))
    while heap:
        _, first, second = heapq.heappop(heap)
        if not {first, second} <= unmerged:
            continue
        new, one, other = len(nodes), nodes[first], nodes[second]
        inner_edges = one.inner_edges + other.inner_edges + 1
        nodes.append(_Node(one.volume + other.volume, inner_edges, 1, {first, second}))
        unmerged -= {first, second}
        neighbours.append((neighbours[first] | neighbours[second]) & unmerged)
        unmerged.add(new)
        for neighbour in neighbours[new]:
            neighbours[neighbour].add(new)
            heapq.heappush(heap, candidate(neighbour, new))
    return nodes if len(unmerged) == 1 else [*nodes, _Node(total, children=unmerged)]


def label_groups(parents: Sequence[int]) -> list[int]:
    """Give each label the number of its group in the coding tree's middle level.

    Args:
        parents: Each label's parent, or -1 at the top level. The root is no label, so different
            top-level branches never share a group.

    >>> label_groups([-1, -1, 0, 1])
    [0, 1, 0, 1]
    """
    nodes, labels = _merge_pairs(parents), len(parents)
    root = len(nodes) - 1
    above = {child: number for number, node in enumerate(nodes) for child in node.children}

    def entropy_added(number: int) -> tuple[float, int]:
        node = nodes[number]
        return node.joining_edges * math.log(nodes[above[number]].volume / node.volume), number

    inner = set(range(labels, root))
    while nested := {number for number in inner if above[number] != root}:
        removed = min(nested | {above[number] for number in nested}, key=entropy_added)
        node, parent = nodes[removed], nodes[above[removed]]
        parent.joining_edges += node.joining_edges
        parent.children = parent.children - {removed} | node.children
        above |= dict.fromkeys(node.children, above[removed])
        inner.remove(removed)
    groups = [label if above[label] == root else above[label] for label in range(labels)]
    numbers = {group: number for number, group in enumerate(dict.fromkeys(groups))}
    return [numbers[group] for group in groups]
