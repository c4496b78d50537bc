"""From a study to the runs, feature caches and outside files that it needs."""

from contextlib import suppress
from itertools import product
from typing import Any

from labelspace.datasets.resources import Need
from labelspace.datasets.sources import Source, own_files, source_of
from labelspace.errors import InputError, preview
from labelspace.features.base import Spec
from labelspace.methods import plugins, registry
from labelspace.study import notes, subset
from labelspace.study.configuration import Config
from labelspace.study.entries import FINAL, PlannedEntry, PlannedFinal
from labelspace.study.report_plan import Shown
from labelspace.study.schema import Block, Entry, Study
from labelspace.study.sweeps import with_sweeps


class Plan:
    """A study, with the settings of each of its entries worked out and checked.

    Attributes:
        study: The study as its file and the configuration give it, with its sweeps written out.
        runs: Each entry, by its data set's name and its own. `only` narrows them.
        datasets: The data sets that some entry runs on.
        shown: The tables and figures of those runs.
        left_out: If the study is narrowed, each table's note on what it lacks.
    """

    def __init__(self, name: str, config: Config) -> None:
        self.name, self.config = name, config
        self.runs: dict[tuple[str, str], PlannedEntry] = {}
        self.left_out: dict[str, str] = {}
        plugins.register(config.plugins)
        written = config.load_study(name)
        try:
            self.study: Study = with_sweeps(written)
            self._plan_runs()
            self.shown = Shown.of(self.study, subset.by_dataset(self.runs))
            if config.only:
                self._narrow()
        except InputError as error:
            raise InputError(f"{config.study_paths()[name]}: {error}") from error
        self.datasets = list(subset.by_dataset(self.runs))

    def _plan_runs(self) -> None:
        for block in self.study.blocks:
            for dataset, entry in product(block.datasets, block.methods):
                self._add(dataset, entry, self._plan_entry(block, entry))
        self._check_defaults()
        for dataset, entry in self.runs:
            self._check_members(dataset, entry)
        for block in self.study.blocks:
            for dataset in block.datasets if block.refit != "none" else ():
                self._add_final(dataset, block)

    def _narrow(self) -> None:
        whole, shown = self.runs, self.shown
        self.runs = subset.narrowed_runs(whole, self.config.only)
        self.shown = subset.narrowed_tables_and_figures(shown, whole, self.runs)
        self.left_out = {
            name: subset.left_out_note(name, shown, whole, self.runs) for name in self.shown.tables
        }

    def _check_defaults(self) -> None:
        unknown = {key for scope in (self.study, *self.study.blocks) for key in scope.defaults}
        for entry in self.runs.values():
            unknown -= {key for point in entry.points for key in type(point).model_fields}
        for method in registry.methods().values() if unknown else ():  # This imports them all.
            unknown -= method.defaults.keys()
        if unknown:
            raise InputError(
                f"No method has the setting {preview(unknown)}, under `defaults`. Correct it."
            )

    def _plan_entry(self, block: Block, name: str) -> PlannedEntry:
        study = self.study
        shared, own = study.entries.get(name, Entry()), block.entries.get(name, Entry())
        method = own.method or shared.method or name
        given, grid = shared.settings | own.settings, shared.grid | own.grid
        points = [given | dict(zip(grid, each, strict=True)) for each in product(*grid.values())]
        texts = [block.note, notes.of_scope(study), notes.of_scope(block)]
        texts += [notes.of_entry(name, entry) for entry in (shared, own)]
        common = (study.keep_scores, block.seeds or study.seeds, list(filter(None, texts)))
        if method == name and not registry.find(method):
            if any(points) and f"{name}/settings.json" not in self.config.rule_text():
                raise InputError(
                    f"{name} has settings, but there is no such method, and no rule reads "
                    f"{name}/settings.json as docs/baselines.md shows. The methods are "
                    f"{', '.join(sorted(registry.names()))}."
                )
            return PlannedEntry(method, [], *common, rule_grid=points)
        defaults = study.defaults | block.defaults
        checked = [registry.method(method).settings(each, defaults) for each in points]
        return PlannedEntry(method, checked, *common)

    def _add(self, dataset: str, name: str, entry: PlannedEntry) -> None:
        earlier = self.runs.setdefault((dataset, name), entry)
        if (earlier.points, earlier.rule_grid) != (entry.points, entry.rule_grid):
            raise InputError(
                f"Two blocks give {name} different settings on {dataset}. Rename one entry."
            )
        if entry.seeds > earlier.seeds:
            self.runs[dataset, name] = entry

    def _add_final(self, dataset: str, block: Block) -> None:
        entries = {name: self.runs[dataset, name] for name in block.methods}
        if (dataset, FINAL) in self.runs:
            raise InputError(
                f"{dataset} would get two entries named {FINAL}. Keep `refit` in one of its "
                "blocks, and give no other entry that name."
            )
        if rules := [name for name, entry in entries.items() if not entry.points]:
            raise InputError(
                f"`refit` cannot train {preview(rules)}, which is no library method. Move it to "
                "a block without `refit`."
            )
        self.runs[dataset, FINAL] = PlannedFinal.of(entries, block.refit == "all")

    def _check_members(self, dataset: str, name: str) -> None:
        entry = self.runs[dataset, name]
        if any(point.blends() != entry.members for point in entry.points):
            raise InputError(
                f"The grid of {name} varies its members. Make one entry for each list."
            )
        for member_name in entry.members:
            member = self.runs.get((dataset, member_name))
            if not (
                member and member.points and not member.members and member.seeds >= entry.seeds
            ):
                raise InputError(
                    f"{name} blends {member_name}. That must be a library method other than a "
                    f"blend, which runs on {dataset} with {entry.seeds} or more seeds. Add it to "
                    "a block, or change `members`."
                )

    def entry(self, dataset: str, name: str) -> PlannedEntry:
        """The entry of this name on this data set."""
        if (dataset, name) not in self.runs:
            raise InputError(
                f"The study {self.name} does not run {name} on {dataset}. Add it to a block"
                f"{', and to `only`' if self.config.only else ''}."
            )
        return self.runs[dataset, name]

    def specs(self, dataset: str) -> dict[str, Spec]:
        """The featurizers that run on a data set, by the names of their caches."""
        entries = [entry for (name, _), entry in self.runs.items() if name == dataset]
        points = [point for entry in entries for point in entry.features]
        return {name: spec for point in points for name, spec in point.items()}

    def data_source(self, name: str) -> Source | None:
        """The files of a data set. One that comes from a Python package has none."""
        dataset = self.study.datasets[name]
        if dataset.file:
            return own_files(*dataset.files.values())
        return self.config.sources.get(dataset.parser)

    def need_source(self, need: Need) -> Source:
        """The files of an encoder, a vector file or a stop-word list."""
        return source_of(need, self.config.sources.values())

    def _as_written(self) -> "Plan":
        """The plan without the configuration's changes, or this one if the file needs them."""
        if self.name in self.config.studies:
            with suppress(InputError):
                unchanged = {"studies": {}, "only": subset.Only()}
                return Plan(self.name, self.config.model_copy(update=unchanged))
        return self

    def _override_note(self, written: "Plan", dataset: str, name: str) -> list[str]:
        used, before = self.runs[dataset, name], written.runs.get((dataset, name))
        note = notes.of_override(name, used.summary, before.summary) if before else ""
        return [note] if note else []

    def _dataset_note(self, written: "Plan", name: str) -> str:
        used = self.study.datasets[name]
        before = written.study.datasets.get(name, used)
        return (
            f"{used.note} {notes.of_override(name, used.preparation, before.preparation)}".strip()
        )

    def outline(self) -> dict[str, Any]:
        """The study as plain JSON values: all that tables, figures and the report know of it."""
        written = self._as_written()
        entries = [
            {
                "dataset": dataset,
                "name": name,
                "method": entry.method,
                "seeds": entry.seeds,
                "notes": entry.notes + self._override_note(written, dataset, name),
                "points": entry.settings,
                "rule_grid": entry.rule_grid,
                "members": list(entry.members),
                "code_hash": entry.code_hash,
            }
            for (dataset, name), entry in self.runs.items()
        ]
        datasets = {
            name: {
                "note": self._dataset_note(written, name),
                "published_as": each.published_as,
                "settings": each.preparation,
            }
            for name, each in ((name, self.study.datasets[name]) for name in self.datasets)
        }
        return {
            "name": self.name,
            "title": self.study.title,
            "note": self.study.note,
            "tables": self.shown.tables,
            "figures": self.shown.figures,
            "definitions": self.shown.definitions.model_dump(mode="json"),
            "left_out": self.left_out,
            "datasets": datasets,
            "entries": entries,
        }
