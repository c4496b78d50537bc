"""What a comparison publishes from month to month. The real jobs run, in this process."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import labelspace
from labelspace import InputError
from labelspace.automl import planner
from labelspace.commands import compare as command_module
from labelspace.commands.comparison import workflow
from labelspace.datasets import parsing, prepare
from labelspace.datasets.resources import Resources
from labelspace.evaluation.judge import evaluate
from labelspace.features import cache
from labelspace.files import checksums, read_json, remove, sha256, write_json
from labelspace.model.manifest import Manifest
from labelspace.model.seen import SEEN
from labelspace.model.summary import Summary
from labelspace.study import final
from labelspace.study.runs import run_job

OUT = Path("out")
QUICK = {"tfidf-linear.cost": 1, "tfidf-linear.pairs": False, "tfidf-linear.balanced": False}


@pytest.fixture
def compare(monkeypatch, tmp_path):
    """`labelspace.compare` with one quick method. Like Snakemake, it repeats no finished job."""
    monkeypatch.chdir(tmp_path)
    plans, done, plan = [], [], command_module._plan

    def remember_plan(*arguments):
        layout = plan(*arguments)
        plans.append(layout.plan)
        return layout

    def run_jobs(folder, lock, options):
        dataset, data = plans[-1].study.datasets["data"], folder.prepared
        if done[-1:] == [dataset]:
            return True
        remove(folder.results)
        parsed = data / "parsed.parquet"
        parsing.parse(dataset, list(map(Path, dataset.files.values())), parsed)
        prepare.split(dataset, parsed, data / "parsed.json", data, Path(dataset.known_splits))
        entry, refit = plans[-1].runs.values()
        for name, spec in entry.features[0].items():
            cache.build(spec, data, Resources(tmp_path), data / "features" / name)
        run, last = (folder.results / "runs/data" / n / "seed-0" for n in (entry.method, "final"))
        write_json(run / "run.json", run_job(entry, 0, 0, data, [], run, tmp_path))
        write_json(last / "run.json", final.run_final(refit.to_json(), data, [run], last, tmp_path))
        if refit.on_all_splits:
            final.refit_on_all_splits(data, [run], folder.model_on_all_splits, tmp_path)
        for each in (run, last):
            write_json(each / "metrics.json", evaluate(each / "predictions.parquet", data))
        done.append(dataset)
        return True

    monkeypatch.setattr(command_module, "_plan", remember_plan)
    monkeypatch.setattr(workflow, "run_workflow", run_jobs)
    monkeypatch.setattr(planner, "MAX_TEXTS_CROSS_VALIDATED", 0)
    return lambda data, **options: labelspace.compare(
        data, OUT, methods="tfidf-linear", set=QUICK, **options
    )


def tickets(count, seed=0, labels=("billing", "login", "delivery")):
    """Texts that name their label among random words."""
    rng = np.random.default_rng(seed)
    chosen = rng.choice(labels, count)
    words = ["".join(each) for each in rng.choice(list("bcdfgkmprstvz"), (count, 8))]
    return pd.DataFrame({"text": np.char.add(np.char.add(words, " "), chosen), "label": chosen})


def test_the_published_model_knows_every_payee_unless_the_user_opts_out(compare):
    payees = tickets(60).assign(text=lambda frame: frame["text"].str[:8])
    payees = pd.concat([payees, payees])
    whole = compare(payees)
    assert "60 of the 120 rows repeat" in " ".join(str(whole).split())
    assert whole.model.score(payees[["text"]], payees["label"]) == 1
    assert "does not beat the majority" in str(whole) and "from before" in str(whole)
    opted_out = compare(payees, refit="valid")
    assert opted_out.model.score(payees[["text"]], payees["label"]) < 1
    first, second = (Summary.read(OUT / each) for each in ("versions/1", "model"))
    assert first.test == second.test and first.test.accuracy < 0.8
    assert first.held_out == second.held_out and (OUT / "versions/1/profile.npz").exists()


def test_corrected_labels_raise_the_score_and_the_verdict_stays_level(compare):
    right = tickets(400)
    wrong = right.assign(label=right["label"].mask(right.index % 6 == 0, "login"))
    first, second = compare(wrong), compare(right)
    assert (first.version, first.previous, second.version) == (1, None, 2)
    found = second.previous
    assert found["verdict"] == "level" and found["seen_rows"] == 0
    assert found["test"]["accuracy"] < 0.95 < found["scores"]["accuracy"]
    assert "the test texts or their labels have changed since" in " ".join(str(second).split())
    assert "version 1" in second.report.read_text() and "version 1" in second._repr_html_()


def test_the_card_says_so_if_the_model_does_not_beat_the_majority(compare):
    rows, card = tickets(200), OUT / "model/README.md"
    compare(rows.assign(label=np.random.default_rng(0).permutation(rows["label"])))
    assert "does not beat the majority class" in card.read_text()
    compare(rows)
    assert "majority" not in card.read_text()


def test_versions_are_whole_models_and_an_unchanged_rerun_adds_none(compare):
    old, new = tickets(150, labels=("billing", "login")), tickets(150, 1, ("delivery", "refund"))
    compare(old)
    (OUT / "model/README.md").write_text("My notes.")
    first = checksums(OUT / "model")
    assert not compare(old).is_new and checksums(OUT / "model") == first
    assert not (OUT / "versions").exists()

    second = compare([old, new])
    assert second.previous["verdict"] == "better" and checksums(OUT / "versions/1") == first
    assert labelspace.load(OUT / "versions/1").classes_.tolist() == ["billing", "login"]
    again = compare([old, new])
    assert (again.version, again.is_new, again.previous) == (2, False, second.previous)

    renamed = compare([old, new], label_map={"login": "access"})
    assert renamed.previous["verdict"] == "level" and renamed.previous["scores"]["accuracy"] == 1
    summaries = [Summary.read(OUT / each) for each in ("versions/1", "versions/2", "model")]
    assert [each.version for each in summaries] == [1, 2, 3]
    assert all(each.date and each.data and each.test for each in summaries)
    shared = "features/ngrams"
    assert any(file.stat().st_nlink > 1 for file in (OUT / "model" / shared).iterdir())


def test_rows_that_the_previous_model_learnt_cannot_judge_it(compare):
    rows = tickets(90).assign(part=["train"] * 60 + ["test"] * 30)
    compare(rows, split="part")
    second = compare(rows.assign(part=["test"] * 10 + ["train"] * 80), split="part")
    assert second.previous["verdict"] is None
    assert "Not compared with the previous model" in str(second)
    parts = ["train"] * 10 + ["test"] * 10 + ["train"] * 70
    with_new = [rows.assign(part=parts), tickets(3, 1).assign(part="test")]
    assert "the other 3 are too few" in compare(with_new, split="part").previous["reason"]


def test_new_rows_of_a_group_that_the_previous_model_learnt_do_not_count(compare):
    old, new = (tickets(120, seed).assign(customer=np.arange(120) // 2) for seed in (0, 1))
    compare(old, group="customer")
    found = compare([old, new], group="customer").previous
    assert found["rows"] == found["seen_rows"] > 0


def test_a_model_is_not_judged_on_other_columns(compare):
    rows = tickets(60).assign(title=tickets(60, 1)["text"])
    compare(rows)
    assert "other columns" in compare(rows, text="title").previous["reason"]


def test_a_released_folder_keeps_its_model_and_gets_a_verdict(compare):
    rows, model, state = tickets(90), OUT / "model", OUT / ".labelspace/state.json"
    answers = compare(rows, refit="valid").model.predict_proba(rows["text"])
    summary = read_json(model / "summary.json")
    write_json(model / "summary.json", {key: summary[key] for key in ("format", "data", "test")})
    remove(model / SEEN)
    files = {name: sha256(model / name) for name in Manifest.read(model).files if name != SEEN}
    write_json(
        model / "model.json", read_json(model / "model.json") | {"format": 1, "files": files}
    )
    published = (model / "model.json", OUT / "report.html", OUT / "leaderboard.csv")
    write_json(state, {"format": 1, "checksums": list(map(sha256, published))})

    second = compare([rows, tickets(30, 1)])
    assert (second.version, second.previous["verdict"]) == (2, "level")
    kept = labelspace.load(OUT / "versions/1").predict_proba(rows["text"])
    np.testing.assert_array_equal(kept, answers)


@pytest.mark.parametrize("options", [{"seeds": 0}, {"refit": True}, {"minutes": -1}, {"txt": "a"}])
def test_a_bad_keyword_is_named(compare, options):
    with pytest.raises(InputError, match=next(iter(options))):
        compare(tickets(30), **options)
    assert not OUT.exists()
