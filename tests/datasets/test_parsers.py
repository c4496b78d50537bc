from collections import Counter

import pandas as pd
import pytest

import upstream
from labelspace import InputError
from labelspace.datasets.parsers import emotion, icd, marc, rcv1, wos
from labelspace.datasets.parsers.wos import Abstract


def test_both_emotion_layouts_agree(tmp_path):
    upstream.emotion(tmp_path)
    texts = list(
        emotion.parse([tmp_path / f"emotion/{n}.txt" for n in ("train", "val", "test")]).rows
    )
    tables = emotion.parse(
        [tmp_path / f"emotion/{n}.parquet" for n in ("train", "validation", "test")]
    )
    assert texts == list(tables.rows)
    assert texts[61][1:4] == ("lemon; val 1", [("joy",)], "valid")


def test_a_bad_line_is_named(tmp_path):
    file = upstream.put(tmp_path / "train.txt", "fine;joy\n\n<html>\n")
    with pytest.raises(InputError, match=r"train\.txt, line 3"):
        list(emotion.parse([file] * 3).rows)


def test_all_marc_layouts_give_the_bodies_without_three_stars(tmp_path):
    original, *mirrors = (list(marc.parse([file]).rows) for file in upstream.marc(tmp_path))
    assert mirrors == [original, original]
    assert Counter((row.text[:4], row.paths[0]) for row in original) == {
        ("sour", ("negative",)): 120,
        ("good", ("positive",)): 120,
    }


def test_all_wos_layouts_agree(tmp_path):
    first, *others = (list(wos.parse([file]).rows) for file in upstream.wos(tmp_path))
    assert others == [first] * 3
    assert Counter(row.paths[0] for row in first)["fruit", "apple"] == 30


def test_the_wos_mirror_comes_with_a_caution(tmp_path):
    pd.DataFrame({"text": ["t"] * 9, "label_description": [["CS ", " AI"]] * 9}).to_parquet(
        tmp_path / "w.parquet"
    )
    parsed = wos.parse([tmp_path / "w.parquet"])
    assert "may not be HiAGM's" in parsed.note
    assert next(parsed.rows).paths == [("CS", "AI")]


def test_the_wos_mirror_gets_the_merged_area_names(tmp_path):
    names = [["Medical", "Depression"], ["Psychology", "Depression"]] * 5
    pd.DataFrame({"text": "t", "label_description": names}).to_parquet(tmp_path / "w.parquet")
    paths = {row.paths[0] for row in wos.parse([tmp_path / "w.parquet"]).rows}
    assert paths == {("Medical", "Atrial Fibrillation"), ("Psychology", "Depression")}


@pytest.mark.parametrize("row", ["0\t0\t0\tCS\tVis\tion\t\tText", "0\t0\t0\tCS\t\t\tText"])
def test_a_wos_row_whose_cells_are_out_of_place_is_refused(tmp_path, row):
    (tmp_path / "Data.txt").write_text("\t".join(wos.COLUMNS) + f"\n{row}\n")
    with pytest.raises(InputError, match="line 2: expected the columns"):
        wos.parse([tmp_path / "Data.txt"])


def test_wos_is_split_as_in_hiagm():
    found = {name: (len(rows), rows[:3]) for name, rows in wos.hiagm_split(46_985).items()}
    assert found == {
        "train": (30_070, [43817, 20131, 22368]),
        "valid": (7_518, [14007, 3595, 10052]),
        "test": (9_397, [539, 27780, 37168]),
    }


def test_a_rarer_area_name_merges_only_once_the_commoner_has_been_met():
    names = ["rare", "common", "rare", "common", "common"]
    abstracts = [
        *(Abstract("1-2", "ECE", name, "") for name in names),
        Abstract("1-3", "ECE", "own", ""),
    ]
    assert wos.merged_areas(abstracts) == ["rare", *["common"] * 4, "own"]


def test_rcv1_tokens_hold_out_one_percent(tmp_path):
    parsed = rcv1.parse(upstream.rcv1(tmp_path))
    rows = list(parsed.rows)
    assert Counter(row.split for row in rows) == {"train": 118, "valid": 2, "test": 80}
    assert all(
        row.text.endswith(" thing") and ("CCAT", "C15") in row.paths
        for row in rows
        if "cider" in row.text
    )
    assert parsed.descriptions["CCAT > C15"] == "about c15"
    assert "no word order" in parsed.note


def test_the_licensed_archive_gives_the_text_and_the_token_files_the_split(tmp_path):
    files = upstream.rcv1(tmp_path)
    parsed = rcv1.parse(
        [*files, upstream.reuters_archive(tmp_path / "rcv1.tar.xz", range(2280, 2490))]
    )
    rows = sorted(parsed.rows)
    assert rows[0].text == "Café 2286\nOne.\nTwo."
    assert [row._replace(text="") for row in rows] == sorted(
        row._replace(text="") for row in rcv1.parse(files).rows
    )
    assert "licensed" in parsed.note
    with pytest.raises(InputError, match="lacks the stories '2286'"):
        list(
            rcv1.parse(
                [*files, upstream.reuters_archive(tmp_path / "rcv1.tar.xz", range(2287, 2490))]
            ).rows
        )


@pytest.mark.parametrize(
    ("edge", "message"), [("ECAT C15", "'C15' has two parents"), ("X Y\nY X", "cycle: . > . > .")]
)
def test_a_hierarchy_must_be_a_tree(tmp_path, edge, message):
    files = upstream.rcv1(tmp_path)
    with files[0].open("a") as file:
        file.writelines(
            "parent: {} child: {} child-description: X\n".format(*each.split())
            for each in edge.split("\n")
        )
    with pytest.raises(InputError, match=message):
        rcv1.parse(files)


def test_the_demos_terms():
    chapters, sections = (list(icd.parse(sections).rows) for sections in (False, True))
    assert len({row.paths[0] for row in chapters}) == 22
    assert len({row.text for row in chapters}) == len(chapters) > 12_400
    assert min(Counter(row.paths[0] for row in sections).values()) == 20
    assert sections[0].paths == [
        ("Certain infectious and parasitic diseases", "Intestinal infectious diseases")
    ]
