import json

import numpy as np
import pandas as pd
import pytest

from labelspace.data import prepare
from labelspace.data.datasets import Dataset
from labelspace.data.rows import Row, write_rows
from labelspace.data.taxonomy import Taxonomy
from labelspace.evaluation import predictions
from labelspace.evaluation.judge import evaluate
from labelspace.files import write_json
from labelspace.report.results import Results


def write_run(folder, data, skill, rng):
    tree, parts = Taxonomy.load(data / "taxonomy.json"), []
    ends = np.flatnonzero(tree.edges.sum(0) == 0)
    for split, file in (("valid", "valid"), ("test", "gold")):
        rows = pd.read_parquet(data / f"{file}.parquet")
        true = np.array([tree.index[labels[-1]] for labels in rows["labels"]])
        given = np.where(rng.random(len(true)) < skill, true, rng.choice(ends, len(true)))
        marks = tree.lineage[given]
        scores = (marks.toarray() * rng.uniform(0.4, 1, (len(true), 1))).astype(np.float32)
        parts.append(predictions.Answers(rows["id"].tolist(), split, tree.decode(marks), scores))
    folder.mkdir(parents=True)
    predictions.write(parts, folder / "predictions.parquet")
    write_json(folder / "metrics.json", evaluate(folder / "predictions.parquet", data))
    (folder / "history.csv").write_text("epoch,valid_macro_f1\n1,0.3\n2,0.6\n")


@pytest.fixture
def simulated(tmp_path):
    """Makes the results of a study whose entries are right on given shares of the texts."""

    def make(paths, skills, texts=1200, seeds=2, published_as=None):
        data, rng = tmp_path / "data/set", np.random.default_rng(0)
        data.mkdir(parents=True)
        write_rows(
            (
                Row(str(n), f"<script>alert({n})</script>", [paths[n % len(paths)]])
                for n in range(texts)
            ),
            data / "rows.parquet",
        )
        (data / "rows.json").write_text(
            json.dumps({"nodes": [], "descriptions": {}, "note": "", "spelling": {}})
        )
        prepare.split(Dataset(file="x", test=0.3), data / "rows.parquet", data / "rows.json", data)
        for name, skill in skills.items():
            for seed in range(seeds):
                write_run(tmp_path / f"runs/set/{name}/seed-{seed}", data, skill, rng)
        plan = {"dataset": "set", "seeds": seeds, "notes": [], "recipe": None, "points": []}
        outline = {
            "name": "study",
            "title": "A <b>study</b>",
            "note": "",
            "tables": {},
            "figures": {},
            "datasets": {"set": {"note": "", "published_as": published_as}},
            "entries": [plan | {"name": name} for name in skills],
        }
        return Results(outline, tmp_path, "complete")

    return make
