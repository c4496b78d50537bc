"""Simulated results: a study's folder whose entries are right on given shares of the texts."""

import numpy as np
import pandas as pd
import pytest

from labelspace.data.corpus import data_hash
from labelspace.data.rows import Row, write_rows
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets import prepare
from labelspace.datasets.schema import Dataset
from labelspace.evaluation import predictions
from labelspace.evaluation.judge import evaluate
from labelspace.files import digest, sha256, write_json
from labelspace.report.definitions import load_definitions
from labelspace.report.results import Results

DATASET = Dataset(file="x", test=0.3)
POINTS = [{"lr": 0.1, "epochs": 2}]


def write_data(folder, paths, texts):
    """An empty path stands for a text with no label."""
    folder.mkdir(parents=True)
    labels = (paths[n % len(paths)] for n in range(texts))
    rows = (
        Row(str(n), f"<script>alert({n})</script>", [path] if path else [])
        for n, path in enumerate(labels)
    )
    write_rows(rows, folder / "rows.parquet")
    write_json(folder / "rows.json", {"nodes": [], "descriptions": {}, "note": "", "spelling": {}})
    prepare.split(DATASET, folder / "rows.parquet", folder / "rows.json", folder)


def write_predictions(path, data, skill, rng):
    tree, parts = Taxonomy.load(data / "taxonomy.json"), []
    leaves = [tree.names[node] for node in np.flatnonzero(tree.edges.sum(0) == 0)]
    for split, file in (("valid", "valid"), ("test", "gold")):
        rows = pd.read_parquet(data / f"{file}.parquet")
        is_right, guesses = rng.random(len(rows)) < skill, rng.choice(leaves, len(rows))
        answers = zip(is_right, rows["labels"], guesses, strict=True)
        labels = tree.close(tree.encode(true if ok else [guess] for ok, true, guess in answers))
        scores = (labels.toarray() * rng.uniform(0.4, 1, (len(rows), 1))).astype(np.float32)
        parts.append(predictions.Answers(rows["id"].tolist(), split, tree.decode(labels), scores))
    predictions.write(parts, path)


def write_run(folder, data, plan, seed, skill, rng):
    folder.mkdir(parents=True)
    write_predictions(folder / "predictions.parquet", data, skill, rng)
    write_json(folder / "metrics.json", evaluate(folder / "predictions.parquet", data))
    (folder / "history.csv").write_text("epoch,valid_macro_f1\n1,0.3\n2,0.6\n")
    record = {
        "key": f"{plan['name']}-{seed}",
        "method": plan["method"],
        "settings": POINTS[0],
        "seed": seed,
        "code_hash": plan["code_hash"],
        "data_hash": data_hash(data),
        "members": {name: f"{name}-{seed}" for name in plan["members"]},
        "grid": digest(POINTS),
        "grid_points": len(POINTS),
        "predictions_sha256": sha256(folder / "predictions.parquet"),
        "commit": "abc123",
    }
    if plan["points"]:
        write_json(folder / "run.json", record)


@pytest.fixture
def simulated(tmp_path):
    """Makes a study's results. The entry `rule` has no run.json, and `blend` blends `one`."""

    def make(paths, skills, texts=1200, seeds=2, published_as=None, definitions=None, under="."):
        root, rng = tmp_path / under / "results/study", np.random.default_rng(0)
        write_data(root / "data/set", paths, texts)
        entries = []
        for name, skill in skills.items():
            plan = {
                "dataset": "set",
                "name": name,
                "method": name,
                "seeds": seeds,
                "notes": [],
                "points": [] if name == "rule" else POINTS,
                "members": ["one"] if name == "blend" else [],
                "code_hash": None if name == "rule" else "code",
            }
            entries.append(plan)
            for seed in range(seeds):
                folder = root / f"runs/set/{name}/seed-{seed}"
                write_run(folder, root / "data/set", plan, seed, skill, rng)
        dataset = {"note": "", "published_as": published_as, "settings": DATASET.preparation}
        outline = {
            "name": "study",
            "title": "A <b>study</b>",
            "note": "",
            "tables": {},
            "figures": {},
            "datasets": {"set": dataset},
            "definitions": load_definitions(definitions or {}).model_dump(mode="json"),
            "entries": entries,
        }
        return Results(outline, root, "complete")

    return make
