import re
import shutil

import pytest

import project
from labelspace import InputError
from labelspace.methods import registry
from labelspace.study.configuration import load_config
from labelspace.study.entries import PlannedEntry
from labelspace.study.layout import Layout
from project import ROOT, call
from tools import rule_graph


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_the_paper_study_has_every_row_and_the_papers_settings():
    plan = Layout("paper", load_config({})).plan
    runs = plan.runs
    for table in ("lscl-table1", "lscl-table2", "lscl-ablations", "hcl-table3", "hcl-table4"):
        rows = [
            name for group in plan.shown.definitions.tables[table].groups.values() for name in group
        ]
        assert {runs[data, name].seeds for data in plan.shown.tables[table] for name in rows} == {5}
    (ours,) = runs["wos", "hcl-mtc"].points
    assert (ours.lr, ours.epochs, ours.hidden, ours.node_size, ours.dropout, ours.decoding) == (
        1e-4,
        400,
        64,
        300,
        0.5,
        "threshold",
    )
    assert not any(
        point.calibrate
        for (_, name), each in runs.items()
        if name != "tfidf-linear"
        for point in each.points
    )


def test_the_shipped_studies_run_every_method():
    plans = [Layout(name, load_config({})).plan for name in load_config({}).study_paths()]
    run = {each.method for plan in plans for each in plan.runs.values()}
    assert run == {*registry.methods(), "final"} - {"feature-columns"}  # No public set has any.


def test_jobs_are_sized_to_the_method_and_the_data_and_grow():
    paper = Layout("paper", load_config({}))
    small, large = paper.training_needs("emotion", "ce"), paper.training_needs("rcv1", "htrans")
    assert small.minutes(40, 1) < large.minutes(40, 1) < large.minutes(40, 2) < large.minutes(4, 2)
    assert small.megabytes < large.megabytes
    assert not paper.training_needs("wos", "tfidf-linear").uses_gpu


def test_a_dry_run_needs_no_slurm_and_a_real_one_says_to_drop_it(tmp_path):
    folder, command = (
        project.checkout(tmp_path),
        [
            shutil.which("snakemake", path=project.environment()["PATH"]),
            "--cores",
            "8",
            "--profile",
            "slurm",
        ],
    )
    tools = tmp_path / "bin"
    tools.mkdir()
    for name in ("bash", "which"):
        (tools / name).symlink_to(shutil.which(name))
    output = call(folder, *command, "-n", PATH=str(tools))
    assert len(project.planned(output)) > 150
    assert set(re.findall(r"rule (\w+):(?:\n .*)+gpu=1", output)) == {"embed", "train"}
    cost = re.search(r"([\d,]+) GPU-hours, ([\d,]+) CPU-hours and ([\d,.]+) GB", output[-800:])
    assert all(float(each.replace(",", "")) > 10 for each in cost.groups())
    assert "RCV1 will be read from the free token files" in output[-800:]
    assert "Drop `--profile slurm`" in call(folder, *command, ok=False, PATH=str(tools))
    assert not (folder / "results").exists()


def test_one_table_of_a_part_of_paper_plans_and_prices_only_its_runs(tmp_path):
    only = ["--datasets", "wos", "--methods", "hcl-mtc,hiagm-tp,hcl-mtc-printed", "--seeds", "1"]
    target = ["--", "-n", "results/paper/tables/hcl-table4.md"]
    output = call(tmp_path, "labelspace", "run", "paper", *only, *target, CUDA_VISIBLE_DEVICES="")
    assert project.planned(output) == ["hcl-mtc-printed/seed-0", "hcl-mtc/seed-0"]
    assert re.findall(r"Without a GPU, (\d+) of .* hours of one CPU core", output) == ["2"]
    assert " 0 GPU-hours" in output and "RCV1" not in output
    assert {path.name for path in tmp_path.iterdir()} <= {".snakemake"}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"seed": 3}, "seed: no such key"),
        ({"figures": {"nothing": "icd-chapters"}}, "Under `figures`, 'nothing' is not defined"),
        ({"defaults": {"rate": 1}}, "No method has the setting 'rate'"),
        ({"entries": {"ce": {"settings": {"lr": -1}}}}, "Bad settings for ce: lr"),
        ({"tables": {"claims": ["nothing"]}}, "'nothing', which no block runs"),
        (
            {"blocks": [{"datasets": ["icd-chapters"], "methods": ["ensemble"]}]},
            "ensemble blends tfidf-linear",
        ),
    ],
)
def test_a_faulty_study_is_refused_by_name(change, message):
    with pytest.raises(InputError, match=rf"demo\.yaml: .*{message}"):
        Layout("demo", load_config({"studies": {"demo": change}}))


def test_a_setting_means_the_same_however_it_is_typed():
    def params(defaults):
        config = load_config({"studies": {"demo": {"defaults": defaults}}})
        return Layout("demo", config).plan.entry("icd-chapters", "ce").to_json()

    assert params({"lr": "1e-3", "epochs": "2"}) == params({"epochs": 2}) != params({"epochs": 3})


def test_a_job_gets_exactly_the_settings_and_caches_that_were_planned():
    for entry in Layout("subsets", load_config({})).plan.runs.values():
        received = PlannedEntry.from_json(entry.to_json())
        assert (received.settings, received.features) == (entry.settings, entry.features)


def test_a_study_is_found_whatever_the_case_of_its_ending(tmp_path):
    (tmp_path / "config/studies").mkdir(parents=True)
    shutil.copy(ROOT / "config/studies/demo.yaml", tmp_path / "config/studies/mine.YAML")
    assert load_config({}).load_study("mine").blocks


def test_the_conda_environment_has_the_tested_pins():
    pins = [
        set(re.findall(r"\S+==\S+", (ROOT / "envs" / name).read_text()))
        for name in ("labelspace.yaml", "constraints.txt")
    ]
    assert len(pins[0]) > 20 and pins[0] < pins[1]


def test_the_docs_show_the_workflows_own_rule_graph():
    (shown,) = project.code_blocks("docs/architecture.md", "mermaid")
    assert shown == rule_graph.diagram(), "Run: python -m tools.rule_graph PAGE"
