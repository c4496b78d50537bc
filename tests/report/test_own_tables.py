"""A new entry in the shipped tables, metrics as columns, and corrected claims."""

import pytest

from labelspace.errors import InputError
from labelspace.evaluation.intervals import holm
from labelspace.evaluation.metrics import METRICS, Metric
from labelspace.evaluation.outcome import mean_of
from labelspace.report import build
from labelspace.report.curves import curve
from labelspace.report.definitions import Curve

CLASSES = [(name,) for name in "abc"]


def titles(table):
    return {group: [row[0].text for row in rows] for group, rows in table.groups.items()}


def test_an_entry_that_no_table_names_is_added_unless_it_is_left_out(simulated):
    skills = {"cnn": 0.5, "mine": 0.9, "rule": 0.7}
    left_out = {"tables": {"hcl-table3": {"without": ["rule"]}}}
    results = simulated(CLASSES, skills, 200, seeds=1, definitions=left_out)
    assert titles(build.table(results, "lscl-table1"))["Added"] == ["cnn", "mine", "rule"]
    assert titles(build.table(results, "hcl-table3")) == {
        "Flat models": ["CNN"],
        "Added": ["mine"],
    }
    assert build.table(results, "public").header[-4:-1] == ["cnn", "mine", "rule"]


def test_every_metric_can_be_a_column(simulated):
    mine = {"kind": "scores", "title": "Mine", "groups": {}, "metrics": list(METRICS)}
    skills = {"good": 1.0, "bad": 0.3}
    results = simulated(CLASSES, skills, 200, seeds=1, definitions={"tables": {"mine": mine}})
    table = build.table(results, "mine")
    good = {row["metric"]: row["mean"] for row in table.records if row["method"] == "good"}
    assert 0.2 < good.pop("ece") < 0.4  # The simulated confidences lie between 0.4 and 1.
    for_other_data = ["recall_evenness", "deep_less_top_f1", "correlation"]
    assert [good.pop(name) for name in for_other_data] == [None] * 3
    assert good.pop("orphan_rate") == 0
    assert good == pytest.approx(dict.fromkeys(good, 1) | {"p_at_3": 1 / 3, "p_at_5": 1 / 5})
    assert "| n/a |" in table.markdown() and "keep_scores" in table.markdown()
    errors = [row[table.header.index("set Calibration error")] for row in table.groups[""]]
    assert min(errors, key=lambda cell: float(cell.text)).bold


def test_a_star_marks_what_differs_from_the_best_on_valid(simulated):
    results = simulated(CLASSES, {"cnn": 0.3, "rnn": 0.8, "rcnn": 0.8}, 600, seeds=1)
    table = build.table(results, "hcl-table3")
    assert [row[1].text.endswith("*") for row in table.groups["Flat models"]] == [
        True,
        False,
        False,
    ]
    best = max(results.entries("set"), key=lambda entry: entry.valid_score()).name
    assert f"({best} on set)" in table.markdown()


def verdicts(simulated, claims, under="."):
    definitions = {"claims": {f"c{n}": claim for n, claim in enumerate(claims)}}
    skills = {"a": 0.8, "b": 0.8, "weak": 0.5}
    results = simulated(CLASSES, skills, 3000, seeds=1, definitions=definitions, under=under)
    return build.table(results, "claims").records


def test_a_claim_to_match_is_judged_against_its_margin(simulated):
    rows = verdicts(
        simulated,
        [
            {"entry": "a", "matches": "b", "within": 0.1, "metric": "accuracy"},
            {"entry": "a", "matches": "b", "within": 0.001},
            {"entry": "weak", "matches": "b", "within": 0.05, "metric": "tail_f1"},
            {"entry": "a", "beats": "b"},
        ],
    )
    assert [row["verdict"] for row in rows] == ["holds", "within noise", "reversed", "within noise"]
    assert rows[0]["claim"] == "a is at most 10 points below b"
    assert [row["corrected_p_value"] for row in rows] == holm([row["p_value"] for row in rows])


def test_a_narrow_win_does_not_survive_many_comparisons(simulated):
    (plain,) = verdicts(simulated, [{"entry": "a", "beats": "b"}])
    narrow = {"entry": "a", "matches": "b", "within": 0.002 - plain["low"]}
    assert verdicts(simulated, [narrow], "one")[0]["verdict"] == "holds"
    many = verdicts(simulated, [narrow, *[{"entry": "a", "beats": "b"}] * 9], "many")
    assert many[0]["verdict"] == "within noise"


def test_a_metric_of_the_scores_works_in_claims_and_curves(simulated):
    claims = {
        "ranks": {"entry": "good", "beats": "bad", "metrics": ["p_at_1", "average_precision"]},
        "is-calibrated": {"entry": "good", "beats": "bad", "metric": "ece"},
    }
    skills = {"good": 0.7, "bad": 0.0}
    results = simulated(CLASSES, skills, 900, seeds=1, definitions={"claims": claims})
    rows = build.table(results, "claims").records
    assert [(row["mean"] > 0, row["verdict"]) for row in rows] == [
        (True, "holds"),
        (True, "holds"),
        (False, "holds"),
    ]
    entry, axes = results.entry("set", "good"), Curve(points={"set": 1}, axis="x", metric="p_at_1")
    (line,) = curve(axes, [[entry]], ["good"]).axes[0].lines
    assert line.get_ydata() == pytest.approx(entry.values("p_at_1"))


def test_a_new_metric_is_one_entry_of_the_registry(simulated, monkeypatch):
    misses = Metric("Misses", lambda outcome: mean_of(~outcome.is_right), lower_is_better=True)
    monkeypatch.setitem(METRICS, "misses", misses)
    definitions = {
        "tables": {"mine": {"kind": "scores", "title": "", "groups": {}, "metrics": ["misses"]}},
        "claims": {"mine": {"entry": "good", "beats": "bad", "metric": "misses"}},
    }
    results = simulated(CLASSES, {"good": 1, "bad": 0}, 200, seeds=1, definitions=definitions)
    assert results.entry("set", "good").best_run.metrics["test"]["misses"] == 0
    assert "| good | **0.000** |" in build.table(results, "mine").markdown()
    assert build.table(results, "claims").records[0]["verdict"] == "holds"


@pytest.mark.parametrize("metric", ["f1:typo", "recall:typo"])
def test_an_unknown_label_is_refused(simulated, metric):
    mine = {"kind": "scores", "title": "Mine", "groups": {}, "metrics": [metric]}
    results = simulated(CLASSES, {"one": 1}, 60, seeds=1, definitions={"tables": {"mine": mine}})
    with pytest.raises(InputError, match="names a label that the data set lacks"):
        build.table(results, "mine")


def test_the_mark_says_on_which_side_a_score_differs(simulated):
    results = simulated(CLASSES, {"cnn": 0.3, "rnn": 0.6, "rcnn": 0.9}, 600, seeds=1)
    results.entry("set", "rnn").runs[0].record["cross_validated"] = {"macro_f1": 1.0}
    rows = build.table(results, "hcl-table3").groups["Flat models"]
    assert [row[1].text.lstrip("0123456789.") for row in rows] == ["*", "", "↑"]


def test_a_row_that_was_not_run_shows_its_published_score(simulated):
    results = simulated(CLASSES, {"cnn": 0.9}, 60, seeds=1, published_as="wos")
    table = build.table(results, "hcl-table3")
    assert "| HCL-MTC | not run (86.05) | not run (80.63) | 0 |" in table.markdown()
    assert "set,hcl-mtc,micro_f1,,,0,0.8605," in table.csv()
