"""A study's finished runs, read from their files and checked by `staleness`."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import Any, Literal

import numpy as np

from labelspace.errors import InputError
from labelspace.evaluation import intervals, selection
from labelspace.evaluation.intervals import Interval
from labelspace.evaluation.outcome import Outcome
from labelspace.report import convergence, staleness
from labelspace.report.definitions import Definitions
from labelspace.report.folders import DataFolder, RunFolder

Mode = Literal["complete", "partial", "reference"]
CROSS_VALIDATED = (
    "On {dataset}, the choices and the valid scores come from {folds}-fold cross-validation over "
    "train and valid."
)


@dataclass
class EntryResults:
    """One method with its settings, on one data set.

    Attributes:
        name: Its name in the study.
        plan: Its part of the study's outline.
        runs: The seeds that can be shown.
        absent: For each other seed, a sentence that says what to read or to run.
        differs: Whether it is shown from a record whose settings are not the study's.
        replaced_members: The members whose records are of other runs than this one blends.
        still_rising: Whether a seed's valid score was still rising at its last epoch. A blend
            takes that over from its members, and a refit from the entry that it trains again.
    """

    name: str
    plan: Mapping[str, Any]
    runs: list[RunFolder] = field(default_factory=list)
    absent: list[str] = field(default_factory=list)
    differs: bool = False
    replaced_members: set[str] = field(default_factory=set)
    still_rising: bool = False

    @property
    def grid_points(self) -> int:
        """How many combinations of settings it was chosen from."""
        return len(self.plan["points"]) or len(self.plan.get("rule_grid", ())) or 1

    def values(self, metric: str) -> np.ndarray:
        """Each seed's score on test. It is empty unless all the seeds have this metric."""
        values = [run.value(metric) for run in self.runs]
        return np.array([] if None in values else values)

    def valid_score(self, metric: str = "macro_f1") -> float:
        """The mean score on valid, or by cross-validation. It is -1 without a run."""
        return fmean(run.held_out_value(metric) for run in self.runs) if self.runs else -1.0

    @property
    def chosen(self) -> str | None:
        """If it is another entry's best run trained again, that entry's name."""
        return self.runs[0].record.get("chosen") if self.runs else None

    @property
    def best_run(self) -> RunFolder:
        """The seed with the highest macro-F1 on valid."""
        return max(self.runs, key=lambda run: run.rank)

    def _outcomes(self, metric: str) -> Iterator[Outcome]:
        return (run.outcome_for(metric) for run in self.runs)

    def estimate(self, metric: str) -> Interval | None:
        """Its mean score on test, with an interval. It is None unless all seeds have the metric."""
        return intervals.estimate(metric, self._outcomes(metric))

    def margin(self, metric: str, other: "EntryResults") -> Interval | None:
        """Its mean score on test less another entry's, with a paired interval."""
        return intervals.margin(metric, self._outcomes(metric), other._outcomes(metric))


