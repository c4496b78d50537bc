"""The report of `labelspace compare`, and its summary on the terminal."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from labelspace.evaluation.metrics import HEADLINE
from labelspace.report import leaderboard
from labelspace.report.brief import Brief, Finding
from labelspace.report.changes import Change, score_text
from labelspace.report.rendering import render
from labelspace.report.results import EntryResults, Results
from labelspace.report.table import Cell, ResultTable
from labelspace.report.winner import Winner
from labelspace.report.wording import counted

MAJORITY = "always the most common answer"
LEARNT_FROM_ALL = (
    "After it was scored, your model was trained once more on every row, the test texts included. "
    "No text is left to score it, so these scores are from before that."
)
RETESTED_GAP = 0.01
"""From this gap between the previous model's accuracy then and now, the brief explains it."""


@dataclass
class Comparison:
    """What a comparison found.

    Attributes:
        results: Its study's results, in which at least one method has finished.
        dataset: The name of the study's one data set.
        learnt_from_all: Whether the published model was then trained on the test texts too.
        previous: The new model against the previous one, as `against` in an evaluation.
        version: The number of the new model.
        date: The day on which it was trained.
    """

    results: Results
    dataset: str
    learnt_from_all: bool = True
    previous: Mapping[str, Any] | None = None
    version: int | None = None
    date: str | None = None

    @cached_property
    def winner(self) -> Winner:
        return Winner([each for each in self.results.ranked(self.dataset) if each.runs], HEADLINE)

    @property
    def _previous_name(self) -> str:
        version = (self.previous or {}).get("model", {}).get("version")
        return f"the previous model{f' (version {version})' if version else ''}"

    @cached_property
    def change(self) -> Change | None:
        """The new model against the previous one, if they could be compared."""
        if not self.previous or not self.previous["verdict"]:
            return None
        return Change.against(self._previous_name, self.previous)

    def _verdicts(self) -> list[Finding]:
        if not self.previous:
            return []
        if not self.change:
            return [Finding(f"Not compared with {self._previous_name}", self.previous["reason"])]
        finding, then = self.change.finding(), (self.previous["test"] or {}).get("accuracy")
        if then is None or abs(then - self.change.before["accuracy"]) < RETESTED_GAP:
            return [finding]
        retested = (
            f"The previous model had {then:.1%} in its own report, but the test texts or their "
            "labels have changed since, so both were scored on today's."
        )
        return [finding._replace(text=f"{finding.text} {retested}")]

    @cached_property
    def brief(self) -> Brief:
        """The first screen."""
        brief, winner, outline = self.winner.brief(), self.winner, self.results.outline
        brief.verdicts = [*brief.verdicts, *self._verdicts()]
        texts = counted(sum(winner.data.facts["sizes"].values()), "text")
        facts = {
            "Best method": winner.name,
            "Data": f"{outline['title']}, {texts}",
            "Version": self.version,
            "Date": self.date,
        }
        brief.facts = {title: str(value) for title, value in facts.items() if value}
        brief.notes += [LEARNT_FROM_ALL] if self.learnt_from_all else []
        brief.notes += filter(None, [outline["note"], winner.data.facts["note"]])
        return brief

    def _row(self, entry: EntryResults) -> list[str | Cell]:
        name = f"{entry.chosen}, retrained" if entry.chosen else entry.name
        right, macro = entry.values("accuracy"), entry.estimate(HEADLINE)
        if macro is None:
            return [name, "did not finish"]
        costs = leaderboard.costs_of(entry)
        return [
            Cell(name, bold=entry is self.winner.entry),
            "" if entry.chosen else f"{entry.valid_score():.3f}",
            score_text("accuracy", right.mean()),
            score_text(HEADLINE, entry.values(HEADLINE).mean()),
            f"{macro.low:.3f} to {macro.high:.3f}",
            *(f"{costs[name]:,.1f}" if costs else "" for name in leaderboard.COSTS),
        ]

    def _notes(self, entries: list[EntryResults]) -> list[str]:
        winner, notes = self.winner, [self.winner.standing]
        sizes, folds = winner.data.facts["sizes"], winner.data.plan["settings"].get("folds")
        source = f"{counted(sizes['valid'], 'validation text')} that were kept out of training"
        if folds:
            texts = counted(sizes["train"] + sizes["valid"], "text")
            source = f"{folds}-fold cross-validation on the {texts} outside the test"
        notes.append(
            f"The validation score is a macro-F1 from {source}. The other scores come from the "
            "test texts."
        )
        if winner.entry.chosen:
            notes.append(
                f"“{winner.name}, retrained” is the winner after it also learnt from the "
                "validation texts. The summary gives its scores."
            )
        if (seeds := max(len(entry.runs) for entry in entries)) > 1:
            notes.append(f"A method's scores are the mean of {seeds} runs with different seeds.")
        if rising := [each.name for each in winner.rivals if each.still_rising]:
            notes.append(f"Still improving when training stopped: {', '.join(rising)}.")
        notes += [
            f"{entry.name} did not finish. {entry.absent[0]}" for entry in entries if entry.absent
        ]
        return list(filter(None, notes))

    def table(self) -> ResultTable:
        """Every method in plain words. Its records are those of `leaderboard.csv`."""
        header = ["Method", "Validation score", "Right", "Macro-F1", "Likely macro-F1"]
        table = ResultTable("The methods compared", [*header, *leaderboard.COSTS.values()])
        data, entries = self.winner.data, self.results.ranked(self.dataset)
        for entry in entries:
            table.add("", *self._row(entry))
            table.records += leaderboard.records_of(
                data, entry, with_costs=True, more_metrics=[HEADLINE]
            )
        majority = (score_text(each, data.majority_scores[each]) for each in ("accuracy", HEADLINE))
        table.add("", MAJORITY, "", *majority)
        table.notes = self._notes(entries)
        return table

    def page(self) -> str:
        """The HTML of `report.html`."""
        return render(
            "comparison.html",
            title=f"A model for {self.results.outline['title']}",
            brief=self.brief,
            analysis=self.winner.analysis,
            change=self.change,
            methods=self.table(),
            encoders=self.winner.run.record.get("encoders") or {},
        )
