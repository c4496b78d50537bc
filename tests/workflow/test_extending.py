"""Runs the code on the docs' pages about baselines and studies."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml

import project
from labelspace import InputError, load
from labelspace.files import read_json
from project import call, code_blocks


def test_a_plugin_and_a_rule_join_the_tables_claims_and_sweeps(tmp_path, encoder):
    folder, page = tmp_path, "docs/baselines.md"
    module, script = code_blocks(page, "python")
    (folder / "max_pool.py").write_text(module)
    project.write_yaml(folder / "config/config.yaml", {"plugins": ["max_pool.py"]})
    (folder / "workflow/baselines").mkdir(parents=True)
    (folder / "workflow/baselines/commonest.smk").write_text(*code_blocks(page, "snakemake"))
    (folder / "workflow/baselines/commonest.py").write_text(script)
    sweep = {"dataset": "toy", "over": "train_size", "values": [20, 60], "methods": ["commonest"]}
    project.tiny_study(
        folder,
        encoder,
        ["max-pool", "commonest"],
        defaults={"epochs": 12},
        blocks=[
            {
                "datasets": ["toy"],
                "methods": ["max-pool", "commonest"],
                "entries": {"commonest": {"grid": {"rank": [3, 0]}}},
            }
        ],
        tables={"hcl-table3": {"datasets": ["toy"], "metrics": ["macro_f1", "p_at_1"]}},
        claims=[{"entry": "max-pool", "beats": "commonest"}],
        sweeps={"size": sweep},
    )
    command = [Path(sys.executable).with_name("labelspace"), "run", "tiny"]
    call(folder, *command, PATH=os.defpath)  # The environment is not activated.
    results = folder / "results/tiny"
    rows = {
        row["method"]: row
        for row in project.read_csv(results / "tables/scores.csv")
        if row["metric"] == "macro_f1"
    }
    assert float(rows["max-pool"]["mean"]) > 0.8
    assert rows["commonest"]["mean"] == rows["commonest"]["majority"]
    assert read_json(results / "runs/toy/commonest/settings.json") == {"rank": 0}
    table = (results / "tables/hcl-table3.md").read_text()
    assert "*Added*" in table and "| max-pool | **" in table and "* | n/a | 1 |" in table
    assert "commonest: the best on valid of 2 grid points" in table
    assert [row["verdict"] for row in project.read_csv(results / "tables/claims.csv")] == ["holds"]
    assert read_json(results / "data/size-20/dataset.json")["sizes"]["train"] == 20
    assert (results / "figures/size-curve.pdf").exists()

    run = results / "runs/toy/max-pool/seed-0"
    call(folder, "labelspace", "predict", run, "resources/toy.csv", "--out", "o.csv")
    with pytest.raises(InputError, match=r"needs the method 'max-pool'.* file 'max_pool.py'"):
        load(run)
    project.tiny_study(folder, encoder, ["comonest"])
    assert "'comonest', which no module and no rule makes" in call(folder, *command, ok=False)
    rule = folder / "workflow/baselines/commonest.smk"
    rule.write_text(rule.read_text().replace("labelspace.yaml", "mine.yaml"))
    assert "names the conda environment ../../envs/mine.yaml" in call(folder, *command, ok=False)


def test_a_new_study_with_a_grid_and_an_ensemble(tmp_path, encoder):
    study = yaml.safe_load(code_blocks("docs/studies.md", "yaml")[0])
    project.tiny_study(tmp_path, encoder, [], "tree")
    table = pd.read_csv(tmp_path / "resources/toy.csv")
    table[["team", "topic"]] = table["label"].str.split(" > ", expand=True)
    table.rename(columns={"text": "body"}).to_csv(tmp_path / "resources/tickets.csv")
    project.write_yaml(
        tmp_path / "my study.yaml",
        study | {"seeds": 1, "defaults": {"encoder": "tiny", "epochs": 2}},
    )
    call(tmp_path, "labelspace", "run", "my study.yaml")
    results = tmp_path / "results/my-study"
    choice = read_json(results / "trials/tickets/tree-anchors/choice.json")
    record = read_json(results / "runs/tickets/tree-anchors/seed-0/run.json")
    assert record["valid"]["macro_f1"] == max(each["macro_f1"] for each in choice["valid"])
    assert record["settings"]["space"] == ["euclidean", "lorentz"][choice["point"]]
    assert "best on valid of 2 grid points" in (results / "tables/scores.md").read_text()
    blend, test = (
        results / "runs/tickets/ensemble/seed-0",
        pd.read_parquet(results / "data/tickets/test.parquet"),
    )
    stored = pd.read_parquet(blend / "predictions.parquet").query("split == 'test'")
    assert load(blend).predict(test["text"]).tolist() == stored["labels"].str[-1].tolist()
    assert (blend / "model/members/1/features/states/model.safetensors").stat().st_nlink > 2
    assert [path.name for path in results.glob("trials/*/*/point-0/*")] == ["run.json"]
    call(tmp_path, "labelspace", "run", "my study.yaml", "--", "my-study-record", "--cores", "1")
    kept = tmp_path / "results/reference/my-study"
    assert list(pd.read_parquet(kept / "runs/tickets/ensemble/seed-0/predictions.parquet")) == [
        "id",
        "split",
        "labels",
    ]
    assert (kept / "tables/scores.csv").read_text() == (results / "tables/scores.csv").read_text()


def test_the_five_line_example_trains():
    found = {}
    exec(code_blocks("docs/lscl.md", "python")[0], found)
    assert found["head"].anchors.grad.any()
