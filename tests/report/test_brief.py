"""What the pages, the terminal and a notebook say, in words that need no machine learning."""

import re
from collections import Counter

import numpy as np
import pytest
from answered import answered, drift, evaluation, four_scores, got_worse
from scipy import sparse

from labelspace.evaluation.abstention import HeldOut, Route, routing
from labelspace.files import read_json, write_json
from labelspace.report import drift_page, evaluation_page
from labelspace.report.analysis import Analysis
from labelspace.report.comparison_page import Comparison
from labelspace.report.mistakes import choose_mistakes
from labelspace.report.weak_labels import WeakLabels
from labelspace.report.winner import diagnostics_of

PLAIN = {("a", "a"): 60, ("b", "b"): 55, ("b", "a"): 9}


def said(brief):
    return " ".join(brief.text().split())


def test_the_first_line_counts_texts_and_so_does_each_level():
    assert "Right on 115 of 124 texts (93%, likely 87 to 97%)." in said(
        Analysis(answered(PLAIN)).brief()
    )
    tree = {("A > a", "A > a"): 70, ("A > b", "A > a"): 20, ("B > c", "A > a"): 10}
    text = said(Analysis(answered(tree)).brief())
    assert "Level 1 (the broadest): right on 90 of 100 texts" in text
    assert "Level 2 (the finest): right on 70 of 100 texts" in text


def test_a_perfect_score_keeps_its_doubt_and_a_nearly_perfect_one_is_not_rounded_up():
    perfect = answered({("a", "a"): 8, ("b", "b"): 8})
    assert str(perfect.right) == "16 of 16 texts (100%, likely 79 to 100%)"
    assert answered({("a", "a"): 4999, ("b", "a"): 1}).right.percent == "99.98%"


def test_several_labels_are_also_counted_one_by_one():
    found = answered({("a+b", "a+b"): 10, ("a+b", "a"): 6, ("a", "a+c"): 4}, multi=True)
    text = said(Analysis(found).brief())
    assert "Right on 10 of 20" in text and "finds 30 of 36" in text and "30 of the 34" in text
    (weak,) = WeakLabels(found).weakest
    assert weak.scores.name == "b" and weak.missed.alone == 6


@pytest.mark.parametrize(
    ("answers", "right", "title"),
    [
        (900, 870, "Good for answering most texts"),
        (400, 390, "Good for answering some texts"),
        (50, 50, "Good for suggestions that a person checks"),
        (900, 700, "Automatic answers miss their promise"),
    ],
)
def test_what_it_is_good_for_follows_from_what_precision_gives(answers, right, title):
    found = answered(PLAIN)
    found.routes = [Route(0.95, 1000, answers, answers, right, [], None)]
    assert Analysis(found).brief().findings[0].title == title


def test_a_weak_label_counts_the_texts_that_land_in_it_and_names_every_tie():
    counts = {("sink", "sink"): 10} | {(name, name): 40 for name in "abc"}
    counts |= {(name, "sink"): 4 for name in "abc"} | {("rare", "a"): 1}
    found = answered(counts, unused=["untested"])
    weak = WeakLabels(found)
    sink = weak.weakest[0]
    assert (sink.scores.name, sink.missed.texts, sink.spurious.texts) == ("sink", 0, 12)
    assert [found.outcome.tree.names[each.true] for each in sink.spurious.named] == list("abc")
    assert [each.name for each in weak.too_few] == ["rare", "untested"] and not weak.never_given
    assert weak.too_few[1].f1 is None and all(each.advice for each in weak.weakest)


def test_no_confusion_is_picked_from_a_tie_that_is_too_long_to_show():
    counts = {("weak", str(n)): 1 for n in range(9)} | {("weak", "often"): 3}
    (weak,) = WeakLabels(answered(counts)).weakest
    assert [each.texts for each in weak.missed.named] == [3] and weak.missed.unnamed == 9


def test_where_mistakes_must_be_cut_the_weak_labels_keep_all_and_no_label_loses_all():
    counts = {("big", "other"): 500, ("weak", "other"): 30}
    found = answered(counts | {(str(n), "other"): 2 for n in range(20)})
    index = found.outcome.tree.index
    kept = Counter(each.true[0] for each in choose_mistakes(found, [index["weak"]], limit=60))
    assert kept.total() == 60 and kept[index["weak"]] == 30 and len(kept) == 22


def test_an_evaluation_opens_with_its_verdict_and_says_which_model_data_and_date(capsys):
    found = answered({("a", "a"): 70, ("b", "a"): 24, ("new\x1b[2J", "a"): 6})
    result = got_worse(found, "b") | {"unknown_labels": {"new\x1b[2J": 6}, "rows": 130}
    evaluation_page.show(result | {"seen_rows": 30}, found)
    text = " ".join(capsys.readouterr().out.split())
    assert text.startswith(
        "Model: m (version 2, ce, trained on jan.csv on 2026-01-31) Data: march.csv, 130 texts "
        "Date: 2026-04-01 Worse than its original test. It is right on 70.0% of the texts, "
        "against 95.0%."
    )
    for expected in (
        "1 label fell",
        "-25.0 points",
        "wrong on their 6 texts",
        "out 30 of the 130",
    ):
        assert expected in text
    assert "\x1b[2J" not in text


