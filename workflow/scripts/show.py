"""Make a table, a figure or the report, make all of them from the runs that exist, or record."""

from pathlib import Path
from typing import Literal

from labelspace.commands.script import run
from labelspace.files import read_json, remove
from labelspace.report import build, records, terminal
from labelspace.report.results import Mode, Results


def _show_page(results: Results, folder: Path) -> None:
    terminal.show(build.write_page(results, folder)["scores"])
    print(f"\nReport: {folder / 'report.html'}")


def main(
    action: Literal["table", "figure", "page", "partial", "record"],
    outline: Path,
    study: Path,
    name: str = "",
) -> None:
    mode: Mode = "partial" if action in ("partial", "record") else "complete"
    results = Results(read_json(outline), study, mode)
    match action:
        case "table":
            build.write_table(build.table(results, name), study / "tables", name)
        case "figure":
            build.write_figure(results, name, study / "figures")
        case "page":
            _show_page(results, study)
        case "partial":
            for earlier in ("tables", "figures"):
                remove(study / "partial" / earlier)
            build.write_all(results, study / "partial")
            _show_page(results, study / "partial")
        case "record":
            records.record(results, study.parent / "reference" / study.name)


if __name__ == "__main__":
    run(main)
