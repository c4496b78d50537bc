"""What every page says of a model's answers: how good they are, for what, and where they fail."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from labelspace.evaluation.abstention import Route
from labelspace.evaluation.counts import Counts
from labelspace.evaluation.intervals import estimate
from labelspace.evaluation.metrics import HEADLINE
from labelspace.report.brief import Brief, Finding, Tone
from labelspace.report.diagnostics import (
    MIN_TEXTS_TO_JUDGE,
    Confusion,
    Diagnostics,
    LabelScores,
    most_frequent,
)
from labelspace.report.mistakes import MAX_MISTAKES, Mistake, choose_mistakes
from labelspace.report.rendering import data_url
from labelspace.report.results import EntryResults
from labelspace.report.table import ResultTable
from labelspace.report.weak_labels import WeakLabels
from labelspace.report.wording import Share, counted, listed, percent

METRICS = {
    "accuracy": "Accuracy",
    HEADLINE: "Macro-F1 of the most specific labels that have texts",
    "macro_f1": "Macro-F1 of all labels, as papers give it",
    "micro_f1": "Micro-F1",
}
TREE_METRICS = {"hierarchical_f1": "Hierarchical F1"}
MAX_CONFUSIONS = 10
USUAL_PRECISION = 0.95
MOST, SOME = 0.7, 0.2
"""The shares of texts, answered in full, that count as most of them and as a useful part."""
WEAK_F1 = 0.8
"""A label below this is named on the first screen."""


class Routing(NamedTuple):
    """What one precision gives, with the share of its answers that are right, if it gives any."""

    route: Route
    right: Share | None

    @property
    def is_broken(self) -> bool:
        """Whether fewer answers are right than were asked for, by more than chance."""
        return self.right is not None and self.right.high < self.route.precision


def _worst_sentence(label: LabelScores) -> str:
    missed, spurious = label.texts - label.hits, label.answers - label.hits
    how_many = f"{missed:,}" if label.hits else "all"
    faults = [
        f"misses {how_many} of its {counted(label.texts, 'text')}" if missed else "",
        f"wrongly gives it to {counted(spurious, 'text')}" if spurious else "",
    ]
    return f"The weakest is “{label.name}”: the model {', and '.join(filter(None, faults))}."


@dataclass
class Analysis:
    """The parts of a page that are about one model on one set of texts.

    Attributes:
        diagnostics: Its answers.
        entries: The entries whose learning curves are drawn.
        max_mistakes: How many wrong answers are quoted.
        unknown: The labels that the model does not have.
    """

    diagnostics: Diagnostics
    entries: Sequence[EntryResults] = ()
    max_mistakes: int = MAX_MISTAKES
    unknown: Collection[str] = ()

    @cached_property
    def routings(self) -> list[Routing]:
        return [
            Routing(r, Share.of(np.arange(r.answered) < r.right) if r.answered else None)
            for r in self.diagnostics.routes
        ]

    @cached_property
    def weak(self) -> WeakLabels:
        return WeakLabels(self.diagnostics.widest, self.unknown)

    @property
    def confusions(self) -> list[Confusion]:
        """The most frequent confusions, of those that happened more than once."""
        return [
            c
            for c in most_frequent(self.diagnostics.widest.confusions, MAX_CONFUSIONS)
            if c.texts > 1
        ]

    @cached_property
    def mistakes(self) -> list[Mistake]:
        labels = [each.scores.node for each in self.weak.weakest]
        causes = [c for w in self.weak.weakest for c in (*w.missed.named, *w.spurious.named)]
        confusions = [*self.confusions, *causes]
        return choose_mistakes(self.diagnostics.widest, labels, confusions, self.max_mistakes)

    @cached_property
    def mistakes_by_label(self) -> dict[int, int]:
        """How often each node is missed or wrongly given, if ever, in the order of their names."""
        found = self.diagnostics.widest
        counts, names = found.missed.sum(0) + found.spurious.sum(0), found.outcome.tree.names
        nodes = sorted(np.flatnonzero(counts).tolist(), key=lambda node: names[node].casefold())
        return {node: int(counts[node]) for node in nodes}

    def metrics_table(self) -> ResultTable:
        """The usual metrics with their intervals, by the names that they have in the files."""
        table = ResultTable("Metrics", ["Metric", "Name in the files", "Score", "95% interval"])
        table.title_columns, outcome = 2, self.diagnostics.outcome
        for name, title in (METRICS | (TREE_METRICS if outcome.tree.depth > 1 else {})).items():
            if found := estimate(name, outcome):
                ends = f"{found.low:.3f} to {found.high:.3f}"
                table.add("", title, name, f"{found.value:.3f}", ends)
        return table

    @cached_property
    def charts(self) -> dict[tuple[str, str], str]:
        """Each chart's address, by its title and its explanation."""
        from labelspace.report.charts import charts  # A brief needs no matplotlib.

        drawn = charts(self.diagnostics, self.entries)
        return {(title, text): data_url("svg+xml", svg) for title, text, svg in drawn}

    def brief(self) -> Brief:
        """The scores and what they are good for. A page adds its verdict and its facts."""
        findings = [self._use(), self._weak_spots()]
        return Brief(
            right=self.diagnostics.right,
            levels=self._levels(),
            context=self._several_labels(),
            findings=list(filter(None, findings)),
        )

    def _levels(self) -> dict[str, Share]:
        outcome = self.diagnostics.outcome
        depth, levels = outcome.tree.depth, {}
        for level in range(1, depth + 1) if depth > 1 else ():
            title = {1: " (the broadest)", depth: " (the finest)"}.get(level, "")
            right = outcome.to_depth(level).is_right
            levels[f"Level {level}{title}"] = Share.of(right, outcome.groups)
        return levels

    def _several_labels(self) -> list[str]:
        specific = self.diagnostics.outcome.specific
        counts = Counts.of(specific.gold, specific.predicted).pooled
        if not specific.tree.multi:
            return []
        return [
            "A text can have several labels, and counts as right only if its whole set is right.",
            f"Label by label, the model finds {counts.hits:,} of {counts.support:,} "
            f"({percent(counts.recall)}), and {counts.hits:,} of the {counts.predicted:,} that it "
            f"gives are right ({percent(counts.precision)}).",
        ]

    @property
    def in_part(self) -> str:
        """How an answer that is not whole is described."""
        multi = self.diagnostics.outcome.tree.multi
        return "with only some labels" if multi else "with only a broader label"

    def _unaided(self) -> str:
        right = self.diagnostics.right
        if right.value > 0.99:
            return f"If it answers every text, likely under {percent(1 - right.low)} are wrong."
        return f"If it answers every text, about {100 * (1 - right.value):.0f} in 100 are wrong."

    def _routed(self, route: Route) -> str:
        kind = "validation text" if self.diagnostics.confidence is None else "text"
        shortened = route.answered - route.whole
        in_part = f" ({shortened:,} of them {self.in_part})" if shortened else ""
        return (
            f"Asked to be {percent(route.precision)} right, it answers {route.answered:,} of "
            f"{counted(route.texts, kind)}{in_part}, is right on {route.right:,} of those "
            f"({percent(route.right / route.answered, 1)}), and leaves "
            f"{route.texts - route.answered:,} for a person. {self._unaided()}"
        )

    def _use(self) -> Finding:
        """What the model is good for, judged by what `--precision` gives."""
        if not self.routings:
            caveat = "How it does when it answers only where it is sure could not be checked here."
            return Finding("What to expect", f"{self._unaided()} {caveat}")
        if broken := [each.route for each in self.routings if each.is_broken]:
            tone: Tone = "bad" if broken[0].precision <= USUAL_PRECISION else "warning"
            return Finding("Automatic answers miss their promise", self._routed(broken[0]), tone)
        usual = [each for each in self.diagnostics.routes if each.precision <= USUAL_PRECISION]
        if most := [each for each in usual if each.whole >= MOST * each.texts]:
            tone = "good" if most[-1].right >= most[-1].precision * most[-1].answered else "plain"
            return Finding("Good for answering most texts", self._routed(most[-1]), tone)
        if some := [each for each in usual if each.answered >= SOME * each.texts]:
            return Finding("Good for answering some texts", self._routed(some[-1]))
        text = (
            f"It cannot yet promise to be {percent(usual[0].precision)} right on a useful share of "
            f"the texts. {self._unaided()}"
        )
        return Finding("Good for suggestions that a person checks", text, "warning")

    def _weak_spots(self) -> Finding | None:
        weak, sentences = self.weak, []
        never, too_few = weak.never_given, weak.too_few
        if low := [each for each in weak.ranked if (each.f1 or 0) < WEAK_F1]:
            sentences.append(_worst_sentence(low[0]))
        if others := [each.name for each in low[1:]]:
            sentences.append(f"It is also weak on {listed(others, 2)}.")
        if never:
            sentences.append(f"It never gives {listed([each.name for each in never], 3)}.")
        if too_few:
            sentences.append(
                f"For {counted(len(too_few), 'label')} there are fewer than {MIN_TEXTS_TO_JUDGE} "
                "texts to check, which is too few to tell."
            )
        if low:
            title = f"Weak on {len(low):,} of {counted(len(weak.judged) + len(too_few), 'label')}"
            return Finding(title, " ".join(sentences), "warning")
        return Finding("Not every label could be checked", sentences[0]) if sentences else None
