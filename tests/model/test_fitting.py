"""The estimator and a study's runs fit in one way, whatever shortcuts a run takes."""

import os

import numpy as np
import pyarrow.parquet as pq
import pytest

import toy
from labelspace import TextClassifier, load
from labelspace.data import corpus, splits
from labelspace.data.rows import Row, write_rows
from labelspace.datasets import prepare
from labelspace.datasets.resources import Resources
from labelspace.datasets.schema import Dataset
from labelspace.evaluation import predictions
from labelspace.evaluation.judge import evaluate
from labelspace.features import cache
from labelspace.files import checksums, read_json, write_json
from labelspace.io.label_forms import LabelForm
from labelspace.methods import registry
from labelspace.model import fitting, runs

SEED, VALID = 3, 0.45
TEST_TEXTS = toy.corpus("tree", (5, 5, 5, 5), seed=1)[0]


class Study:
    """The workflow's stages in this process, on the split that the estimator makes."""

    def __init__(self, folder, texts, labels, encoder=None):
        self.folder, self.data = folder, folder / "data"
        self.texts, self.labels, self.encoder = texts, labels, encoder
        paths = LabelForm().read(labels)
        rows = [Row(str(n), *row) for n, row in enumerate(zip(texts, paths, strict=True))]
        names = splits.assign(rows, VALID, 0, SEED)
        rows = [row._replace(split=name) for row, name in zip(rows, names, strict=True)]
        rows += [Row(f"t{n}", text, paths[n], "test") for n, text in enumerate(TEST_TEXTS)]
        write_rows(rows, folder / "rows.parquet")
        facts = {"nodes": [], "descriptions": {}, "note": "", "spelling": {}}
        write_json(folder / "facts.json", facts)
        dataset = Dataset(file="unused", keep_splits=True)
        prepare.split(dataset, folder / "rows.parquet", folder / "facts.json", self.data)

    def train(self, name, given, keep_scores=False):
        method, folder, caches = registry.method(name), self.folder / name, {}
        settings = method.settings(given, {"calibrate": True, "encoder": str(self.encoder)})
        for spec in method.model.featurizers(settings):
            caches[spec] = self.folder / "features" / name / spec.kind
            cache.build(spec, self.data, Resources(self.folder), caches[spec])
            (caches[spec] / "featurizer/.snakemake_timestamp").touch()
        members = [self.train(member, {}, keep_scores)[0] for member in settings.blends()]
        run = runs.Run(name, settings, SEED, self.data, caches, members, keep_scores)
        record = runs.train_run(run, folder)
        write_json(folder / "run.json", record)
        (folder / "model/.snakemake_timestamp").touch()
        return folder, record

    def estimator(self, name, given):
        model = TextClassifier(
            name, encoder=self.encoder, settings=given, valid=VALID, refit=False, seed=SEED
        )
        return model.fit(self.texts, self.labels)


def column(run, split, name):
    rows = pq.read_table(run / "predictions.parquet", filters=[("split", "=", split)])
    return rows[name].to_pylist()


def assert_same_model(estimator, run):
    expected = estimator.predict_proba(TEST_TEXTS)
    assert expected.std(0).max() > 0
    np.testing.assert_array_equal(load(run).predict_proba(TEST_TEXTS), expected)
    predictor = estimator._predictor
    labels = predictor.decision.labels(predictor.scores(TEST_TEXTS))
    assert column(run, "test", "labels") == predictor.taxonomy.decode(labels)


@pytest.mark.parametrize("name", ["rnn", "finetune", "tfidf-linear"])
def test_a_run_and_the_estimator_give_equal_predictions(name, encoder, tmp_path):
    study = Study(tmp_path, *toy.corpus("tree"), encoder)
    given = toy.small(name) | ({} if name == "tfidf-linear" else {"epochs": 2})
    assert_same_model(study.estimator(name, given), study.train(name, given)[0])


@pytest.fixture
def strict_umask():
    previous = os.umask(0o027)
    yield
    os.umask(previous)


