"""Finding the methods that a working folder adds."""

from pathlib import Path


def add_plugins(model: Path | None = None) -> None:
    """Make the methods available that the working folder's configuration lists."""
    if model and Path.cwd().is_relative_to(model.resolve()):
        return  # A model's own files never cause an import.
    if Path("config", "config.yaml").exists():
        from labelspace.study.configuration import add_own_plugins

        add_own_plugins()
