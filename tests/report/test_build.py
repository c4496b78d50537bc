import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from labelspace.errors import InputError
from labelspace.markdown import markdown
from labelspace.report import build, class_figures
from labelspace.report.latex import floats, latex
from labelspace.report.mistakes import choose_mistakes
from labelspace.report.winner import diagnostics_of

BINARY = [("positive",), ("negative",)]


def test_the_papers_table_has_its_groups_spread_and_published_figures(simulated):
    results = simulated(BINARY, {"gile": 0.5, "elscl": 0.9, "ce": 0.7}, published_as="amazon")
    table, ours = (
        build.table(results, "lscl-table1"),
        results.entry("set", "elscl").values("macro_f1"),
    )
    assert table.header == ["Model", "Macro-F1", "positive", "negative", "Seeds"]
    groups = ["", "SOTA baselines", "Contrastive baselines", "Proposed", "Added baselines"]
    assert list(table.groups) == groups
    assert "| Class ratios |  | 0.500 | 0.500 |" in table.markdown()
    assert f"| ELSCL | **{ours.mean():.3f} ± {ours.std(ddof=1):.3f} (0.779)** |" in table.markdown()
    assert floats(table, "t").count(r"\textbf") == 3
    rows = pd.read_csv(io.StringIO(table.csv()))
    assert list(rows)[:7] == ["dataset", "method", "metric", "mean", "std", "seeds", "published"]
    assert not rows.duplicated(["method", "metric"]).any()
    row = rows.set_index(["method", "metric"]).loc["elscl", "macro_f1"]
    assert row[["mean", "seeds", "published"]].tolist() == pytest.approx([ours.mean(), 2, 0.779])


def test_the_hierarchical_tables_are_in_percent_and_footnote_the_misprint(simulated):
    results = simulated(
        [("a", "x"), ("a", "y"), ("b", "x")], {"hiagm-la": 1.0}, seeds=1, published_as="wos"
    )
    text = build.table(results, "hcl-table3").markdown()
    assert "**100.00 (64.61)**" in text and "misprint" in text
    assert "| set | 1,200 (46,985) |" in build.table(results, "hcl-table1").markdown()


def test_verdicts_are_computed(simulated):
    results = simulated(
        BINARY, {"elscl": 0.7, "gile": 0.2, "ce": 0.99, "scl": 0.7}, seeds=3, published_as="amazon"
    )
    found = {row["claim"]: row for row in build.table(results, "claims").records}
    assert [
        found[f"LSCL beats {name}"]["verdict"] for name in ("gile", "scl", "plain cross-entropy")
    ] == ["holds", "within noise", "reversed"]
    assert found["LSCL beats gile"]["published"] == pytest.approx(0.073)
    assert found["The majority class loses at most 1 point"]["method"] == "elscl - scl"


def test_the_entry_that_meets_the_controls_is_chosen_on_valid(simulated):
    skills = {"tfidf-linear": 0.99, "frozen-head": 0.1, "tree-anchors": 0.5, "ensemble": 0.8}
    results = simulated(BINARY, skills, seeds=1)

    def verdicts():
        records = build.table(results, "general-claims").records
        return {row["claim"]: row["verdict"] for row in records}

    assert verdicts() == {
        "tree-anchors beats frozen-head": "holds",
        "ensemble beats tfidf-linear": "reversed",
    }
    for run in results.entry("set", "tree-anchors").runs:
        run.metrics["valid"]["macro_f1"] = 1.0
    assert "tree-anchors beats tfidf-linear" in verdicts()
    assert "ublished" not in build.table(results, "general").markdown()
    assert "ublished" not in build.table(results, "general-claims").markdown()