def test_an_ensemble_is_equal_too_and_stores_its_encoder_once(encoder, tmp_path, strict_umask):
    study = Study(tmp_path, *toy.corpus("flat", (30, 10, 10, 10)), encoder)
    given = {"members": ["tfidf-linear", "ce", "focal"]}
    run, estimator = study.train("ensemble", given)[0], study.estimator("ensemble", given)
    assert_same_model(estimator, run)
    estimator.save(tmp_path / "saved")
    for folder in (run / "model", tmp_path / "saved"):
        assert len(list(folder.rglob("model.safetensors"))) == 1
        manifest, present = read_json(folder / "model.json"), checksums(folder)
        assert manifest["format"] == 3
        assert manifest["files"] == {
            name: checksum
            for name, checksum in present.items()
            if name != "model.json" and not name.endswith(".snakemake_timestamp")
        }
        modes = {
            (path.is_dir(), path.stat().st_mode & 0o777) for path in [folder, *folder.rglob("*")]
        }
        assert modes == {(True, 0o750), (False, 0o640)}
    assert read_json(tmp_path / "ce/model/model.json")["shared"] == {}


def test_texts_with_no_label_train_as_negatives_through_both_doors(tmp_path):
    texts, labels = toy.corpus("multilabel")
    texts += [f"nothing here {n}" for n in range(30)]
    study = Study(tmp_path, texts, labels + [[]] * 30)
    run, record = study.train("tfidf-linear", {})
    estimator = study.estimator("tfidf-linear", {})
    assert_same_model(estimator, run)
    assert load(run).predict(["nothing here", "zest sour"]).tolist() == [[], ["lemon"]]
    assert [] in column(run, "valid", "labels")
    metrics = evaluate(run / "predictions.parquet", study.data)["valid"]
    assert metrics["accuracy"] > 0.9
    assert metrics["macro_f1"] == record["valid"]["macro_f1"]
    forced = study.estimator("tfidf-linear", {"decoding": "nonempty"})
    assert forced.predict(["nothing here"])[0]


@pytest.mark.parametrize("keep_scores", [False, True])
def test_a_large_valid_set_is_sampled_for_fitting_and_scored_whole(
    keep_scores, tmp_path, monkeypatch
):
    monkeypatch.setattr(fitting, "MAX_VALID_CELLS", 20 * 6)
    monkeypatch.setattr(corpus, "MAX_CELLS_PER_CHUNK", 7 * 6)
    monkeypatch.setattr(runs, "MAX_SCORES_KEPT", 10 * 6)
    sizes, model_class = [], registry.method("tfidf-linear").model
    predict = model_class.predict
    monkeypatch.setattr(model_class, "predict", lambda m, e: sizes.append(len(e)) or predict(m, e))
    study, given = Study(tmp_path, *toy.corpus("tree")), {"members": ["tfidf-linear"]}
    run, record = study.train("ensemble", given, keep_scores)
    assert_same_model(study.estimator("ensemble", given), run)
    assert max(sizes) == 20 < corpus.row_count(study.data / "valid.parquet")
    assert record["test_scores"] == keep_scores
    for split in ("valid", "test"):
        assert predictions.has_scores(run / "predictions.parquet", split) == keep_scores
    metrics = evaluate(run / "predictions.parquet", study.data)["valid"]
    assert metrics["macro_f1"] == record["valid"]["macro_f1"] > 0.9


@pytest.mark.parametrize("size", [1, 4, 9, 50])
def test_stored_scores_come_back_in_chunks_of_any_size(size, tmp_path):
    scores, file = np.arange(36, dtype=np.float32).reshape(12, 3), tmp_path / "p.parquet"
    parts = [("valid", scores[:3]), ("test", scores[3:8]), ("test", scores[8:])]
    predictions.write(
        (predictions.Answers(["id"] * len(s), split, [[]] * len(s), s) for split, s in parts), file
    )
    chunks = list(predictions.stream_scores(file, "test", size))
    assert all(len(chunk) == size for chunk in chunks[:-1])
    np.testing.assert_array_equal(np.concatenate(chunks), scores[3:])
