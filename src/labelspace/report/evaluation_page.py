"""The report of `labelspace evaluate`, and its summary on the terminal.

Each function takes the content of `evaluate --json`, and the diagnostics of the rows that the model
has not seen, or of all rows if it has seen them all.
"""

from collections.abc import Iterator, Mapping
from typing import Any

from labelspace.evaluation import intervals
from labelspace.evaluation.metrics import HEADLINE
from labelspace.report import terminal
from labelspace.report.analysis import Analysis
from labelspace.report.brief import Brief, Finding
from labelspace.report.changes import Change
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.rendering import render
from labelspace.report.wording import counted, listed, macro_f1_sentence, model_name

Result = Mapping[str, Any]


def _changes(result: Result) -> Iterator[Change]:
    if (against := result["against"]) and against["verdict"]:
        yield Change.against(against["model"]["path"], against)
    if result["change"]:
        basis = "“Before” is the model's score on its own test texts."
        if result["absent_labels"]:
            absent = counted(result["absent_labels"], "label")
            basis += f" It leaves out those of the {absent} that this file lacks."
        basis += " Macro-F1 is over the labels that have texts in both."
        yield Change(
            "its original test",
            result["verdict"],
            result["test_now"],
            result["unseen"],
            result["change_intervals"] or {},
            result["label_changes"],
            basis,
            paired=False,
        )


def _notes(result: Result) -> Iterator[str]:
    if 0 < (seen := result["seen_rows"] or 0) < result["rows"]:
        yield (
            f"The scores leave out {seen:,} of the {counted(result['rows'], 'text')}, which were "
            "already used to train or test the model."
        )
    elif seen and not result["learnt_rows"]:
        yield "These are the model's own test texts, so they show no change over time."
    if result["split"]:
        yield f"Only the test rows were scored, and not the other {result['other_rows']:,}."
    if result["depth"]:
        yield f"The file's labels stop at level {result['depth']}, so answers are scored there."
    if skipped := result["skipped"]:
        yield f"{counted(skipped, 'row')} had no text or no label."
    yield from result["notes"]


def _brief(result: Result, analysis: Analysis) -> Brief:
    brief, against = analysis.brief(), result["against"]
    verdicts = [change.finding() for change in _changes(result)]
    if against and not against["verdict"]:
        title = f"Not compared with {against['model']['path']}"
        verdicts.insert(0, Finding(title, against["reason"], "warning"))
    if result["seen_rows"] == result["rows"] and (learnt := result["learnt_rows"]):
        text = (
            f"The model learnt from {learnt:,} of these {counted(result['rows'], 'text')}, so the "
            "scores say little about new ones. Evaluate it on texts that it has not seen."
        )
        verdicts, brief.findings = [*verdicts, Finding("These scores flatter", text, "warning")], []
    if unknown := result["unknown_labels"]:
        names = sorted(unknown, key=lambda name: -unknown[name])
        text = (
            f"The model has never learnt {listed(names)}, so it is wrong on their "
            f"{counted(sum(unknown.values()), 'text')}. Add them to the data, and train again."
        )
        finding = Finding(f"{counted(len(names), 'label')} that it does not know", text, "warning")
        brief.findings = [finding, *brief.findings]
    macro_f1 = intervals.estimate(HEADLINE, analysis.diagnostics.outcome)
    brief.verdicts, brief.notes = verdicts, list(_notes(result))
    brief.context = [*brief.context, macro_f1_sentence(macro_f1)]
    brief.facts = {
        "Model": model_name(result["model"]),
        **({"Other model": model_name(against["model"])} if against else {}),
        "Data": f"{result['file']}, {counted(result['rows'], 'text')}",
        "Date": result["date"],
    }
    return brief


def brief(result: Result, diagnostics: Diagnostics) -> Brief:
    """The verdict, the scores and what they are good for."""
    return _brief(result, Analysis(diagnostics, unknown=result["unknown_labels"]))


def show(result: Result, diagnostics: Diagnostics) -> None:
    """Print the brief, and a table for each comparison."""
    print(brief(result, diagnostics).text())
    for table in (change.table() for change in _changes(result)):
        print(terminal.printable(f"\n{table.title}:"))
        terminal.show(table)


def page(result: Result, diagnostics: Diagnostics) -> str:
    """The HTML of `report.html`."""
    analysis = Analysis(diagnostics, unknown=result["unknown_labels"])
    return render(
        "evaluation.html",
        title=f"How the model does on {result['file']}",
        brief=_brief(result, analysis),
        analysis=analysis,
        changes=list(_changes(result)),
    )
