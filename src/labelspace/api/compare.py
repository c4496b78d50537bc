"""`labelspace.compare`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from labelspace.cli.plugins import add_plugins
from labelspace.commands.compare import compare_methods
from labelspace.commands.comparison.options import CompareOptions
from labelspace.commands.comparison.result import CompareResult
from labelspace.io.options import DataOptions
from labelspace.model.refitting import Refit


def compare(
    data: Any,
    out: str | Path,
    *,
    methods: str | Sequence[str] | None = None,
    minutes: float | None = None,
    refit: Refit = "all",
    other: str | int | None = None,
    seeds: int = 1,
    encoder: str | Path | None = None,
    set: Sequence[str] | Mapping[str, Any] | None = None,
    cores: int | None = None,
    profile: str | Path | None = None,
    verbose: bool = False,
    **options: Any,
) -> CompareResult:
    """Compare methods on labelled data, and keep the best model, as `labelspace compare` does.

    Args:
        data: A DataFrame or a path, or a list of them, which are read as one table.
        out: The folder for the model, the leaderboard and the report. A second comparison there
            keeps the earlier model in `versions/`, and judges the new one against it.
        methods: The methods to compare. By default, those that fit the time budget.
        minutes: The time budget on the reference machine. The default is 12.
        refit: What the winner learns from once it is scored: every row (`all`), all but the test
            rows (`valid`), or nothing more (`none`).
        other: A catch-all class, which is also predicted when no other class fits a text.
        seeds: How many times to train each method.
        encoder: A Hugging Face name or a folder. By default it suits the language and the budget.
        set: Settings of single methods, such as `{"tree-anchors.epochs": 10}`.
        cores: The number of CPU cores to use. The default is all of them.
        profile: A Snakemake profile for the jobs, such as `slurm`.
        verbose: Whether to show Snakemake's own output.
        **options: How to read the data, as for `check`.

    Returns:
        The `winner`, its `model`, the `leaderboard` as a DataFrame, the path of the `report`, the
        model's `version`, and in `previous` the verdict against the version before. If some method
        failed, `is_complete` is false. In a notebook it shows the report's summary.

    Raises:
        InputError: If the data, the options or the folder are refused, or no model is published.
    """
    add_plugins()
    own = CompareOptions.of(
        methods=methods,
        minutes=minutes,
        refit=refit,
        other=other,
        seeds=seeds,
        encoder=encoder,
        set=set,
        cores=cores,
        profile=profile,
        verbose=verbose,
    )
    return compare_methods(DataOptions.of(data, **options), Path(out), own)
