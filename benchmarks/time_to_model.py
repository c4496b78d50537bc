"""Measures test accuracy against CPU time on banking77, for `compare` and three peers.

Run `make bench-peers`, once the `public` study has fetched banking77. The systems run one after
the other on the same cores. Each starts from two CSV files, and ends with a saved model and an
answer for every test text. A system that has finished is not run again.
"""

import os
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import typer
from matplotlib.figure import Figure

from labelspace.automl import encoders
from labelspace.commands.script import run
from labelspace.data.copies import group_numbers
from labelspace.files import read_json, write_json, write_text
from labelspace.report import style
from labelspace.settings import read_yaml
from labelspace.training.devices import hardware

PEERS = Path(__file__).parent / "peers"
TEXTS_PER_CLASS = 10
FINAL_RUN = "results/compare/runs/data/final/seed-0"
FIRST_ROW = 2
"""`compare` numbers a file's rows as a spreadsheet does, with the header as row 1."""
FEW_SHOT, FULL = "banking77-10shot", "banking77"
MINUTE_TICKS = (0.1, 0.3, 1, 3, 10, 30, 100)


class System(NamedTuple):
    """One run: `tool` is `compare` or a script in `peers/`, which runs in `environment`."""

    data: str
    title: str
    tool: str
    arguments: tuple[str, ...] = ()
    environment: str = ".venv-peers"


AUTOINTENT = ("AutoIntent", "autointent_peer.py", (encoders.LARGE.name,), ".venv-autointent")
SYSTEMS = {
    "setfit": System(
        FEW_SHOT,
        "SetFit, 200 steps",
        "setfit_peer.py",
        ("sentence-transformers/paraphrase-mpnet-base-v2", "200"),
    ),
    "trainer": System(
        FULL, "transformers Trainer", "trainer_peer.py", ("distilbert/distilbert-base-uncased",)
    ),
    "few-shot-autointent": System(FEW_SHOT, *AUTOINTENT),
    "full-autointent": System(FULL, *AUTOINTENT),
    "few-shot-default": System(FEW_SHOT, "compare", "compare"),
    "full-default": System(FULL, "compare", "compare"),
    "few-shot-quick": System(FEW_SHOT, "compare --minutes 2", "compare", ("--minutes", "2")),
    "full-tfidf": System(
        FULL, "compare --methods tfidf-linear", "compare", ("--methods", "tfidf-linear")
    ),
}


def without_copies(test: pd.DataFrame, train: pd.DataFrame) -> pd.DataFrame:
    """Drop copies until none is left, since what counts as a stock phrase depends on all texts."""
    groups = group_numbers([*train["text"], *test["text"]])
    is_copy = np.isin(groups[len(train) :], groups[: len(train)])
    return without_copies(test[~is_copy], train) if is_copy.any() else test


def write_data(source: Path, folder: Path) -> None:
    """Write the full training set and a seeded few-shot sample of it, each with a test set.

    A test set leaves out the copies and near-copies of its training texts. `compare` would move
    those to train, and so learn from more texts than its peers.
    """
    folder.mkdir(parents=True, exist_ok=True)
    train, test = (
        pd.read_csv(source / name).rename(columns={"category": "label"})
        for name in ("train.csv", "test.csv")
    )
    few_shot = train.groupby("label").sample(TEXTS_PER_CLASS, random_state=0)
    for name, rows in {FULL: train, FEW_SHOT: few_shot}.items():
        rows.to_csv(folder / f"{name}.csv", index=False)
        without_copies(test, rows).to_csv(folder / f"{name}-test.csv", index=False)


def command(system: System, data: Path, folder: Path) -> list[str]:
    """The command that trains the system into `folder`."""
    train, test = str(data / f"{system.data}.csv"), str(data / f"{system.data}-test.csv")
    if system.tool == "compare":
        start = [sys.executable, "-m", "labelspace", "compare", train, "--test", test]
        return [*start, "--out", str(folder), *system.arguments]
    encoder, *others = system.arguments
    python = Path(system.environment, "bin", "python")
    return [str(python), str(PEERS / system.tool), encoder, train, test, str(folder), *others]


