"""Draws the workflow's rules into a page, in place of its first Mermaid diagram.

python -m tools.rule_graph docs/architecture.md
"""

import re
import subprocess
import tempfile
from graphlib import TopologicalSorter
from pathlib import Path

from labelspace.commands.script import run
from labelspace.files import write_text
from labelspace.scheduling.runner import snakemake_command

STUDY = "paper"
MERMAID_BLOCK = re.compile(r"(?<=```mermaid\n).*?(?=```)", re.DOTALL)


def prerequisites(study: str) -> dict[str, set[str]]:
    """Ask Snakemake which rules each rule reads from, when the study runs in an empty folder."""
    with tempfile.TemporaryDirectory() as folder:
        command = snakemake_command([study, "--rulegraph", "mermaid-js"])
        printed = subprocess.check_output(command, cwd=folder, text=True)
    names = dict(re.findall(r"(id\d+)\[(.+?)\]", printed))
    graph: dict[str, set[str]] = {name: set() for name in names.values()}
    for source, target in re.findall(r"(id\d+) --> (id\d+)", printed):
        graph[names[target]].add(names[source])
    return graph


def direct_edges(graph: dict[str, set[str]]) -> list[tuple[str, str]]:
    """The edges that no longer path implies, which is the graph's transitive reduction.

    >>> direct_edges({"split": {"parse"}, "train": {"parse", "split"}, "parse": set()})
    [('parse', 'split'), ('split', 'train')]
    """
    upstream: dict[str, set[str]] = {}
    edges = []
    for rule in TopologicalSorter(graph).static_order():
        implied = {earlier for source in graph[rule] for earlier in upstream[source]}
        upstream[rule] = implied | graph[rule]
        edges += [(source, rule) for source in graph[rule] - implied]
    return sorted(edges)


def diagram() -> str:
    """The rule graph as a Mermaid flowchart."""
    edges = direct_edges(prerequisites(STUDY))
    return "flowchart LR\n" + "".join(f"    {source} --> {rule}\n" for source, rule in edges)


def main(page: Path) -> None:
    """Replace the first Mermaid diagram of PAGE with the rule graph."""
    write_text(page, MERMAID_BLOCK.sub(diagram(), page.read_text(encoding="utf-8"), count=1))


if __name__ == "__main__":
    run(main)
