"""Running a part of a study, as the config key `only` asks."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self

from pydantic import Field, PositiveInt

from labelspace.datasets.schema import Strict
from labelspace.errors import InputError, preview
from labelspace.report.definitions import DatasetTable
from labelspace.settings import Name
from labelspace.study.entries import PlannedEntry
from labelspace.study.report_plan import LEADERBOARD, Running, Shown

Runs = Mapping[tuple[str, str], PlannedEntry]
"""Each entry, by its data set's name and its own."""


class Only(Strict):
    """The part of a study to run. A key that is left out narrows nothing."""

    datasets: list[Name] = Field([], description="The data sets to keep.")
    methods: list[Name] = Field([], description="The entries to keep, with those that they blend.")
    seeds: PositiveInt | None = Field(None, description="The largest number of seeds.")

    def __bool__(self) -> bool:
        return bool(self.datasets or self.methods or self.seeds)

    def overridden_by(self, other: Self) -> Self:
        """These limits, with those that `other` sets in their place."""
        return self.model_copy(update=other.model_dump(exclude_defaults=True))


def by_dataset(runs: Iterable[tuple[str, str]]) -> Running:
    """The names of the entries on each data set."""
    names: dict[str, list[str]] = {}
    for dataset, name in runs:
        names.setdefault(dataset, []).append(name)
    return names


def narrowed_runs(runs: Runs, only: Only) -> dict[tuple[str, str], PlannedEntry]:
    """The entries that are asked for, and those that they need.

    Raises:
        InputError: If a data set or an entry is not in the study.
    """
    datasets = by_dataset(runs)
    if unknown := [name for name in only.datasets if name not in datasets]:
        raise InputError(f"There is no data set {preview(unknown)}. Name {', '.join(datasets)}.")
    on_datasets = [key for key in runs if key[0] in (only.datasets or datasets)]
    names = dict.fromkeys(name for _, name in on_datasets)
    if unknown := [name for name in only.methods if name not in names]:
        raise InputError(
            f"{preview(unknown)} does not run on {' or '.join(only.datasets or datasets)}. Add it "
            f"to a block, or name some of {', '.join(names)}."
        )
    kept = [key for key in on_datasets if key[1] in (only.methods or names)]
    for dataset, name in kept:  # The list grows as it is read, so members' members are kept too.
        kept += [(dataset, member) for member in runs[dataset, name].members]
    return {
        key: replace(entry, seeds=min(entry.seeds, only.seeds or entry.seeds))
        for key, entry in runs.items()
        if key in kept
    }


def narrowed_tables_and_figures(shown: Shown, whole: Runs, part: Runs) -> Shown:
    """The tables that still have something to show, and the figures that have all their runs."""
    before, after = by_dataset(whole), by_dataset(part)
    tables = {}
    for name, datasets in shown.tables.items():
        needs_no_run = isinstance(shown.definitions.tables[name], DatasetTable)
        with_runs = after if needs_no_run else by_dataset(shown.entries(name, after))
        if kept := [dataset for dataset in datasets if dataset in with_runs]:
            tables[name] = kept
    figures = {
        name: dataset
        for name, dataset in shown.figures.items()
        if dataset in after and shown.entries(name, before) == shown.entries(name, after)
    }
    return Shown(shown.definitions, {LEADERBOARD: sorted(after)} | tables, figures)


def left_out_note(name: str, shown: Shown, whole: Runs, part: Runs) -> str:
    """What a table of the whole study would show, and that of the part does not."""
    after = by_dataset(part)
    datasets = [each for each in shown.datasets(name) if each not in after]
    read = [key for key in shown.entries(name, by_dataset(whole)) if key[0] in after]
    entries = dict.fromkeys(entry for dataset, entry in read if (dataset, entry) not in part)
    fewer = [part[key].seeds for key in read if key in part and part[key].seeds < whole[key].seeds]
    phrases = [
        f"the data sets {', '.join(datasets)}" if datasets else "",
        f"the entries {', '.join(entries)}" if entries else "",
        f"the seeds from {min(fewer)} on" if fewer else "",
    ]
    listed = "; ".join(filter(None, phrases))
    return f"Only a part of the study was run. This leaves out {listed}." if listed else ""
