"""The definitions of tables, figures and claims, which are data in `config/reports/`."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    Field,
    JsonValue,
    ValidationError,
    model_validator,
)

from labelspace.datasets.schema import Strict
from labelspace.errors import InputError, explain
from labelspace.evaluation import metrics as registry
from labelspace.settings import PIPELINE, Name, merged, read_yaml

ADDED = "Added"


def _known_metric(name: str) -> str:
    registry.find(name)
    return name


Metric = Annotated[str, AfterValidator(_known_metric)]
FIGURE_ENTRY_COUNTS = {
    "embeddings": range(2, 3),
    "decision-regions": range(2, 3),
    "class-weights": range(1, 2),
    "label-tree": range(1, 2),
    "level-counts": range(1),
    "depth-and-frequency": range(1, 9),
    "curve": range(1, 65),
}
"""Each kind of figure, with the numbers of entries that it can draw."""


class BaseTable(Strict):
    """What every kind of table has."""

    title: str = Field(description="The title. `{datasets}` stands for the data sets' names.")
    note: str = Field("", description="A note that is printed under the table.")


class EntryTable(BaseTable):
    """A table that names some entries, and adds the others that run on its data sets."""

    added: bool = Field(True, description="Whether entries that it does not name are shown too.")
    without: list[Name] = Field(default_factory=list, description="Entries that are left out.")

    @property
    def named(self) -> list[str]:
        """The entries that the definition names."""
        raise NotImplementedError

    def shown(self, running: Sequence[str]) -> list[str]:
        """The entries to show, given those that run on the table's data sets."""
        names = dict.fromkeys([*self.named, *(running if self.added else ())])
        return [name for name in names if name not in self.without]


class Leaderboard(BaseTable):
    """Every entry of each data set, with intervals, ranked by macro-F1 on valid."""

    kind: Literal["leaderboard"] = Field(description="The kind of table.")
    costs: bool = Field(
        False,
        description="Whether to add the training time, the model's size and its speed. They are "
        "measured, so they differ from run to run.",
    )


class BenchmarkTable(EntryTable):
    """Each data set in its own metrics, beside the figures in config/published/benchmarks.yaml."""

    kind: Literal["benchmarks"] = Field(description="The kind of table.")
    entries: list[Name] = Field(min_length=1, description="The entries, each in a column.")
    metrics: dict[Name, dict[Metric, str]] = Field(
        default_factory=dict,
        description="For a data set, its metrics with their titles. The default is micro- and "
        "macro-F1.",
    )

    @property
    def named(self) -> list[str]:
        return self.entries


class ScoreTable(EntryTable):
    """Chosen entries as rows, with their test scores beside the published ones."""

    kind: Literal["scores", "class-scores"] = Field(
        description="`scores` shows `metrics` for each data set. `class-scores` shows macro-F1, "
        "any further `metrics`, and the F1 of each class."
    )
    metrics: list[Metric] | None = Field(
        None, min_length=1, description="The metrics. The default is micro- and macro-F1."
    )
    groups: dict[str, dict[Name, str]] = Field(
        description="Each group's heading, which may be empty, with its entries and their row "
        "titles. An entry that the study does not run gets a row only if it has a published score."
    )
    percent: bool = Field(False, description="Whether scores are shown from 0 to 100.")
    footnotes: dict[Name, str] = Field(
        default_factory=dict, description="For an entry, a note that is printed if it has a row."
    )

    @property
    def named(self) -> list[str]:
        return [name for group in self.groups.values() for name in group]


class DatasetTable(BaseTable):
    """The sizes of the data sets, beside the published ones."""

    kind: Literal["datasets"] = Field(description="The kind of table.")


class SettingRow(Strict):
    """One row of a table of settings."""

    title: str = Field(description="The row's title.")
    published: JsonValue = Field(None, description="The value in the paper, if it gives one.")


class SettingsTable(BaseTable):
    """The settings that one entry was trained with, beside the published ones."""

    kind: Literal["settings"] = Field(description="The kind of table.")
    entry: Name = Field(description="The entry whose settings are shown.")
    rows: dict[str, SettingRow] = Field(description="The rows, by the name of the setting.")


