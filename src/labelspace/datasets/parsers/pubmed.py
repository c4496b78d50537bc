"""Two corpora of PubMed abstracts under a label tree, with Baker and Korhonen's splits of 2017.

They are the Hallmarks of Cancer corpus (Baker et al. 2016), and the Chemical Exposure Information
corpus (Larsson et al. 2017). Both label sentences. An abstract gets all its sentences' labels, and
may have none.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from labelspace.data.rows import Parsed, Row
from labelspace.data.taxonomy import LabelPath
from labelspace.datasets.parsers.archive import text_members
from labelspace.datasets.parsers.lines import lines, unexpected

BETWEEN_TAGS, BETWEEN_LEVELS = re.compile("<|AND"), "--"
POPULATIONS = ("children", "cord blood", "pregnant women", "workers")
"""The exposure corpus has these below many of its classes. They are not among the published 32."""


def _parse(files: Sequence[Path], label_of: Callable[[LabelPath], LabelPath]) -> Parsed:
    """Read a repository's archive, and the PubMed ids of train, valid and test, one per line.

    `text/ID.txt` has a sentence on each line, and `labels/ID.txt` has tags such as
    `<Resisting cell death--Apoptosis AND Cellular energetics--< <`.
    """
    (archive, *id_lists), rows = files, []
    with text_members(archive, "utf-8", in_folder=True) as read:
        for split, id_list in zip(("train", "valid", "test"), id_lists, strict=True):
            for number, line in lines(id_list):
                if not (name := line.strip()).isdigit():
                    raise unexpected(id_list, number, "a PubMed id")
                tags = BETWEEN_TAGS.split(read(f"labels/{name}.txt"))
                paths = (tuple(filter(None, tag.strip().split(BETWEEN_LEVELS))) for tag in tags)
                labels = sorted(set(map(label_of, paths)) - {()})
                rows.append(Row(name, " ".join(read(f"text/{name}.txt").split()), labels, split))
    return Parsed(rows)


def _hallmark(path: LabelPath) -> LabelPath:
    return () if path == ("NULL",) else path


def _exposure(path: LabelPath) -> LabelPath:
    """The published class of a tag. Upstream writes some names in both cases."""
    if path[:1] == ("site comparisons",):
        return ()
    return tuple(name.lower() for name in path if name not in POPULATIONS)


def parse_hallmarks(files: Sequence[Path]) -> Parsed:
    """Read the Hallmarks of Cancer corpus, which has 37 classes in 3 levels."""
    return _parse(files, _hallmark)


def parse_exposure(files: Sequence[Path]) -> Parsed:
    """Read the Chemical Exposure Information corpus, which has 32 classes in 5 levels."""
    return _parse(files, _exposure)
