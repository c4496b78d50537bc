"""A file as people save it gives the same rows as a clean one, or a message with the cause."""

import csv
import gzip
import io
import json

import openpyxl
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from labelspace import InputError
from labelspace.data.taxonomy import Taxonomy
from labelspace.io import labelled
from labelspace.io.labelled_data import read_labelled
from labelspace.io.options import DataOptions
from labelspace.io.readers import delimited as delimited_reader
from upstream import put

ROWS = [
    ["Le café était très bon, merci", "NA"],
    ['She said "no"; then\nleft', "None"],
    ["null", "null"],
    ["=1+1 costs 5 € – déjà vu", "007"],  # noqa: RUF001
    ["tab\there", ">50K"],
]


def delimited(rows=ROWS, header=("text", "label"), **dialect):
    out = io.StringIO()
    csv.writer(out, **{"lineterminator": "\n"} | dialect).writerows([header, *rows])
    return out.getvalue()


def workbook(**sheets):
    book, out = openpyxl.Workbook(), io.BytesIO()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        for cell in (
            cell for row in sheet.iter_rows() for cell in row if isinstance(cell.value, str)
        ):
            cell.data_type = "s"
    book.save(out)
    return out.getvalue()


def read(path, **columns):
    return [
        [row.text, *(" > ".join(p) for p in row.paths)]
        for row in read_labelled(DataOptions.of(path, **columns)).rows
    ]


CLEAN = delimited()
SAVED = {
    "clean.csv": CLEAN,
    "mark.csv": "\ufeff" + CLEAN,
    "crlf.csv": CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + delimited(delimiter=";"),
    "tabs.tsv": delimited(delimiter="\t"),
    "quoted.csv": delimited(quoting=csv.QUOTE_ALL),
    "blank.csv": "\n" + delimited([[], ROWS[0], ["", ""], *ROWS[1:], []]),
    "title.csv": "Tickets, 2026\n\n" + CLEAN,
    "spaced.csv": delimited([[f" {a} ", f" {b} "] for a, b in ROWS], (" TEXT ", "Label ")),
    "commas.csv": "text, label\n"
    + "".join(delimited([], [a])[:-1] + f', "{b}"\n' for a, b in ROWS),
    "windows.csv": CLEAN.encode("cp1252"),
    "unicode.txt": delimited(delimiter="\t").encode("utf-16"),
    "zipped.csv.gz": CLEAN,
    "export {final}.CSV": CLEAN,
    "lines.jsonl": "".join(json.dumps({"text": a, "label": b}) + "\n\n" for a, b in ROWS),
    "book.xlsx": workbook(
        notes=[["hello"]],
        data=[["Tickets"], [], [None, "Text", "Label"], *([None, *r] for r in ROWS)],
    ),
    "book.xlsx.gz": workbook(data=[["text", "label"], *ROWS]),
    "table.parquet": pd.DataFrame(ROWS, columns=["text", "label"]).to_parquet(),
    "table.parquet.gz": pd.DataFrame(ROWS, columns=["text", "label"]).to_parquet(),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_same_rows(tmp_path, name):
    assert read(put(tmp_path / name, SAVED[name])) == ROWS


CELLS = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\r\0"), min_size=1
).map(lambda t: f"x{t}x")


@given(
    st.lists(st.lists(CELLS, min_size=2, max_size=2), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
)
def test_any_text_comes_back_as_written(tmp_path_factory, rows, delimiter):
    assert (
        read(put(tmp_path_factory.getbasetemp() / "any.csv", delimited(rows, delimiter=delimiter)))
        == rows
    )


def test_an_accent_far_down_a_windows_file_is_read(tmp_path):
    rows = [["plain words here", "a"]] * 70_000 + [["un café très bon", "b"]]
    assert read(put(tmp_path / "t.csv", delimited(rows).encode("cp1252")))[-1] == rows[-1]


@given(st.text(st.characters(categories=["L", "M", "P", "S", "Cf"]), min_size=1), st.booleans())
@example("Ca\u200bfé", False)
@example("☃☃☃¶§§§™®©" * 9, False)
def test_valid_unicode_is_read_as_such_however_odd(tmp_path_factory, text, wide):
    content = delimited([[f"x{text}x", "a"]]).encode("utf-16" if wide else "utf-8")
    assert read(put(tmp_path_factory.mktemp("odd") / "t.csv", content)) == [[f"x{text}x", "a"]]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("cp1251", "Привет, это очень хороший товар"),
        ("shift_jis", "これは良い商品です"),
        ("utf-16-le", "hello"),
    ],
)
def test_other_encodings_are_never_misread_in_silence(tmp_path, caplog, encoding, text):
    file = put(tmp_path / "t.csv", delimited([[text, "a"]] * 9).encode(encoding))
    try:
        read(file)
        message = caplog.text
    except InputError as error:
        message = str(error)
    assert "--encoding" in message
    assert read(file, encoding=encoding)[0] == [text, "a"]