class ClaimTable(BaseTable):
    """The claims that name this table, each with its margin, interval and verdict."""

    kind: Literal["claims"] = Field(description="The kind of table.")
    published: bool = Field(False, description="Whether a column shows the published margin.")


TableDefinition = Annotated[
    Leaderboard | BenchmarkTable | ScoreTable | DatasetTable | SettingsTable | ClaimTable,
    Field(discriminator="kind"),
]


class Curve(Strict):
    """The axes of a figure that shows a metric against a property of several data sets."""

    points: dict[Name, float] = Field(min_length=1, description="Each data set's x value.")
    axis: str = Field(description="What the x axis shows.")
    metric: Metric = Field("macro_f1", description="What the y axis shows.")


class FigureDefinition(Strict):
    """A figure of one data set from the first seed of each entry, or a curve over data sets."""

    kind: str = Field(description=f"One of {', '.join(FIGURE_ENTRY_COUNTS)}.")
    entries: list[Name] = Field(default_factory=list, description="The entries that are drawn.")
    titles: list[str] = Field(
        default_factory=list, description="A title for each entry. The default is its name."
    )
    curve: Curve | None = Field(None, description="The axes, for the kind `curve`.")

    @model_validator(mode="after")
    def _entries_fit_the_kind(self) -> Self:
        if self.kind not in FIGURE_ENTRY_COUNTS:
            raise ValueError(f"`kind` must be one of {', '.join(FIGURE_ENTRY_COUNTS)}")
        counts = FIGURE_ENTRY_COUNTS[self.kind]
        if len(self.entries) not in counts:
            allowed = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
            raise ValueError(f"a figure of kind {self.kind} takes {allowed} `entries`")
        if (self.kind == "curve") != bool(self.curve):
            raise ValueError("the key `curve` belongs with the kind `curve`")
        if self.titles and len(self.titles) != len(self.entries):
            raise ValueError("give one of `titles` for each of `entries`")
        return self


class BestEntry(Strict):
    """Stands for whichever entry of a data set scores best on valid."""

    among: list[Name] = Field(
        default_factory=list, description="The candidates. The default is every entry."
    )
    excluding: list[Name] = Field(
        default_factory=list, description="Entries that are not candidates."
    )
    by: Metric = Field("macro_f1", description="The metric on valid that chooses.")


class ClaimDefinition(Strict):
    """A claim that one entry beats or matches another, judged on each data set that runs both."""

    table: Name = Field("claims", description="The table that shows the claim.")
    text: str = Field(
        "", description="The claim in words. `{entry}` and `{rival}` stand for the entries' names."
    )
    entry: Name | BestEntry = Field(description="The entry that is claimed to be better.")
    beats: Name | BestEntry | None = Field(
        None, description="The rival. Without one, the claim is that the metric is above 0."
    )
    matches: Name | BestEntry | None = Field(
        None, description="Instead of `beats`: a rival that the entry is no worse than."
    )
    within: float | None = Field(
        None, gt=0, lt=1, description="With `matches`: how much worse it may be, from 0 to 1."
    )
    metrics: list[Metric] = Field(
        ["macro_f1"], min_length=1, description="The metrics to judge by, each in a row of its own."
    )
    datasets: list[Name] | None = Field(
        None, description="The data sets. The default is all of its table's."
    )

    @model_validator(mode="before")
    @classmethod
    def _one_metric(cls, given: Any) -> Any:
        """`metric: NAME` is short for `metrics: [NAME]`."""
        if isinstance(given, Mapping) and "metric" in given and "metrics" not in given:
            others = {key: value for key, value in given.items() if key != "metric"}
            return others | {"metrics": [given["metric"]]}
        return given

    @model_validator(mode="after")
    def _has_one_rival(self) -> Self:
        if self.beats and self.matches:
            raise ValueError("give either `beats` or `matches`")
        if bool(self.matches) != bool(self.within):
            raise ValueError("`matches` and `within` go together, as in `within: 0.005`")
        return self

    @property
    def sides(self) -> list[str | BestEntry]:
        """The entry, and its rival if it has one."""
        return [side for side in (self.entry, self.beats, self.matches) if side]

    @property
    def wording(self) -> str:
        """`text`, or else a sentence with the same placeholders."""
        if self.within:
            usual = f"{{entry}} is at most {100 * self.within:g} points below {{rival}}"
        else:
            usual = "{entry} beats {rival}" if self.beats else "{entry} scores above 0"
        return self.text or usual


