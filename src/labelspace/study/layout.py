"""Where each of a study's files lies, and which of them a job reads."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from labelspace.datasets.sources import Source
from labelspace.errors import InputError
from labelspace.features import cache
from labelspace.methods import registry
from labelspace.model.manifest import MANIFEST
from labelspace.scheduling import sizing
from labelspace.study import integrity
from labelspace.study.configuration import Config
from labelspace.study.entries import FINAL, PlannedFinal
from labelspace.study.planning import Plan
from labelspace.study.schema import Block, Sweep
from labelspace.study.source_files import source_name
from labelspace.study.subset import by_dataset

TRAINING_DATA = ("train.parquet", "valid.parquet", "test.parquet", "taxonomy.json")
RUN_FILES = ("run.json", "predictions.parquet", "history.csv", "model", "artifacts")
TABLE_FORMATS = ("csv", "md", "tex")
FIGURE_FORMATS = ("png", "pdf")


def library_entries(config: Config) -> list[str]:
    """The entry names, in any study, that the `train` rule makes. Other rules make the rest."""
    names = set(registry.names())
    for study_name in config.study_paths():
        with suppress(InputError):  # A faulty study is reported when it is asked for.
            study = config.load_study(study_name)
            parts: list[Block | Sweep] = [*study.blocks, *study.sweeps.values()]
            for scope in (study, *parts):
                names |= {name for name, entry in scope.entries.items() if entry.method}
            others = {name for part in parts for name in part.methods} - names
            names |= set(filter(registry.find, others))  # A plugin's variants.
    return sorted(names)


class Layout:
    """A study's plan as file names, which are relative to the working folder."""

    def __init__(self, name: str, config: Config) -> None:
        self.plan, self.root = Plan(name, config), f"results/{name}"

    def data(self, dataset: str) -> str:
        """The folder of a prepared data set."""
        return f"{self.root}/data/{dataset}"

    def run(self, dataset: str, entry: str, seed: int) -> str:
        """The folder of one run."""
        return f"{self.root}/runs/{dataset}/{entry}/seed-{seed}"

    def candidates(self, dataset: str) -> list[str]:
        """The folder of every run that the entry `final` chooses from."""
        names = self.plan.entry(dataset, FINAL).members
        return [folder for each, name, folder in self._runs() if each == dataset and name in names]

    def trials(self, dataset: str, entry: str) -> list[str]:
        """The record of each point of an entry's grid."""
        points = range(len(self.plan.entry(dataset, entry).points))
        return [f"{self.root}/trials/{dataset}/{entry}/point-{point}/run.json" for point in points]

    def choice(self, dataset: str, entry: str) -> list[str]:
        """The file that says which grid point won. An entry without a grid has none."""
        has_grid = len(self.plan.entry(dataset, entry).points) > 1
        return [f"{self.root}/trials/{dataset}/{entry}/choice.json"] if has_grid else []

    def rule_trials(self, dataset: str, entry: str) -> list[str]:
        """For a baseline that is a rule and has a grid, the predictions of each point."""
        points = len(self.plan.entry(dataset, entry).rule_grid)
        folders = (f"{self.root}/trials/point-{n}/{dataset}/{entry}" for n in range(points))
        return [f"{folder}/seed-0/predictions.parquet" for folder in folders] if points > 1 else []

    def feature_sources(self, dataset: str, cache_name: str) -> list[Source]:
        """The encoders, vectors and stop words that a feature cache is made from."""
        return [
            self.plan.need_source(need) for need in self.plan.specs(dataset)[cache_name].needs()
        ]

    @cached_property
    def sources(self) -> dict[str, Source]:
        """Everything that the study reads from outside, by the name of its download job."""
        found = [source for name in self.plan.datasets if (source := self.plan.data_source(name))]
        for dataset, cache_name in self._caches():
            found += self.feature_sources(dataset, cache_name)
        return {source_name(source): source for source in found}

    def training_needs(self, dataset: str, entry: str) -> sizing.Needs:
        """The estimated time and memory of one run."""
        settings = self.plan.study.datasets[dataset]
        return sizing.for_training(self.plan.entry(dataset, entry), settings.size, settings.folds)

    def feature_needs(self, dataset: str, cache_name: str) -> sizing.Needs:
        """The estimated time and memory of making one feature cache."""
        size = self.plan.study.datasets[dataset].size
        return sizing.for_features(self.plan.specs(dataset)[cache_name], size)

    def job_needs(self) -> list[sizing.Needs]:
        """The needs of each job that makes a feature cache, a trial or a run."""
        needs = [self.feature_needs(dataset, name) for dataset, name in self._caches()]
        for (dataset, name), entry in self.plan.runs.items():
            if entry.points:
                run = self.training_needs(dataset, name)
                trials = len(entry.points) if self.choice(dataset, name) else 0
                needs += [run] * entry.seeds + [run._replace(disk_bytes=0)] * trials
        return needs

    def disk_bytes(self) -> float:
        """The size of the study's results folder: its texts, feature caches, models and scores."""
        sizes = (self.plan.study.datasets[name].size for name in self.plan.datasets)
        texts = 2 * sum(map(sizing.text_bytes, sizes))  # As parsed, and as split.
        return texts + sum(needs.disk_bytes for needs in self.job_needs())

    def entries_in(self, name: str) -> list[tuple[str, str]]:
        """The data set and the name of each entry that a table or a figure reads."""
        shown = self.plan.shown
        if name not in shown.tables and name not in shown.figures:
            cure = "Widen `only`" if self.plan.config.only else "Add it to its tables or figures"
            raise InputError(f"The study {self.plan.name} has no {name}. {cure}.")
        return shown.entries(name, by_dataset(self.plan.runs))

    def shown_in(self, name: str) -> list[str]:
        """The files that a table or a figure is made from."""
        files = self._results_of(self.entries_in(name))
        return [
            f"{self.data(each)}/dataset.json" for each in self.plan.shown.datasets(name)
        ] + files

    def tables_and_figures(self) -> list[str]:
        """Each table and figure, in each of its formats."""
        shown, root = self.plan.shown, self.root
        return [
            *(f"{root}/tables/{name}.{end}" for name in shown.tables for end in TABLE_FORMATS),
            *(f"{root}/figures/{name}.{end}" for name in shown.figures for end in FIGURE_FORMATS),
        ]

    def report_files(self) -> list[str]:
        """Every output of the study. Asking for all of them lets Snakemake replace a lost one."""
        return [f"{self.root}/report.html", *self.tables_and_figures(), *self.run_files()]

    def run_files(self) -> list[str]:
        """Those outputs without the tables, the figures and the page."""
        files = self._results_of(self.plan.runs)
        for dataset in self.plan.datasets:
            names = ["parsed.parquet", "parsed.json", "dataset.json", "gold.parquet"]
            names += TRAINING_DATA
            names += ["imbalanced.parquet"] if self.plan.study.datasets[dataset].imbalance else []
            names += [f"features/{name}" for name in self.plan.specs(dataset)]
            files += [f"{self.data(dataset)}/{name}" for name in names]
        for dataset, entry in self.plan.runs:
            if choice := self.choice(dataset, entry):
                files += [*choice, *self.trials(dataset, entry)]
        files += [f"{folder}/{name}" for folder in self._trained_runs() for name in RUN_FILES]
        return list(dict.fromkeys([*files, *self._models_on_all_splits()]))

    def damaged(self, base: Path) -> list[str]:
        """The feature caches and runs under `base` that are there, but are no longer whole."""
        caches = [f"{self.data(dataset)}/features/{name}" for dataset, name in self._caches()]
        return [
            *(folder for folder in caches if integrity.is_damaged(base / folder / cache.MANIFEST)),
            *(folder for folder in self._trained_runs() if integrity.run_is_damaged(base / folder)),
            *(f for f in self._models_on_all_splits() if integrity.is_damaged(base / f / MANIFEST)),
        ]

    def _results_of(self, entries: Iterable[tuple[str, str]]) -> list[str]:
        files = []
        for dataset, name in entries:
            entry = self.plan.runs[dataset, name]
            names = ["metrics.json", "predictions.parquet", *(["run.json"] if entry.points else [])]
            folders = (self.run(dataset, name, seed) for seed in range(entry.seeds))
            files += [f"{folder}/{file}" for folder in folders for file in names]
        return files

    def _models_on_all_splits(self) -> list[str]:
        return [
            f"{self.root}/models/{dataset}"
            for (dataset, _), entry in self.plan.runs.items()
            if isinstance(entry, PlannedFinal) and entry.on_all_splits
        ]

    def _caches(self) -> list[tuple[str, str]]:
        return [(each, name) for each in self.plan.datasets for name in self.plan.specs(each)]

    def _runs(self) -> Iterator[tuple[str, str, str]]:
        """The data set, the entry and the folder of every run."""
        for (dataset, name), entry in self.plan.runs.items():
            for seed in range(entry.seeds):
                yield dataset, name, self.run(dataset, name, seed)

    def _trained_runs(self) -> list[str]:
        """The folders of the runs that the rules `train` and `refit` make."""
        runs = self.plan.runs
        return [folder for dataset, name, folder in self._runs() if runs[dataset, name].points]
