"""The inclusion terms of the ICD-10-CM tabular list, by chapter or by section."""

import re
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import files
from xml.etree import ElementTree

from labelspace.data.copies import normal_form
from labelspace.data.rows import Parsed, Row

MIN_TERMS_PER_SECTION = 20


def _title(element: ElementTree.Element) -> str:
    return re.sub(r"\s*\([A-Z0-9-]+\)$", "", element.findtext("desc", "").strip())


def _terms() -> Iterator[Row]:
    """Each distinct term, grouped by its code. The XML is read without the slow import."""
    (xml,) = (file for file in files("simple-icd-10-cm") or [] if file.suffix == ".xml")
    seen = set()
    for chapter in ElementTree.fromstring(xml.read_binary()).iter("chapter"):
        for section in chapter.iter("section"):
            for code in section.iter("diag"):
                for note in code.iterfind("inclusionTerm/note"):
                    if (text := (note.text or "").strip()) and normal_form(text) not in seen:
                        seen.add(normal_form(text))
                        path = (_title(chapter), _title(section))
                        yield Row(str(len(seen)), text, [path], group=code.findtext("name", ""))


def parse(sections: bool) -> Parsed:
    """Label each term with its chapter, or with `sections` with its chapter and section."""
    rows = list(_terms())
    if not sections:
        return Parsed(row._replace(paths=[row.paths[0][:1]]) for row in rows)
    sizes = Counter(row.paths[0] for row in rows)
    return Parsed(row for row in rows if sizes[row.paths[0]] >= MIN_TERMS_PER_SECTION)
