"""Tables on the terminal."""

import pytest

from labelspace.report import terminal
from labelspace.report.table import ResultTable


@pytest.mark.parametrize("width", [30, 41, 42, 60, 200])
def test_a_wide_table_is_divided_and_loses_no_cell(monkeypatch, capsys, width):
    monkeypatch.setenv("COLUMNS", str(width))
    table = ResultTable(
        "Scores", ["Method", *(f"Metric {n}" for n in range(9))], notes=["A note. " * 40]
    )
    table.add("", "[b]mine", *(f"0.{n} to 0.99" for n in range(9)))
    terminal.show(table)
    printed = capsys.readouterr().out
    assert max(map(len, printed.splitlines())) <= width
    assert all(f"0.{n} to 0.99" in printed for n in range(9)) and printed.count("note.") == 40
    assert printed.count("[b]mine") == printed.count("Method")
    assert (printed.count("Method") == 1) == (width == 200)