def test_unknown_labels_do_not_crowd_out_the_weak_ones():
    counts = {(f"new {n}", "a"): 9 for n in range(8)} | PLAIN
    weak = WeakLabels(answered(counts), unknown=[f"new {n}" for n in range(8)])
    assert [each.scores.name for each in weak.weakest] == ["a", "b"] and len(weak.unknown) == 8


def test_scores_on_texts_that_the_model_has_seen_recommend_nothing():
    found = answered(PLAIN)
    brief = evaluation_page.brief(evaluation(found, seen_rows=124, learnt_rows=100), found)
    assert [each.title for each in brief.verdicts] == ["These scores flatter"]
    assert not brief.findings


@pytest.mark.parametrize("drifted", [True, False, None])
def test_a_notebook_gets_the_terminals_findings_as_text(drifted):
    unknown = dict.fromkeys(["usual_accuracy", "unfamiliar_share"] if drifted is None else [])
    result = drift("<b>", drifted=drifted, **unknown)
    brief = drift_page.brief(result)
    assert "<b>" not in brief.html() + drift_page.page(result) and "&lt;b&gt;" in brief.html()
    for finding in (*brief.verdicts, *brief.findings):
        assert finding.title in brief.html() and finding.title in said(brief)


def store_held_out(run, true, answers):
    tree = run.data.tree
    gold, labels = (sparse.csr_array(np.eye(len(tree), dtype=bool)[n]) for n in (true, answers))
    held_out = HeldOut.of(labels.toarray() * 0.9, labels, gold)
    (run.folder / "model").mkdir()
    write_json(run.folder / "model/summary.json", {"held_out": held_out})
    return held_out


def test_routing_is_that_of_predict_and_weak_labels_use_cross_validation(simulated):
    results = simulated([("a",), ("b",), ("c",)], {"one": 1.0}, 300, seeds=1)
    (run,), sizes = results.entry("set", "one").runs, results.dataset("set").facts["sizes"]
    true = np.arange(sizes["train"] + sizes["valid"]) % 3
    held_out = store_held_out(run, true, np.where(np.arange(len(true)) < 30, 0, true))
    found = diagnostics_of(run)
    scores = run.outcome_for("ece").scores
    test = HeldOut.of(scores, run.outcome.predicted, run.outcome.gold)
    assert found.routes == routing(run.data.tree, held_out, test) and found.routes[0].answered
    analysis = Analysis(found)
    assert found.right.value == 1 and analysis.weak.weakest[0].spurious.texts == 20
    assert len(analysis.mistakes) == 20 and all("alert" in m.text for m in analysis.mistakes)


def test_a_comparison_uses_no_internal_word_and_its_margin_follows_from_its_table(simulated):
    results = simulated([(name,) for name in "abcd"], {"one": 0.6, "two": 0.8, "final": 0.85})
    for record in results.root.glob("runs/set/final/*/run.json"):
        write_json(record, read_json(record) | {"chosen": "two"})
    previous = {
        "model": {"version": 1},
        "verdict": "level",
        "rows": 360,
        "seen_rows": 0,
        "scores": four_scores(0.89),
        "own_scores": four_scores(0.9),
        "test": four_scores(0.7),
        "intervals": four_scores((-0.02, 0.04)),
        "labels": [],
    }
    comparison = Comparison(results, "set", previous=previous, version=2)
    table, page = comparison.table(), comparison.page()
    rows = {row[0].text: [cell.text for cell in row] for row in table.groups[""]}
    assert list(rows) == ["two, retrained", "two", "one", "always the most common answer"]
    best, second = (float(rows[name][3]) for name in ("two", "one"))
    assert all(
        x in table.notes[0] for x in (f"{best:.3f}", f"{second:.3f}", f"{best - second:+.3f}")
    )
    text = said(comparison.brief)
    assert "Level with the previous model (version 1)" in text and "70.0% in its own" in text
    assert "every row" in text and "random seeds" in text
    shown = re.sub(r"(?s)<(script|style).*?</\1>|<.*?>", " ", page)
    assert not re.findall(
        r"\b(?:final|valid|null|None|nan|noise)\b", shown + text + table.markdown()
    )
    assert {each["method"] for each in table.records} == {"final", "two", "one"}


def test_a_winner_that_guesses_is_not_recommended(simulated):
    brief = Comparison(simulated([("a",)] * 9 + [("b",)], {"one": 0.0}, 400, 1), "set").brief
    assert brief.verdicts[0].title == "Not yet shown to be useful" and not brief.findings
