"""Compares our methods with their authors' code, and writes results/benchmarks/authors.csv."""

import io
import os
import warnings
from contextlib import redirect_stderr, redirect_stdout
from importlib import import_module
from pathlib import Path
from typing import Annotated

import pandas as pd
import torch
import typer

from benchmarks.authors.parity import Row
from labelspace.files import write_text
from labelspace.training.devices import hardware, keep_freed_memory

MODULES = {
    "hcl-mtc": "hcl_mtc",
    "hcl-mtc-released": "hcl_mtc",
    "rcnn": "hiagm",
    "hiagm-tp": "hiagm",
    "hiagm-la": "hiagm",
    "hiagm-la-topk": "hiagm",
    "hitin": "hitin",
    "hr-dgcnn": "hr_dgcnn",
    "hmcn": "neural_classifier",
    "sgm": "sgm",
    "hgclr": "hgclr",
    "hpt": "hpt",
    "hbgl": "hbgl",
    "scl": "supcontrast",
    "ldam-drw": "ldam_drw",
    "bertgcn": "bertgcn",
}
"""The module of each row. It has a `REPOSITORY`, and `measure(method, timed, seeds)`."""
COLUMNS = ["max_logit_gap", "max_gradient_gap", "our_macro_f1", "their_macro_f1", "speed_ratio"]


def save(row: Row, out: Path) -> None:
    """Replace this method's row in the table, and in the file of details beside it."""
    details, table = out.with_stem(f"{out.stem}-details"), pd.DataFrame([row])
    if details.exists():
        table = pd.concat([pd.read_csv(details), table]).drop_duplicates("method", keep="last")
    table = table.set_index("method").sort_index()
    write_text(details, table.to_csv(float_format="%.3g"))
    write_text(out, table.reindex(columns=COLUMNS).to_csv(float_format="%.3g"))


def main(
    folder: Annotated[Path, typer.Argument(help="The folder that holds the clones.")],
    methods: Annotated[list[str] | None, typer.Argument(help="By default, all.")] = None,
    timed: Annotated[bool, typer.Option(help="Whether to time both sides.")] = True,
    seeds: Annotated[int, typer.Option(help="Seeds for training both sides. 0 skips it.")] = 2,
    out: Path = Path("results/benchmarks/authors.csv"),
) -> None:
    """Compare each method whose repository is cloned in FOLDER, and fail if any disagrees."""
    if unknown := set(methods or []) - set(MODULES):
        raise typer.BadParameter(f"{', '.join(unknown)} is not one of {', '.join(MODULES)}.")
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    warnings.simplefilter("ignore")  # Their code uses much that is deprecated.
    keep_freed_memory()
    torch.set_num_threads(1)
    measured: list[Row] = []
    for method in methods or MODULES:
        module = import_module(f"benchmarks.authors.{MODULES[method]}")
        repository = module.REPOSITORY
        if not (clone := repository.clone_in(folder)).is_dir():
            print(f"{method} needs: git clone https://github.com/{repository.name} {clone}")
            continue
        torch.manual_seed(0)
        unread = io.StringIO()  # Their progress bars and messages.
        with repository.imported(folder), redirect_stdout(unread), redirect_stderr(unread):
            row = {"method": method} | module.measure(method, timed, seeds)
        print(pd.Series(row).to_string(float_format="{:.3g}".format), end="\n\n", flush=True)
        save(row | {"repository": repository.name, "commit": repository.commit} | hardware(), out)
        measured.append(row)
    if not measured:
        raise SystemExit(f"{folder} holds none of the repositories.")
    print(f"Wrote {out}")
    if failed := [row["method"] for row in measured if row["disagree"]]:
        raise SystemExit(f"These disagree with their authors' code: {', '.join(failed)}.")


if __name__ == "__main__":
    typer.run(main)
