"""Which tables, claims and figures a study shows, and of which data sets."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from labelspace.errors import InputError, preview
from labelspace.methods import registry
from labelspace.report.definitions import Definitions, EntryTable, candidates, load_definitions
from labelspace.settings import merged
from labelspace.study import sweeps
from labelspace.study.schema import Study, TableChoice

LEADERBOARD, CLAIMS = "scores", "claims"
Running = Mapping[str, Sequence[str]]
"""The names of the entries that run on each data set."""


@dataclass(frozen=True)
class Shown:
    """A study's tables and figures.

    Attributes:
        definitions: The shipped definitions, with the study's own tables and claims.
        tables: Each table's data sets.
        figures: Each figure's data set. That of a curve is its first.
    """

    definitions: Definitions
    tables: dict[str, list[str]]
    figures: dict[str, str]

    @classmethod
    def of(cls, study: Study, running: Running) -> Self:
        """Work out and check what a study shows, once its sweeps have their data sets."""
        choices = {
            name: each if isinstance(each, TableChoice) else TableChoice(datasets=each)
            for name, each in study.tables.items()
        }
        defined = load_definitions(study.definitions)
        _check_names(study, choices, defined, running)
        own = {name: _table(name, choices, defined, running) for name in choices}
        claims, claim_datasets = _claims(study, choices, defined, running)
        changes = merged(claims, {"tables": {name: each for name, each in own.items() if each}})

        swept = {each for pair in study.sweeps.items() for each in sweeps.points(*pair)}
        tables = {LEADERBOARD: sorted(running.keys() - swept or running)}
        tables |= {name: each.datasets for name, each in choices.items()}
        tables |= {CLAIMS: claim_datasets} if claim_datasets else {}
        definitions = load_definitions(merged(study.definitions, changes))
        _check_entries(definitions, study, running)
        return cls(definitions, tables, study.figures)

    def datasets(self, name: str) -> list[str]:
        """The data sets of a table or a figure."""
        if name in self.tables:
            return self.tables[name]
        curve = self.definitions.figures[name].curve
        return list(curve.points) if curve else [self.figures[name]]

    def entries(self, name: str, running: Running) -> list[tuple[str, str]]:
        """The data set and the name of each entry that a table or a figure reads."""
        return [
            (dataset, entry)
            for dataset in self.datasets(name)
            for entry in self.definitions.entries_read(name, dataset, running.get(dataset, ()))
        ]


def _check_names(
    study: Study, choices: Mapping[str, TableChoice], defined: Definitions, running: Running
) -> None:
    listed = [name for name, each in study.tables.items() if not isinstance(each, TableChoice)]
    for kind, names, known in (
        ("tables", listed, [*defined.tables]),
        ("figures", [*study.figures], [*defined.figures]),
    ):
        if unknown := [name for name in names if name not in known]:
            raise InputError(
                f"Under `{kind}`, {preview(unknown)} is not defined. Use one of "
                f"{', '.join(known)}, or define it as docs/tables.md shows."
            )
    datasets = [*study.figures.values()]
    datasets += [name for choice in choices.values() for name in choice.datasets]
    datasets += [name for claim in study.claims for name in claim.datasets or ()]
    if unknown := [name for name in dict.fromkeys(datasets) if name not in running]:
        raise InputError(f"A table, figure or claim names {preview(unknown)}, which no block runs.")
    for name, choice in choices.items():
        entries = {entry for dataset in choice.datasets for entry in running[dataset]}
        if unknown := [each for each in choice.methods or () if each not in entries]:
            raise InputError(
                f"The table {name} names {preview(unknown)}, which does not run on "
                f"{' or '.join(choice.datasets)}. Correct the name, or add it to a block."
            )


def _check_entries(definitions: Definitions, study: Study, running: Running) -> None:
    """Refuse a name that stands for nothing, since its row or its claim would just be missing."""
    runs = dict.fromkeys(name for names in running.values() for name in names)
    known = {*runs, *study.entries, *load_definitions({}).entry_names}
    if unknown := sorted(n for n in definitions.entry_names - known if not registry.find(n)):
        raise InputError(
            f"A table, figure or claim names {preview(unknown)}, which is no entry, method or "
            f"table. The study runs {preview(runs, 40)}."
        )


def _named(name: str, choices: Mapping[str, TableChoice], defined: Definitions) -> list[str]:
    table = defined.tables.get(name)
    return table.named if isinstance(table, EntryTable) else choices[name].methods or []


def _table(
    name: str, choices: Mapping[str, TableChoice], defined: Definitions, running: Running
) -> dict[str, Any]:
    """What a study's choices for one table change in its definition."""
    choice, table = choices[name], defined.tables.get(name)
    changes = choice.model_dump(include={"title", "note", "metrics"}, exclude_defaults=True)
    if table is None:
        rows = {each: each for each in choice.methods or ()}
        changes = {"kind": "scores", "title": name, "groups": {"": rows}} | changes
    elif not isinstance(table, EntryTable):
        if choice.methods or choice.metrics or choice.without:
            raise InputError(f"The table {name} takes no `methods`, `metrics` or `without`.")
        return changes

    named = _named(name, choices, defined)
    without = [*(table.without if table else ())]
    for other in choice.without:  # A table's name stands for the entries that it names.
        if other in choices or isinstance(defined.tables.get(other), EntryTable):
            without += [each for each in _named(other, choices, defined) if each not in named]
            without += [other] if any(other in names for names in running.values()) else []
        else:
            without.append(other)
    if choice.methods:
        entries = [*named, *(each for dataset in choice.datasets for each in running[dataset])]
        without += [each for each in entries if each not in choice.methods]
    return changes | {"without": list(dict.fromkeys(without))}


def _claims(
    study: Study, choices: Mapping[str, TableChoice], defined: Definitions, running: Running
) -> tuple[dict[str, Any], list[str]]:
    """The definitions that put a study's own claims into the table `claims`, and its data sets."""
    if not study.claims:
        return {}, []
    listed = choices[CLAIMS].datasets if CLAIMS in choices else []
    claims: dict[str, Any] = {
        name: {"datasets": [each for each in listed if each in (claim.datasets or listed)]}
        for name, claim in defined.claims.items()
        if claim.table == CLAIMS
    }
    datasets = list(listed)
    for number, claim in enumerate(study.claims, 1):
        able = [
            dataset
            for dataset in claim.datasets or running
            if all(candidates(side, running[dataset]) for side in claim.sides)
        ]
        if not able or (claim.datasets and able != claim.datasets):
            lacking = [each for each in claim.datasets or running if each not in able]
            raise InputError(
                f"Claim {number} names an entry that does not run on {preview(lacking)}. Correct "
                "the name, or add it to a block."
            )
        claims[f"claim-{number}"] = claim.model_dump() | {"datasets": able}
        datasets += able if claim.table == CLAIMS else []
    own_only = {} if listed else {"title": "Claims", "published": False, "note": ""}
    return {"claims": claims, "tables": {CLAIMS: own_only}}, list(dict.fromkeys(datasets))
