"""A comparison's earlier models, which stay in `versions/1/`, `versions/2/` and so on."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

from labelspace.commands.comparison.folder import ComparisonFolder
from labelspace.data.rows import Row
from labelspace.errors import InputError, preview
from labelspace.io import reading
from labelspace.io.label_map import LabelMap
from labelspace.io.reading import Reading
from labelspace.model.card import is_edited
from labelspace.model.manifest import CARD, MANIFEST, Manifest
from labelspace.model.seen import Seen
from labelspace.model.summary import SUMMARY, Summary
from labelspace.upkeep.evaluation import against

MIN_ROWS = 20
"""With fewer test rows left to judge by, no difference would show, and `level` would mislead."""


class Version(NamedTuple):
    """The place of a model that is about to be published among those before it.

    Attributes:
        number: Its number, from 1.
        date: The day on which it was first published, in ISO form.
        is_new: Whether it differs from the model that is published now.
        keep_as: Where that model is to be kept, unless there is no need to.
        previous: The folder that holds the version before it now, if there is one.
    """

    number: int
    date: str
    is_new: bool
    keep_as: Path | None
    previous: Path | None


def _content(model: Path) -> dict[str, Any] | None:
    """All that makes up a model, but for its name, number and date. None if it is no model."""
    try:
        manifest = Manifest.read(model)
    except InputError:
        return None
    files = {name: sha for name, sha in manifest.files.items() if name not in (CARD, SUMMARY)}
    return manifest.model_dump() | {"files": files}


def _summary(model: Path) -> Summary:
    with suppress(OSError, ValueError, TypeError):
        return Summary.read(model)
    return Summary()


def _numbered(folder: ComparisonFolder) -> dict[int, Path]:
    paths = folder.versions.glob("*")
    return {int(path.name): path for path in paths if path.name.isascii() and path.name.isdigit()}


def next_version(folder: ComparisonFolder, staged: Path) -> Version:
    """Number the model in `staged`. The same model as the published one keeps its number and date.

    No number is given twice, and nothing in `versions/` is ever overwritten.
    """
    kept, today = _numbered(folder), date.today().isoformat()
    current, summary = _content(folder.model), _summary(folder.model)
    newest = max([0, *kept, (folder.state() or {}).get("version", 0)])
    number = summary.version or newest + 1
    if current in (None, _content(staged)):
        earlier = [kept[n] for n in sorted(kept) if n < number and (kept[n] / MANIFEST).is_file()]
        previous = earlier[-1] if earlier else None
        return Version(number, summary.date or today, current is None, None, previous)

    if number in kept and _content(kept[number]) == current and not is_edited(folder.model):
        # The user has put it back, or a crash came right after it was kept.
        return Version(newest + 1, today, True, None, folder.model)
    number = newest + 1 if number in kept else number
    keep_as = folder.versions / str(number)
    return Version(max(number, newest) + 1, today, True, keep_as, folder.model)


def verdict(
    model: Path, version: Version, rows: Sequence[Row], label_map: LabelMap | None
) -> dict[str, Any] | None:
    """Judge a model against the version before it, on today's test rows and labels.

    Both have usually learnt from their own test rows in the end. On those rows each is judged by
    the answers that it gave before that, which it stores.

    Returns:
        What `upkeep.evaluation.against` gives, or None if there is no earlier version.
    """
    if not (previous := version.previous):
        return None
    place = version.keep_as or previous
    number = int(place.name) if place.name.isdigit() else _summary(previous).version
    named = {"path": str(place), "version": number}
    try:
        _check_reads_alike(model, previous, rows)
        fair = _outside_learnt_groups(previous, rows)
        found = against(model, previous, fair, label_map)
        found["seen_rows"] += len(rows) - len(fair)
    except InputError as error:  # An old model's fault must not hold the new one back.
        return {"model": named, "verdict": None, "reason": str(error)}
    if found["verdict"] == "level" and found["rows"] < min(MIN_ROWS, found["seen_rows"]):
        reason = (
            f"It has learnt from {found['seen_rows']:,} of today's test texts, and the other "
            f"{found['rows']:,} are too few to judge by. Add rows that are new to it."
        )
        found |= {"verdict": None, "reason": reason}
    return found | {"model": found["model"] | named}


def _outside_learnt_groups(previous: Path, rows: Sequence[Row]) -> Sequence[Row]:
    """Leave out the new rows of a group from which the previous model has learnt other rows."""
    if not any(row.group for row in rows) or not (seen := Seen.read(previous)):
        return rows
    texts, with_test = [row.text for row in rows], "test" in _summary(previous).learnt_from
    is_learnt = seen.knows(texts, with_test)
    groups = {row.group for row in compress(rows, is_learnt) if row.group}
    return [row for row, old in zip(rows, is_learnt, strict=True) if old or row.group not in groups]


def _check_reads_alike(model: Path, previous: Path, rows: Sequence[Row]) -> None:
    """Refuse to judge a model on columns that it was not trained on, unless they are renamed."""
    notes, seen = Manifest.read(previous).notes, Seen.read(previous)
    now, then = Reading.of(Manifest.read(model).notes).columns, Reading.of(notes).columns
    if not seen or reading.KEY not in notes:
        return
    has_other_texts = now.text != then.text and (seen.test_rows([r.text for r in rows]) < 0).all()
    if has_other_texts or then.feature not in ((), now.feature):
        raise InputError(
            f"It was trained on other columns ({preview([*then.text, *then.feature])}). To compare "
            "the two, run `labelspace evaluate` with --against on new rows that have the columns "
            "of both."
        )
