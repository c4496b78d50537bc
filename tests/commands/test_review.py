"""`labelspace review`."""

import csv
import json

import pandas as pd
import pytest

import labelspace
import toy
from labelspace.files import checksums
from labelspace.upkeep import label_errors
from project import read_csv, write_csv

HEADER = ("n", "text", "label")


def numbered(kind):
    texts, labels = toy.corpus(kind, (40,) * 4)
    cells = [each if isinstance(each, str) else "|".join(each) for each in labels]
    return [[str(n), f"{texts[n]} {n}", cell.replace(" > ", "/")] for n, cell in enumerate(cells)]


def reviewed(command, tmp_path, *arguments):
    before = checksums(tmp_path)
    assert command("review", *arguments, "--out", "out.csv")[0] == 0
    assert before.items() < checksums(tmp_path).items()
    return read_csv(tmp_path / "out.csv")


@pytest.mark.parametrize("kind", ["flat", "tree", "multilabel", "multipath"])
def test_planted_errors_come_first_with_their_true_labels(command, tmp_path, encoder, kind):
    rows = numbered(kind)
    true = {row[0]: row[2] for row in rows[::45]}
    for row in rows[::45]:
        row[2] = next(other[2] for other in rows if other[2].split("|")[0] not in row[2])
    write_csv(tmp_path / "in.csv", [*rows, ["x", "no label here", ""]], HEADER)
    options = ["--path-sep", "/", "--label-sep", "|", "--encoder", encoder]
    found = reviewed(command, tmp_path, "in.csv", *options)
    top = {row["n"]: set(row["suggestion"].split("|")) for row in found[: len(true) + 2]}
    assert all(top[n] & set(label.split("|")) for n, label in true.items())
    suspicions = [float(row["suspicion"]) for row in found[:-1]]
    assert suspicions == sorted(suspicions, reverse=True)
    assert 0 <= suspicions[-1] < suspicions[0] <= 1
    assert sorted([row[name] for name in HEADER] for row in found[:-1]) == sorted(rows)
    assert list(found[-1].values()) == ["x", "no label here", "", "", ""]


def test_several_files_and_merged_rows_are_all_written(command, tmp_path):
    rows = numbered("flat")
    write_csv(tmp_path / "train.csv", [*rows[1:], ["again", rows[1][1], "saw"]], HEADER)
    write_csv(tmp_path / "test.csv", [["hammer", "apple cider", "x"]], ["label", "text", "note"])
    found = reviewed(command, tmp_path, "train.csv", "--test", "test.csv", "--merge-rows")
    assert len(found) == len(rows) + 1 and all(row["suspicion"] for row in found)
    assert [found[0][name] for name in ("n", "label", "note")] == ["", "hammer", "x"]


def test_what_cannot_be_reviewed_is_refused(command, tmp_path):
    rows = numbered("flat")
    write_csv(tmp_path / "in.csv", rows, HEADER)
    write_csv(tmp_path / "small.csv", rows[::40], HEADER)
    write_csv(tmp_path / "again.csv", rows, ("suspicion", "text", "label"))
    (tmp_path / "link.csv").symlink_to("in.csv")
    assert "would change the input" in command("review", "in.csv", "--out", "link.csv")[2]
    assert "too small" in command("review", "small.csv", "--out", "o.csv")[2]
    assert "'suspicion' already" in command("review", "again.csv", "--out", "o.csv")[2]


def test_a_bad_out_is_found_before_training(command, tmp_path, monkeypatch):
    monkeypatch.setattr(label_errors, "out_of_fold", None)
    write_csv(tmp_path / "in.csv", numbered("flat"), HEADER)
    assert "is a file" in command("review", "in.csv", "--out", "in.csv/o.csv")[2]
    assert "cannot write that format" in command("review", "in.csv", "--out", "o.xls")[2]
    assert "is a folder" in command("review", "in.csv", "--out", ".")[2]


def test_several_files_and_a_ragged_row_go_to_standard_output(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    rows = numbered("flat")
    write_csv(tmp_path / "a.csv", [*rows[:80], ["ragged", "one", "cell", "more"]], HEADER)
    write_csv(tmp_path / "b.csv", rows[80:], HEADER)
    labelspace.review(["a.csv", "b.csv"], out="-")
    found = list(csv.DictReader(capfd.readouterr().out.splitlines()))
    assert not (tmp_path / "-").exists() and len(found) == len(rows) + 1
    assert (found[-1]["n"], found[-1]["suspicion"]) == ("ragged", "")


def test_a_dataframe_keeps_its_index_and_becomes_tasks(tmp_path):
    frame = pd.DataFrame(numbered("flat"), columns=["n", "body", "topic"]).set_index("n")
    true = frame.loc["7", "topic"]
    frame.loc["7", "topic"] = next(label for label in frame["topic"] if label != true)
    out = tmp_path / "tasks.json"
    found = labelspace.review(frame, text="body", label="topic", out=out, label_studio=True)
    assert list(found) == ["body", "topic", "suggestion", "suspicion"]
    assert (found.index[0], found["suggestion"].iloc[0]) == ("7", true)
    first = json.loads(out.read_text())[0]
    assert first["data"]["topic"] == frame.loc["7", "topic"]
    assert first["predictions"][0]["result"][0]["value"] == {"choices": [true]}
