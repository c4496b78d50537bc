"""The same table gives the same rows from files, a DataFrame and `(X, y)`, and for a model."""

import io
import json
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from labelspace import InputError
from labelspace.datasets.schema import Dataset
from labelspace.io.label_forms import LabelForm
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions
from labelspace.io.python_values import read_examples
from labelspace.io.reading import Reading
from labelspace.io.table_output import write_table
from labelspace.io.texts import read_texts
from upstream import put

IDS = "# Version 3\n1 - Money\n11 - Money > other\n12 - Goods > other\n13 - Goods > late\n"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    put(Path("ids.txt"), IDS)


def read(data, reading=None, **options):
    return read_labelled(DataOptions.of(data, **options), reading)


def names(data):
    return " ".join("+".join("/".join(path) for path in row.paths) for row in data.rows)


LAYOUTS = {
    "names": ("text,A,B\nx,a,\ny,b,a\nz,,c", {"label_columns": "A,B"}, "a b+a c"),
    "numbers": ("text,A,B\nx,3,\ny,1,7\nz,7,", {"label_columns": "A,B"}, "3 1+7 7"),
    "twice": ("text,a,a,b\nx,0,1,0\ny,0,0,1", {"label_columns": "a,b"}, "a b"),
    "repeated": ("text,L,L\nx,0,\ny,1,0\nz,,", {"label": "L"}, "0 1+0"),
    "gap": ("text,a,b,c\nx,A,,k\ny,A,k,", {"label": list("abc")}, "A/(none)/k A/k"),
    "codes": ("text,label\nx,A110\ny,A1\nz,B", {"code_levels": [1, 2]}, "A/A1/A110 A/A1 B"),
    "headers": ('text,label\nWhy?,Reason\n\n"{}","{}"\nx,a\ny,b', {"skip_rows": 2}, "a b"),
    "ids": (
        "text,label\nx,11\ny,12\nz,1\nw,",
        {"hierarchy": "ids.txt"},
        "Money/other Goods/other Money",
    ),
    "whole": ("text,label\nx,1\ny,1.0\nz,-2.0\nw,", {}, "1 1 -2"),
    "accents": ("text,label\nx,\u00e9\ny,e\u0301\nz,e", {}, "\u00e9 \u00e9 e"),
    "booleans": ("text,label\nx,True\ny,False", {}, "True False"),
    "marks": ('text,label\nx,"[0, 1]"\ny,"[1, 1]"', {}, "1 0+1"),
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_a_file_its_dataframe_and_the_copy_for_a_study_agree(name, tmp_path):
    content, options, expected = LAYOUTS[name]
    frame = pd.read_csv(io.StringIO(content))
    from_file = read(put(Path("t.csv"), content), **options)
    assert names(from_file) == names(read(frame, **options)) == expected
    copied = Dataset.of(DataOptions.of(frame, **options), tmp_path)
    stored = Dataset.model_validate_json(copied.model_dump_json())
    assert read_labelled(stored.options).rows == read(frame, **options).rows

    reading = Reading.of(json.loads(json.dumps(from_file.notes)), from_file.taxonomy)
    assert names(read("t.csv", reading, skip_rows=options.get("skip_rows"))) == expected


@pytest.mark.parametrize(
    ("y", "expected", "written"),
    [
        ([[0, 1, 1], [1, 0, 0]], "1+2 0", None),
        (pd.Series([np.array([0.0, 1.0]), np.array([1.0, 1.0])]), "1 0+1", [[0, 1], [1, 1]]),
        (pd.DataFrame({"b": [1, None], "a": [True, True]}), "b+a a", [[1, 1], [0, 1]]),
        ([1.0, 2], "1 2", None),
        (["1.0", " e\u0301"], "1.0 \u00e9", None),
        (["1.0", "2.0"], "1 2", None),
        (np.array([["A", "", "k"], ["A", "k", ""]]), "A/(none)/k A/k", None),
        ([["A", "", "k"], ["A", "k", "l"]], "A/(none)/k A/k/l", None),
        ([("A", None, 3), ("B",)], "A/(none)/3 B", [("A", "", 3), ("B",)]),
        (["['a', 'b']", "['b']"], "a+b b", [["a", "b"], ["b"]]),
    ],
)
def test_python_labels_are_read_as_in_a_file_and_written_back(y, expected, written):
    data, form = read_examples(["x", "y"], y)
    assert names(data) == expected
    form = LabelForm.of_notes(json.loads(json.dumps(data.notes)), data.taxonomy.multi)
    paths = [sorted(row.paths) for row in data.rows]
    answers = form.write(paths)
    assert answers.tolist() == (written or np.array(y, dtype=object).tolist())
    assert form.read_again(answers, data.taxonomy.paths) == paths


def test_a_whole_number_is_the_models_label_however_it_is_typed():
    assert LabelForm().read_again([1, 2.0], [("1.0",), ("2",)]) == [[("1.0",)], [("2",)]]


MARKS = [[0, 1], [1, -1], [1, 0]]


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: read_examples(list("xyz"), MARKS),
        lambda: read_examples(list("xyz"), np.array(MARKS)),
        lambda: read_examples(list("xyz"), pd.DataFrame(MARKS, dtype=float)),
        lambda: read({"text": list("xyz"), "label": MARKS}),
        lambda: read(pd.DataFrame(MARKS).assign(text="x"), label_columns=[0, 1]),
    ],
)
def test_minus_one_among_marks_is_refused(attempt):
    with pytest.raises(InputError, match=r"(row|position) 1: .*If -1 means no"):
        attempt()


