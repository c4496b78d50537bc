"""RCV1-v2: the free token files, or Reuters' own text if the licensed archive is there."""

import math
import re
import sys
import tarfile
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from labelspace.data.rows import Parsed, Row
from labelspace.data.taxonomy import SEPARATOR, paths_from_edges
from labelspace.datasets.parsers.lines import lines, unexpected
from labelspace.errors import InputError, preview

VALID_SHARE = 0.01
_EDGE = re.compile(r"parent:\s*(\S+)\s+child:\s*(\S+)\s+child-description:\s*(.*)")


def _edges(path: Path) -> Iterator[tuple[str, ...]]:
    for number, line in lines(path):
        if not (match := _EDGE.match(line)):
            raise unexpected(path, number, "parent, child and child-description")
        if match[2] != "Root":
            yield match.groups()


def _topics(path: Path, known: Container[str]) -> dict[str, list[str]]:
    topics = defaultdict(list)
    for number, line in lines(path):
        if len(parts := line.split()) != 3 or parts[0] not in known:
            raise unexpected(path, number, "a topic of the hierarchy, a document id and 1")
        topics[parts[1]].append(sys.intern(parts[0]))
    return topics


def _token_texts(files: Sequence[Path]) -> Iterator[tuple[str, str]]:
    for path in files:
        name, parts = "", list[str]()
        for number, line in lines(path):
            if line.startswith(".I "):
                if name:
                    yield name, " ".join(parts)
                name, parts = line[3:].strip(), []
            elif not name:
                raise unexpected(path, number, "`.I` and a document id")
            elif line.strip() != ".W":
                parts.append(line.strip())
        if name:
            yield name, " ".join(parts)


def _stories(path: Path, wanted: Container[str]) -> Iterator[tuple[str, str]]:
    try:
        with tarfile.open(path, "r|*") as archive:
            while member := archive.next():
                archive.members.clear()  # type: ignore[attr-defined]  # Frees the headers.
                if member.name.endswith("newsML.xml") and (file := archive.extractfile(member)):
                    story = ElementTree.parse(file).getroot()
                    parts = (*story.iterfind("headline"), *story.iterfind("text/p"))
                    if (name := story.attrib["itemid"]) in wanted:
                        yield name, "\n".join("".join(part.itertext()) for part in parts)
    except (tarfile.TarError, ElementTree.ParseError, KeyError, EOFError) as error:
        raise InputError(
            f"{path} is not Reuters' archive ({error}). Replace or remove it."
        ) from error


def parse(files: Sequence[Path]) -> Parsed:
    """Read RCV1-v2 in its standard split, with 1% of train held out for validation.

    Args:
        files: The hierarchy, the topics, the train tokens, the files of test tokens, and
            optionally Reuters' archive.
    """
    archive = files[-1] if ".tar" in files[-1].suffixes else None
    hierarchy, qrels, *tokens = files[:-1] if archive else files
    edges = list(_edges(hierarchy))
    links = ((None if parent == "Root" else parent, child) for parent, child, _ in edges)
    paths = paths_from_edges(links, hierarchy)
    topics = _topics(qrels, paths)
    splits = {name: "train" for name, _ in _token_texts(tokens[:1])}
    valid_size = math.ceil(VALID_SHARE * len(splits))
    held_out = np.random.default_rng(0).choice(list(splits), valid_size, replace=False)
    splits |= dict.fromkeys(held_out.tolist(), "valid")
    splits |= {name: "test" for name, _ in _token_texts(tokens[1:])}
    if unlabelled := [name for name in splits if name not in topics]:
        raise InputError(
            f"{qrels} has no topic for documents {preview(unlabelled)}. Fetch it again."
        )

    def rows() -> Iterator[Row]:
        for name, text in _stories(archive, splits) if archive else _token_texts(tokens):
            yield Row(name, text, [paths[topic] for topic in topics[name]], splits.pop(name))
        if splits:
            raise InputError(
                f"{archive} lacks the stories {preview(splits)}. Replace or remove it."
            )

    descriptions = {
        SEPARATOR.join(paths[child]): words.strip().lower() for _, child, words in edges
    }
    free_note = (
        "RCV1 is read from the free token files: stems with no word order, unlike the paper's text."
    )
    note = "RCV1 is read from Reuters' licensed text." if archive else free_note
    return Parsed(rows(), paths.values(), descriptions, note)
