"""Labelled data in the shapes that other tools write gives the right texts and labels."""

import csv
import io
import json
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from labelspace import InputError
from labelspace.data.rows import read_rows
from labelspace.datasets import parsing
from labelspace.datasets.schema import Dataset
from labelspace.files import read_json
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import Columns, DataOptions
from labelspace.io.tables import Dialect, as_text, open_table
from upstream import put

TEXTS = ["red sky", "blue sea", "grey dawn"]
LABELS = [["air"], ["water"], ["air", "water"]]
SEVERAL = list(zip(TEXTS, LABELS, strict=True))
SINGLE = [(text, labels[:1]) for text, labels in SEVERAL]
RECORDS = [{"text": text, "label": labels} for text, labels in SEVERAL]


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(*rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def with_labels(*cells):
    return table(["text", "label"], *zip(TEXTS, cells, strict=True))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def parquet(features=None, **columns):
    stored, out = pa.table(columns), io.BytesIO()
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pq.write_table(stored.replace_schema_metadata(metadata if features else None), out)
    return out.getvalue()


def load(name, content=None, files=(), **columns):
    path = Path(name) if content is None else put(Path(name), content)
    return read_labelled(DataOptions.of(path, **dict(files), **columns))


def read(*arguments, **columns):
    rows = load(*arguments, **columns).rows
    return [(row.text, [" > ".join(path) for path in row.paths]) for row in rows]


def labels_of(*arguments, **columns):
    return [labels for _, labels in read(*arguments, **columns)]


CLASSES = {"names": ["air", "water"], "_type": "ClassLabel"}
CATS = [{"air": 1.0, "water": 0.0}, {"air": False, "water": True}, {"air": 1, "water": 1}]
FRAME = pd.DataFrame(RECORDS)
SHAPES = {
    "python.csv": (with_labels(*map(str, LABELS)), {}),
    "json.csv": (with_labels(*map(json.dumps, LABELS)), {}),
    "numpy.csv": (with_labels("['air']", "[np.str_('water')]", "['air'\n 'water']"), {}),
    "tuples.csv": (with_labels("('air',)", "{'water'}", "('air', 'water')"), {}),
    "mixed.csv": (with_labels("air", "water", '{"choices": ["air", "water"]}'), {}),
    "bare.csv": (with_labels("[air]", "[water]", "[air, water]"), {"label_sep": ","}),
    "rows.csv": (
        table(["text", "label"], *[(t, ls[0]) for t, ls in SEVERAL], ["Grey  dawn", "water"]),
        {"merge_rows": True},
    ),
    "tokens.csv": (table(["text", "label"], *[(t.split(), ls) for t, ls in SEVERAL]), {}),
    "plain.csv": (
        table(*[(";".join(labels), text) for text, labels in SEVERAL]),
        {"no_header": True, "text": [2], "label": [1], "label_sep": ";"},
    ),
    "array.json": (json.dumps(RECORDS, indent=2), {}),
    "array.json.gz": (json.dumps(RECORDS), {}),
    "array.data": (json.dumps(RECORDS), {"format": "json"}),
    "lines.json": (json_lines(RECORDS), {}),
    "indented.jsonl": ("".join(json.dumps(record, indent=1) for record in RECORDS), {}),
    "wrapped.json": (json.dumps({"version": 1, "rows": RECORDS}), {}),
    "lists.json": (json.dumps({"text": TEXTS, "label": LABELS}), {}),
    **{f"{o}.json": (FRAME.to_json(orient=o), {}) for o in ("columns", "index", "split", "table")},
    "tokens.jsonl": (json_lines({"text": t.split(), "label": ls} for t, ls in SEVERAL), {}),
    "nested.jsonl": (
        json_lines({"a": {"b": t}, "tags": [{"id": n} for n in ls]} for t, ls in SEVERAL),
        {"text": ["a.b"], "label": ["tags.id"]},
    ),
    "cats.jsonl": (
        json_lines({"text": text, "cats": cats} for text, cats in zip(TEXTS, CATS, strict=True)),
        {"label": ["cats"]},
    ),
    "cats.csv": (with_labels(*CATS), {}),
    "pairs.json": (
        json.dumps([[text, {"cats": cats}] for text, cats in zip(TEXTS, CATS, strict=True)]),
        {"no_header": True, "text": ["1"], "label": ["2.cats"]},
    ),
    "fast.txt.gz": (
        "__label__air red sky\n\nblue sea\t__label__water\r\n__label__air __label__water grey dawn",
        {"format": "fasttext"},
    ),
    "nested.parquet": (
        parquet(a=[{"b": text.encode()} for text in TEXTS], label=LABELS, image=[b"\xff"] * 3),
        {"text": ["a.b"]},
    ),
    **{
        f"{kind}.parquet": (
            parquet(
                {"label": {"feature": CLASSES, "_type": kind} if kind != "plain" else [CLASSES]},
                text=TEXTS,
                label=[[0, -1], [1, 1], [0, 1]],
            ),
            {},
        )
        for kind in ("Sequence", "List", "plain")
    },
}


@pytest.mark.parametrize("name", SHAPES)
def test_every_shape_gives_the_same_rows(name):
    content, options = SHAPES[name]
    assert read(name, content, **options) == SEVERAL


@pytest.mark.parametrize(
    ("yes", "no"),
    [(1, 0), (1.0, 0.0), ("1E+00", "0,0"), ("TRUE", "False"), ("x", ""), (" Yes", "no")],
)
def test_one_column_per_label(yes, no, caplog):
    flags = [[yes, no], [no, yes], [yes, yes], [no, no]]
    content = table(["AIR", "water", "text"], *map(lambda f, t: [*f, t], flags, [*TEXTS, "fog"]))
    options = {"label_columns": ["air", "water"]}
    assert read("t.csv", content, **options) == SEVERAL
    assert "1 row with no label: row 5" in caplog.text and "--keep-unlabelled" in caplog.text
    assert read("t.csv", keep_unlabelled=True, **options) == [*SEVERAL, ("fog", [])]


@pytest.mark.parametrize(
    ("cells", "labels"),
    [
        (["[1, 0, 0]", "[0, 1, 0]", "[1, 0, 1]"], [["0"], ["1"], ["0", "2"]]),
        (["[1. 0.]", "[0. 1.]", "[ True  True]"], [["0"], ["1"], ["0", "1"]]),
        (["array([1, 0])", "[np.int64(0), np.int64(1)]", "[0 0]"], [["0"], ["1"], []]),
        (
            ["[['a' 'x']]", "array(['b'], dtype='<U1')", "['it\\'s' '] [']"],
            [["a > x"], ["b"], ["it's", "] ["]],
        ),
        (["[0]", "[1]", "[0, 1]"], [["0"], ["1"], ["0", "1"]]),
        (["[3, 7]", "[12]", "[]"], [["3", "7"], ["12"], []]),
        (["[0, 10]", "[10, 20]", "[20, 40]"], [["[0, 10]"], ["[10, 20]"], ["[20, 40]"]]),
        (["[urgent]", "[1]", "[]"], [["[urgent]"], ["[1]"], ["[]"]]),
        (["['80s] hits", "(0, 5]", "[a] [b]"], [["['80s] hits"], ["(0, 5]"], ["[a] [b]"]]),
        (["[['a', 'x'], ['b']]", "['a, b']", "[]"], [["a > x", "b"], ["a, b"], []]),
    ],
)
def test_lists_are_told_from_indicators_and_from_labels_with_brackets(cells, labels):
    assert labels_of("t.csv", with_labels(*cells), keep_unlabelled=True) == labels


def test_zeros_and_ones_between_separators_are_indicators():
    content = with_labels("1 0 0", "0 1 0", "1 0 1")
    assert labels_of("t.csv", content, label_sep=" ") == [["0"], ["1"], ["0", "2"]]


@given(st.lists(st.text(st.characters(categories=["L", "P", "S"]), min_size=1), min_size=1))
def test_any_list_that_python_writes_into_a_cell_comes_back(tmp_path_factory, names):
    names = [f"n{name}" for name in dict.fromkeys(names)]
    content = with_labels(str(names), json.dumps(names), "other")
    assert labels_of(tmp_path_factory.getbasetemp() / "list.csv", content)[:2] == [names] * 2


def test_hugging_face_class_numbers_become_names():
    content = parquet({"label": CLASSES}, text=[*TEXTS, "fog"], label=[0, 1, 0, -1])
    assert read("t.parquet", content) == SINGLE
    assert load("t.parquet").skipped == {"with no label": [4]}
    with open_table(Path("t.parquet"), ["text"], Dialect()) as stored:
        assert [cells[1] for _, cells in stored.rows] == [0, 1, 0, -1]


def test_hugging_face_columns_of_two_classes_are_marks():
    mark = {"names": ["absent", "present"], "_type": "ClassLabel"}
    content = parquet({"air": mark, "water": mark}, text=TEXTS, air=[1, 0, 1], water=[0, 1, 1])
    assert read("t.parquet", content, label_columns="air,water") == SEVERAL


def test_a_binary_column_can_be_copied_as_text():
    put(Path("t.parquet"), parquet(text=["a"], image=[b"\x89PNG"]))
    with open_table(Path("t.parquet"), ["text"], Dialect()) as stored:
        assert [as_text(cell) for _, cells in stored.rows for cell in cells] == ["a", r"\x89PNG"]


def test_a_workbook_keeps_cells_beyond_its_headings_and_needs_no_header():
    book = openpyxl.Workbook()
    for row in (["text", "label"], ["red sky", "air", None, 2.5], ["blue sea", "water"]):
        book.active.append(row)
    book.save("t.xlsx")
    with open_table(Path("t.xlsx"), ["text"], Dialect()) as sheet:
        assert (sheet.header, next(sheet.rows)[1][3]) == (["text", "label", "", ""], 2.5)
    assert read("t.xlsx", no_header=True, text=[1], label=[2])[1:] == SINGLE[:2]


@pytest.mark.parametrize("label_first", [True, False])
@pytest.mark.parametrize(
    "texts",
    [
        ['"an open quote', "between", 'a screen of 15"', "after", "last"],
        ['"next to', 'each other"', "plain", "plain too", "last"],
        ['"never closed', "plain", '"Great" film', 'he said "no"', "last"],
        ['"two', 'rows"'],
    ],
)
def test_a_quote_in_a_plain_tsv_is_text(texts, label_first):
    rows = [(text, "ab"[number % 2]) for number, text in enumerate(texts)]
    lines = ["\t".join(row[::-1] if label_first else row) for row in [("text", "label"), *rows]]
    assert read("t.tsv", "\n".join(lines)) == [(text, [label]) for text, label in rows]


@pytest.mark.parametrize("label_first", [True, False])
@pytest.mark.parametrize(
    "text",
    ['"Hi," she said', "two\nlines", "x\ty\nz", "x\ny\tz", "if x:\n\tgo\n\tgo", 'a\n\nb\n"c"'],
)
def test_a_quoted_tsv_is_read_as_csv(text, label_first):
    rows = [("text", "label"), ("before", "a"), (text, "a"), ("after", "b")]
    content = table(*[row[::-1] if label_first else row for row in rows], delimiter="\t")
    assert read("t.tsv", content) == [(text, [label]) for text, label in rows[1:]]


def test_a_doubtful_quote_names_the_option_that_decides_it(caplog):
    content = 'label\ttext\na\t"one\nb\ttwo"\n'
    assert len(read("t.tsv", content)) == 2
    assert "row 2" in caplog.text and "--format csv --delimiter tab" in caplog.text
    assert read("t.tsv", format="csv", delimiter="tab") == [("one\nb\ttwo", ["a"])]


def test_lines_of_text_without_a_header_are_one_column():
    put(Path("t.txt"), "well, yes\nno\nmaybe; or not, who knows\n")
    with open_table(Path("t.txt"), ["1"], Dialect(no_header=True)) as lines:
        assert [len(cells) for _, cells in lines.rows] == [1, 1, 1]


def test_rows_above_a_table_without_a_header_are_left_out():
    content = "Export\nMonday\n" + table(*[(labels[0], text) for text, labels in SINGLE])
    assert read("t.csv", content, no_header=True, text=[2], label=[1]) == SINGLE


def task(text, *annotations):
    return {"id": 7, "data": {"review": text}, "annotations": list(annotations)}


def annotation(kind, chosen, control="topic", **more):
    return {"result": [{"from_name": control, "type": kind, "value": {kind: chosen}}], **more}


def test_label_studio(caplog):
    air, water = annotation("choices", ["air"]), annotation("choices", ["water"])
    tasks = [
        task("skipped once", water | {"was_cancelled": True}, air),
        task("a tree", annotation("taxonomy", [["air", "wind"], ["water"]])),
        task("disputed", water, water, air),
        task("reviewed", water, water, air | {"ground_truth": True}),
        task("nothing applies", {"result": []}),
        task("not annotated") | {"predictions": [air]},
    ]
    found = labels_of("t.json", json.dumps(tasks), format="label-studio", keep_unlabelled=True)
    assert found == [["air"], ["air > wind", "water"], ["water"], ["air"], []]
    assert "disagree on task 3." in caplog.text and "no annotation: row 6" in caplog.text


def test_label_studio_with_two_controls(caplog):
    both = (
        annotation("choices", ["air"])["result"] + annotation("choices", ["sad"], "mood")["result"]
    )
    content = json.dumps([task("rain", {"result": both})])
    assert labels_of("t.json", content, format="label-studio") == [["air", "sad"]]
    assert "'topic', 'mood' are pooled" in caplog.text
    options = {"format": "label-studio", "text": ["data.review"], "label": ["mood"]}
    assert read("t.json", **options) == [("rain", ["sad"])]


def test_folders_are_levels_and_hidden_files_are_not_texts():
    put(Path("d/air/wind/1.txt"), "gale\r\nforce\n")
    put(Path("d/train/2.txt.gz"), "un café très bon".encode("cp1252"))
    for name in ("air/.DS_Store", ".git/HEAD", "__MACOSX/a", "air/Thumbs.db", "air/1~", "README"):
        put(Path("d", name), "not a text")
    assert read("d") == [("gale\nforce", ["air > wind"]), ("un café très bon", ["train"])]
    assert load("d").skipped == {"with no label": ["README"]}


def test_folders_named_train_and_test_are_splits():
    for name in ("news-train/air/1", "news-train/water/1", "news-test/air/1"):
        put(Path("d", name), name)
    assert [(row.id, row.paths, row.split) for row in load("d").rows] == [
        ("news-test/air/1", [("air",)], "test"),
        ("news-train/air/1", [("air",)], "train"),
        ("news-train/water/1", [("water",)], "train"),
    ]


def test_a_folder_that_is_not_one_of_texts_is_refused():
    put(Path("tables/train.csv"), with_labels("a", "b", "a"))
    put(Path("scans/air/1.pdf"), b"%PDF-1.4")
    put(Path("loop/air/1.txt"), "text")
    Path("loop/air/back").symlink_to("..")
    for name, message in (("tables", "--test"), ("scans", "1.pdf is not"), ("loop", "32 levels")):
        with pytest.raises(InputError, match=message):
            load(name)


def test_valid_and_test_files_may_have_other_formats():
    files = {
        "valid": put(Path("v.tsv"), "label\ttext\nair\tmist\n\tfog\n"),
        "test": put(Path("t.jsonl"), json_lines([{"label": "water", "text": "red sky"}])),
    }
    data = load("t.txt", "__label__air red sky\n", files, format="fasttext", merge_rows=True)
    assert [(row.id, row.split, row.paths) for row in data.rows] == [
        ("1", "", [("air",)]),
        ("valid-2", "valid", [("air",)]),
        ("test-1", "test", [("water",)]),
    ]
    assert data.skipped == {"with no label": ["valid-3"]}


@pytest.mark.parametrize(
    ("name", "tree"),
    [
        ("tree.taxonomy", "Root\tgas\twater\ngas\tair\n"),
        ("tree.txt", "gas\tair\r\nRoot\tgas\twater\r\n"),
        ("tree.csv", "Child;Parent\nair;gas\nwater;\n"),
        ("tree.json", json.dumps([{"parent": "gas", "child": "air"}, {"parent": "water"}])),
    ],
)
def test_bare_names_are_placed_in_the_hierarchy(name, tree):
    found = labels_of("t.jsonl", json_lines(RECORDS), {"hierarchy": put(Path(name), tree)})
    assert found == [["gas > air"], ["water"], ["gas > air", "water"]]


def test_level_columns_that_contradict_the_hierarchy_are_reported(caplog):
    files = {"hierarchy": put(Path("h.taxonomy"), "Root\tgas\tfluid\ngas\tair\n")}
    content = table(["text", "top", "leaf"], ["x", "gas", "air"], ["y", "fluid", ""])
    options = {"label": ["top", "leaf"]}
    assert labels_of("t.csv", content, files, **options) == [["gas > air"], ["fluid"]]
    assert not caplog.text
    assert labels_of("t.csv", content + "z,fluid,air\n", files, **options)[2] == ["gas > air"]
    assert "'fluid > air'" in caplog.text


def test_the_parse_stage_keeps_splits_descriptions_and_texts_with_no_label():
    put(Path("t.csv"), with_labels("air", "", "water"))
    put(Path("h.csv"), "parent,child,description\ngas,air,what we breathe\n,water,\n,ice,\n")
    columns = Columns(keep_unlabelled=True)
    dataset = Dataset(file="t.csv", test_file="t.csv", hierarchy="h.csv", columns=columns)
    parsing.parse(dataset, list(map(Path, dataset.files.values())), Path("rows.parquet"))
    rows, facts = list(read_rows(Path("rows.parquet"))), read_json(Path("rows.json"))
    assert [row.paths for row in rows] == [[("gas", "air")], [], [("water",)]] * 2
    assert [row.split for row in rows] == [""] * 3 + ["test"] * 3
    assert facts["descriptions"] == {"gas > air": "what we breathe"}
    assert ["ice"] in facts["nodes"]


DEEP = "[" * 5000 + "]" * 5000


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("t.csv", "text,a,b\nx,1,2\n", {"label_columns": ["a", "b"]}, "row 2: 'b' is '2'"),
        ("t.csv", with_labels("[1, 0, 0]", "[0, 1, 0]", "[0, 1]"), {}, "row 4: .*2 items"),
        ("t.csv", with_labels(*["[0 1 ... 0 0]"] * 3), {}, "row 2: NumPy has shortened"),
        ("t.csv", with_labels("", "", ""), {"keep_unlabelled": True}, "no row has a label"),
        ("t.csv", "a,b;c\nd,e;f\n", {"no_header": True}, "--delimiter"),
        ("t.jsonl", json_lines([{"text": "x", "label": {"a": 0.7}}]), {}, "row 1: 'a' is 0.7"),
        ("t.jsonl", json_lines([{"text": "x", "label": [{"id": 1}]}]), {}, "with dots"),
        ("t.json", json.dumps([{"text": "x", "label": [list("a" * 33)]}]), {}, "32 levels"),
        ("t.json", json.dumps([{"text": "x", "label": "a" * 1001}]), {}, "1,000 characters"),
        ("t.json", json.dumps(RECORDS, indent=1)[:-9], {}, "not valid JSON.*line"),
        ("t.json", '[["x", "a"]]', {}, "item 1 .*--no-header"),
        ("t.json", "[]", {}, "is empty"),
        ("t.json", DEEP, {}, "not valid JSON"),
        ("t.json", json.dumps(RECORDS), {"format": "label-studio"}, "task 1 .*leave out --format"),
        ("t.parquet", parquet(text=[b"\xff"], label=["a"]), {}, "'text' cannot be read as text"),
        ("t.parquet", parquet({"label": CLASSES}, text=["x"], label=[2]), {}, "row 1: the class"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_fault_names_the_file_and_the_cure(name, content, options, message):
    with pytest.raises(InputError, match=message) as fault:
        load(name, content, **options)
    assert name in str(fault.value)


@pytest.mark.parametrize(
    ("tree", "message"),
    [
        ("parent,child\n,air\n", "row 2: 'water' is not in h.csv"),
        ("gas,air\n", "A hierarchy is a table"),
        ("parent,child\n" + "".join(f"{n},{n + 1}\n" for n in range(40)), "32 levels"),
    ],
    ids=["unknown", "headless", "deep"],
)
def test_a_fault_in_the_hierarchy_is_named(tree, message):
    with pytest.raises(InputError, match=message):
        load("t.jsonl", json_lines(RECORDS), {"hierarchy": put(Path("h.csv"), tree)})
