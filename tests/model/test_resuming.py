"""Featurizing and scoring go on after a killed job, and end as an unbroken one does."""

from functools import partial

import pytest

import toy
from labelspace.data import corpus
from labelspace.data.rows import Row, write_rows
from labelspace.datasets import prepare
from labelspace.datasets.resources import Resources
from labelspace.datasets.schema import Dataset
from labelspace.features import cache
from labelspace.features.word_graph import WordGraph, WordGraphSpec
from labelspace.files import read_json, write_json
from labelspace.methods import registry
from labelspace.model import runs
from labelspace.model.predictor import Predictor
from labelspace.training.checkpoints import Checkpoints


class Killed(Exception):
    pass


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A prepared data set whose 20 test texts come in 3 chunks."""
    monkeypatch.setattr(corpus, "CHUNK", 8)
    monkeypatch.setattr(cache, "stream", partial(corpus.stream, size=8))
    texts, labels = toy.corpus("tree", (13, 13, 13, 13))
    splits = ["train"] * 20 + ["valid"] * 12 + ["test"] * 20
    paths = ([tuple(label.split(" > "))] for label in labels)
    rows = map(Row, map(str, range(52)), texts, paths, splits)
    write_rows(list(rows), tmp_path / "rows.parquet")
    facts = {"nodes": [], "descriptions": {}, "note": "", "spelling": {}}
    write_json(tmp_path / "facts.json", facts)
    files = (tmp_path / name for name in ("rows.parquet", "facts.json", "data"))
    prepare.split(Dataset(file="unused", keep_splits=True), *files)
    return tmp_path / "data"


def with_breaks(job, owner, name, monkeypatch):
    """Run a job until it gets through, dying at each second call of `name`. Return their texts."""
    original, calls, done = getattr(owner, name), [], []

    def dying(self, texts, *more):
        calls.append(texts)
        if len(calls) % 2 == 0:
            raise Killed
        done.extend(texts)
        return original(self, texts, *more)

    with monkeypatch.context() as patch:
        patch.setattr(owner, name, dying)
        for attempt in range(20):
            try:
                job(attempt)
            except Killed:
                continue
            return done, attempt
    pytest.fail("The job makes no progress.")


def test_word_graphs(data, tmp_path, monkeypatch):
    limits = {"max_words": 20, "vocabulary": 99, "min_count": 1, "centres": 3, "slots": 4}
    spec = WordGraphSpec(vectors="none", stopwords="none", **limits)
    build = partial(cache.build, spec, data, Resources(tmp_path))
    checkpoints = Checkpoints(tmp_path / "checkpoints", "key")
    build(tmp_path / "unbroken")
    done, last = with_breaks(
        lambda n: build(tmp_path / str(n), checkpoints), WordGraph, "transform", monkeypatch
    )
    assert len(done) == 32 + 20 and last > 3
    resumed, unbroken = (read_json(tmp_path / n / cache.MANIFEST) for n in (str(last), "unbroken"))
    assert resumed["files"] == unbroken["files"] and "test/values.bin" in resumed["files"]
    assert not list(checkpoints.folder.iterdir())


def test_scoring(data, encoder, tmp_path, monkeypatch):
    settings = registry.method("cnn").settings(toy.small("cnn", epochs=2, encoder=str(encoder)))
    run = runs.Run("cnn", settings, 0, data, {})
    checkpoints = Checkpoints(tmp_path / "checkpoints", "key")
    runs.train_run(run, tmp_path / "unbroken")
    done, last = with_breaks(
        lambda n: runs.train_run(run, tmp_path / str(n), checkpoints),
        Predictor,
        "featurize",
        monkeypatch,
    )
    assert (len(done), last) == (20, 2)
    resumed, unbroken = (tmp_path / n / "predictions.parquet" for n in ("2", "unbroken"))
    assert resumed.read_bytes() == unbroken.read_bytes()
