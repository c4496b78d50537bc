"""Methods from outside the package: Python files that the user lists, and installed packages."""

import importlib.util
import os
import re
import sys
from collections.abc import Iterable
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from labelspace.errors import InputError
from labelspace.settings import NAME

ENTRY_POINTS = "labelspace.methods"
FILES_VARIABLE = "LABELSPACE_PLUGINS"
"""Where a user can list plugin files, as `PATH` lists folders."""

_registered: list[Path] = []


class Plugin(NamedTuple):
    """Where an outside method is defined.

    Attributes:
        name: The method's name.
        module: The name of its module.
        file: Its file, if it is not part of a package.
        package: The distribution that installed it, if it is.
    """

    name: str
    module: str
    file: Path | None = None
    package: str | None = None

    def __str__(self) -> str:
        return str(self.file or f"the package {self.package}")

    @property
    def origin(self) -> dict[str, str]:
        """What a saved model records, so that an error can name what to install."""
        return {"file": self.file.name} if self.file else {"package": str(self.package)}

    def load(self) -> ModuleType:
        """Import its module.

        Raises:
            InputError: If its file or something that it imports is missing, or is not Python.
        """
        try:
            if self.file and self.module not in sys.modules:
                _run_file(self.module, self.file)
            return importlib.import_module(self.module)
        except (ImportError, SyntaxError, OSError) as error:
            raise InputError(
                f"The method {self.name} cannot be loaded from {self}: {error}. Correct that, or "
                f"{'remove it from `plugins`' if self.file else 'uninstall the package'}."
            ) from error


def _run_file(module_name: str, file: Path) -> None:
    spec = importlib.util.spec_from_file_location(module_name, file)
    if not spec or not spec.loader:
        raise ImportError("its name does not end in .py")
    module = sys.modules[module_name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[module_name]
        raise


def register(paths: Iterable[Path]) -> None:
    """Make these files plugins in this process. Another process must be given `files()`."""
    _registered.extend(path.expanduser().resolve() for path in paths)


def files() -> list[Path]:
    """The plugin files that the user has listed in the environment, and the registered ones."""
    listed = filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep))
    return list(dict.fromkeys([*(Path(each).resolve() for each in listed), *_registered]))


def _of_file(file: Path) -> Plugin:
    name = file.stem.replace("_", "-")
    if not re.fullmatch(NAME, name):
        raise InputError(f"{file} cannot name a method. Rename it, with Latin letters or digits.")
    return Plugin(name, "labelspace_plugin_" + re.sub(r"\W", "_", name), file=file.resolve())


@cache
def _installed() -> list[Plugin]:
    points = entry_points(group=ENTRY_POINTS)
    return [
        Plugin(each.name, each.module, package=each.dist.name if each.dist else None)
        for each in points
    ]


def plugins() -> list[Plugin]:
    """Every plugin. None of them is imported."""
    return list(dict.fromkeys([*_installed(), *map(_of_file, files())]))


def how_to_get(origin: object) -> str:
    """A sentence that says how to get a saved model's method, from the `origin` that it records."""
    match origin:
        case {"package": str(package)}:
            return f"Install the package {package!r:.100}, if you trust it."
        case {"file": str(file)}:
            return (
                f"Get its file {file!r:.100}. If you trust it, list it under `plugins` in "
                f"config/config.yaml, or in the environment variable {FILES_VARIABLE}."
            )
    return "Upgrade labelspace, or add the module or the plugin that defines that method."