@pytest.mark.parametrize(
    "rows", [["ja,nein", "nein,ja"], ["3,3", "4,5"], ["0.2,0.7", "0.4,0.3"], ["p,0", "q,r"]]
)
def test_unknown_marks_are_not_taken_for_names(rows):
    put(Path("t.csv"), "text,a,b\n" + "".join(f"x,{row}\n" for row in rows))
    with pytest.raises(InputError, match="must be 0/1"):
        read("t.csv", label_columns="a,b")


def test_python_leaves_rows_out_with_the_warnings_of_a_file(caplog):
    data, _ = read_examples({"title": ["T", None, "", "U"], "body": list("ab d")}, [1, 2, 1, None])
    assert [(row.id, row.text) for row in data.rows] == [("0", "T\na"), ("1", "b")]
    assert "no text: row 2" in caplog.text and "no label: row 3" in caplog.text
    assert Reading.of(data.notes).text == ("title", "body")


def test_merged_cells_label_all_their_rows():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("data")
    for row in ["text", "a", "b"], ["x", "A", "k"], ["y"], ["z", None, "l"], ["w", "B"]:
        sheet.append(row)
    for cells in ("B2:B4", "C2:C3", "B5:C5"):
        sheet.merge_cells(cells)
    book.save("t.xlsx")
    assert names(read("t.xlsx", label=["a", "b"])) == "A/k A/k A/l B"


@pytest.mark.parametrize(
    ("labels", "cause"),
    [("a,,,b,,", "merged cells"), ("a,b,a,b,,,", "not to be labelled yet")],
)
def test_merged_cells_and_a_backlog_are_not_offered_as_texts_with_no_label(labels, cause, caplog):
    read({"text": list("tuvwxyz")[: labels.count(",") + 1], "label": labels.split(",")})
    assert cause in caplog.text and "--keep-unlabelled" not in caplog.text


def test_several_sources_are_one_table():
    chosen = {"result": [{"from_name": "label", "value": {"taxonomy": [["B", "k"]]}}]}
    task = {"data": {"body": "z", "a": "old", "b": "old"}, "annotations": [chosen]}
    sources = [
        put(Path("1.csv"), "body,a,b\nx,A,k\n,A,\n"),
        pd.DataFrame({"b": [None], "more": [1], "a": ["A"], "body": ["y"]}),
        put(Path("export.json"), json.dumps([task, task | {"annotations": []}])),
    ]
    data = read(sources, text="body", label=["a", "b"])
    assert ([row.id for row in data.rows], names(data)) == (
        ["2", "file2-0", "file3-1"],
        "A/k A B/k",
    )
    assert data.skipped == {"with no text": [3], "with no annotation": ["file3-2"]}
    with pytest.raises(InputError, match="given twice"):
        read(["1.csv", "./1.csv"])


def test_a_ragged_row_that_is_left_out_is_still_copied():
    table = read(put(Path("t.csv"), "text,label\nx,a\nwell, yes,b\nshort\n")).tables[""]
    cells = [cells for _, cells in table.rows(2)]
    assert cells == [["x", "a"], ["well", " yes,b"], ["short", None]]


def test_the_guard_against_formulas_is_taken_off():
    rows = [["=1+1", "-a"], ["'=2", "@b"]]
    write_table(Path("t.tsv"), pa.schema({"+text": pa.string(), "label": pa.string()}), rows)
    found = read("t.tsv", text="+text").rows
    assert [[row.text, row.paths[0][0]] for row in found] == rows


def test_a_model_reads_its_own_columns_or_refuses():
    frame = pd.DataFrame({"title": ["T", None], "text": ["x", "y"], "team": ["a;b", "c"]})
    trained = read(frame, text=["title", "text"], label="team", label_sep=";", group="title")
    reading = Reading.of(trained.notes, trained.taxonomy)
    frame.to_csv("new.csv")
    assert read_texts(Path("new.csv"), reading) == read_texts(frame, reading) == ["T\nx", "y"]
    assert read_texts(["as given"], reading) == ["as given"]
    assert read_texts({"text": ["x"]}) == read_texts({"any": ["x"]}) == ["x"]
    assert [row.group for row in read(frame, reading).rows] == ["T", ""]
    alone = frame.drop(columns="title")
    for attempt in (read_texts, read):
        with pytest.raises(InputError, match=r"no column 'title'.*trained on 'title' and 'text'"):
            attempt(alone, reading)
    assert names(read(alone, reading, text="text")) == "a+b c"


def test_an_option_replaces_only_its_own_part_of_a_models_reading():
    frame = pd.DataFrame({"text": ["x", "y"], "label": ["a/b", "c;d"]})
    reading = Reading.of(read(frame, path_sep="/").notes)
    assert names(read(frame, reading, label_sep=";")) == "a/b c+d"
    assert read(frame, reading, label_sep=";").rows[0].paths == [("a", "b")]
    assert names(read(frame, reading, label_sep="/")) == "a+b c;d"


def test_a_model_without_a_header_never_labels_a_header():
    trained = read(put(Path("t.csv"), "x,a\ny,b\n"), no_header=True, text=1, label=2)
    reading = Reading.of(trained.notes)
    assert read_texts(Path("t.csv"), reading) == ["x", "y"]
    with pytest.raises(InputError, match="no column '1'"):
        read_texts(put(Path("new.csv"), "text\nx\n"), reading)