def test_numbers_keep_their_spelling(tmp_path):
    lines = "".join(f'{{"text": "t", "label": {n}}}\n' for n in ("1", "1.0", "1.10", "true"))
    assert [label for _, label in read(put(tmp_path / "t.jsonl", lines))] == [
        "1",
        "1.0",
        "1.10",
        "true",
    ]
    book = openpyxl.load_workbook(
        io.BytesIO(workbook(data=[["text", "label"], ["t", 7], ["t", 7], ["t", True]]))
    )
    book["data"]["B2"].number_format = "000"
    book.save(tmp_path / "t.xlsx")
    assert [label for _, label in read(tmp_path / "t.xlsx")] == ["007", "7", "TRUE"]


def test_unusable_rows_are_reported_by_number(tmp_path, caplog):
    file = put(
        tmp_path / "t.csv",
        'text,label\nhello, world,a\n"two\nlines",a\n ,a\nno label,\nshort\ntext,label\n',
    )
    assert read(file) == [["two\nlines", "a"]]
    for message in (
        "--delimiter): rows 2, 6",
        "no text: row 4",
        "no label: row 5",
        "header: row 7",
    ):
        assert message in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "columns", "message"),
    [
        (
            "t.csv",
            "Title\nid;body;topic\n1;x;y\n",
            {},
            "no column 'text', 'label'.*'id', 'body', 'topic'",
        ),
        ("t.csv", "", {}, "is empty"),
        ("t.csv", "text,label\n", {}, "no usable row"),
        ("t.csv", 'text,label\nfine,a\n"open,a\nmore,b\n', {}, "row 3: .*must end with one"),
        ("t.csv", "text,label,s,s\nx,a,b,c\n", {"group": "s"}, "2 columns named 's'"),
        ("t.csv", "text,label,s\nx,a,later\n", {"split": "s"}, "row 2: its split is 'later'"),
        ("t.csv", "text,label\nx," + "/".join("a" * 33), {"path_sep": "/"}, "row 2: .*32 levels"),
        ("t.csv", CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "not utf-8 text.*--encoding"),
        ("t.csv", SAVED["book.xlsx"], {}, "not a text file"),
        ("t.xlsx", CLEAN, {}, "not what its name says"),
        ("t.xlsx", workbook(a=[["text", "label"]], b=[["text", "label"]]), {}, "'a', 'b'.*--sheet"),
        ("t.xlsx", SAVED["book.xlsx"], {"sheet": "x"}, "no sheet 'x'.*'data'"),
        ("t.jsonl", '{"text": "x", "label": "a"}\n[1]\n', {}, "line 2 is not a JSON object"),
        ("t.parquet", SAVED["table.parquet"][:-9], {}, "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 12 else "",
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, name, content, columns, message):
    with pytest.raises(InputError, match=message) as fault:
        read(put(tmp_path / name, content), **columns)
    assert name in str(fault.value)


def test_a_cut_gzip_file_is_not_read_in_part(tmp_path):
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress((CLEAN * 99).encode())[:-20])
    with pytest.raises(InputError, match="damaged"):
        read(tmp_path / "t.csv.gz")


def test_limits_are_refused_by_name(tmp_path, monkeypatch):
    assert len(read(put(tmp_path / "t.csv", f"text,label\n{'x' * 200_000},a\n"))[0][0]) == 200_000
    monkeypatch.setattr(delimited_reader, "MAX_CHARACTERS", 100_000)
    with pytest.raises(InputError, match=r"row 2: .*at most 100,000"):
        read(tmp_path / "t.csv")
    monkeypatch.setattr(labelled, "MAX_CHARACTERS", 9)
    with pytest.raises(InputError, match=r"row 1: its text has over 9"):
        read(put(tmp_path / "t.parquet", SAVED["table.parquet"]))
    with pytest.raises(InputError, match="limit is 50,000"):
        Taxonomy.of((str(n),) for n in range(50_001))


def test_levels_paths_and_sets(tmp_path):
    file = put(
        tmp_path / "t.csv", "title,text,one,two,tags\nT,x,A,b,A / b; C\n,y,A,,C\n,z,,b,A / b\n"
    )
    assert read(file, text=["title", "text"], label=["one", "two"]) == [
        ["T\nx", "A > b"],
        ["y", "A"],
    ]
    table = read_labelled(DataOptions.of(file, label="tags", path_sep="/", label_sep=";"))
    assert [row.paths for row in table.rows] == [[("A", "b"), ("C",)], [("C",)], [("A", "b")]]
    assert (table.notes["path_sep"], table.notes["label_sep"]) == (" / ", "; ")
