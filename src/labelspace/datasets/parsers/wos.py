"""Web of Science (WOS-46985), with HiAGM's merged area names and its split."""

import io
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from labelspace.data.rows import Parsed, Row
from labelspace.datasets.parsers.lines import lines, unexpected
from labelspace.io.readers import workbook
from labelspace.io.readers.base import as_text, is_blank

COLUMNS = ["Y1", "Y2", "Y", "Domain", "area", "keywords", "Abstract"]
SHEET, NESTED = "Meta-data/Data.xlsx", "WebOfScience.zip"

MERGED_AREAS = {
    ("ECE", "Satellite radio"): "Electric motor",
    ("ECE", "Single-phase electric power"): "Electric motor",
    ("Civil", "Bamboo as a Building Material"): "Water Pollution",
    ("Civil", "Underwater Windmill"): "Water Pollution",
    ("Civil", "Transparent Concrete"): "Smart Material",
    ("Civil", "Nano Concrete"): "Smart Material",
    ("Civil", "Highway Network System"): "Geotextile",
    ("Medical", "Depression"): "Atrial Fibrillation",
    ("Medical", "Schizophrenia"): "Bipolar Disorder",
    ("Medical", "Outdoor Health"): "Digestive Health",
    ("biochemistry", "DNA/RNA sequencing"): "Cell biology",
}
"""The areas that HiAGM's taxonomy lacks, and the area of the same code that takes their texts."""


class Abstract(NamedTuple):
    code: str
    domain: str
    area: str
    text: str


def _sheet(file: IO[bytes]) -> bytes:
    with zipfile.ZipFile(file) as archive:
        if SHEET in archive.namelist():
            return archive.read(SHEET)
        return _sheet(io.BytesIO(archive.read(NESTED)))


def _cells(path: Path) -> Iterator[tuple[int, Sequence[Any]]]:
    if path.suffix not in (".zip", ".xlsx"):
        return ((number, line.split("\t")) for number, line in lines(path))
    with path.open("rb") as file:
        book = _sheet(file) if path.suffix == ".zip" else file.read()
    return next(iter(workbook.sheets(io.BytesIO(book)).values()))


def _abstracts(path: Path) -> Iterator[Abstract]:
    rows = ((number, cells) for number, cells in _cells(path) if not is_blank(cells))
    for place, (number, cells) in enumerate(rows):
        row, is_header = [as_text(cell).strip() for cell in cells], place == 0
        malformed = len(row) < len(COLUMNS) or any(row[len(COLUMNS) :]) or not all(row[3:5])
        if malformed or (is_header and row[: len(COLUMNS)] != COLUMNS):
            raise unexpected(path, number, f"the columns {', '.join(COLUMNS)}")
        if not is_header:
            yield Abstract(f"{row[0]}-{row[1]}", row[3], row[4], row[6].strip('"'))


def merged_areas(abstracts: Sequence[Abstract]) -> list[str]:
    """Merge the different spellings of an area, as HiAGM's preprocessing does.

    Each row takes the first name that an earlier row with the same code had, and that is more
    frequent than its own. If there is none, it keeps its own.
    """
    counts = Counter((each.domain, each.area) for each in abstracts)
    seen: dict[str, dict[str, None]] = defaultdict(dict)
    areas = []
    for code, domain, area, _ in abstracts:
        seen[code][area] = None
        commoner = (name for name in seen[code] if counts[domain, name] > counts[domain, area])
        areas.append(next(commoner, area))
    return areas


def hiagm_split(size: int) -> dict[str, list[int]]:
    """The row numbers of each split, drawn with the seeds of HiAGM's preprocessing."""
    from sklearn.model_selection import train_test_split

    rest, test = train_test_split(
        np.random.RandomState(7).permutation(size), test_size=0.2, random_state=0
    )
    train, valid = train_test_split(rest, test_size=0.2, random_state=0)
    return {"train": train.tolist(), "valid": valid.tolist(), "test": test.tolist()}


def parse(files: Sequence[Path]) -> Parsed:
    """Read the archive, its workbook, the workbook as tab-separated text, or a Parquet mirror."""
    (path,), note = files, ""
    if path.suffix == ".parquet":
        stored = pq.read_table(path, columns=["text", "label_description"]).to_pydict()
        texts = stored["text"]
        paths = [tuple(name.strip() for name in names) for names in stored["label_description"]]
        note = "From a mirror whose row order, and so its split, may not be HiAGM's."
    else:
        abstracts = list(_abstracts(path))
        texts = [each.text for each in abstracts]
        paths = list(zip((each.domain for each in abstracts), merged_areas(abstracts), strict=True))
    # A mirror has no codes to merge by, and in a sorted sheet a rare name may come first.
    paths = [(path[0], MERGED_AREAS.get((path[0], path[1]), path[1])) for path in paths]
    splits = hiagm_split(len(texts)).items()
    return Parsed(
        (Row(str(n), texts[n], [paths[n]], split) for split, rows in splits for n in rows),
        note=note,
    )
