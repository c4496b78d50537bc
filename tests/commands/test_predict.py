"""`labelspace predict`: its answers, the cells that it copies, and where it writes."""

import datetime
import io
import json
import os
import stat
from dataclasses import replace
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import toy
from labelspace import TextClassifier
from labelspace.commands import predict
from labelspace.data.rows import chunks
from labelspace.files import read_json, write_json
from labelspace.io import table_copy
from labelspace.io.tables import Dialect, open_table
from labelspace.model.answers import Answerer, AnswerOptions
from labelspace.model.predictor import Predictor
from project import read_csv, write_csv

MOMENT = datetime.datetime(2024, 1, 5, 10, 30)
DAY = datetime.datetime(2024, 1, 5)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved") / "model"
    TextClassifier().fit(*toy.corpus("tree")).save(folder)
    return folder


@pytest.fixture
def one_row(tmp_path):
    return write_csv(tmp_path / "in.csv", [["sour zest"]], ["text"])


def test_predict_keeps_every_row_and_column(command, model, tmp_path, monkeypatch):
    monkeypatch.setattr(predict, "MAX_BATCH_ROWS", 2)
    rows = [["007", "sour\nzest"], ["NA", ""], ["", ""], ["", " "], ["=A1", "nail, anvil"]]
    write_csv(tmp_path / "in.csv", rows, ("id", "body"))
    assert command("predict", model, "in.csv", "--text", "body", "--out", "new/out.csv")[0] == 0
    found = read_csv(tmp_path / "new/out.csv")
    assert [[row["id"], row["body"]] for row in found] == [*rows[:4], ["'=A1", "nail, anvil"]]
    assert [row["prediction"] for row in found] == ["fruit > lemon", "", "", "", "tool > hammer"]
    assert 0.5 < float(found[0]["confidence"]) <= 1


def test_an_empty_line_of_one_column_is_a_row(command, model, tmp_path):
    (tmp_path / "in.csv").write_text("text\nzest\n\nnail\n")
    command("predict", model, "in.csv", "--out", "out.csv")
    assert [row["text"] for row in read_csv(tmp_path / "out.csv")] == ["zest", "", "nail"]


def test_top_k_and_min_confidence(command, model, tmp_path):
    write_csv(tmp_path / "in.csv", [["zest sour lemon"], ["zest nail"]], ["text"])
    command("predict", model, "in.csv", "--out", "out.csv", "--top-k", 9, "--min-confidence", 0.9)
    certain, ambiguous = read_csv(tmp_path / "out.csv")
    assert (certain["prediction"], ambiguous["prediction"]) == ("fruit > lemon", "")
    probabilities = [float(ambiguous[f"confidence{rank}"]) for rank in ("", "_2", "_3", "_4")]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1, abs=1e-4)


def test_answers_are_separated_as_in_training(command, tmp_path):
    TextClassifier().fit(*toy.corpus("multipath")).save(tmp_path / "m")
    write_csv(tmp_path / "in.csv", [["apple cider orchard nail anvil hammer"]], ["text"])
    command("predict", "m", "in.csv", "--out", "out.jsonl")
    assert read_json(tmp_path / "out.jsonl")["prediction"] == ["fruit > apple", "tool > hammer"]
    write_json(
        tmp_path / "m/model.json",
        read_json(tmp_path / "m/model.json") | {"notes": {"path_sep": "/", "label_sep": "; "}},
    )
    command("predict", "m", "in.csv", "--out", "out.csv.gz")
    assert pd.read_csv(tmp_path / "out.csv.gz")["prediction"].tolist() == [
        "fruit/apple; tool/hammer"
    ]


def test_text_stays_text_in_a_workbook(command, model, tmp_path):
    texts = ["=1+1", "#N/A", "007", "bell\x07 _x000A_"]
    write_csv(tmp_path / "in.csv", [[text, ""] for text in texts], ["text", "=B1"])
    command("predict", model, "in.csv", "--out", "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert {sheet[name].data_type for name in ("A1", "B1", "A2", "A3", "A4", "A5")} == {"s"}
    with open_table(tmp_path / "out.xlsx", ["text"], Dialect()) as table:
        assert [cells[0] for _, cells in table.rows] == texts


def test_nothing_is_lost_to_a_failure_or_to_the_wrong_out(command, model, tmp_path):
    content = "text,id\n" + "zest,1\n" * 3000 + "one,too,many\n"
    (tmp_path / "in.csv").write_text(content)
    (tmp_path / "out.csv").write_text("earlier")
    (tmp_path / "alias.csv").symlink_to("in.csv")
    assert "row 3002 has 3 cells" in command("predict", model, "in.csv", "--out", "out.csv")[2]
    assert "--out is the input" in command("predict", model, "in.csv", "--out", "alias.csv")[2]
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "in.csv": content,
        "alias.csv": content,
        "out.csv": "earlier",
    }


