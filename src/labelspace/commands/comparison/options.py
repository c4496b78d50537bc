"""The options of `compare` that are not about the data, at the command line or in Python."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import yaml
from pydantic import PositiveFloat, PositiveInt, ValidationError, field_validator

from labelspace.automl.recipe import Request
from labelspace.datasets.schema import Strict
from labelspace.errors import InputError, explain
from labelspace.io.python_values import without_numpy
from labelspace.methods import registry
from labelspace.model.refitting import Refit


def parse_settings(assignments: Sequence[str] | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """Read and check the values of `--set`, by method. A value within a string is YAML.

    >>> parse_settings(["tree-anchors.epochs=10", "tfidf-linear.cost=[1, 3]"])
    {'tree-anchors': {'epochs': 10}, 'tfidf-linear': {'cost': [1, 3]}}
    >>> parse_settings({"tfidf-linear.cost": 2})
    {'tfidf-linear': {'cost': [2]}}
    """
    settings: dict[str, dict[str, Any]] = {}
    is_mapping = isinstance(assignments, Mapping)
    for given in assignments:
        pattern = r"([^.=]+)\.([^=]+)" + ("" if is_mapping else "=(.+)")
        if not (parts := re.fullmatch(pattern, given, re.DOTALL)):
            raise InputError(
                f"--set {given} is not of the form METHOD.SETTING=VALUE, such as "
                "tree-anchors.epochs=10."
            )
        name, setting = parts[1].strip(), parts[2].strip()
        try:
            value = (
                assignments[given] if isinstance(assignments, Mapping) else yaml.safe_load(parts[3])
            )
        except yaml.YAMLError as error:
            raise InputError(f"--set {given}: the value is not YAML. Quote it.") from error
        default = registry.method(name).defaults.get(setting)
        is_one_of_many = isinstance(default, tuple) and not isinstance(value, list)
        settings.setdefault(name, {})[setting] = [value] if is_one_of_many else value
    for name, values in settings.items():
        registry.method(name).settings(values)
    return settings


class CompareOptions(Strict):
    """What to compare, and where to run it. `labelspace.compare` describes each option."""

    methods: tuple[str, ...] = ()
    minutes: PositiveFloat | None = None
    refit: Refit = "all"
    other: str | None = None
    seeds: PositiveInt = 1
    encoder: str | None = None
    set: tuple[str, ...] | dict[str, Any] = ()
    cores: PositiveInt | None = None
    profile: str | None = None
    verbose: bool = False

    @field_validator("methods", mode="before")
    @classmethod
    def _listed_names(cls, value: Any) -> Any:
        return re.findall(r"[^,\s]+", value) if isinstance(value, str) else value

    @field_validator("set", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return [value] if isinstance(value, str) else value

    @field_validator("other", "encoder", "profile", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, int | Path) else value

    @classmethod
    def of(cls, **options: Any) -> Self:
        """Validate the options. Those that are None are left out."""
        try:
            return cls(**without_numpy({k: v for k, v in options.items() if v is not None}))
        except ValidationError as error:
            raise InputError(f"Bad options for compare: {explain(error)}.") from error

    @property
    def request(self) -> Request:
        """The options from which the recipe is chosen."""
        return Request(
            self.methods,
            self.seeds,
            self.encoder,
            self.minutes,
            self.refit,
            self.other,
            settings=parse_settings(self.set),
        )
