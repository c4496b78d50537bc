"""Makes a study's tables, figures and report, by their names."""

import logging
from collections.abc import Callable
from functools import partial
from pathlib import Path

from labelspace.errors import InputError
from labelspace.files import remove, write_text
from labelspace.report import catalogue, claims, scores, setup_tables
from labelspace.report.results import Results
from labelspace.report.table import Table

TABLES: dict[str, Callable[..., Table]] = {
    "scores": scores.everything,
    "lscl-table1": partial(scores.lscl, number=1),
    "lscl-table2": partial(scores.lscl, number=2),
    "lscl-ablations": partial(
        scores.by_dataset,
        title="LSCL: what the paper leaves open",
        groups=catalogue.LSCL_ABLATIONS,
        percent=False,
    ),
    "hcl-table1": setup_tables.statistics,
    "hcl-table2": setup_tables.settings,
    "hcl-table3": partial(
        scores.by_dataset, title="HCL-MTC Table 3: the methods", groups=catalogue.HCL_GROUPS
    ),
    "hcl-table4": partial(
        scores.by_dataset, title="HCL-MTC Table 4: the ablations", groups=catalogue.HCL_ABLATIONS
    ),
    "claims": claims.claims,
    "general": partial(
        scores.by_dataset, title="The general methods", groups=catalogue.GENERAL_GROUPS
    ),
    "general-claims": claims.general_claims,
}


def table(results: Results, name: str) -> Table:
    return TABLES[name](results, results.outline["tables"].get(name, list(results.data)))


def write_figure(results: Results, name: str, folder: Path) -> None:
    from labelspace.report import hcl_figures, lscl_figures, style  # Tables need no matplotlib.

    draw: dict[str, Callable[..., style.Figure]] = {
        "lscl-figure1": lscl_figures.embedding_spaces,
        "lscl-figure3": lscl_figures.decision_regions,
        "lscl-figure4": lscl_figures.class_weights,
        "hcl-figure1": hcl_figures.label_tree,
        "hcl-figure3": hcl_figures.texts_a_level,
        "hcl-figure4": hcl_figures.texts_a_level,
        "hcl-depth": hcl_figures.depth_and_rarity,
    }
    data, needed = results.data[results.outline["figures"][name]], catalogue.FIGURE_ENTRIES[name]
    runs = [
        entry.runs[0] for each in needed if (entry := results.entry(data.name, each)) and entry.runs
    ]
    if data.exists and len(runs) == len(needed):
        style.save(draw[name](data, *runs), folder, name)
        return
    message = f"{name} needs runs of {' and '.join(needed) or 'the data'} on {data.name}."
    if results.mode == "complete":
        raise InputError(f"{message} Add them to the study.")
    logging.getLogger("labelspace").warning("%s It is left out.", message)


def write_page(results: Results, folder: Path) -> dict[str, Table]:
    from labelspace.report.page import page

    tables = {name: table(results, name) for name in ("scores", *results.outline["tables"])}
    write_text(folder / "report.html", page(results, tables, folder / "figures"))
    return tables


def write_all(results: Results, folder: Path) -> None:
    """Every table, and each figure whose runs exist, in place of any earlier ones."""
    for kind in ("tables", "figures"):
        remove(folder / kind)
    for name in ("scores", *results.outline["tables"]):
        table(results, name).write(folder / "tables", name)
    for name in results.outline["figures"]:
        write_figure(results, name, folder / "figures")
