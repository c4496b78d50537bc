"""The report of `labelspace drift`. Each function takes the content of `drift --json`."""

from collections.abc import Iterator, Mapping
from typing import Any

from labelspace.report.brief import Brief, Finding, Tone
from labelspace.report.rendering import render
from labelspace.report.wording import counted, listed, percent

Result = Mapping[str, Any]
VERDICTS: dict[bool | None, tuple[str, Tone]] = {
    True: ("The texts have changed", "bad"),
    False: ("The texts are much as usual", "good"),
    None: ("Too little is known to tell", "warning"),
}


def _findings(result: Result) -> Iterator[Finding]:
    usual = result["usual_accuracy"]
    yield Finding(
        f"Probably right on {percent(result['estimated_accuracy'])} of the texts",
        ("" if usual is None else f"The usual share is {percent(usual)}. ")
        + "The texts have no labels, so this is an estimate. New topics can make it too high.",
    )
    if (unfamiliar := result["unfamiliar_share"]) is not None:
        yield Finding(
            f"{percent(unfamiliar)} of the texts are unfamiliar",
            "They are unlike any that the model learnt from. The usual share is "
            f"{percent(result['usual_unfamiliar_share'])}.",
        )
    if topics := result["new_topics"]:
        words = topics[0]["key_words"]
        about = f", with the key words {listed(words)}" if words else ""
        which = "The largest" if len(topics) > 1 else "It"
        text = f"{which} has {counted(topics[0]['rows'], 'text')}{about}."
        yield Finding(counted(len(topics), "possible new topic"), text, "warning")
    if moved := [each for each in result["label_shares"] if each["moved"]]:
        first = moved[0]
        yield Finding(
            f"{counted(len(moved), 'label')} changed in share",
            f"The largest move is that of “{first['label']}”, from "
            f"{percent(first['usual_share'], 1)} to {percent(first['share'], 1)} of the texts.",
            "warning",
        )


def brief(result: Result) -> Brief:
    """The verdict, and what it rests on."""
    title, tone = VERDICTS[result["drifted"]]
    if tone == "good" and result["new_topics"]:
        tone = "plain"
    empty = result["empty_rows"]
    return Brief(
        verdicts=[Finding(title, result["verdict"].replace("`", ""), tone)],
        findings=list(_findings(result)),
        facts={
            "Model": result["model"],
            "Data": f"{result['data']}, {counted(result['rows'], 'text')}",
            "Date": result["date"],
        },
        notes=[
            *([f"This leaves out {counted(empty, 'row')} with no text."] if empty else []),
            *result["notes"],
        ],
    )


def page(result: Result) -> str:
    """The HTML of `report.html`."""
    title = f"Does the model still fit {result['data']}?"
    return render("drift.html", title=title, brief=brief(result), drift=result)