def test_min_confidence_blanks_every_guess_below_it(command, model, tmp_path):
    write_csv(tmp_path / "in.csv", [["zest nail"]], ["text"])

    def guesses(minimum):
        options = ["--top-k", 3, "--min-confidence", minimum]
        command("predict", model, "in.csv", "--out", "out.jsonl", *options)
        row = read_json(tmp_path / "out.jsonl")
        return [(row[f"prediction{rank}"], row[f"confidence{rank}"]) for rank in ("", "_2", "_3")]

    first, second, third = guesses(0)
    assert guesses(second[1]) == [first, second, (None, third[1])]
    assert guesses(0.99) == [(None, probability) for _, probability in (first, second, third)]


def test_the_confidence_of_no_label_is_one_minus_the_highest_probability(tmp_path, monkeypatch):
    TextClassifier().fit(*toy.corpus("multilabel")).save(tmp_path / "model")
    predictor = Predictor.load(tmp_path / "model")
    uncalibrated = {"threshold": 0.5, "rarity": 0, "sharpness": 1, "shift": 0}
    predictor.decision = replace(predictor.decision, rule="closed", **uncalibrated)
    scores = np.array([[0.01, 0.1, 0.02, 0.03], [0.01, 0.4, 0.02, 0.03]])
    monkeypatch.setattr(predictor, "scores", lambda texts: scores)
    rows = Answerer(predictor, AnswerOptions(min_confidence=0.8)).rows(["a", "b"])
    cells = [list(row.values()) for row in rows]
    assert cells == [[[], pytest.approx(0.9), []], [None, pytest.approx(0.6), []]]


def test_out_through_a_link_writes_its_target_and_keeps_the_mode(command, model, one_row, tmp_path):
    target, link = tmp_path / "target", tmp_path / "link.csv"
    link.symlink_to("target")
    assert command("predict", model, one_row, "--out", link)[0] == 0
    target.write_text("earlier")
    target.chmod(0o640)
    command("predict", model, one_row, "--out", link)
    assert link.is_symlink() and stat.S_IMODE(target.stat().st_mode) == 0o640
    assert read_csv(target)[0]["prediction"] == "fruit > lemon"


def test_a_hard_link_stays_one(command, model, one_row, tmp_path):
    (tmp_path / "out.csv").write_text("earlier " * 100)
    (tmp_path / "twin.csv").hardlink_to(tmp_path / "out.csv")
    command("predict", model, one_row, "--out", "out.csv")
    assert [row["prediction"] for row in read_csv(tmp_path / "twin.csv")] == ["fruit > lemon"]


