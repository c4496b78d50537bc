"""A study's report: each data set's winner, the tables and figures, and the winners in detail."""

from collections.abc import Mapping
from pathlib import Path

from labelspace.report.mistakes import MAX_MISTAKES
from labelspace.report.rendering import data_url, render
from labelspace.report.results import Results
from labelspace.report.table import ResultTable
from labelspace.report.winner import Winner


def page(results: Results, tables: Mapping[str, ResultTable], figures: Path) -> str:
    """Render a study's report.

    Args:
        results: The study's results.
        tables: The tables to show, by name.
        figures: The folder of the study's figures. Those that exist are embedded.

    Returns:
        The HTML.
    """
    outline, winners = results.outline, []
    datasets = outline["tables"].get("scores", sorted(outline["datasets"]))
    for name in datasets:
        if finished := [entry for entry in results.ranked(name) if entry.runs]:
            winner = Winner(finished, "macro_f1", MAX_MISTAKES // len(datasets))
            brief = winner.brief()
            brief.facts = {"Data set": name, "Best method": winner.name}
            brief.notes += [winner.standing, *results.notes([name])]
            winners.append((winner, brief))
    images = (path for name in outline["figures"] if (path := figures / f"{name}.png").exists())
    return render(
        "study.html",
        title=outline["title"] or outline["name"],
        note=outline["note"],
        winners=winners,
        tables=list(tables.values()),
        figures={path.stem: data_url("png", path.read_bytes()) for path in images},
    )
