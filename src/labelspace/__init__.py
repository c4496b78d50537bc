"""Text classification with imbalanced or hierarchical labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelspace.errors import InputError

if TYPE_CHECKING:
    from labelspace.api.check import check
    from labelspace.api.compare import compare
    from labelspace.api.drift import drift
    from labelspace.api.evaluate import evaluate
    from labelspace.api.export import export
    from labelspace.api.review import review
    from labelspace.api.select import select
    from labelspace.estimator import TextClassifier, load

__version__ = "0.2.0"
__all__ = [
    "InputError",
    "TextClassifier",
    "check",
    "compare",
    "drift",
    "evaluate",
    "export",
    "load",
    "review",
    "select",
]


def __getattr__(name: str) -> Any:
    """Import each function on first use, so that a command loads only what it needs."""
    if name not in __all__:
        raise AttributeError(f"module 'labelspace' has no attribute {name!r}")
    module = "estimator" if name in ("TextClassifier", "load") else f"api.{name}"
    return getattr(import_module(f"labelspace.{module}"), name)
