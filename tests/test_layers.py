"""Imports point one way, in the order that docs/architecture.md gives."""

import ast
from pathlib import Path

import labelspace

PACKAGE = Path(labelspace.__file__).parent
LAYERS = [
    {"errors", "files", "markdown", "settings"},
    {"data", "exported"},
    {"io"},
    {"datasets"},
    {"evaluation"},
    {"nn"},
    {"training"},
    {"features"},
    {"methods"},
    {"model"},
    {"report"},
    {"study", "scheduling"},
    {"automl"},
    {"upkeep"},
    {"__init__", "__main__", "api", "cli", "commands", "estimator", "testing"},
]
HEIGHT = {name: height for height, names in enumerate(LAYERS) for name in names}


def imports():
    """Each pair of a top-level folder or module and another that it imports."""
    for path in PACKAGE.rglob("*.py"):
        importer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("labelspace."):
                yield importer, node.module.split(".")[1], node.module


def test_no_layer_imports_a_higher_one():
    upward = {(a, module) for a, b, module in imports() if HEIGHT[a] < HEIGHT[b]}
    assert upward == set()


def test_the_report_imports_no_method():
    used = {b for a, b, _ in imports() if a == "report"}
    assert "evaluation" in used and not used & {"methods", "model", "training", "nn", "features"}
