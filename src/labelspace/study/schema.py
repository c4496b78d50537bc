"""A study: data sets x entries x seeds, and the tables and figures to make from them."""

from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, PositiveInt, Tag, model_validator

from labelspace.datasets.schema import Dataset, Strict
from labelspace.errors import preview
from labelspace.model.refitting import Refit
from labelspace.report.definitions import ClaimDefinition, Metric
from labelspace.settings import Name


class Entry(Strict):
    """A method with its settings, under a name that the study chooses."""

    method: Name | None = Field(None, description="The method. The default is the entry's name.")
    settings: dict[str, Any] = Field({}, description="The method's settings, by name.")
    grid: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(
        {}, description="Values to try for some settings. The best combination on valid is used."
    )
    note: str = Field("", description="Shown under each table that has this entry.")


class Scope(Strict):
    """What both a study and a block can set. A block's values override the study's."""

    defaults: dict[str, Any] = Field({}, description="Settings for every method that has them.")
    entries: dict[Name, Entry] = Field({}, description="The entries that need settings, by name.")
    note: str = Field("", description="Shown under each table that it concerns.")


class Block(Scope):
    """Some entries, run on some data sets."""

    datasets: list[Name] = Field(min_length=1, description="The data sets to run on.")
    methods: list[Name] = Field(min_length=1, description="The entries or methods to run.")
    seeds: PositiveInt | None = Field(None, description="The default is the study's number.")
    refit: Refit = Field(
        "none",
        description="`valid` adds the entry `final`: this block's best run on valid, trained again "
        "on train and valid. `all` also trains it on every split, into `results/STUDY/models/`.",
    )


class Sweep(Scope):
    """Some entries, trained on several samples of one data set's training split."""

    dataset: Name = Field(description="The data set.")
    over: Literal["train_size", "texts_per_class", "imbalance_ratio"] = Field(
        description="What differs between the samples."
    )
    values: list[Annotated[float, Field(ge=1)]] = Field(min_length=2, description="Its values.")
    methods: list[Name] = Field(min_length=1, description="The entries or methods to run.")
    seeds: PositiveInt | None = Field(None, description="The default is the study's number.")
    metrics: list[Metric] = Field(
        ["macro_f1"], min_length=1, description="The table's metrics. The curve shows the first."
    )

    @model_validator(mode="after")
    def _can_be_drawn(self) -> Self:
        if self.over != "imbalance_ratio" and not all(each.is_integer() for each in self.values):
            raise ValueError(f"the values of {self.over} must be whole numbers")
        return self


class TableChoice(Strict):
    """A table of the study's own, or changes to a shipped one."""

    datasets: list[Name] = Field(min_length=1, description="The data sets that it shows.")
    methods: list[Name] | None = Field(
        None, min_length=1, description="Its rows. The default is every entry on those data sets."
    )
    metrics: list[Metric] | None = Field(None, min_length=1, description="Its columns.")
    without: list[Name] = Field(
        [], description="Entries to leave out. Another table's name stands for that table's rows."
    )
    title: str = Field("", description="Its title.")
    note: str = Field("", description="Shown under it.")


def _kind_of_choice(given: Any) -> str:
    return "list" if isinstance(given, list) else "keys"


TableValue = Annotated[
    Annotated[list[Name], Field(min_length=1), Tag("list")] | Annotated[TableChoice, Tag("keys")],
    Discriminator(_kind_of_choice),
]


class Study(Scope):
    """Data sets, entries and seeds, and the tables and figures to make from their runs."""

    title: str = Field("", description="The heading of the report.")
    costly: bool = Field(False, description="Whether to warn of the cost when there is no GPU.")
    seeds: PositiveInt = Field(1, description="How many seeds each entry runs with.")
    keep_scores: bool = Field(False, description="Whether to store scores however many there are.")
    datasets: dict[Name, Dataset] = Field(description="Each data set's settings, by name.")
    blocks: list[Block] = Field([], description="What runs on which data sets.")
    sweeps: dict[Name, Sweep] = Field({}, description="The sweeps, by name.")
    tables: dict[Name, TableValue] = Field(
        {}, description="The tables to make, each with the data sets that it shows."
    )
    claims: list[ClaimDefinition] = Field([], description="The study's own claims.")
    figures: dict[Name, Name] = Field(
        {}, description="The figures to make, each with its data set."
    )
    definitions: dict[str, Any] = Field(
        {},
        description="Changes and additions to the tables, figures and claims in config/reports/.",
    )

    @model_validator(mode="after")
    def _names_its_own_data(self) -> Self:
        used = {name for block in self.blocks for name in block.datasets}
        used |= {sweep.dataset for sweep in self.sweeps.values()}
        if not used:
            raise ValueError("give `blocks` or `sweeps`, which say what to run")
        if unknown := used - set(self.datasets):
            raise ValueError(
                f"a block or sweep names {preview(unknown)}, which is not under `datasets`"
            )
        return self
