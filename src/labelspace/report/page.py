"""The report: one HTML file, with no script and nothing to fetch."""

import base64
from collections.abc import Mapping
from pathlib import Path

import jinja2

from labelspace.report.charts import charts
from labelspace.report.diagnostics import Diagnostics
from labelspace.report.results import Results
from labelspace.report.style import svg
from labelspace.report.table import Table


def _address(kind: str, content: bytes) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def page(results: Results, tables: Mapping[str, Table], figures: Path) -> str:
    looks = []
    for name, data in results.data.items():
        if finished := [entry for entry in results.ranked(name) if entry.runs]:
            look = Diagnostics(data, finished)
            looks.append(
                (look, {title: _address("svg+xml", svg(drawn)) for title, drawn in charts(look)})
            )
    drawn = (
        path for name in results.outline["figures"] if (path := figures / f"{name}.png").exists()
    )
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": "{:.3f}".format,
        "share": "{:.0%}".format,
        "number": "{:,}".format,
    }
    return environment.get_template("page.html").render(
        title=results.outline["title"] or results.outline["name"],
        tables=tables,
        looks=looks,
        figures={path.stem: _address("png", path.read_bytes()) for path in drawn},
    )
