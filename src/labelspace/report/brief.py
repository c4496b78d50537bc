"""What a reader must know first. It opens a page, and is the summary in a terminal or notebook."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from labelspace.report import terminal
from labelspace.report.rendering import render
from labelspace.report.wording import Share

Tone = Literal["good", "plain", "warning", "bad"]
MAX_WIDTH = 100


class Finding(NamedTuple):
    """A conclusion in a few words, and the sentences that support it."""

    title: str
    text: str
    tone: Tone = "plain"


@dataclass
class Brief:
    """The first screen of a page.

    Attributes:
        verdicts: What comes before the scores, such as better, worse or level.
        right: How many texts the model gets wholly right, if labels were given.
        levels: The same down to each level of a tree, by the level's title.
        context: Sentences that put that score in proportion.
        findings: What the model is good for, and what to watch.
        facts: Which model, data and date, by their titles.
        notes: What the scores rest on, and what they leave out.
    """

    verdicts: Sequence[Finding] = ()
    right: Share | None = None
    levels: Mapping[str, Share] = field(default_factory=dict)
    context: Sequence[str] = ()
    findings: Sequence[Finding] = ()
    facts: Mapping[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def text(self) -> str:
        """The brief as paragraphs that fit the terminal."""
        scores = [f"Right on {self.right}."] if self.right else []
        scores += [f"{title}: right on {share}." for title, share in self.levels.items()]
        paragraphs = [
            [f"{title}: {value}" for title, value in self.facts.items()],
            *([f"{each.title}. {each.text}"] for each in self.verdicts),
            [*scores, " ".join(self.context)],
            *([f"{each.title}. {each.text}"] for each in self.findings),
            [" ".join(self.notes)],
        ]
        width = min(terminal.width(), MAX_WIDTH)
        wrapper = textwrap.TextWrapper(width, break_long_words=False, break_on_hyphens=False)
        blocks = ("\n".join(wrapper.fill(line) for line in lines if line) for lines in paragraphs)
        return terminal.printable("\n\n".join(filter(None, blocks)))

    def html(self) -> str:
        """The brief as a piece of HTML for a notebook, which has no script and no style sheet."""
        return render("notebook.html", brief=self)
