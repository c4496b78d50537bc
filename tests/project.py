"""Running the real commands in a folder of their own."""

import csv
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import yaml

import toy
from labelspace.settings import merged

ROOT = Path(__file__).parents[1]
SHIPPED = ["Snakefile", "src", "workflow", "config", "envs", "profiles", "slurm"]


def environment(**more):
    return (
        os.environ
        | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        | more
    )


def call(folder, *command, ok=True, **more):
    """Both streams of a command, which must succeed, or with `ok=False` fail."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        env=environment(**more),
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    assert (done.returncode == 0) == ok, done.stdout[-6000:]
    return done.stdout


def checkout(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name)
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def write_yaml(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(yaml.safe_dump(value))


def write_csv(path, rows, header=("text", "label")):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def code_blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def tiny_study(folder, encoder, methods, kind="flat", **more):
    """Writes the study `tiny`, over a toy table, into a working folder."""
    write_csv(
        folder / "resources/toy.csv",
        [
            (f"{text} {n}", label)
            for n, (text, label) in enumerate(zip(*toy.corpus(kind), strict=True))
        ],
    )
    if not (folder / "resources/encoders/tiny").exists():
        shutil.copytree(encoder, folder / "resources/encoders/tiny")
    study = {
        "datasets": {"toy": {"file": "toy.csv", "columns": {"path_sep": " > "}}},
        "defaults": toy.SMALL | {"encoder": "tiny", "epochs": 2},
        "blocks": [{"datasets": ["toy"], "methods": methods}],
    }
    write_yaml(folder / "config/studies/tiny.yaml", merged(study, more))


def planned(output, rule="train"):
    """The entries, with their seeds, for which Snakemake's output shows a job of this rule."""
    return sorted(set(re.findall(rf"log: logs/\S+?/{rule}/\S+?/(\S+)\.log", output)))


def trained(output):
    """The entries whose training shows in Snakemake's output."""
    return sorted(set(re.findall(r"^\[\S+/(\S+)\] .*valid", output, re.MULTILINE)))


def wait_for(condition, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return found