class Results:
    """The data sets and runs in a study's folder. Each is read and checked when first used.

    Args:
        outline: What the study plans, from `Plan.outline()`.
        root: The folder that holds `data/` and `runs/`.
        mode: What happens to a run that is missing or does not match the study. `complete`
            raises an `InputError`, and `partial` leaves it out with a note. `reference` reads
            a folder of records, and marks those whose settings differ from the study's.
    """

    def __init__(self, outline: Mapping[str, Any], root: Path, mode: Mode) -> None:
        self.outline, self.root, self.mode = outline, root, mode
        self.definitions = Definitions.model_validate(outline["definitions"])
        self._plans = {(plan["dataset"], plan["name"]): plan for plan in outline["entries"]}
        self._logs = root.parent.parent / "logs" / outline["name"]
        self._datasets: dict[str, DataFolder] = {}
        self._data_faults: dict[str, str] = {}
        self._entries: dict[tuple[str, str], EntryResults] = {}

    def dataset(self, name: str) -> DataFolder:
        """A data set of the study. Unless the mode is `complete`, it may not be `available`."""
        if name not in self._datasets:
            plan = self.outline["datasets"][name]
            data = DataFolder(self.root / "data" / name, plan, recorded=self.mode == "reference")
            if fault := self._data_fault(data):
                self._data_faults[name] = self._tolerate(fault)
            data.available = not fault
            self._datasets[name] = data
        return self._datasets[name]

    def entry(self, dataset: str, name: str) -> EntryResults | None:
        """An entry with its runs, or None if the study does not run it on this data set."""
        key = (dataset, name)
        if key in self._plans and key not in self._entries:
            self._entries[key] = self._read_entry(self.dataset(dataset), self._plans[key])
        return self._entries.get(key)

    def entries(self, dataset: str) -> list[EntryResults]:
        """A data set's entries, in the study's order."""
        planned = (self.entry(*key) for key in self._plans if key[0] == dataset)
        return list(filter(None, planned))

    def names(self, *datasets: str) -> list[str]:
        """The names of the entries that run on any of these data sets. No file is read."""
        return list(dict.fromkeys(name for dataset, name in self._plans if dataset in datasets))

    def ranked(self, dataset: str, among: Sequence[str] | None = None) -> list[EntryResults]:
        """A data set's entries, with the best on valid first, and its refit before that."""
        names = [name for name in self.names(dataset) if among is None or name in among]
        entries = {name: entry for name in names if (entry := self.entry(dataset, name))}
        ranks = {name: [run.rank for run in entry.runs] for name, entry in entries.items()}
        by_rank = (entries[name] for name in selection.ranking(ranks))
        return sorted(by_rank, key=lambda entry: not entry.chosen)

    def notes(self, datasets: Iterable[str], entries: Iterable[EntryResults] = ()) -> list[str]:
        """The notes that belong under a table of these data sets and entries, each once."""
        notes = [self.outline["note"]]
        for data in map(self.dataset, datasets):
            notes.append(data.plan["note"])
            if data.available:
                notes.append(data.facts["note"])
                if folds := data.plan["settings"].get("folds"):
                    notes.append(CROSS_VALIDATED.format(dataset=data.name, folds=folds))
            elif self.mode == "partial":
                notes.append(self._data_faults[data.name])
        for entry in entries:
            notes += self._entry_notes(entry)
        return list(dict.fromkeys(filter(None, notes)))

    def _entry_notes(self, entry: EntryResults) -> list[str]:
        plan, notes = entry.plan, list(entry.plan["notes"])
        if entry.grid_points > 1:
            notes.append(f"{entry.name}: the best on valid of {entry.grid_points} grid points.")
        if entry.chosen:
            notes.append(
                f"On {plan['dataset']}, {entry.name} is {entry.chosen}, trained again on train and "
                "valid. Its valid score is from before that."
            )
        if entry.differs:
            notes.append("† From a record whose settings differ from the study's.")
        if entry.still_rising:
            notes.append(convergence.RISING_NOTE)
        if any(run.still_rising is None for run in entry.runs):
            notes.append(convergence.UNKNOWN_NOTE)
        if entry.replaced_members:
            notes.append(
                f"On {plan['dataset']}, {entry.name} blends another run of "
                f"{' and '.join(sorted(entry.replaced_members))} than the one that is shown."
            )
        if self.mode != "partial":
            return notes
        if any(run.from_earlier_release for run in entry.runs):
            notes.append(
                f"An earlier release of labelspace made runs on {plan['dataset']}. Their "
                "settings, data and scores were checked, but their code could not be."
            )
        if entry.absent:
            notes.append(
                f"{entry.name} on {plan['dataset']} lacks {len(entry.absent)} of "
                f"{plan['seeds']} seeds. {entry.absent[0]}"
            )
        return notes

    def _tolerate(self, fault: str) -> str:
        """Raise a fault if the results must be complete, and otherwise return it for a note."""
        if self.mode == "complete":
            raise InputError(fault)
        return fault

    def _data_fault(self, data: DataFolder) -> str | None:
        if not data.has_files:
            return f"{data.folder} is missing or incomplete. Read the logs in {self._logs}."
        return None if data.recorded else staleness.data_mismatch(data)

    def _run(self, data: DataFolder, name: str, seed: int) -> RunFolder:
        folder = self.root / "runs" / data.name / name / f"seed-{seed}"
        return RunFolder(folder, data, self._plans[data.name, name], seed)

    def _read_entry(self, data: DataFolder, plan: Mapping[str, Any]) -> EntryResults:
        entry = EntryResults(plan["name"], plan)
        for seed in range(plan["seeds"]):
            run = self._run(data, entry.name, seed)
            members = [self._run(data, name, seed) for name in plan["members"]]
            if not data.recorded:
                if fault := self._run_fault(run, members):
                    entry.absent.append(self._tolerate(fault))
                else:
                    entry.runs.append(run)
            elif run.folder.exists():
                staleness.check_record(run)
                entry.runs.append(run)
                entry.differs |= bool(
                    staleness.data_differences(data) or staleness.run_differences(run, members)
                )
                entry.replaced_members |= staleness.replaced_members(run, members)
            else:
                entry.absent.append("It has no record.")
        if not entry.runs:
            return entry
        names = [entry.chosen] if entry.chosen else plan["members"]
        sources = filter(None, (self.entry(data.name, name) for name in names))
        is_inherited = any(source.still_rising for source in sources)
        entry.still_rising = is_inherited or any(run.still_rising for run in entry.runs)
        return entry

    def _run_fault(self, run: RunFolder, members: list[RunFolder]) -> str | None:
        """Why a run cannot be shown, and what to do about it."""
        if not run.data.available:
            return self._data_faults[run.data.name]
        for stage, output in (("train", run.predictions), ("evaluate", run.metrics_file)):
            if not output.exists():
                log = self._logs / stage / run.folder.relative_to(self.root / "runs")
                return f"{output} is missing. Read {log}.log."
        return staleness.run_mismatch(run, members, allow_earlier_release=self.mode == "partial")
