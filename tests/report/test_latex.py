"""The tables compile, and fit the page."""

import shutil
import subprocess

import pytest

from labelspace.report.latex import floats
from labelspace.report.table import Cell, ResultTable
from project import ROOT


def awkward():
    header = ["Model", *(rf"$5_{n} & \input{{x}} 100% class" for n in range(30))]
    table = ResultTable("A [hard] #1 table", header, notes=["results/" * 40, "Long words. " * 200])
    for row in range(70):
        cells = [Cell("0.809 ± 0.018*† (0.720)", bold=row == 0)] * 30
        table.add(f"group {row // 30}", f"[{row}] * a very long name" * (1 + row % 3), *cells)
    return table


def test_a_large_table_is_divided_and_loses_no_cell():
    source = floats(awkward(), "hard")
    assert source.count("0.809") == 70 * 30
    assert source.count(r"\label{tab:hard}") == 1 < source.count(r"\caption")
    assert r"\toprule" in source and r"\hline" not in source


@pytest.mark.parametrize("sets", [3, 7])
def test_a_data_sets_columns_stay_together(sets):
    groups = [f"set{n}" for n in range(sets) for _ in "ab"]
    header = [
        "Model",
        *(f"{group} {'Micro' if n % 2 else 'Macro'}" for n, group in enumerate(groups)),
    ]
    table = ResultTable("Wide", header, column_groups=["", *groups])
    table.add("", "mine", *["80.91 ± 1.81* (72.00)"] * len(groups))
    source = floats(table, "wide")
    assert all(source.count(rf"\multicolumn{{2}}{{c}}{{{group}}}") == 1 for group in groups)
    assert (source.count(r"\toprule") == 1) == (sets == 3)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
@pytest.mark.parametrize("options", ["onecolumn", "twocolumn"])
def test_the_tables_fit_an_articles_page(tmp_path, options):
    committed = [path.read_text() for path in ROOT.glob("results/reference/*/tables/*.tex")]
    body = "\\clearpage\n".join([floats(awkward(), "hard"), *committed])
    preamble = rf"\documentclass[{options}]{{article}}\usepackage{{booktabs,graphicx}}"
    (tmp_path / "all.tex").write_text(rf"{preamble}\begin{{document}}{body}\end{{document}}")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "-draftmode", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert len(committed) > 10 and done.returncode == 0, done.stdout[-2000:]
    assert [
        line for line in done.stdout.splitlines() if "Overfull" in line or "too large" in line
    ] == []
