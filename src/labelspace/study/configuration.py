"""The workflow's configuration, and where its files lie."""

import os
import re
from pathlib import Path
from typing import Any

from pydantic import Field

from labelspace.datasets.schema import Strict
from labelspace.datasets.sources import Source
from labelspace.errors import InputError
from labelspace.methods import plugins
from labelspace.scheduling.cluster import Cluster
from labelspace.settings import NAME, PIPELINE, merged, read_yaml, validated
from labelspace.study.schema import Study
from labelspace.study.subset import Only

OWN_CONFIG = Path("config", "config.yaml")
STUDY_SUFFIXES = (".yaml", ".yml")
ONLY_VARIABLE = "LABELSPACE_ONLY"
"""Carries the options of `labelspace run` that narrow a study, as JSON."""
RESERVED = ("reference", "benchmarks")


class Config(Strict):
    """`config/README.md` explains each key."""

    study: str
    resources: Path
    mirror: str | None
    cluster: Cluster
    extra_rules: list[Path]
    study_files: list[Path]
    plugins: list[Path]
    only: Only
    studies: dict[str, dict[str, Any]] = Field(default_factory=dict)
    sources: dict[str, Source]

    def study_paths(self) -> dict[str, Path]:
        """The shipped studies, then those of the working folder, then the named files."""
        folders = (PIPELINE / "config" / "studies", Path("config", "studies"))
        files = (path for folder in folders for path in sorted(folder.glob("[!.]*")))
        found = [path for path in files if path.suffix.lower() in STUDY_SUFFIXES]
        named = filter(None, [os.environ.get("LABELSPACE_STUDY")])  # From `labelspace run FILE`.
        return {study_name(path): path for path in [*found, *self.study_files, *map(Path, named)]}

    def rule_files(self) -> list[Path]:
        """The files of the baselines that are rules."""
        shipped = sorted(PIPELINE.glob("workflow/baselines/*.smk"))
        return [*shipped, *map(Path.resolve, self.extra_rules)]

    def rule_text(self) -> str:
        """The content of those files."""
        return "".join(path.read_text(encoding="utf-8") for path in self.rule_files())

    def load_study(self, name: str) -> Study:
        paths = self.study_paths()
        if name not in paths:
            raise InputError(
                f"There is no study {name!r}. Name a YAML file, or one of {', '.join(paths)}."
            )
        return validated(
            Study, merged(read_yaml(paths[name]), self.studies.get(name, {})), paths[name]
        )


def study_name(path: Path) -> str:
    """A study is named after its file, with a hyphen for what a folder's name should not hold."""
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "-", path.stem).strip("-_.+")
    if not re.fullmatch(NAME, name) or name in RESERVED:
        raise InputError(f"{path} cannot name a study. Rename it, with Latin letters or digits.")
    return name


def load_config(given: dict[str, Any], own_file: Path | None = OWN_CONFIG) -> Config:
    """The workflow's configuration.

    Args:
        given: Values from `--config` and `--configfile`, which override all others.
        own_file: The user's file, which overrides the shipped defaults if it exists. None skips it.
    """
    values = {"sources": read_yaml(PIPELINE / "config" / "sources.yaml")}
    values |= read_yaml(PIPELINE / "config" / "config.yaml")
    if own_file and own_file.exists():
        values = merged(values, read_yaml(own_file))
    config = validated(Config, merged(values, given), f"{OWN_CONFIG} or --config")
    from_command = Only.model_validate_json(os.environ.get(ONLY_VARIABLE, "{}"))
    return config.model_copy(update={"only": config.only.overridden_by(from_command)})


def add_own_plugins() -> None:
    """Make the plugins that the working folder's configuration lists available.

    That file may belong to another tool, and is then ignored.
    """
    try:
        files = load_config({}).plugins
    except InputError:
        return
    plugins.add_files(files)
