"""The workflow's configuration, and where its files lie."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import Field, PrivateAttr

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
REQUEST_VARIABLE = "LABELSPACE_REQUEST"
"""Carries a `StudyRequest`, as JSON, to the Snakemake that `labelspace` starts and to its jobs."""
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
    _folder: Path = PrivateAttr(Path())

    def in_folder(self, folder: Path) -> Self:
        """This configuration, with its relative paths read from the working folder `folder`."""
        lists = self.model_dump(include={"extra_rules", "study_files", "plugins"})
        paths = {key: [folder / each.expanduser() for each in lists[key]] for key in lists}
        config = self.model_copy(update={"resources": folder / self.resources, **paths})
        config._folder = folder
        return config

    def study_paths(self) -> dict[str, Path]:
        """The shipped studies, then those of the working folder, then the named files."""
        folders = (PIPELINE / "config" / "studies", self._folder / "config" / "studies")
        files = (path for folder in folders for path in sorted(folder.glob("[!.]*")))
        found = [path for path in files if path.suffix.lower() in STUDY_SUFFIXES]
        return {study_name(path): path for path in [*found, *self.study_files]}

    def rule_files(self) -> list[Path]:
        """The files of the baselines that are rules: shipped, the working folder's, and named.

        A file in the working folder's `workflow/baselines/` replaces a shipped one of its name.
        """
        folders = (root / "workflow" / "baselines" for root in (PIPELINE, self._folder))
        found = {path.name: path for folder in folders for path in sorted(folder.glob("[!.]*.smk"))}
        if missing := [path for path in self.extra_rules if not path.is_file()]:
            raise InputError(
                f"There is no file {missing[0]}. Correct `extra_rules` in {OWN_CONFIG}."
            )
        return list(dict.fromkeys(map(Path.resolve, [*found.values(), *self.extra_rules])))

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


def load_config(
    given: dict[str, Any], own_file: Path | None = OWN_CONFIG, folder: Path = Path()
) -> Config:
    """The workflow's configuration.

    Args:
        given: Values from `--config` and `--configfile`, which override all others.
        own_file: The user's file, which overrides the shipped defaults if it exists. None skips it.
        folder: The working folder, from which `own_file` and all other relative paths are read.
    """
    values = {"sources": read_yaml(PIPELINE / "config" / "sources.yaml")}
    values |= read_yaml(PIPELINE / "config" / "config.yaml")
    if own_file and (folder / own_file).exists():
        values = merged(values, read_yaml(folder / own_file))
    return validated(Config, merged(values, given), f"{OWN_CONFIG} or --config").in_folder(folder)


class StudyRequest(Strict):
    """The study that a command asks for, and the part of it. This overrides the configuration.

    Without `report`, the study ends with its runs and models, and gets no tables, figures or page.
    """

    study: str | None = None
    file: Path | None = None
    only: Only = Only()
    report: bool = True

    @classmethod
    def of(cls, study: str | Path, only: Mapping[str, Any] | None = None) -> Self:
        """Ask for a study by its name, or by the `Path` of its file."""
        part = validated(Only, only or {}, "The options")
        if isinstance(study, Path):
            return cls(study=study_name(study), file=study.absolute(), only=part)
        return cls(study=study, only=part)

    def applied_to(self, config: Config) -> Config:
        """The configuration with this study as its default, narrowed to this part."""
        changes = {
            "study": self.study or config.study,
            "study_files": [*config.study_files, *filter(None, [self.file])],
            "only": config.only.overridden_by(self.only),
        }
        return config.model_copy(update=changes)


def name_or_file(study: str) -> str | Path:
    """A command's argument that gives a study, as a `Path` if it names a YAML file."""
    return Path(study) if Path(study).suffix.lower() in STUDY_SUFFIXES else study


def add_own_plugins() -> None:
    """Make the plugins that the working folder's configuration lists available.

    That file may belong to another tool, and is then ignored.
    """
    try:
        files = load_config({}).plugins
    except InputError:
        return
    plugins.register(files)
