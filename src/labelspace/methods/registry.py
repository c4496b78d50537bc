"""Finds methods by scanning `methods/` and the plugins, so adding one touches no other file."""

import ast
import importlib
import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args, get_origin

from pydantic import ValidationError

from labelspace.errors import InputError, explain
from labelspace.methods.base.interface import BaseMethod, BaseSettings, Traits
from labelspace.methods.plugins import Plugin, plugins

FOLDER = Path(__file__).parent


class Setting(NamedTuple):
    """A setting as the documentation shows it. `default` and `choices` are text."""

    name: str
    default: str
    choices: list[str]
    description: str


def describe_settings(settings: type[BaseSettings], implied: Mapping[str, Any]) -> list[Setting]:
    """Describe every field of a settings class. The values in `implied` replace its defaults."""
    described = []
    for name, field in settings.model_fields.items():
        value = implied.get(name, field.get_default(call_default_factory=True))
        default = value if isinstance(value, str) else json.dumps(value, default=str)
        described.append(
            Setting(name, default, _choices(field.annotation), field.description or "")
        )
    return described


def _choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [str(choice) for choice in get_args(annotation)]
    return [choice for member in get_args(annotation) for choice in _choices(member)]


@dataclass(frozen=True)
class Registered:
    """A method under one of its names.

    Attributes:
        name: The name that studies and commands use.
        model: The method's class.
        implied: The settings that the name changes, if it is one of the class's `variants`.
        base_name: The name of the method that this one is a variant of, or else its own.
        plugin: Where it comes from, if it is not part of labelspace.
    """

    name: str
    model: type[BaseMethod[Any]]
    implied: Mapping[str, Any]
    base_name: str
    plugin: Plugin | None = None

    @property
    def description(self) -> str:
        """The docstring of the method's class."""
        return inspect.cleandoc(self.model.__doc__ or "")

    @property
    def defaults(self) -> dict[str, Any]:
        """The default value of each of its settings."""
        fields = self.model.Settings.model_fields
        own = {name: each.get_default(call_default_factory=True) for name, each in fields.items()}
        return {**own, **self.implied}

    def takes(self, setting: str) -> bool:
        """Whether it has a setting of this name."""
        return setting in self.model.Settings.model_fields

    def traits(self, settings: BaseSettings) -> Traits:
        """What it is and can do with these settings. An export holds no code of a plugin."""
        traits = self.model.traits(settings)
        return traits._replace(export=None) if self.plugin else traits

    def described_settings(self) -> list[Setting]:
        """All its settings, with their defaults and descriptions."""
        return describe_settings(self.model.Settings, self.implied)

    def settings(
        self, given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None
    ) -> BaseSettings:
        """Validate settings for this method.

        Args:
            given: The settings that the user chose for it.
            defaults: Settings meant for many methods. Those that this one lacks are ignored.

        Raises:
            InputError: If a given setting is unknown or has a bad value.
        """
        fields = self.model.Settings.model_fields
        shared = {key: value for key, value in (defaults or {}).items() if key in fields}
        try:
            return self.model.Settings(**{**shared, **self.implied, **given})
        except ValidationError as error:
            raise InputError(
                f"Bad settings for {self.name}: {explain(error)}. Its settings are "
                f"{', '.join(fields)}."
            ) from error


@cache
def _shipped() -> dict[str, str]:
    files = (path.relative_to(FOLDER).with_suffix("") for path in sorted(FOLDER.rglob("[!_.]*.py")))
    return {
        file.name.replace("_", "-"): ".".join(("labelspace.methods", *file.parts))
        for file in files
        if file.parts[0] not in ("base", "plugins", "registry")
    }


@cache
def _shipped_variants() -> dict[str, str]:
    """The method of which each variant is one. The source is read, as importing it is slow."""
    found: dict[str, str] = {}
    for name, module in _shipped().items():
        source = FOLDER.joinpath(*module.split(".")[2:]).with_suffix(".py").read_bytes()
        for node in ast.walk(ast.parse(source)) if b"variants" in source else ():
            match node:
                case ast.Assign([ast.Name("variants")], ast.Dict(keys)):
                    found |= {ast.literal_eval(key): name for key in keys if key}
    return found


def names() -> list[str]:
    """The names of the methods, without importing any. A plugin's variants are left out."""
    return [*_sources(), *_shipped_variants()]


def _sources() -> dict[str, str | Plugin]:
    """Each method's module or plugin, by the method's name."""
    sources: dict[str, str | Plugin] = dict(_shipped())
    for plugin in plugins():
        _check_unique(plugin.name, sources.setdefault(plugin.name, plugin), plugin)
    return sources


def _check_unique(name: str, first: str | Plugin | None, second: str | Plugin | None) -> None:
    if first != second:
        raise InputError(
            f"Both {first or 'labelspace'} and {second} define the method {name}. Rename one."
        )


@cache
def _defined_in(name: str, source: str | Plugin) -> dict[str, Registered]:
    module = importlib.import_module(source) if isinstance(source, str) else source.load()
    classes = (each for each in vars(module).values() if inspect.isclass(each))
    own = (each for each in classes if each.__module__ == module.__name__)
    found = [each for each in own if issubclass(each, BaseMethod)]
    if len(found) != 1:
        raise InputError(
            f"{module.__file__} defines {len(found)} subclasses of Method. Give it exactly one."
        )
    names = {name: {}, **vars(found[0]).get("variants", {})}
    plugin = None if isinstance(source, str) else source
    return {each: Registered(each, found[0], own, name, plugin) for each, own in names.items()}


def methods() -> dict[str, Registered]:
    """Import all methods, and return them by name."""
    known: dict[str, Registered] = {}
    for source in _sources().items():
        for name, each in _defined_in(*source).items():
            _check_unique(name, known.setdefault(name, each).plugin, each.plugin)
    return known


def find(name: str) -> Registered | None:
    """The method of this name, if there is one. No other shipped method is imported."""
    sources = _sources()
    if base := (name if name in sources else _shipped_variants().get(name)):
        return _defined_in(base, sources[base])[name]
    of_plugins = (_defined_in(plugin.name, plugin) for plugin in plugins())
    return next((each[name] for each in of_plugins if name in each), None)


def method(name: str) -> Registered:
    """Like `find`, but raise an `InputError` if there is no such method."""
    if found := find(name):
        return found
    raise InputError(f"There is no method {name!r}. The methods are {', '.join(sorted(names()))}.")
