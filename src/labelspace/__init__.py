"""Text classification with imbalanced or hierarchical labels."""

from typing import TYPE_CHECKING, Any

from labelspace.errors import InputError

if TYPE_CHECKING:
    from labelspace.estimator import TextClassifier, load

__version__ = "0.1.0"
__all__ = ["InputError", "TextClassifier", "load"]


def __getattr__(name: str) -> Any:
    """Import the estimator on first use, so that the command starts without torch."""
    if name in __all__:
        from labelspace import estimator

        return getattr(estimator, name)
    raise AttributeError(f"module 'labelspace' has no attribute {name!r}")
