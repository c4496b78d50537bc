"""The `public` study's data, from a loopback server to the prepared splits."""

import hashlib
import re
import shutil
from collections import Counter

import pandas as pd
import pytest

import upstream
from labelspace import InputError
from labelspace.data.rows import Row
from labelspace.datasets import official_splits, parsing, prepare
from labelspace.datasets.download import fetch
from labelspace.datasets.schema import Dataset
from labelspace.datasets.sources import Source
from labelspace.settings import PIPELINE, read_yaml

SOURCES = read_yaml(PIPELINE / "config/sources.yaml")
DATASETS = read_yaml(PIPELINE / "config/studies/public.yaml")["datasets"]
del DATASETS["emotion"]  # It is tested with the papers' other sets.
PARSERS = sorted({each["parser"] for each in DATASETS.values()})
INTENTS = [["card_arrival"], ["Refund_not_showing_up"], ["reverted_card_payment?"]]
EXPECTED = {
    "banking77": ((51, 9, 12), INTENTS),
    "banking77-10shot": ((27, 3, 12), INTENTS),
    "clinc150-imbalanced": (
        (60, 9, 12),
        [["banking", "banking > pay_bill"], ["utility", "utility > timer"], ["oos"]],
    ),
    "trec": (
        (54, 6, 13),
        [["NUM", "NUM > NUM:date"], ["NUM", "NUM > NUM:dist"], ["LOC", "LOC > LOC:city"]],
    ),
    "goemotions": ((60, 9, 12), [["admiration"], ["approval", "neutral"], ["neutral"]]),
    "germeval2018": (
        (51, 9, 12),
        [["OTHER"], ["OFFENSE", "OFFENSE > ABUSE"], ["OFFENSE", "OFFENSE > INSULT"]],
    ),
    "reuters90": ((51, 9, 12), [["acq"], ["crude", "nat-gas"], ["crude"]]),
    "hallmarks-of-cancer": ((60, 9, 12), [[], ["Death", "Death > Necrosis"], ["A", "C", "A > B"]]),
    "chemical-exposure": (
        (60, 9, 12),
        [[], ["marker", "marker > blood"], ["marker", "routes", "routes > dust"]],
    ),
}
"""The sizes of train, valid and test, and the labels of the made-up files' three classes."""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    folder = tmp_path_factory.mktemp("host")
    upstream.benchmarks(folder)
    with upstream.serving(folder) as address:
        yield folder, address


def served(parser, address, **checks):
    """The shipped source, with the loopback server as its only address."""
    (layout,) = upstream.served_from(SOURCES, address)[parser]["layouts"]
    return Source(layouts=[[file | checks for file in layout]])


def checksums(parser):
    last_file = SOURCES[parser]["layouts"][0][-1]
    return {key: last_file[key] for key in ("sha256", "md5") if key in last_file}