@pytest.mark.parametrize(
    ("name", "read"),
    [("p.csv", pd.read_csv), ("p.xlsx", pd.read_excel), ("p.parquet", pd.read_parquet)],
)
def test_a_named_pipe_is_written_to(command, model, one_row, tmp_path, name, read):
    os.mkfifo(tmp_path / name)
    with os.fdopen(os.open(tmp_path / name, os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        assert command("predict", model, one_row, "--out", name)[0] == 0
        assert read(io.BytesIO(pipe.read()))["prediction"].tolist() == ["fruit > lemon"]
    assert (tmp_path / name).is_fifo()


def test_an_open_descriptor_is_written_to_as_a_shell_would(command, model, one_row, tmp_path):
    with (tmp_path / "redirected").open("w", buffering=1) as file:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        file.write("before\n")
        _, out, err = command("predict", model, one_row, "--out", "stdout")
        file.write("after\n")
    lines = (tmp_path / "redirected").read_text().splitlines()
    assert [line.split(",")[0] for line in lines] == ["before", "text", "sour zest", "after"]
    assert not out and "Wrote 1" in err


@pytest.fixture
def workbook(tmp_path):
    """The table lies below a title on the second sheet, with a cell beyond the last heading."""
    book = openpyxl.Workbook()
    book.active.append(["notes", 1])
    sheet = book.create_sheet("tickets")
    book.create_sheet("empty")
    sheet.append(["Export"])
    sheet.append(["text", "id", "price", "paid", "when", "time"])
    sheet.append(["sour zest", 7, 1.5, True, DAY, datetime.time(9, 15)])
    sheet.append([])
    sheet.append(["nail anvil", 8, 2, False, MOMENT, None, None, 99])
    sheet["B3"].number_format, sheet["C3"].number_format = "000", "0.00"
    sheet["E3"].number_format = "dd/mm/yyyy"
    book.save(tmp_path / "in.xlsx")
    return sheet


def test_a_workbook_keeps_its_types_formats_and_extra_cells(command, model, workbook, tmp_path):
    command("predict", model, "in.xlsx", "--out", "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active

    def described(rows):
        return [[(repr(cell.value), cell.number_format) for cell in row] for row in rows]

    assert described(sheet["A1:H4"]) == described(workbook["A2:H5"])
    assert [cell.value for cell in sheet["I"]] == [
        "prediction",
        "fruit > lemon",
        None,
        "tool > hammer",
    ]


def test_a_workbook_goes_to_the_other_formats(command, model, workbook, tmp_path):
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        command("predict", model, "in.xlsx", "--out", name)
    assert "sour zest,007,1.50,TRUE,2024-01-05,09:15:00,,," in (tmp_path / "out.csv").read_text()
    assert (
        '7, "price": 1.5, "paid": true, "when": "2024-01-05"'
        in (tmp_path / "out.jsonl").read_text()
    )
    columns = pq.read_table(tmp_path / "out.parquet").to_pydict()
    assert [columns[name] for name in ("price", "paid", "when", "column_8")] == [
        [1.5, None, 2.0],
        [True, None, False],
        [DAY, None, MOMENT],
        [None, None, 99],
    ]


def test_parquet_values_keep_their_types_and_binary_ones_go_anywhere(command, model, tmp_path):
    row = {
        "text": "zest",
        "number": 2**60,
        "price": Decimal("1.25"),
        "when": MOMENT,
        "zoned": MOMENT.replace(tzinfo=datetime.UTC),
        "blob": b"\xff\x00",
        "image": {"bytes": b"\x89PNG", "sizes": [1.5, float("inf")]},
    }
    pq.write_table(pa.Table.from_pylist([row]), tmp_path / "in.parquet")
    for ending in ("parquet", "jsonl", "xlsx", "csv", "tsv.gz"):
        assert command("predict", model, "in.parquet", "--out", f"out.{ending}")[0] == 0
    copied = pq.read_table(tmp_path / "out.parquet").select(list(row))
    assert copied.equals(pq.read_table(tmp_path / "in.parquet"))
    record = read_json(tmp_path / "out.jsonl")
    assert (record["number"], record["price"], record["blob"]) == (2**60, 1.25, "\\xff\x00")
    assert record["image"] == {"bytes": "\\x89PNG", "sizes": [1.5, None]}
    cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2:E2"][0]
    assert [cell.value for cell in cells] == [str(2**60), 1.25, MOMENT, "2024-01-05 10:30:00+00:00"]


@pytest.mark.parametrize("chunk_size", [1, 10])
def test_json_values_keep_their_types(command, model, tmp_path, monkeypatch, chunk_size):
    monkeypatch.setattr(table_copy, "chunks", lambda rows: chunks(rows, chunk_size))
    typed = {
        "text": ["zest", "nail"],
        "id": [1, None],
        "score": [1, 0.5],
        "tags": [[], ["a"]],
        "user": [{"age": None}, {"age": 3}],
    }
    awkward = {"mixed": [True, 2], "huge": [10**30, 1], "none": [{}, {}], "half": ["\ud83d", ""]}
    columns = typed | awkward
    records = [{name: values[row] for name, values in columns.items()} for row in range(2)]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
    for ending in ("jsonl", "parquet", "xlsx"):
        assert command("predict", model, "in.jsonl", "--out", f"out.{ending}")[0] == 0
    written = map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())
    assert [{name: each[name] for name in columns} for each in written] == records
    table = pq.read_table(tmp_path / "out.parquet")
    assert table.select(list(typed)).to_pydict() == typed
    assert table["mixed"].to_pylist() == ["true", "2"]


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("in.csv", "1,sour zest\n2,nail anvil\n", ["--no-header", "--text", "2"]),
        ("in.txt", "__label__a sour zest\nnail anvil\n", ["--format", "fasttext"]),
        ("in.json", '[{"d": {"t": ["zest"]}}, {"d": {"t": ["nail"]}}]', ["--text", "d.t"]),
        (
            "in.json",
            '[{"id": 1, "data": {"text": "zest"}}, {"id": 2, "data": {"text": "nail"}}]',
            ["--format", "label-studio"],
        ),
    ],
)
def test_predict_reads_every_format(command, model, tmp_path, name, content, options):
    (tmp_path / name).write_text(content)
    for out, read in (("out.csv", pd.read_csv), ("out.parquet", pd.read_parquet)):
        assert command("predict", model, name, "--out", out, *options)[0] == 0
        assert read(out)["prediction"].tolist() == ["fruit > lemon", "tool > hammer"]


def test_predict_reads_a_folder_of_texts(command, model, tmp_path):
    (tmp_path / "inbox").mkdir()
    (tmp_path / "inbox/1.txt").write_text("sour zest")
    command("predict", model, "inbox", "--out", "out.csv")
    (row,) = read_csv(tmp_path / "out.csv")
    assert (row["file"], row["prediction"]) == ("1.txt", "fruit > lemon")
