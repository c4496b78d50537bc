"""The `check` command, and what all commands share."""

import json
import re
import shlex
import sys

import pandas as pd
import pytest

import project
from labelspace import InputError, check
from project import write_csv
from upstream import put


def test_help_imports_nothing_heavy_and_check_imports_no_torch(tmp_path):
    write_csv(tmp_path / "t.csv", [["x", "a"], ["y", "b"]])
    program = (
        "import sys, labelspace.cli as cli; heavy = {'torch', 'numpy', 'pydantic'};"
        "assert not heavy & set(sys.modules);"
        "cli.app(['check', 't.csv'], standalone_mode=False);"
        "assert 'torch' not in sys.modules"
    )
    assert "2 rows used" in project.call(tmp_path, sys.executable, "-c", program)


def test_check_counts_labels_and_warns(command, tmp_path):
    rows = [
        ["same", "A/Spam"],
        ["Same ", "A/spam"],
        ["word " * 4000, "B/1"],
        ["abstract " * 400, "B/1.0"],
        ["", "B"],
    ]
    status, out, err = command(
        "check", write_csv(tmp_path / "t.csv", rows), "--path-sep", "/", "--json"
    )
    found = json.loads(out)
    assert (
        status,
        found["rows"],
        found["skipped"],
        found["long_texts"],
        found["conflicting_rows"],
    ) == (0, 4, 1, 1, [[2, 3]])
    assert found["labels"] == {
        "A": 2,
        "B": 2,
        "A > Spam": 1,
        "A > spam": 1,
        "B > 1": 1,
        "B > 1.0": 1,
    }
    for message in (
        "'A > Spam', 'A > spam' look alike",
        "'B > 1', 'B > 1.0' look alike",
        "too small",
        "no text: row 6",
    ):
        assert message in err
    assert (
        "2   50.0%  A\n         1   25.0%    Spam"
        in command("check", "t.csv", "--path-sep", "/")[1]
    )
    assert "give --path-sep '/'" in command("check", "t.csv")[2]


@pytest.mark.parametrize("other", ["Café.", "\uff23afé", "Ca\u200bfé"])
def test_labels_that_look_alike_stay_apart_with_a_warning(command, tmp_path, other):
    write_csv(tmp_path / "t.csv", [["x", "Café"], ["y", other]])
    status, out, err = command("check", "t.csv", "--json")
    assert (status, json.loads(out)["labels"]) == (0, {"Café": 1, other: 1})
    assert "look alike" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["check", "none.csv"], "no file none.csv"),
        (["check", "t.csv", "--label", "topic"], "'text', 'label'"),
        (["check", "t.csv", "--path-sep", ""], "path_sep"),
        (["check", "one.csv"], "only label is 'a'"),
        (["check", "t.csv", "--test", "none.csv"], "no file none.csv"),
        (["check", "t.csv", "--format", "xml"], "format: .*'fasttext'"),
        (["check", "t.csv", "--label", "a", "--label-columns", "b,c"], "either --label or"),
        (["check", "t.csv", "--path-sep", ";", "--label-sep", ";"], "are the same"),
        (["compare", "t.csv", "--out", "o"], "no text is left"),
        (["compare", "t.csv", "--out", "o", "--set", "epochs=3"], "METHOD.SETTING=VALUE"),
        (["compare", "t.csv", "--out", "o", "--set", "ce.epoch=3"], "epochs"),
        (["run", "nothing"], "no study 'nothing'.*demo"),
        (["predict", "o", "t.csv", "--out", "o.csv"], r"no model\.json"),
    ],
)
def test_a_mistake_prints_a_message(command, tmp_path, arguments, message):
    write_csv(tmp_path / "t.csv", [["x", "a"], ["y", "b"]])
    write_csv(tmp_path / "one.csv", [["x", "a"], ["y", "a"]])
    status, _, err = command(*arguments)
    assert status == 1
    assert re.search(f"Error: .*{message}", err)


ROWS = [(f"this is text number {n}", "ab"[n % 2]) for n in range(8)]


def lines(pattern, header=None):
    """A line for each row, in which TEXT and LABEL stand for its text and its label."""
    rows = [pattern.replace("TEXT", text).replace("LABEL", label) for text, label in ROWS]
    return "\n".join([header, *rows] if header else rows)


