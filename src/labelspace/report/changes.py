"""Better, worse or level: a model against another model, or against its own test scores."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from labelspace.evaluation.metrics import HEADLINE
from labelspace.report.brief import Finding, Tone
from labelspace.report.table import ResultTable
from labelspace.report.wording import counted, listed

TITLES = {"accuracy": "Right (accuracy)", HEADLINE: "Macro-F1"}
VERDICTS: dict[str | None, tuple[str, Tone]] = {
    "better": ("Better than", "good"),
    "worse": ("Worse than", "bad"),
    "level": ("Level with", "plain"),
    None: ("Compared with", "plain"),
}


def score_text(metric: str, value: float) -> str:
    """Accuracy in percent, and any other score from 0 to 1."""
    return f"{value:.1%}" if metric == "accuracy" else f"{value:.3f}"


def _change_text(metric: str, *values: float) -> str:
    if metric == "accuracy":
        return " to ".join(f"{100 * value:+z.1f}" for value in values) + " points"
    return " to ".join(f"{value:+z.3f}" for value in values)


@dataclass
class Change:
    """Two sets of scores, with the verdict on their difference.

    Attributes:
        other: What the model is compared with, as it follows "Better than".
        verdict: `better`, `worse` or `level`, or None if chance cannot be told from change.
        before: The other scores, by metric.
        after: The model's own.
        intervals: The ends of the 95% interval of each difference, where they are known.
        labels: Each label's F1, with the worst fall first, or None if that is not known. Each has
            `label`, `before`, `after`, `texts`, and whether it `moved` by more than chance.
        basis: A sentence on the texts that were compared.
        paired: Whether both sets of scores are of the same texts.
    """

    other: str
    verdict: str | None
    before: Mapping[str, float]
    after: Mapping[str, float]
    intervals: Mapping[str, Sequence[float]]
    labels: Sequence[Mapping[str, Any]] | None
    basis: str
    paired: bool = True

    @classmethod
    def against(cls, other: str, found: Mapping[str, Any]) -> Self:
        """Take them from the `against` of an evaluation."""
        basis = f"Both answered the same {counted(found['rows'], 'text')}."
        if seen := found["seen_rows"]:
            basis += f" That leaves out {counted(seen, 'text')} that one of them had learnt from."
        before, after, labels = found["scores"], found["own_scores"], found["labels"]
        return cls(other, found["verdict"], before, after, found["intervals"], labels, basis)

    @property
    def sides(self) -> tuple[str, str]:
        """The titles of the columns for `before` and `after`."""
        return ("Other model", "This model") if self.paired else ("Before", "Now")

    @property
    def moved(self) -> list[Mapping[str, Any]]:
        """The labels whose F1 moved by more than chance."""
        return [each for each in self.labels or () if each["moved"]]

    def _difference(self, metric: str) -> str:
        """The difference of the scores as they are shown, so that a reader can check it."""
        return _change_text(metric, round(self.after[metric], 3) - round(self.before[metric], 3))

    def _moved_sentence(self) -> str:
        if self.labels is None:
            return ""
        ways = {
            "fell": [each["label"] for each in self.moved if each["after"] < each["before"]],
            "rose": [each["label"] for each in self.moved if each["after"] > each["before"]],
        }
        sentences = [
            f"{counted(len(names), 'label')} {way} by more than chance: {listed(names, 3)}."
            for way, names in ways.items()
            if names
        ]
        return " ".join(sentences) or "No single label has moved far enough to rule out chance."

    def finding(self) -> Finding:
        """The verdict, with the scores that gave it."""
        words, tone = VERDICTS[self.verdict]
        after, before = (score_text("accuracy", s["accuracy"]) for s in (self.after, self.before))
        sentences = [f"It is right on {after} of the texts, against {before}."]
        if HEADLINE in self.before:
            after, before = (score_text(HEADLINE, s[HEADLINE]) for s in (self.after, self.before))
            subject = "Its" if self.paired else "On the labels that both have, its"
            sentences.append(f"{subject} macro-F1 is {after}, against {before}.")
        if self.verdict == "level":
            sentences.append("That difference may be chance.")
        if self.verdict is None:
            sentences.append("The model stores too little to tell whether that is chance.")
        sentences.append(self._moved_sentence())
        return Finding(f"{words} {self.other}", " ".join(filter(None, sentences)), tone)

    def table(self) -> ResultTable:
        """Each score before and now, with the change."""
        header = ["Measure", *self.sides, "Change", "Likely change"]
        table = ResultTable(f"Compared with {self.other}", header[: 5 if self.intervals else 4])
        for metric, title in TITLES.items():
            if metric in self.before:
                scores = [score_text(metric, each[metric]) for each in (self.before, self.after)]
                ends = [_change_text(metric, *self.intervals[metric])] if self.intervals else []
                table.add("", title, *scores, self._difference(metric), *ends)
        table.notes = [self.basis]
        return table
