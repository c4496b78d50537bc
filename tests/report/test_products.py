import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.text import Text

from labelspace.report import lscl_figures, products
from labelspace.report.results import Results
from labelspace.report.table import latex, markdown

BINARY = [("positive",), ("negative",)]


def test_the_papers_table_has_its_groups_spread_and_published_figures(simulated):
    results = simulated(BINARY, {"gile": 0.5, "elscl": 0.9, "ce": 0.7}, published_as="amazon")
    table, ours = (
        products.table(results, "lscl-table1"),
        results.entry("set", "elscl").values("macro_f1"),
    )
    assert table.header == ["Model", "Macro-F1", "positive", "negative", "Seeds"]
    assert list(table.groups) == ["", "SOTA baselines", "Proposed", "Added baselines"]
    assert "| Class ratios |  | 0.500 | 0.500 |" in table.markdown()
    assert f"| ELSCL | **{ours.mean():.3f} ± {ours.std(ddof=1):.3f} (0.779)** |" in table.markdown()
    assert table.latex().count(r"\textbf") == 3
    rows = pd.read_csv(io.StringIO(table.csv()))
    assert list(rows)[:7] == ["dataset", "method", "metric", "mean", "std", "seeds", "published"]
    assert not rows.duplicated(["method", "metric"]).any()
    row = rows.set_index(["method", "metric"]).loc["elscl", "macro_f1"]
    assert row[["mean", "seeds", "published"]].tolist() == pytest.approx([ours.mean(), 2, 0.779])


def test_the_hierarchical_tables_are_in_percent_and_footnote_the_misprint(simulated):
    results = simulated(
        [("a", "x"), ("a", "y"), ("b", "x")], {"hiagm-la": 1.0}, seeds=1, published_as="wos"
    )
    text = products.table(results, "hcl-table3").markdown()
    assert "**100.00 (64.61)**" in text and "misprint" in text
    assert "| set | 1,200 (46,985) |" in products.table(results, "hcl-table1").markdown()


def test_verdicts_are_computed(simulated):
    results = simulated(
        BINARY, {"elscl": 0.7, "gile": 0.2, "ce": 0.99, "scl": 0.7}, seeds=3, published_as="amazon"
    )
    found = {row["claim"]: row for row in products.table(results, "claims").records}
    assert [
        found[f"LSCL beats {name}"]["verdict"] for name in ("gile", "scl", "plain cross-entropy")
    ] == ["holds", "within noise", "reversed"]
    assert found["LSCL beats gile"]["published"] == pytest.approx(0.073)
    assert found["The majority class loses nothing"]["method"] == "elscl - scl"


def test_the_entry_that_meets_the_controls_is_chosen_on_valid(simulated):
    skills = {"tfidf-linear": 0.99, "frozen-head": 0.1, "tree-anchors": 0.5, "ensemble": 0.8}
    results = simulated(BINARY, skills, seeds=1)

    def verdicts():
        records = products.table(results, "general-claims").records
        return {row["claim"]: row["verdict"] for row in records}

    assert verdicts() == {
        "tree-anchors beats frozen-head": "holds",
        "ensemble beats tfidf-linear": "reversed",
    }
    for run in results.entry("set", "tree-anchors").runs:
        run.metrics["valid"]["macro_f1"] = 1.0
    assert "tree-anchors beats tfidf-linear" in verdicts()
    assert "ublished" not in products.table(results, "general").markdown()
    assert "ublished" not in products.table(results, "general-claims").markdown()


def test_a_record_of_older_code_is_marked_and_an_absent_one_was_not_run(simulated):
    results = simulated(BINARY, {"elscl": 0.7}, seeds=1)
    (plan,) = results.outline["entries"]
    outline = results.outline | {"entries": [plan | {"recipe": "newer"}, plan | {"name": "ce"}]}
    text = products.table(Results(outline, results.root, "reference"), "lscl-table1").markdown()
    assert "†**" in text and "older code" in text and "| Cross-entropy | not run |" in text


def test_labels_stay_text():
    assert (
        latex(r"$5_$10 & \input{x} [1] <b>")
        == r"\$5\_\$10 \& \textbackslash{}input\{x\} {[}1{]} \textless{}b\textgreater{}"
    )
    assert markdown("_other | <b>\n*x* a_b $") == r"\_other \| &lt;b> \*x\* a_b \$"


def test_figures_draw_labels_as_written(simulated):
    names = ["$5_$10", "_other", "<b>"]
    results = simulated([(name,) for name in names], {"elscl": 0.7}, seeds=1)
    (run,), data, rng = (
        results.entry("set", "elscl").runs,
        results.data["set"],
        np.random.default_rng(0),
    )
    (run.folder / "artifacts").mkdir()
    for name, shape in {
        "embeddings": (data.facts["sizes"]["valid"], 2),
        "anchors": (3, 2),
        "weights": (3, 3),
    }.items():
        np.save(run.folder / "artifacts" / name, rng.uniform(0, 0.6, shape))
    for drawn in (
        lscl_figures.embedding_spaces(data, run, run),
        lscl_figures.decision_regions(data, run, run),
        lscl_figures.class_weights(data, run),
    ):
        drawn.savefig(io.BytesIO(), format="png", dpi=30)
        assert set(names) < {
            text.get_text() for text in drawn.findobj(Text) if not text.get_parse_math()
        }
