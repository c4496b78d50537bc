"""Turning the options of `compare` into a study, and saying what was chosen."""

import logging
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from labelspace.automl.planner import MAX_SHARE_CUT, Planner
from labelspace.automl.recipe import DEFAULT_MINUTES, Recipe, Request
from labelspace.automl.workload import REFERENCE, Speed
from labelspace.commands.comparison.folder import DATASET
from labelspace.data.splits import has_own_valid
from labelspace.data.taxonomy import SEPARATOR
from labelspace.datasets.schema import Dataset
from labelspace.errors import InputError, preview
from labelspace.io.audit import Audit

MIN_SHARE_REPEATED = 0.2
log = logging.getLogger("labelspace")


def with_labels(request: Request, audit: Audit, splits: Sequence[str]) -> Request:
    """Add what the labels decide: the catch-all class, classes without texts, and pooling."""
    tree, other = audit.tree, request.other
    if other is not None:
        separator = audit.data.options.columns.path_sep or SEPARATOR
        name = SEPARATOR.join(level.strip() for level in other.split(separator))
        try:
            other = tree.names[tree.find(name)]
        except InputError as error:
            raise InputError(f"--other: {error}") from error
        if not any(tree.paths[tree.index[other]] in row.paths for row in audit.rows):
            raise InputError(
                f"--other: no row of {audit.data.name} has the label {other!r}. Add some."
            )

    unseen = []
    if audit.data.options.hierarchy:
        rows = (row for row, split in zip(audit.rows, splits, strict=True) if split != "test")
        taken = {path for row in rows for path in row.paths} | {path[:-1] for path in tree.paths}
        unseen = [SEPARATOR.join(path) for path in tree.paths if path not in taken]
    if unseen:
        log.info("Classes without training texts: %s.", preview(unseen))
    request = request._replace(other=other, zero_shot=bool(unseen))
    # Pooling such a split with train would let later texts, or another source's, teach the model.
    return request._replace(cross_validate=False) if has_own_valid(audit.rows) else request


def note_on_repeats(audit: Audit) -> str:
    """Say what the scores leave out, where many rows repeat an earlier text."""
    repeated = sum(len(rows) - 1 for rows in audit.repeats)
    if repeated < MIN_SHARE_REPEATED * len(audit.rows):
        return ""
    return (
        f"{repeated:,} of the {len(audit.rows):,} rows repeat another row's text. The scores are "
        "for texts that are new to the model. If texts go on recurring, it will do better in use."
    )


def _announce(planner: Planner, recipe: Recipe, better: Recipe | None, cores: int) -> None:
    request = planner.request
    uses_torch = recipe.encoders or any(recipe.traits(name).network for name in recipe.entries)
    speed = Speed.measure(cores) if uses_torch else replace(REFERENCE, cores=cores)
    minutes = planner.minutes(recipe, speed)
    lines = [f"Running {recipe}. That takes about {max(minutes, 1):,.0f} min here."]
    if planner.hardware.gpu and not request.methods:
        lines.append("The methods were chosen for a GPU. Without one, they may differ.")
    if (language := planner.workload.language) and recipe.encoders:
        choice = (
            "Check that --encoder knows it" if request.encoder else "So the encoder is multilingual"
        )
        lines.append(f"The texts are in another language than English ({language}). {choice}.")
    if recipe.defaults.get("zero_shot"):
        lines.append(
            "Classes without texts are predicted from their names and descriptions. To prevent "
            "that, remove them from the hierarchy."
        )
    elif request.zero_shot:
        lines.append("Classes without texts are not predicted. That needs the method tree-anchors.")
    limit = recipe.defaults["max_tokens"]
    if recipe.encoders and (cut := planner.workload.share_cut(limit)) > MAX_SHARE_CUT:
        lines.append(
            f"The encoder reads a text's first {limit} word pieces, which cuts about {cut:.0%} of "
            "the texts."
        )
    if share := recipe.defaults.get("train_share"):
        lines.append(
            f"The methods on the encoder learn from about {share:.0%} of the training texts."
        )
    if recipe.encoders and recipe.defaults["pooled"]:
        lines.append("To save disk space, one vector is cached per text, which scores lower.")
    if planner.minutes(recipe) > (request.minutes or DEFAULT_MINUTES):
        lines.append("That is over the time budget, but nothing quicker is left to choose.")
    elif better and not request.methods:
        needed = math.ceil(planner.budget_for(better))
        lines.append(f"With --minutes {needed}, it would run {better}.")
    print("\n".join(lines), flush=True)


def choose_study(planner: Planner, copies: Dataset, title: str, cores: int) -> dict[str, Any]:
    """Choose a recipe, say what it is, and return the content of its study's file.

    Args:
        planner: Knows the data, the machine and the user's request.
        copies: The data set, with the paths of its copies.
        title: What to call the data.
        cores: The number of cores, for the estimate of the time. It changes no choice.
    """
    request, (recipe, better) = planner.request, planner.choose()
    if unused := [name for name in request.settings if name not in recipe.entries]:
        raise InputError(
            f"--set names {preview(unused)}, but the methods to run are "
            f"{', '.join(recipe.entries)}. Add it to --methods, or raise --minutes."
        )
    _announce(planner, recipe, better, cores)
    dataset = copies.model_copy(update={"size": planner.workload.size, "folds": recipe.folds})
    return {
        "title": title,
        "seeds": request.seeds,
        "datasets": {DATASET: dataset.model_dump(mode="json", exclude_defaults=True)},
        "defaults": recipe.defaults_in_use,
        "entries": {name: {"settings": settings} for name, settings in recipe.entries.items()},
        "blocks": [
            {"datasets": [DATASET], "methods": list(recipe.entries), "refit": request.refit}
        ],
        "definitions": {"tables": {"scores": {"costs": True}}},
    }
