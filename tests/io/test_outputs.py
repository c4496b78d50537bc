import csv
import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from labelspace import InputError
from labelspace.files import checksums, read_json, write_json
from labelspace.io import output_file
from labelspace.io.formulas import guard, unguard
from labelspace.io.output_folder import replacing_folder, write_index
from labelspace.io.table_output import check_table_output, write_table

SCHEMA = pa.schema({"=name": pa.string(), "amount": pa.string()})
ROWS = [["=1+1", -2.5], ["@all", "-7"], ["- a list", "+1e3"], ["plain", None]]


def write_output(target, text="one"):
    with replacing_folder(target, "index.json", "an earlier export") as draft:
        (draft / "data.txt").write_text(text)
        write_index(draft, "index.json", {"threshold": 0.5})


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.text("'=+-@1.e \ta", max_size=6))
def test_the_guard_can_always_be_taken_off(text):
    assert unguard(guard(text)) == text


@pytest.mark.parametrize(("name", "delimiter"), [("out.csv", ","), ("out.tsv", "\t")])
def test_text_is_guarded_and_numbers_are_exact(tmp_path, name, delimiter):
    write_table(tmp_path / name, SCHEMA, ROWS)
    assert list(csv.reader((tmp_path / name).read_text().splitlines(), delimiter=delimiter)) == [
        ["'=name", "amount"],
        ["'=1+1", "-2.5"],
        ["'@all", "-7"],
        ["'- a list", "+1e3"],
        ["plain", ""],
    ]


def test_a_dash_is_standard_output_and_gets_the_exact_text(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    write_table(Path("-"), SCHEMA, ROWS[:1])
    assert capfd.readouterr().out.split() == ["=name,amount", "=1+1,-2.5"]
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("rows", [ROWS, []])
def test_json_is_one_array_and_json_lines_is_not(tmp_path, rows):
    expected = [dict(zip(SCHEMA.names, row, strict=True)) for row in rows]
    for name in ("out.json", "out.jsonl"):
        write_table(tmp_path / name, SCHEMA, rows)
    assert read_json(tmp_path / "out.json") == expected
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == expected


@pytest.mark.parametrize(
    ("name", "fault"), [(".", "is a folder"), ("file/out.csv", "is a file"), ("a.xls", "format")]
)
def test_a_path_that_cannot_be_written_is_refused_beforehand(tmp_path, name, fault):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match=fault):
        check_table_output(tmp_path / name)


def test_a_full_disk_leaves_a_hard_linked_file_as_it_was(tmp_path, monkeypatch):
    (tmp_path / "out.csv").write_text("old")
    (tmp_path / "twin.csv").hardlink_to(tmp_path / "out.csv")

    def sync_on_a_disk_with_three_bytes(descriptor):
        if os.fstat(descriptor).st_size > 3:
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(output_file.os, "fsync", sync_on_a_disk_with_three_bytes)
    with pytest.raises(OSError, match="No space"):
        write_table(tmp_path / "out.csv", SCHEMA, ROWS)
    assert (tmp_path / "twin.csv").read_text() == "old"


def test_the_working_folder_stays_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for text in ("one", "two"):
        write_output(Path(), text)
        assert Path("data.txt").read_text() == text
    assert sorted(path.name for path in Path().iterdir()) == ["data.txt", "index.json"]


@pytest.mark.parametrize("edited", ["data.txt", "index.json"])
def test_an_edited_file_is_not_replaced(tmp_path, edited):
    write_output(tmp_path)
    path = tmp_path / edited
    path.write_text(path.read_text().replace("0.5", "0.6").replace("one", "mine"))
    before = checksums(tmp_path)
    with pytest.raises(InputError, match=f"would delete '{edited}'"):
        write_output(tmp_path)
    assert checksums(tmp_path) == before


@pytest.mark.parametrize("seconds_later", [0, 3600])
def test_an_index_without_its_own_checksum_is_judged_by_its_age(tmp_path, seconds_later):
    (tmp_path / "data.txt").write_text("released")
    write_json(tmp_path / "index.json", {"files": checksums(tmp_path)})
    written = (tmp_path / "data.txt").stat().st_mtime + seconds_later
    os.utime(tmp_path / "index.json", (written, written))
    if seconds_later:
        with pytest.raises(InputError, match=r"would delete 'index\.json'"):
            write_output(tmp_path)
    else:
        write_output(tmp_path)
    assert (tmp_path / "data.txt").read_text() == ("released" if seconds_later else "one")


def test_sigterm_leaves_no_draft_and_no_temporary_copy(tmp_path):
    program = """
import os, signal, time
from pathlib import Path
from labelspace.commands.script import clean_up_when_terminated
from labelspace.io.output_folder import replacing_folder
from labelspace.model.storage import TemporaryFolder

clean_up_when_terminated()
copy = TemporaryFolder()
with replacing_folder(Path("out"), "index.json", "an export") as draft:
    os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(60)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=environment)
    assert done.returncode == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []
