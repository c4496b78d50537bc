"""Planning a study's own tables, claims and sweeps, and a part of a study."""

import pytest

import project
from labelspace import InputError
from labelspace.study.configuration import load_config
from labelspace.study.layout import Layout

MINE = {"entries": {"mine": {"method": "cnn"}}}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def paper(changes=None, **config):
    return Layout("paper", load_config({"studies": {"paper": changes or {}}, **config}))


def names(layout, product):
    return {name for _, name in layout.entries_in(product)}


@pytest.mark.parametrize("study", ["paper", "subsets", "public", "modern"])
def test_the_shipped_tables_add_nothing_unasked(study):
    layout = Layout(study, load_config({}))
    for name in layout.plan.shown.tables.keys() - layout.plan.study.sweeps.keys():
        table = layout.plan.shown.definitions.tables[name]
        assert names(layout, name) <= set(getattr(table, "named", names(layout, name))), name


def own(tmp_path, **keys):
    datasets = {name: {"file": f"{name}.csv"} for name in ("one", "two")}
    blocks = [
        {"datasets": ["one", "two"], "methods": ["mine", "cnn", "hcl-mtc"]},
        {"datasets": ["one"], "methods": ["hiagm-tp", "a-rule"]},
    ]
    study = MINE | {"datasets": datasets, "blocks": blocks} | keys
    project.write_yaml(tmp_path / "config/studies/own.yaml", study)
    return Layout("own", load_config({}))


def test_a_table_reads_its_own_rows_and_whatever_is_added(tmp_path):
    tables = {
        "hcl-table3": ["one"],
        "hcl-table4": {"datasets": ["one"], "without": ["hcl-table3", "a-rule"]},
        "chosen": {"datasets": ["two"], "methods": ["hcl-mtc", "mine"], "metrics": ["tail_f1"]},
        "every": {"datasets": ["two"]},
        "hcl-table2": ["one"],
    }
    layout = own(tmp_path, tables=tables)
    assert {name: names(layout, name) for name in tables} == {
        "hcl-table3": {"mine", "cnn", "hcl-mtc", "hiagm-tp", "a-rule"},
        "hcl-table4": {"mine", "hcl-mtc"},
        "chosen": {"mine", "hcl-mtc"},
        "every": {"mine", "cnn", "hcl-mtc"},
        "hcl-table2": {"hcl-mtc"},
    }


def test_own_claims_stand_alone_unless_the_papers_are_listed(tmp_path):
    claims = [{"entry": "mine", "matches": "cnn", "within": 0.01, "metric": "micro_f1"}]
    alone = own(tmp_path, claims=claims)
    assert alone.plan.shown.tables["claims"] == ["one", "two"]
    assert names(alone, "claims") == {"mine", "cnn"}
    both = own(tmp_path, claims=claims, tables={"claims": ["one"]})
    assert names(both, "claims") == {"mine", "cnn", "hcl-mtc", "hiagm-tp"}


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"claims": [{"entry": "mien", "beats": "cnn"}]}, "Claim 1 .* does not run on 'one'"),
        ({"claims": [{"entry": "mine", "beats": "a-rule", "datasets": ["one", "two"]}]}, "'two'"),
        ({"claims": [{"entry": "mine", "matches": "cnn"}]}, "`within` go together"),
        ({"claims": [{"entry": "mine", "beats": "cnn", "metric": "cee"}]}, "'cee' is not one of"),
        ({"claims": [{"entry": "mine", "beats": {"among": ["cnn", "rnnn"]}}]}, "names 'rnnn'"),
        ({"tables": {"t": {"datasets": ["two"], "without": ["mien"]}}}, "names 'mien'"),
        ({"definitions": {"claims": {"c": {"entry": "mien", "beats": "cnn"}}}}, "names 'mien'"),
        ({"tables": {"t": {"datasets": ["two"], "methods": ["a-rule"]}}}, "does not run on two"),
        ({"tables": {"t": {"datasets": ["two"], "metrics": ["f1"]}}}, "'f1' is not one of"),
        ({"tables": {"claims": {"datasets": ["two"], "without": ["cnn"]}}}, "takes no"),
        ({"entries": {"a-rule": {"grid": {"c": [1]}}}}, "no rule reads a-rule/settings.json"),
    ],
)
def test_a_mistake_is_never_silent(tmp_path, keys, message):
    with pytest.raises(InputError, match=message):
        own(tmp_path, **keys)


def test_a_sweep_becomes_data_sets_a_table_and_a_curve(tmp_path):
    sweep = {"dataset": "one", "over": "train_size", "values": [100, 10], "methods": ["cnn"]}
    layout = own(tmp_path, sweeps={"size": sweep})
    assert layout.plan.study.datasets["size-10"].sample.train_size == 10
    points = [("size-10", "cnn"), ("size-100", "cnn")]
    assert layout.entries_in("size") == layout.entries_in("size-curve") == points
    assert layout.plan.shown.tables["scores"] == ["one", "two"]


def test_a_part_of_a_study_says_what_it_leaves_out():
    part = paper(only={"datasets": ["wos"], "methods": ["hcl-mtc", "hiagm-tp"], "seeds": 1})
    seeds = {key: entry.seeds for key, entry in part.plan.runs.items()}
    assert seeds == {("wos", "hiagm-tp"): 1, ("wos", "hcl-mtc"): 1}
    assert list(part.plan.shown.figures) == ["hcl-figure4"]
    assert "lscl-table1" not in part.plan.shown.tables
    assert part.plan.outline()["left_out"]["hcl-table4"].endswith(
        "the data sets rcv1; the entries hcl-mtc-no-similarity, hcl-mtc-no-contrastive, "
        "hcl-mtc-printed, hcl-mtc-released; the seeds from 1 on."
    )
    few, many = (sum(job.core_seconds for job in each.job_needs()) for each in (part, paper()))
    assert few < many / 20
    with pytest.raises(InputError, match="'elscl' does not run on wos"):
        paper(only={"datasets": ["wos"], "methods": ["elscl"]})


def test_a_shipped_study_still_plans_with_other_blocks():
    blocks = [{"datasets": ["amazon", "emotion", "rcv1", "wos"], "methods": ["tfidf-linear"]}]
    assert names(paper({"blocks": blocks}), "lscl-table1") == {"tfidf-linear"}


def test_a_blend_keeps_its_members():
    only = {"datasets": ["trec"], "methods": ["final"]}
    assert len(Layout("public", load_config({"only": only})).plan.runs) == 7


def test_an_overridden_setting_leaves_a_note():
    changes = {"entries": {"cnn": {"settings": {"epochs": 2}}}, "datasets": {"amazon": {"seed": 7}}}
    outline = paper(changes).plan.outline()
    noted = {
        (entry["name"], note)
        for entry in outline["entries"]
        for note in entry["notes"]
        if "overrides" in note
    }
    assert noted == {("cnn", "The configuration overrides cnn: epochs=2 (the study has 400).")}
    assert "seed=7 (the study has 0)" in outline["datasets"]["amazon"]["note"]


def test_the_papers_rivals_share_one_budget_and_rcv1_selects_on_micro_f1():
    for (dataset, name), entry in paper().plan.runs.items():
        if dataset in ("rcv1", "wos"):
            (settings,) = entry.settings
            assert settings["select"] == ("micro_f1" if dataset == "rcv1" else "macro_f1")
            assert name in ("htrans", "tfidf-linear") or settings["patience"] == 50
