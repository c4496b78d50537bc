"""Saying which rows were left out, why they may be so, and what each cure would do."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from labelspace.data.rows import Row, has_several
from labelspace.errors import preview
from labelspace.io.label_paths import NO_TOP_LEVEL
from labelspace.io.labelled import LabelledTable

NO_LABEL = "with no label"
MIN_RUN = 3


def reports(skipped: Mapping[str, Sequence[int | str]]) -> dict[str, str]:
    """For each reason, a phrase with the number and the ids of its rows.

    >>> reports({"with no text": [4, 7]})
    {'with no text': 'left out 2 rows with no text: rows 4, 7'}
    """
    found = {}
    for reason, ids in skipped.items():
        noun = "rows" if len(ids) > 1 else "row"
        found[reason] = f"left out {len(ids):,} {noun} {reason}: {noun} {preview(ids, 20)}"
    return found


def _were_merged(table: LabelledTable) -> bool:
    """Whether the top level is written only where it changes, with empty cells below it."""
    tops = [record.cells[0] for record in table.records]
    filled = [top for top in tops if top]
    gaps = sum(bool(top) and not below for top, below in pairwise(tops))
    changes = sum(top != following for top, following in pairwise(filled))
    return (
        bool(tops[0])
        and not table.columns.label_columns
        and MIN_RUN <= len(tops) - len(filled) >= len(filled)
        and gaps > len(filled) / 2
        and changes == len(filled) - 1
    )


def advice(reason: str, table: LabelledTable, rows: Sequence[Row]) -> str:
    """The likely cause of a table's rows being left out, with its cure, or else nothing.

    Args:
        reason: One of the reasons in `table.skipped`.
        table: The table.
        rows: Its rows that are used.
    """
    if reason not in (NO_LABEL, NO_TOP_LEVEL):
        return ""
    if _were_merged(table):
        return (
            " A label stands only in the first of its rows, as when merged cells are saved as "
            "text. Give the workbook itself, or fill each label down, so that all its rows get it."
        )
    if reason == NO_TOP_LEVEL:
        return " Fill in the top level."
    ids = table.skipped[NO_LABEL]
    is_multi = table.columns.label_columns or any(has_several(row.paths) for row in rows)
    are_last = ids[MIN_RUN - 1 :] and ids == [record.id for record in table.records[-len(ids) :]]
    if are_last and not is_multi:
        return (
            " They are the last rows, and so seem not to be labelled yet. Nothing is learnt from "
            "them, and `labelspace predict` can label them."
        )
    return (
        " That is right if they are not labelled yet. Only if none of the labels applies to them, "
        "add --keep-unlabelled, which teaches the model to give such texts no label."
    )
