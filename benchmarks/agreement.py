"""Test scores of the tuned and the plain path over seeds, into results/benchmarks/agreement.csv.

It reads the prepared data and features of the `subsets` study. The tuned runs take bfloat16 even
where that is slower, so that all that can change training is compared.
"""

import tempfile
from itertools import product
from pathlib import Path
from typing import Any
from unittest import mock

import pandas as pd
import typer

from labelspace.evaluation.judge import evaluate
from labelspace.files import write_text
from labelspace.model.runs import Run, train_run
from labelspace.study.configuration import load_config
from labelspace.study.planning import Plan
from labelspace.training.devices import hardware, keep_freed_memory

CASES: dict[tuple[str, str], dict[str, Any]] = {
    ("emotion", "elscl"): {},
    ("wos-sample", "hcl-mtc"): {"hidden": 32, "filters": 32, "node_size": 16, "epochs": 8},
}
METRICS = ["micro_f1", "macro_f1"]


def scores(plan: Plan, case: tuple[str, str], tuned: bool, seed: int) -> dict[str, float]:
    entry, data = plan.runs[case], Path("results", plan.name, "data", case[0])
    settings = entry.points[0].model_copy(update=CASES[case] | {"tuned": tuned})
    caches = {spec: data / "features" / name for name, spec in entry.features[0].items()}
    with (
        tempfile.TemporaryDirectory(dir=data) as folder,
        mock.patch("labelspace.training.trainer.has_bf16", return_value=True),
    ):
        train_run(Run(entry.method, settings, seed, data, caches), Path(folder))
        found = evaluate(Path(folder, "predictions.parquet"), data)["test"]
    return {metric: found[metric] for metric in METRICS}


def main(seeds: int = 3, out: Path = Path("results/benchmarks/agreement.csv")) -> None:
    keep_freed_memory()
    plan, rows = Plan("subsets", load_config({})), []
    for case, tuned, seed in product(CASES, (True, False), range(seeds)):
        place = {"dataset": case[0], "method": case[1], "tuned": tuned, "seed": seed}
        rows.append(place | scores(plan, case, tuned, seed) | hardware() | {"bf16": tuned})
        write_text(out, pd.DataFrame(rows).to_csv(index=False, float_format="%.4f"))
    table = pd.DataFrame(rows).groupby(["dataset", "method", "tuned"])[METRICS]
    print(table.agg(["mean", "std"]).round(4))


if __name__ == "__main__":
    typer.run(main)
