"""Makes a study's tables, figures and report, by their names."""

import logging
from collections.abc import Callable
from pathlib import Path

from labelspace.errors import InputError
from labelspace.files import write_text
from labelspace.report import benchmarks, claims, latex, leaderboard, scores, setup_tables
from labelspace.report.definitions import ClaimTable
from labelspace.report.results import EntryResults, Results
from labelspace.report.table import ResultTable

TABLE_KINDS: dict[str, Callable[..., ResultTable]] = {
    "leaderboard": leaderboard.leaderboard,
    "benchmarks": benchmarks.benchmarks,
    "scores": scores.by_dataset,
    "class-scores": scores.by_class,
    "datasets": setup_tables.statistics,
    "settings": setup_tables.settings,
}


def table(results: Results, name: str) -> ResultTable:
    """Build one table.

    Args:
        results: The study's results.
        name: The name of the table's definition.

    Returns:
        The table, over the data sets that the study lists for it, or else over all, by name.
    """
    definition = results.definitions.tables[name]
    datasets = results.outline["tables"].get(name, sorted(results.outline["datasets"]))
    if isinstance(definition, ClaimTable):
        built = claims.claims(results, name, definition, datasets)
    else:
        built = TABLE_KINDS[definition.kind](results, definition, datasets)
    built.title = built.title.replace("{datasets}", ", ".join(datasets))
    left_out = results.outline.get("left_out", {}).get(name)
    built.notes = list(filter(None, [left_out, *built.notes]))
    return built


def tables(results: Results) -> dict[str, ResultTable]:
    """The leaderboard `scores` and each table that the study lists, by name."""
    names = dict.fromkeys(["scores", *results.outline["tables"]])
    return {name: table(results, name) for name in names}


def write_table(built: ResultTable, folder: Path, name: str) -> None:
    """Write `NAME.csv`, `NAME.md` and `NAME.tex` into a folder."""
    forms = {"csv": built.csv(), "md": built.markdown(), "tex": latex.floats(built, name)}
    for ending, text in forms.items():
        write_text(folder / f"{name}.{ending}", text)


def _entries_drawn(results: Results, figure: str, dataset: str) -> list[EntryResults]:
    names = results.definitions.figures[figure].entries
    entries = [entry for name in names if (entry := results.entry(dataset, name)) and entry.runs]
    if len(entries) < len(names):
        raise InputError(
            f"{figure} needs runs of {' and '.join(names)} on {dataset}. Add them to the study, "
            "and run it."
        )
    if not results.dataset(dataset).available:
        raise InputError(f"{figure} needs the data set {dataset}. Run the study.")
    return entries


def write_figure(results: Results, name: str, folder: Path) -> bool:
    """Draw one of the study's figures as `folder/NAME.png` and `folder/NAME.pdf`.

    Returns:
        Whether it was drawn. If its runs are missing, that is an `InputError` for complete
        results, and otherwise a warning.
    """
    # Tables need no matplotlib.
    from labelspace.report import class_figures, curves, style, tree_figures

    kinds: dict[str, Callable[..., style.Figure]] = {
        "embeddings": class_figures.embeddings,
        "decision-regions": class_figures.decision_regions,
        "class-weights": class_figures.class_weights,
        "label-tree": tree_figures.label_tree,
        "level-counts": tree_figures.level_counts,
        "depth-and-frequency": tree_figures.depth_and_frequency,
    }
    definition = results.definitions.figures[name]
    titles = definition.titles or definition.entries
    try:
        if definition.curve:
            entries = [_entries_drawn(results, name, each) for each in definition.curve.points]
            figure = curves.curve(definition.curve, entries, titles)
        else:
            data = results.dataset(results.outline["figures"][name])
            runs = [entry.runs[0] for entry in _entries_drawn(results, name, data.name)]
            figure = kinds[definition.kind](data, runs, titles)
    except InputError as error:
        if results.mode == "complete":
            raise
        logging.getLogger("labelspace").warning("%s The figure was not drawn.", error)
        return False
    style.save(figure, folder, name)
    return True


def write_page(results: Results, folder: Path) -> dict[str, ResultTable]:
    """Write `folder/report.html`, with the figures in `folder/figures`, and return its tables."""
    from labelspace.report.page import page

    shown = tables(results)
    write_text(folder / "report.html", page(results, shown, folder / "figures"))
    return shown


def write_all(results: Results, folder: Path) -> tuple[int, int]:
    """Write every table, and each figure whose runs exist. Nothing is deleted.

    All tables are built before the first is written, so an error leaves `folder` as it was.

    Returns:
        The numbers of tables and of figures that were written.
    """
    built = tables(results)
    for name, each in built.items():
        write_table(each, folder / "tables", name)
    drawn = [write_figure(results, name, folder / "figures") for name in results.outline["figures"]]
    return len(built), sum(drawn)
