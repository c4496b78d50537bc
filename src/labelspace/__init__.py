"""Text classification with imbalanced or hierarchical labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from labelspace.errors import InputError

if TYPE_CHECKING:
    from labelspace.estimator import TextClassifier, load

__version__ = "0.2.0"
__all__ = ["InputError", "TextClassifier", "load"]
_MODULES = {"TextClassifier": "estimator", "load": "estimator"} | {
    name: f"api.{name}"
    for name in ("check", "compare", "drift", "evaluate", "export", "review", "select")
}


def __getattr__(name: str) -> Any:
    """Import each function on first use, so that a command loads only what it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module 'labelspace' has no attribute {name!r}")
    return getattr(import_module(f"labelspace.{_MODULES[name]}"), name)
