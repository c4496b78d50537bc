"""`--feature`: categories and numbers beside the text, through every door."""

import json
import runpy

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import labelspace
from labelspace import TextClassifier
from labelspace.errors import InputError
from labelspace.exported.feature_columns import with_cells
from labelspace.exported.predict import Model
from labelspace.features.columns import describe_column

pytestmark = pytest.mark.xdist_group("features")
FEATURES = ["channel", "amount"]
WORDS = [f"word{letter}{other}" for letter in "abcdefgh" for other in "abcdefgh"]


def tickets(count, seed):
    """The text gives the topic. The amount divides refunds, and the channel divides logins."""
    rng = np.random.default_rng(seed)
    topic, channel = rng.choice(["refund", "login"], count), rng.choice(["app", "web"], count)
    amount = rng.lognormal(4.6, 1, count).round(2)
    kind = np.where(topic == "login", channel, np.where(amount > 100, "large", "small"))
    return pd.DataFrame(
        {
            "text": [" ".join([each, *rng.choice(WORDS, 5)]) for each in topic],
            "channel": channel,
            "amount": amount,
            "noise": rng.integers(40, size=count),
            "topic": topic,
            "label": [f"{first}-{second}" for first, second in zip(topic, kind, strict=True)],
        }
    )


TRAIN, NEW = tickets(600, seed=0), tickets(300, seed=1)


def fitted(features, labels, method="tfidf-linear"):
    return TextClassifier(method, feature=features or None).fit(TRAIN[["text", *features]], labels)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    out = tmp_path_factory.mktemp("features") / "comparison"
    labelspace.compare(TRAIN, out, methods="tfidf-linear", feature=FEATURES, cores=1)
    return out


def test_columns_that_matter_bring_a_gain():
    assert fitted([], TRAIN["label"]).score(NEW, NEW["label"]) < 0.6
    assert fitted(FEATURES, TRAIN["label"]).score(NEW, NEW["label"]) > 0.95


def test_they_bring_it_to_texts_with_several_labels():
    def labels(table):
        return [[row.topic, *["large"] * (row.amount > 100)] for row in table.itertuples()]

    assert fitted(["amount"], labels(TRAIN)).score(NEW, labels(NEW)) > 0.95


def test_a_column_of_noise_changes_next_to_nothing():
    labels = TRAIN["topic"].where(np.arange(len(TRAIN)) % 10 > 0, "other")
    plain, noisy = (fitted(each, labels) for each in ([], ["noise"]))
    assert np.abs(noisy._predictor.members[-1].model.weights[:, :-1]).max() < 0.1
    assert noisy.score(NEW, NEW["topic"]) >= plain.score(NEW, NEW["topic"]) - 0.01


def test_every_door_reads_the_columns(comparison, command, tmp_path):
    new = NEW.head(12).astype({"amount": object})
    new.loc[0, "amount"], new.loc[1, "channel"], new.loc[2, "channel"] = None, "fax", " APP "
    expected = labelspace.load(comparison).answer(new, explain=True)
    assert (expected["prediction"] == new["label"])[3:].all()

    new.iloc[:, ::-1].to_csv(tmp_path / "new.csv", index=False)
    command("predict", str(comparison), "new.csv", "--explain", "--out", "answers.csv")
    export = labelspace.export(comparison, tmp_path / "export").folder
    for folder in (comparison / "model", export):
        assert "cells of channel, amount." in (folder / "README.md").read_text()
    records = json.loads(new.to_json(orient="records"))
    service = TestClient(runpy.run_path(str(export / "serve.py"))["app"])
    with service:
        reply = service.post("/predict", json={"texts": records, "explain": True}).json()
        assert service.post("/predict", json={"texts": ["refund"]}).status_code == 422
    for found in (
        pd.read_csv(tmp_path / "answers.csv"),
        pd.DataFrame(Model(export).predict(new, explain=True)),
        pd.DataFrame(reply["answers"]),
    ):
        assert found["prediction"].tolist() == expected["prediction"].tolist()
        np.testing.assert_allclose(found["confidence"], expected["confidence"].tolist(), atol=2e-3)


def test_upkeep_reads_them_too(comparison, command, tmp_path):
    NEW.to_csv(tmp_path / "new.csv", index=False)
    fitted([], TRAIN["label"]).save(tmp_path / "plain")
    _, printed, _ = command("evaluate", str(comparison), "new.csv", "--against", "plain", "--json")
    assert json.loads(printed)["against"]["verdict"] == "better"
    _, printed, _ = command("evaluate", "plain", "new.csv", "--against", str(comparison), "--json")
    assert json.loads(printed)["against"]["verdict"] == "worse"
    _, printed, _ = command("drift", str(comparison), "new.csv", "--json")
    assert json.loads(printed)["estimated_accuracy"] > 0.9
    command("select", str(comparison), "new.csv", "--rows", "200", "--out", "next.csv")
    chosen = pd.read_csv(tmp_path / "next.csv")
    assert (chosen["suggestion"] == chosen["label"]).mean() > 0.9


def test_review_finds_a_label_that_only_a_column_contradicts(command, tmp_path):
    wrong = TRAIN.index[TRAIN["label"] == "login-app"][0]
    table = TRAIN.assign(label=TRAIN["label"].mask(TRAIN.index == wrong, "login-web"))
    table.to_csv(tmp_path / "table.csv", index=False)
    command("review", "table.csv", "--feature", "channel", "--out", "ranked.csv")
    assert pd.read_csv(tmp_path / "ranked.csv")["text"][0] == TRAIN["text"][wrong]


def test_a_missing_or_mistaken_column_is_named(comparison):
    model = labelspace.load(comparison)
    with pytest.raises(InputError, match="amount"):
        model.predict(NEW[["text", "channel"]])
    with pytest.raises(InputError, match="channel"):
        model.predict(["refund please"])
    with pytest.raises(InputError, match="--feature label is the column of"):
        labelspace.check(TRAIN, feature="label")
    with pytest.raises(InputError, match="only adds to a method that reads the text"):
        TextClassifier("feature-columns").fit(TRAIN["text"], TRAIN["label"])


@pytest.mark.parametrize("written", ["{:,.2f}", "${:,.2f}", "{:.2f} \N{EURO SIGN}", "comma"])
def test_numbers_as_people_write_them_fall_in_the_same_bins(written):
    def ids(cells):
        cells = with_cells("", cells).cells
        return list(map(describe_column(cells, 0).ids, cells))

    amounts = (20 * TRAIN["amount"]).round(2)
    cells = [
        f"{a:.2f}".replace(".", ",") if written == "comma" else written.format(a) for a in amounts
    ]
    assert ids(cells) == ids(amounts)
