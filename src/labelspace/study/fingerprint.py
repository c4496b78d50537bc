"""A fingerprint of the code that computes a result. Snakemake reruns a job when it changes.

The fingerprint starts from some top-level definitions (functions, classes and constants), and
follows the names that they use through the package. It hashes their syntax trees, so comments and
layout do not count. Neither do docstrings, type annotations, messages or descriptions.
"""

import ast
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

from labelspace.datasets.resources import user_cache
from labelspace.files import digest, sha256, write_text
from labelspace.study.prose import ProseRemover, defined_names

PACKAGE = Path(__file__).parents[1]
IGNORED = (
    "labelspace.datasets.download",
    "labelspace.datasets.sources",
    "labelspace.errors",
    "labelspace.files",
    "labelspace.io.output_file",
    "labelspace.io.output_folder",
    "labelspace.methods.registry",
    "labelspace.model.card",
    "labelspace.model.costs",
    "labelspace.model.manifest",
    "labelspace.model.storage",
    "labelspace.training.weights",
    "labelspace.training.cuda",
    "labelspace.training.devices.hardware",
    "labelspace.training.devices.keep_freed_memory",
    "labelspace.__version__",
)
"""Modules and definitions that fetch, find, store or report things, and compute no result."""
TOP_LEVEL = "<module>"


@dataclass(frozen=True)
class _Module:
    """`imports` maps each imported name to its dotted path.

    `definitions` maps each top-level name to its statements. Statements that define no name, such
    as a call at import time, are under `TOP_LEVEL`.
    """

    imports: dict[str, str]
    definitions: dict[str, list[ast.stmt]]


def _imports(tree: ast.Module, package: str) -> Iterator[tuple[str, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((each.asname, each.name) for each in node.names if each.asname)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            yield from ((each.asname or each.name, f"{origin}.{each.name}") for each in node.names)


def _file(name: str) -> Path | None:
    """Where a module of labelspace or of an imported plugin would lie."""
    top, *rest = name.split(".")
    module = sys.modules[top]
    if top != PACKAGE.name and not hasattr(module, "__path__"):
        return Path(module.__file__) if module.__file__ and not rest else None
    folder = PACKAGE if top == PACKAGE.name else Path(next(iter(module.__path__)))
    stem = folder.joinpath(*rest)
    return stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")


@cache
def _module(name: str) -> _Module | None:
    """The parsed module of this dotted name, if there is one."""
    path = _file(name)
    if not path or not path.is_file():
        return None
    tree = ast.parse(path.read_bytes())
    imports = dict(_imports(tree, name if path.stem == "__init__" else name.rpartition(".")[0]))
    definitions = defaultdict(list)
    for statement in ProseRemover().generic_visit(tree).body:  # type: ignore[attr-defined]
        is_import = isinstance(statement, ast.Import | ast.ImportFrom)
        for_typing = getattr(getattr(statement, "test", None), "id", None) == "TYPE_CHECKING"
        if not is_import and not for_typing:
            for defined in defined_names(statement) or [TOP_LEVEL]:
                definitions[defined].append(statement)
    return _Module(imports, dict(definitions))


def _used_names(node: ast.AST) -> Iterator[str]:
    """Each name in a syntax tree, with the attributes that follow it, as in `splits.assign`."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    if isinstance(node, ast.Name):
        yield ".".join([node.id, *reversed(attributes)])
    for child in ast.iter_child_nodes(node):
        yield from _used_names(child)


@cache
def _resolve(path: str) -> tuple[str, frozenset[str]]:
    """The code at a dotted path, and the dotted paths that this code uses."""
    parts = path.split(".")
    length = max((n for n in range(1, len(parts) + 1) if _module(".".join(parts[:n]))), default=1)
    name, members = ".".join(parts[:length]), parts[length:]
    module = _module(name)
    if module is None or name in IGNORED or ".".join(parts[: length + 1]) in IGNORED:
        return "", frozenset()
    if not members:
        return "", frozenset(f"{name}.{member}" for member in module.definitions)
    if members[0] not in module.definitions:
        origin = module.imports.get(members[0])
        return "", frozenset([".".join([origin, *members[1:]])] if origin else [])
    statements = module.definitions[members[0]]
    used = {f"{name}.{TOP_LEVEL}"}
    for dotted in (each for statement in statements for each in _used_names(statement)):
        is_absolute = dotted.startswith((f"{PACKAGE.name}.", f"{parts[0]}."))
        used.add(dotted if is_absolute else f"{name}.{dotted}")
    return "".join(map(_source, statements)), frozenset(used)


@cache
def _source(statement: ast.stmt) -> str:
    return ast.unparse(ast.fix_missing_locations(statement))


def _computed(roots: tuple[str, ...]) -> str:
    code: dict[str, str] = {}
    waiting, packages = list(roots), {PACKAGE.name, *(root.split(".")[0] for root in roots)}
    while waiting:
        path = waiting.pop()
        if path.split(".")[0] not in packages:
            code[path] = path  # Of another library, only the name counts.
        elif path not in code:
            code[path], used = _resolve(path)
            waiting.extend(used)
    return digest(sorted(set(code.values()) - {""}))


def _package_hash() -> str:
    files = sorted(PACKAGE.rglob("*.py"))
    return digest(
        [sys.version, *((str(each.relative_to(PACKAGE)), sha256(each)) for each in files)]
    )


_package_hash_at_first_use = cache(_package_hash)


@cache
def fingerprint(*roots: str) -> str:
    """A short hash of the given code, and of all that it uses of labelspace and of its own package.

    Parsing the package takes a second, and Snakemake starts afresh for every cluster job. So the
    fingerprints of labelspace's own code are kept in the user's cache, by the hash of its files.

    Args:
        roots: Dotted paths, each of a module or of one definition in a module.
    """
    package = _package_hash_at_first_use()
    if any(root.split(".")[0] != PACKAGE.name for root in roots):
        return _computed(roots)
    kept = user_cache() / "fingerprints" / package / digest(roots)
    with suppress(OSError):
        return kept.read_text()
    value = _computed(roots)
    if _package_hash() == package:  # No file was edited while it was being parsed.
        with suppress(OSError):  # A compute node may not be able to write there.
            write_text(kept, value)
    return value