RESULT = '{"result": [{"type": "choices", "from_name": "c", "value": {"choices": ["LABEL"]}}]}'
UNFAMILIAR = {
    "it's $(here).csv": lines("web;TEXT;LABEL;train", "source;The `text`;Kind of $x;part"),
    "plain.tsv": lines("LABEL\tTEXT"),
    "fast.txt": lines("__label__LABEL TEXT, and more"),
    "flags.csv": "body,a,b\n" + "\n".join(f"{t},{int(c == 'a')},{c == 'b'}" for t, c in ROWS),
    "nested.jsonl": lines('{"doc": {"words": "TEXT"}, "meta": {"kind": "LABEL"}}'),
    "studio.json": lines('{"data": {"x": "TEXT"}, "annotations": [' + RESULT + "]}"),
    "cats.jsonl": lines('{"text": "TEXT", "cats": {"LABEL": 1, "c": 0}}'),
}


@pytest.mark.parametrize("name", UNFAMILIAR)
def test_an_unfamiliar_file_is_described_with_a_command_that_reads_it(command, tmp_path, name):
    put(tmp_path / name, UNFAMILIAR[name])
    status, _, err = command("check", name)
    assert status == 1
    assert "'this is text number 1" in err
    program, *arguments = shlex.split(err.splitlines()[-1])
    status, out, _ = command(*arguments, "--json")
    assert (program, status, json.loads(out)["labels"]) == ("labelspace", 0, {"a": 4, "b": 4})


@pytest.mark.parametrize(
    ("content", "options", "hint"),
    [
        (lines("TEXT,LABEL", "text,label") + "\nboth,a;b", [], "--label-sep ';'"),
        (lines("TEXT,LABEL", "text,label") + '\nboth,"a, b"', [], "--label-sep ','"),
        (lines('TEXT,"[LABEL, c]"', "text,label"), [], "--label-sep ','"),
        (lines("TEXT,LABEL\nTEXT,c", "text,label"), [], "--merge-rows"),
        (lines("TEXT,LABEL", "text,label") + "\nfine,", [], "--keep-unlabelled"),
        (lines("TEXT,LABEL;top", "text,label"), ["--label-sep", ";"], "--hierarchy FILE"),
        ("text,label\nx,0 1 0\ny,1 0 0", [], "--label-sep ' '"),
        ("text,a,b\nx,0,1\ny,1,0", ["--label", "a", "--label", "b"], "--label-columns a,b"),
        ('text,label\nx,"[0.2, 0.8]"\ny,"[0.9, 0.1]"', [], "zeros and ones"),
    ],
)
def test_a_missing_option_is_named(command, tmp_path, content, options, hint):
    status, _, err = command("check", put(tmp_path / "t.csv", content), *options)
    assert (status, hint in err) == (0, True)


def test_a_plain_file_gets_no_hints(command, tmp_path):
    rows = [[f"text {n}", label] for n, label in enumerate(["a b", "c/d", "e, f"] * 10)]
    assert command("check", write_csv(tmp_path / "t.csv", rows))[2] == ""


def test_the_counts_cover_all_the_files(command, tmp_path):
    write_csv(tmp_path / "train.csv", [["x", "a"], ["y", ""], ["z", "b"]])
    write_csv(tmp_path / "valid.csv", [["x", "b"]])
    write_csv(tmp_path / "test.csv", [["c", "w"], ["c", ""]], ("label", "text"))
    options = ["--valid", "valid.csv", "--test", "test.csv", "--keep-unlabelled", "--json"]
    _, out, err = command("check", "train.csv", *options)
    found = json.loads(out)
    assert (found["rows"], found["skipped"], found["unlabelled"]) == (5, 1, 1)
    assert (found["labels"], found["kind"]) == ({"a": 1, "b": 2, "c": 1}, "multilabel")
    assert found["splits"] == {"valid": 1, "test": 1}
    assert found["conflicting_rows"] == [[2, "valid-2"]]
    assert "only in valid or test: 'c'" in err


def test_check_gives_what_the_command_prints_and_escapes_labels(command, tmp_path):
    frame = pd.DataFrame({"text": ["a b c", "RE: a b c", "d"], "label": ["<b>", "<b>", "x"]})
    frame.to_csv("t.csv", index=False)
    assert check(frame).to_dict() == json.loads(command("check", "t.csv", "--json")[1])
    assert f"{check('t.csv')}\n" == command("check", "t.csv")[1]
    page = check(frame)._repr_html_()
    assert "&lt;b&gt;" in page and "<b>" not in page and "Near-copies" in page
    with pytest.raises(InputError, match=r"text=\['body'\]"):
        check(frame.rename(columns={"text": "body"}))
    with pytest.raises(InputError, match="no option 'lable'"):
        check(frame, lable="x")