def measure(system: System, data: Path, folder: Path) -> dict[str, Any]:
    """Run the system from nothing, and return the time of all its processes."""
    shutil.rmtree(folder, ignore_errors=True)
    before, started = os.times(), time.monotonic()
    subprocess.run(command(system, data, folder), check=True)
    after, wall_seconds = os.times(), time.monotonic() - started
    cpu_seconds = after.children_user - before.children_user
    cpu_seconds += after.children_system - before.children_system
    machine = {"cores": len(os.sched_getaffinity(0)), "cpu": hardware()["cpu"]}
    return {"cpu_seconds": cpu_seconds, "wall_seconds": wall_seconds, **machine}


def accuracy(system: System, data: Path, folder: Path) -> dict[str, float]:
    """Score a system's answers."""
    test = pd.read_csv(data / f"{system.data}-test.csv")
    if system.tool == "compare":
        rows = pd.read_parquet(folder / FINAL_RUN / "predictions.parquet")
        rows = rows[rows["split"] == "test"]
        positions = rows["id"].str.removeprefix("test-").astype(int) - FIRST_ROW
        answers = rows["labels"].str[-1].set_axis(positions)
    else:
        answers = pd.read_csv(folder / "predictions.csv")["prediction"]
    return {"accuracy": (answers[test.index] == test["label"]).mean(), "texts": len(test)}


def models(system: System, folder: Path) -> dict[str, str]:
    """The encoder that a system used, and the methods that `compare` chose."""
    if system.tool != "compare":
        return {"encoder": system.arguments[0], "methods": ""}
    study = read_yaml(folder / "compare.yaml")
    methods = study["blocks"][0]["methods"]
    encoder = "" if methods == ["tfidf-linear"] else study["defaults"]["encoder"]
    return {"encoder": encoder, "methods": " ".join(methods)}


def plot(table: pd.DataFrame) -> Figure:
    """Accuracy against CPU time, with one panel per training set."""
    drawn = style.figure(2 * style.COLUMN_WIDTH, 2.6)
    titles = {FEW_SHOT: f"{TEXTS_PER_CLASS} texts per class", FULL: "All training texts"}
    for axes, (data, title) in zip(drawn.subplots(1, 2), titles.items(), strict=True):
        for row in table[table["data"] == data].to_dict("records"):
            point = (row["cpu_seconds"] / 60, 100 * row["accuracy"])
            is_peer = not row["system"].startswith("compare")
            axes.plot(*point, style.MARKERS[is_peer], color=style.colour(is_peer))
            offset = {"xytext": (0, 6), "textcoords": "offset points"}
            label = row["system"].replace(" --", "\n--")
            axes.annotate(label, point, ha="center", fontsize=7, **offset)
        axes.set(title=title, xlabel="CPU minutes", ylabel="Test accuracy (%)", xscale="log")
        axes.set_xlim(MINUTE_TICKS[0], 3 * table["cpu_seconds"].max() / 60)
        axes.set_xticks(MINUTE_TICKS, [f"{minutes:g}" for minutes in MINUTE_TICKS])
        axes.minorticks_off()
        axes.margins(y=0.2)
    return drawn


def main(
    systems: Annotated[list[str] | None, typer.Argument()] = None,
    source: Path = Path("resources/banking77"),
    out: Path = Path("results/benchmarks/time-to-model"),
) -> None:
    data, rows = out / "data", []
    write_data(source, data)
    for name in systems or SYSTEMS:
        system, folder, record = SYSTEMS[name], out / name, out / f"{name}.json"
        if not record.exists():
            times = measure(system, data, folder)
            write_json(record, models(system, folder) | accuracy(system, data, folder) | times)
        rows.append({"data": system.data, "system": system.title} | read_json(record))
    table = pd.DataFrame(rows).round(4)
    write_text(out.with_suffix(".csv"), table.to_csv(index=False))
    style.save(plot(table), out.parent, out.name)
    print(table.to_string(index=False))


if __name__ == "__main__":
    run(main)