class Definitions(Strict):
    """Every table, figure and claim that a study can show."""

    tables: dict[Name, TableDefinition] = Field(description="The tables, by name.")
    figures: dict[Name, FigureDefinition] = Field(description="The figures, by name.")
    claims: dict[Name, ClaimDefinition] = Field(description="The claims, in the order shown.")

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        for name, claim in self.claims.items():
            if not isinstance(self.tables.get(claim.table), ClaimTable):
                raise ValueError(f"claims.{name}.table: {claim.table} is no table of kind claims")
        if shared := sorted(self.tables.keys() & self.figures.keys()):
            raise ValueError(f"{shared[0]} names both a table and a figure, so rename one")
        return self

    @property
    def entry_names(self) -> set[str]:
        """Every entry that a table, a figure or a claim names."""
        names = {name for figure in self.figures.values() for name in figure.entries}
        for table in self.tables.values():
            if isinstance(table, EntryTable):
                names.update(table.named, table.without)
            if isinstance(table, ScoreTable):
                names.update(table.footnotes)
            if isinstance(table, SettingsTable):
                names.add(table.entry)
        for side in (side for claim in self.claims.values() for side in claim.sides):
            names.update([side] if isinstance(side, str) else [*side.among, *side.excluding])
        return names

    def entries_read(self, name: str, dataset: str, running: Sequence[str]) -> list[str]:
        """Of the entries that run on a data set, those that a table or a figure reads."""
        table, read = self.tables.get(name), list(running)
        if table is None:
            read = self.figures[name].entries
        elif isinstance(table, EntryTable):
            read = table.shown(running)
        elif isinstance(table, SettingsTable | DatasetTable):
            read = [table.entry] if isinstance(table, SettingsTable) else []
        elif isinstance(table, ClaimTable):
            read = []
            for claim in self.claims_in(name, dataset):
                sides = [candidates(side, running) for side in claim.sides]
                read += [each for side in sides for each in side] if all(sides) else []
        return [each for each in running if each in read]

    def claims_in(self, table: str, dataset: str) -> list[ClaimDefinition]:
        """The claims that a table judges on a data set, as far as their entries run there."""
        claims = (claim for claim in self.claims.values() if claim.table == table)
        return [claim for claim in claims if claim.datasets is None or dataset in claim.datasets]


def candidates(side: str | BestEntry, running: Sequence[str]) -> list[str]:
    """The entries that one side of a claim can mean, among those that run."""
    if isinstance(side, str):
        return [side] if side in running else []
    names = side.among or running
    return [name for name in names if name in running and name not in side.excluding]


def load_definitions(extra: Mapping[str, Any]) -> Definitions:
    """Read the shipped definitions, and merge a study's own over them.

    Args:
        extra: The study's `definitions` key. Mappings merge key by key, and any other value
            replaces the shipped one.

    Returns:
        The definitions, with the shipped ones first.

    Raises:
        InputError: If a definition is not valid. The message gives its key.

    Example:
        >>> mine = {"kind": "scores", "title": "Mine", "groups": {"": {"my-method": "My method"}}}
        >>> load_definitions({"tables": {"mine": mine}}).tables["mine"].title
        'Mine'
    """
    values: dict[str, Any] = {}
    for path in sorted((PIPELINE / "config" / "reports").glob("[!.]*.yaml")):
        values = merged(values, read_yaml(path))
    try:
        return Definitions.model_validate(merged(values, extra))
    except ValidationError as error:
        raise InputError(
            f"Under `definitions`, or in config/reports/: {explain(error)}. "
            "docs/tables.md lists the keys."
        ) from error
