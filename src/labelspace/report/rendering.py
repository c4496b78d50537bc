"""Fills the templates. A page is one HTML file that fetches nothing, and all values are escaped."""

import base64
import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from labelspace.report import wording
from labelspace.report.diagnostics import MIN_TEXTS_TO_JUDGE
from labelspace.report.mistakes import MAX_CHARACTERS

TEMPLATES = Path(__file__).with_name("templates")


def data_url(kind: str, content: bytes) -> str:
    """The address of an image that holds the image itself."""
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "score": "{:.3f}".format,
        "number": "{:,}".format,
        "percent": wording.percent,
        "counted": wording.counted,
        "listed": wording.listed,
    }
    script = (TEMPLATES / "page.js").read_text(encoding="utf-8")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals |= {
        "script": script,
        "script_hash": script_hash,
        "MAX_CHARACTERS": MAX_CHARACTERS,
        "MIN_TEXTS_TO_JUDGE": MIN_TEXTS_TO_JUDGE,
    }
    return environment


def render(template: str, **values: Any) -> str:
    """The HTML of one of the templates. A character that UTF-8 cannot hold becomes "?"."""
    html = _environment().get_template(template).render(values, contents=[])
    return html.encode(errors="replace").decode()
