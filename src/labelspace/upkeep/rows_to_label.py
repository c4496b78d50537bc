"""The rows of a user's table that are most worth labelling."""

import logging
from collections.abc import Iterable
from pathlib import Path

from labelspace.errors import InputError
from labelspace.io.options import DataOptions
from labelspace.io.reading import Reading
from labelspace.io.texts import open_texts
from labelspace.model.predictor import Predictor
from labelspace.upkeep.choosing import choose
from labelspace.upkeep.ranked_rows import Destination, InputRow, RankedRows, check_free


def select(
    predictor: Predictor,
    options: DataOptions,
    count: int,
    destination: Destination,
    other_inputs: Iterable[Path] = (),
) -> RankedRows:
    """Choose the rows whose labels would teach a model most, and write them to `destination`.

    Args:
        predictor: The model.
        options: The table of texts. Its columns are the model's, unless they are named here.
        count: How many rows to choose. Rows without a text are never chosen.
        destination: Where the rows go. It is checked before any text is read.
        other_inputs: Further paths that must not be written to, such as the model's folder.

    Returns:
        The rows, the most useful first.
    """
    if count < 1:
        raise InputError(f"--rows is {count}. Ask for at least 1.")
    destination.check([*options.paths, *other_inputs])
    with open_texts(options, Reading.of(predictor.notes, predictor.taxonomy)) as table:
        schema = table.schema(infer_types=destination.needs_types)
        check_free(["suggestion"], schema, options.name)
        rows = [InputRow(n, *row) for n, row in enumerate(table.rows(len(schema))) if row[0]]
    if not rows:
        raise InputError(f"{options.name} has no texts. Name their column with --text.")
    if len(rows) < count:
        message = f"{options.name} has only {len(rows):,} texts, so all of them are chosen."
        logging.getLogger("labelspace").warning("%s", message)
    places, suggestions = choose(predictor, [row.text for row in rows], count)
    chosen = [rows[place] for place in places]
    ranked = RankedRows(schema, chosen, suggestions, predictor.taxonomy, predictor.notes)
    ranked.write(destination)
    return ranked
