"""Runs the tutorials' own commands, on small made-up files in the public sets' layouts."""

import json
import re
import shlex
import subprocess
import sys

import pytest

import project
import toy
import upstream
from labelspace import cli, load
from labelspace.data.corpus import Corpus
from labelspace.files import read_json
from labelspace.settings import PIPELINE, read_yaml
from project import call, code_blocks, read_csv, write_csv

DEFAULT_ENCODER = "encoders/sentence-transformers--all-MiniLM-L6-v2"


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new)


def link_encoder(resources, encoder):
    """Put the tiny encoder in place, under the default one's name."""
    (resources / "encoders").mkdir(parents=True)
    (resources / DEFAULT_ENCODER).symlink_to(encoder)


def numbered_rows(kind, sizes, seed):
    texts, labels = toy.corpus(kind, sizes, seed=seed)
    return [(f"{text} {seed}{n}", labels[n]) for n, text in enumerate(texts)]


def test_the_practitioners_tutorial(tmp_path, encoder, monkeypatch, capfd):
    page, folder = "docs/tutorial-practitioner.md", tmp_path / "work"
    download, check, compare, explain, precision, export, *second_month = code_blocks(page, "sh")
    months, program = code_blocks(page, "python")
    names = {"apple": "card_arrival", "lemon": "is_lemon", "hammer": "is_hammer", "saw": "top_up"}
    for seed, (split, sizes) in enumerate(
        [("train", (60, 42, 30, 12)), ("test", (30, 20, 20, 60))]
    ):
        rows = [(text, names[label]) for text, label in numbered_rows("flat", sizes, seed)]
        write_csv(tmp_path / f"host/banking77/{split}.csv", rows, ("text", "category"))
    link_encoder(tmp_path / "cache", encoder)

    def shell(commands):
        return call(folder, "bash", "-ec", commands, LABELSPACE_CACHE=str(tmp_path / "cache"))

    def quickly(commands):
        """Run lines in the shell, but those of labelspace in this process."""
        for line in commands.splitlines():
            if not line.startswith("labelspace "):
                subprocess.run(line, shell=True, check=True)
                continue
            monkeypatch.setattr(sys, "argv", shlex.split(line))
            with pytest.raises(SystemExit) as end:
                cli.main()
            assert end.value.code == 0, capfd.readouterr()
        return "".join(capfd.readouterr())

    with upstream.serving(tmp_path / "host") as address:
        sources = upstream.served_from(read_yaml(PIPELINE / "config/sources.yaml"), address)
        project.write_yaml(folder / "config/config.yaml", {"sources": sources})
        shell(download)
    monkeypatch.chdir(folder)
    exec(months, {})
    assert "92 rows used, 0 left out. 3 labels" in quickly(check)

    by_default = replaced(compare.strip(), " --methods tfidf-linear,embedding-linear,ensemble", "")
    output = shell(f"{by_default} --set tree-anchors.epochs=8 --set finetune.epochs=2")
    assert "Running tfidf-linear, nb-svm, embedding-linear, tree-anchors," in output
    assert "5-fold cross-validation" in output and "jobs done in" in output
    assert "rule train" not in output and len(output.splitlines()) < 50
    assert_the_comparison_is_consistent(folder / "comparison")

    assert re.search(r"^Why was I charged twice\?,\w+,0\.\d+,", quickly(explain), re.MULTILINE)
    assert "This precision answers" in quickly(replaced(precision, "0.98", "0.9"))
    answer = json.loads(shell(replaced(export, "I forgot my PIN", "sour zest")).splitlines()[-1])
    assert answer["prediction"] == "is_lemon"
    exec(program, variables := {})
    assert variables["model"].predict(["nail anvil"]).tolist() == ["is_hammer"]

    drift, again, evaluate, label_map = second_month
    quickly(drift)
    assert read_json(folder / "february/drift.json")["drifted"]
    select, compare = replaced(again, "200", "30").splitlines()
    quickly(select)
    assert sum(row["category"] == "top_up" for row in read_csv(folder / "to-label.csv")) > 15
    assert "Version: 2" in shell(replaced(compare, ",embedding-linear,ensemble", ""))
    assert "Better than" in quickly(evaluate)
    (folder / "new.csv").write_text("text\napple cider\n")
    assert "apple cider,card_delivery," in quickly(
        replaced(label_map, "card_delivery_estimate", "top_up")
    )


def assert_the_comparison_is_consistent(out):
    rows = [row for row in read_csv(out / "leaderboard.csv") if row["metric"] == "macro_f1"]
    assert float(rows[0]["valid"]) == max(float(row["valid"]) for row in rows)
    assert all(float(r["low"]) <= float(r["mean"]) <= float(r["high"]) for r in rows)
    assert rows[0]["method"] == "final" and float(rows[0]["majority"]) < float(rows[0]["low"])
    costs = ("training_seconds", "model_megabytes", "texts_per_second")
    assert all(float(row[name]) >= 0 for row in rows for name in costs)
    assert load(out).method == rows[1]["method"]
    assert rows[0]["still_rising"] == rows[1]["still_rising"]

    prepared = out / "results/compare/data/data"
    sizes = read_json(prepared / "dataset.json")["sizes"]
    model = read_json(out / "model/model.json")
    assert model["statistics"]["texts"] == sum(sizes.values())
    card = (out / "model/README.md").read_text()
    assert "texts of january.csv" in card and f"| test | {sizes['test']} |" in card

    test = Corpus.load(prepared, "test")
    labels = [names[0] for names in test.taxonomy.decode(test.labels)]
    pairs = zip(test.texts, labels, strict=True)
    file = write_csv(out.parent / "test.csv", pairs, ("text", "category"))
    final = out / "results/compare/runs/data/final/seed-0"
    result = json.loads(call(out.parent, "labelspace", "evaluate", final, file, "--json"))
    assert result["seen_rows"] == sizes["test"] and result["change"] is None
    assert result["intervals"]["macro_f1"][0] == pytest.approx(float(rows[0]["low"]))


def test_the_researchers_tutorial(tmp_path, encoder):
    page = "docs/tutorial-researcher.md"
    contract, run, verdicts, change = code_blocks(page, "sh")
    (module,), (study,) = code_blocks(page, "python"), code_blocks(page, "yaml")
    (tmp_path / "attention_pool.py").write_text(module)
    (tmp_path / "questions.yaml").write_text(replaced(study, "seeds: 3", "seeds: 1"))
    upstream.benchmarks(tmp_path / "resources")
    link_encoder(tmp_path / "resources", encoder)

    assert "8 passed" in call(tmp_path, "bash", "-ec", contract)
    leaderboard = call(tmp_path, "bash", "-ec", run)
    assert all(name in leaderboard for name in ("attention-pool", "rcnn", "hcl-mtc"))
    assert "| attention-pool beats hcl-mtc | macro_f1 |" in call(tmp_path, "bash", "-ec", verdicts)
    assert "attention-pool & " in (tmp_path / "results/questions/tables/mine.tex").read_text()
    assert re.search(r"^train +1$", call(tmp_path, "bash", "-ec", change), re.MULTILINE)
