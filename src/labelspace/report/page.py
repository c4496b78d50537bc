"""The report: one HTML file that fetches nothing. Its one script sorts and filters tables."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import jinja2

from labelspace.report import winner
from labelspace.report.charts import charts
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.results import EntryResults, Results
from labelspace.report.style import svg
from labelspace.report.table import ResultTable

TEMPLATES = Path(__file__).with_name("templates")


class Section(NamedTuple):
    """What a report says about one model on one set of texts.

    Attributes:
        name: The name of the texts.
        heading: Which model it is.
        findings: Sentences that follow its scores.
        diagnostics: The analysis of its predictions.
        entries: The entries whose learning curves are drawn.
    """

    name: str
    heading: str
    findings: Sequence[str]
    diagnostics: Diagnostics
    entries: Sequence[EntryResults] = ()


def _data_url(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _chart_urls(section: Section) -> dict[str, str]:
    drawn = charts(section.diagnostics, section.entries)
    return {title: _data_url("svg+xml", svg(figure)) for title, figure in drawn}


def render(
    title: str,
    sections: Sequence[Section],
    tables: Sequence[ResultTable],
    figures: Sequence[Path] = (),
) -> str:
    """The HTML of a report: each section's answer, the tables and PNG figures, and the details."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": "{:.3f}".format,
        "share": "{:.1%}".format,
        "number": "{:,}".format,
        "charts": _chart_urls,
    }
    script = (TEMPLATES / "labels.js").read_text(encoding="utf-8")
    return environment.get_template("page.html").render(
        title=title,
        tables=tables,
        sections=sections,
        figures={path.stem: _data_url("png", path.read_bytes()) for path in figures},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def page(results: Results, tables: Mapping[str, ResultTable], figures: Path) -> str:
    """Render a study's report.

    Args:
        results: The study's results.
        tables: The tables to show, by name.
        figures: The folder of the study's figures. Those that exist are embedded.

    Returns:
        The HTML.
    """
    sections, outline = [], results.outline
    for name in outline["tables"].get("scores", sorted(outline["datasets"])):
        if finished := [entry for entry in results.ranked(name) if entry.runs]:
            best, findings = finished[0], winner.findings(results.dataset(name), finished)
            heading = f"{best.chosen or best.name} wins on valid"
            diagnostics = winner.diagnostics_of(best.best_run)
            sections.append(Section(name, heading, findings, diagnostics, finished))
    images = [path for name in outline["figures"] if (path := figures / f"{name}.png").exists()]
    return render(outline["title"] or outline["name"], sections, list(tables.values()), images)
