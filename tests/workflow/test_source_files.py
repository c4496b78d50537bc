"""Which outside paths Snakemake is told to watch."""

import os
from pathlib import Path

from labelspace.datasets.sources import own_files
from labelspace.study.source_files import MAX_FILES_LISTED, present_files


def test_a_source_is_present_only_with_all_of_its_files(tmp_path):
    (tmp_path / "a.csv").touch()
    assert present_files(own_files("a.csv", "b.csv"), tmp_path) is None
    assert present_files(own_files("a.csv"), tmp_path) == [str(tmp_path / "a.csv")]


def test_a_name_with_braces_is_not_taken_for_a_wildcard(tmp_path):
    (tmp_path / "data {1}.csv").write_text("content")
    (path,) = present_files(own_files("data {1}.csv"), tmp_path)
    assert "{" not in path and Path(path).read_text() == "content"


def test_a_large_folder_is_watched_through_its_subfolders_and_newest_file(tmp_path):
    folder = tmp_path / "texts" / "billing"
    folder.mkdir(parents=True)
    for number in range(MAX_FILES_LISTED + 1):
        (folder / f"{number}.txt").touch()
        os.utime(folder / f"{number}.txt", (0, 2000 if number == 7 else 1000))
    (folder / ".DS_Store").touch()
    watched = [folder.parent, folder, folder / "7.txt"]
    assert present_files(own_files("texts"), tmp_path) == list(map(str, watched))
