"""A run that ended while its valid score was still rising."""

import pandas as pd
import pytest

from labelspace.report import build, records
from labelspace.report.convergence import UNKNOWN_NOTE, was_still_rising
from labelspace.report.results import Results

CLASSES = [(name,) for name in "abc"]


def write_history(folder, scores):
    epochs = pd.DataFrame({"stage": "train", "loss": 1.0, "valid_macro_f1": scores})
    search = pd.DataFrame({"stage": "threshold", "valid_macro_f1": [0.1, 0.9]})
    pd.concat([epochs, search]).to_csv(folder / "history.csv", index=False)


@pytest.mark.parametrize(
    ("scores", "record", "expected"),
    [
        ([0.3, 0.5, 0.6], {}, True),
        ([0.3], {}, True),
        ([0.3, 0.6, 0.5], {}, False),
        ([0.3, 0.6, 0.6005], {}, False),
        ([0.3, 1.0, 1.0], {}, False),
        ([0.3, 0.6], {"chosen": "one", "settings": {"epochs": 9}}, False),
        ([0.3, 0.6], {"cross_validated": {"macro_f1": 0.6}, "settings": {"epochs": 2}}, True),
    ],
)
def test_which_histories_are_still_rising(tmp_path, scores, record, expected):
    write_history(tmp_path, scores)
    assert was_still_rising(tmp_path, record) is expected


def test_it_is_marked_in_every_table_and_gets_no_verdict_also_from_records(simulated, tmp_path):
    claims = {name: {"entry": name, "beats": "cnn"} for name in ("one", "blend", "ensemble")}
    skills = {"one": 0.9, "blend": 0.9, "ensemble": 0.9, "cnn": 0.1}
    study = simulated(CLASSES, skills, 300, seeds=1, definitions={"claims": claims})
    write_history(study.root / "runs/set/one/seed-0", [0.3, 0.6])
    records.record(study, tmp_path / "reference")
    for results in (study, Results(study.outline, tmp_path / "reference", "reference")):
        for name in ("scores", "hcl-table3", "lscl-table1", "public"):
            table = build.table(results, name)
            marked = {row["method"] for row in table.records if row.get("still_rising")}
            assert marked == {"one", "blend"} and table.markdown().count("‡") > 2
        verdicts = [row["verdict"] for row in build.table(results, "claims").records]
        assert verdicts == ["no verdict", "no verdict", "holds"]

    (tmp_path / "reference/runs/set/cnn/seed-0/history.csv").unlink()
    without_history = Results(study.outline, tmp_path / "reference", "reference")
    assert UNKNOWN_NOTE in build.table(without_history, "scores").notes
