"""Label Studio's JSON export, with its `choices` and `taxonomy` results.

The layout is described at https://labelstud.io/guide/task_format.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from labelspace.errors import InputError, preview
from labelspace.io.readers import json_records
from labelspace.io.readers.base import Dialect, Table, name_key
from labelspace.io.readers.decoding import open_bytes

HEAD_BYTES = 1_000_000
ANNOTATED = "annotated"
"""The column that says whether anybody has annotated a task."""

Answer = dict[str, list[list[str]]]
"""The chosen paths, by the name of the control (`from_name`) in which they were chosen."""


def _answer(annotation: dict[str, Any]) -> Answer:
    answer: Answer = {}
    for result in annotation.get("result") or []:
        value = result.get("value") or {}
        chosen = value.get("choices") or value.get("taxonomy")
        # A result with a `start` labels a span, and not the whole text.
        if chosen and "start" not in value:
            paths = [each if isinstance(each, list) else [each] for each in chosen]
            answer.setdefault(result.get("from_name", "label"), []).extend(paths)
    return {control: sorted(paths) for control, paths in answer.items()}


def _answers(task: dict[str, Any]) -> list[Answer]:
    """The answers of a task's annotators, or only those marked as ground truth."""
    annotations = task.get("annotations") or task.get("completions") or []
    submitted = [each for each in annotations if not each.get("was_cancelled")]
    ground_truth = [each for each in submitted if each.get("ground_truth")]
    return [_answer(each) for each in ground_truth or submitted]


def _row(task: dict[str, Any], answer: Answer | None, controls: Sequence[str]) -> dict[str, Any]:
    data = task["data"]
    row = {"id": task.get("id"), **data, "data": data, ANNOTATED: answer is not None}
    texts = [value for value in data.values() if isinstance(value, str)]
    if len(texts) == 1:
        row.setdefault("text", texts[0])
    chosen = {control: (answer or {}).get(control, []) for control in controls}
    return row | {"label": [path for paths in chosen.values() for path in paths]} | chosen


def is_export(path: Path, wanted: Sequence[str], dialect: Dialect) -> bool:
    """Whether a JSON file starts with a task that has `annotations`, and the wanted text."""
    with open_bytes(path) as file:
        if b'"annotations"' not in file.read(HEAD_BYTES):
            return False
    tasks = (task for _, task in json_records.records(path, wanted, dialect, lines=True)())
    task = next(tasks, {})
    is_task = isinstance(task.get("annotations"), list) and isinstance(task.get("data"), dict)
    return is_task and any(name_key(key) in map(name_key, wanted[:1]) for key in task["data"])


def read(path: Path, wanted: Sequence[str], dialect: Dialect) -> Table:
    """Read each task as a row.

    The columns are the fields of `data`, one for each control, and `label` with the choices of all
    controls. Where annotators disagree, the commonest answer wins, and then the last.
    """
    tasks, disputed = [], []
    for number, task in json_records.records(path, wanted, dialect, lines=True)():
        try:
            task["data"].keys()
            answers = _answers(task)
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path}, task {number} lacks the `data` and `annotations` of a Label Studio task. "
                "Export the project as JSON. For its JSON-MIN or CSV export, leave out --format."
            ) from error
        if any(answer != answers[0] for answer in answers):
            disputed.append(number)
        tasks.append((number, task, max(reversed(answers), key=answers.count, default=None)))

    controls = list({control: None for _, _, answer in tasks for control in answer or ()})
    log = logging.getLogger("labelspace")
    if disputed:
        message = "%s: annotators disagree on task %s. The commonest answer is used, then the last."
        log.warning(message, path, preview(disputed, 20))
    if len(controls) > 1 and {"label", *wanted}.isdisjoint(controls):
        message = "%s: the answers to %s are pooled. To use one of them, name it with --label."
        log.warning(message, path, preview(controls))
    rows = [(number, _row(task, answer, controls)) for number, task, answer in tasks]
    table = json_records.table_of(path, lambda: rows, wanted)
    table.annotated_column, table.answer_columns = ANNOTATED, ["label", *controls]
    return table