@pytest.mark.parametrize("name", DATASETS)
def test_a_set_is_downloaded_and_keeps_its_official_splits(host, tmp_path, name):
    dataset, (sizes, labels) = Dataset(**DATASETS[name]), EXPECTED[name]
    files = [tmp_path / file for file in fetch(served(dataset.parser, host[1]), tmp_path)]
    parsing.parse(dataset, files, tmp_path / "rows.parquet")
    prepare.split(dataset, tmp_path / "rows.parquet", tmp_path / "rows.json", tmp_path)
    train, valid, test, gold = (
        pd.read_parquet(tmp_path / f"{file}.parquet") for file in ("train", "valid", "test", "gold")
    )
    assert (len(train), len(valid), len(test)) == sizes
    assert pd.concat([train.id, valid.id, test.id]).is_unique
    assert set(Counter(map(tuple, valid.labels)).values()) == {len(valid) // 3}
    assert valid.text.str.contains('"train"' if dataset.valid_from_train else '"valid"').all()

    texts = (" ".join(text.split()) for text in test.text)
    found = dict(zip(texts, map(list, gold.labels), strict=True))
    for n in range(12):
        assert found[f'{("apple", "saw", "café")[n % 3]}, "test" {n}'] == labels[n % 3]


@pytest.mark.parametrize("parser", PARSERS)
def test_other_bytes_are_refused_as_a_download_but_accepted_from_the_user(host, tmp_path, parser):
    for file in Source(**SOURCES[parser]).layouts[0]:
        assert file.sha256 or file.md5 or ("/archive/" in file.urls[0] and file.holds)
    source = served(parser, host[1], **checksums(parser))
    with pytest.raises(InputError, match="checksum is not the expected one"):
        fetch(source, tmp_path)
    shutil.copytree(host[0] / parser, tmp_path / parser)
    assert fetch(source, tmp_path) == [file.path for file in source.layouts[0]]


def test_a_download_with_the_right_md5_is_accepted(host, tmp_path):
    md5 = hashlib.md5((host[0] / "reuters90/reuters.zip").read_bytes()).hexdigest()
    assert fetch(served("reuters90", host[1], md5=md5), tmp_path) == ["reuters90/reuters.zip"]


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("banking77/test.csv", "query,intent\n", "test.csv, line 1: expected the header"),
        ("banking77/test.csv", 'text,category\n"a\n\nb",c\nd\n', "test.csv, line 5: expected"),
        ("clinc150-imbalanced/domains.json", "<html>", "domains.json: Invalid JSON"),
        ("clinc150-imbalanced/domains.json", '{"a": ["timer"]}', "'pay_bill' is neither"),
        ("clinc150-imbalanced/data_imbalanced.json", '{"val": [["a"]]}', "['val'][0]"),
        ("goemotions/dev.tsv", "a\t1\tx\nb\t28\ty\n", "dev.tsv, line 2: expected"),
        ("germeval2018/germeval2018.test.txt", "a\tOTHER\n", "test.txt, line 1: expected"),
        ("trec/qc.zip", "<html>", "qc.zip is damaged"),
        ("trec/qc.zip", {"qc/train.txt": "NUM:date a\nb\n"}, "train.txt, line 2: expected"),
        ("reuters90/reuters.zip", {"reuters/cats.txt": "test/1 acq"}, "lacks reuters/test/1"),
        ("reuters90/reuters.zip", {"reuters/cats.txt": "test/1"}, "cats.txt, line 1: expected"),
        ("chemical-exposure/devel.txt", "101\n<html>", "devel.txt, line 2: expected a PubMed id"),
        ("chemical-exposure/test.txt", "999", "corpus.zip lacks labels/999.txt"),
    ],
)
def test_a_file_in_another_layout_is_named_with_the_place(host, tmp_path, file, content, message):
    parser = file.split("/")[0]
    shutil.copytree(host[0] / parser, tmp_path / parser)
    upstream.put(tmp_path / file, upstream.zipped(content) if type(content) is dict else content)
    files = [tmp_path / each["path"] for each in SOURCES[parser]["layouts"][0]]
    with pytest.raises(InputError, match=re.escape(message)):
        list(parsing.PUBLIC[parser](files).rows)


TRAIN = [Row(str(n), f"text {n // 2}", [(f"class {n // 20}",)], "train") for n in range(60)]
TEST = [row._replace(id=f"test {row.id}", split="test") for row in TRAIN]


def test_valid_is_seeded_keeps_repeats_together_and_ignores_test():
    rows = official_splits.valid_from_train(TRAIN + TEST, 0.2, seed=0)
    assert rows == official_splits.valid_from_train(TRAIN, 0.2, seed=0) + TEST
    assert rows != official_splits.valid_from_train(TRAIN + TEST, 0.2, seed=1)
    assert list(Counter(row.text for row in rows if row.split == "valid").values()) == [2] * 6


def test_the_few_shot_draw_is_seeded_and_a_small_class_keeps_its_texts():
    draws = [official_splits.few_shot(TRAIN[:43] + TEST, 5, seed) for seed in (0, 0, 1)]
    assert draws[0] == draws[1] != draws[2]
    assert list(Counter(row.paths[0] for row in draws[0][:-60]).values()) == [5, 5, 3]
    assert draws[0][-60:] == TEST


def test_settings_that_would_move_official_rows_are_refused():
    with pytest.raises(InputError, match="valid split of its own"):
        official_splits.valid_from_train([*TRAIN, TRAIN[0]._replace(split="valid")], 0.2, seed=0)
    with pytest.raises(ValueError, match="need `keep_splits`"):
        Dataset(parser="trec", texts_per_class=10)