def test_a_study_defines_its_own_tables_and_claims(simulated):
    rows = {"lr": {"title": "Rate", "published": 0}}
    definitions = {
        "tables": {
            "mine": {"kind": "scores", "title": "On {datasets}", "groups": {"": {"one": "One"}}},
            "used": {"kind": "settings", "title": "Used", "entry": "one", "rows": rows},
            "wrong": {"kind": "settings", "title": "Wrong", "entry": "rule", "rows": rows},
        },
        "claims": {"mine": {"entry": "one", "beats": "rule"}},
    }
    results = simulated(BINARY, {"one": 1.0, "rule": 0.2}, 200, seeds=1, definitions=definitions)
    mine = build.table(results, "mine").markdown()
    assert "**On set**" in mine and "| One | **1.000** | **1.000** | 1 |" in mine
    assert "| Rate | 0.1 | 0 |" in build.table(results, "used").markdown()
    (claim,) = build.table(results, "claims").records
    assert (claim["claim"], claim["verdict"]) == ("one beats rule", "holds")
    with pytest.raises(InputError, match="rows for 'lr', but rule has no such settings"):
        build.table(results, "wrong")


@pytest.mark.parametrize("skill", [0.5, 1.0])
def test_the_correlation_is_pearsons_over_pairs_of_classes(simulated, monkeypatch, skill):
    monkeypatch.setattr("labelspace.evaluation.score_metrics.MAX_CELLS_AT_ONCE", 20)
    results = simulated([(name,) for name in "abcdefgh"], {"lscl-w": skill}, 200, seeds=1)
    (run,), off_diagonal = results.entry("set", "lscl-w").runs, ~np.eye(8, dtype=bool)
    weights = np.random.default_rng(0).random((8, 8))
    (run.folder / "artifacts").mkdir()
    np.save(run.folder / "artifacts/weights", weights)
    errors = (run.data.labels().T.astype(int) @ run.predicted()).toarray() * off_diagonal
    shares = errors / errors.sum(1, keepdims=True).clip(min=1)
    expected = np.corrcoef(shares[off_diagonal], weights[off_diagonal])[0, 1] if errors.any() else 0
    (claim,) = build.table(results, "claims").records
    assert claim["mean"] == pytest.approx(expected)


def test_a_text_that_rightly_gets_no_label_is_no_error(simulated):
    results = simulated([("a",), ("b",), ()], {"one": 0.7}, 200, seeds=1)
    run = results.entries("set")[0].best_run
    diagnostics = diagnostics_of(run)
    assert diagnostics.right.value == run.value("accuracy")
    assert [] in [mistake.true for mistake in choose_mistakes(diagnostics)]
    build.write_page(results, results.root)
    assert "no label</small>" in (results.root / "report.html").read_text()


def test_labels_stay_text():
    assert (
        latex(r"$5_$10 & \input{x} [1] <b>")
        == r"\$5\_\$10 \& \textbackslash{}input\{x\} {[}1{]} \textless{}b\textgreater{}"
    )
    assert markdown("_other | <b>\n*x* a_b $") == r"\_other \| &lt;b> \*x\* a_b \$"


def test_figures_draw_labels_as_written(simulated):
    names = ["$5_$10", "_other", "<b>"]
    results = simulated([(name,) for name in names], {"elscl": 0.7}, seeds=1)
    (run,), data = results.entry("set", "elscl").runs, results.dataset("set")
    rng = np.random.default_rng(0)
    (run.folder / "artifacts").mkdir()
    for name, shape in {
        "embeddings": (data.facts["sizes"]["valid"], 2),
        "anchors": (3, 2),
        "weights": (3, 3),
    }.items():
        np.save(run.folder / "artifacts" / name, rng.uniform(0, 0.6, shape))
    for drawn in (
        class_figures.embeddings(data, [run, run], ["A", "B"]),
        class_figures.decision_regions(data, [run, run], ["A", "B"]),
        class_figures.class_weights(data, [run], ["A"]),
    ):
        drawn.savefig(io.BytesIO(), format="png", dpi=30)
        assert set(names) < {
            text.get_text() for text in drawn.findobj(Text) if not text.get_parse_math()
        }
