"""Cross-validation, training the winner again, and the recipe `auto` that joins the two."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

import toy
from labelspace import InputError, TextClassifier, load
from labelspace.automl import auto, fit
from labelspace.automl.out_of_fold import out_of_fold
from labelspace.automl.recipe import Recipe
from labelspace.data import splits
from labelspace.data.corpus import Corpus
from labelspace.data.rows import Row, write_rows
from labelspace.data.taxonomy import Taxonomy
from labelspace.datasets import prepare
from labelspace.datasets.resources import Resources
from labelspace.datasets.schema import Dataset
from labelspace.evaluation.selection import head_start
from labelspace.features import cache, transformer
from labelspace.files import write_json
from labelspace.io.label_forms import LabelForm
from labelspace.methods import registry
from labelspace.model import fitting
from labelspace.model.inputs import FeatureStore
from labelspace.model.refitting import TunedRun, refit
from labelspace.model.runs import read_history, write_history
from labelspace.study import final
from labelspace.study.entries import PlannedEntry, PlannedFinal
from labelspace.study.runs import run_job


def corpora(texts, labels, train_size):
    paths = LabelForm().read(labels)
    whole = Corpus.of(texts, paths, Taxonomy.of(path for each in paths for path in each))
    return whole.take(np.arange(train_size)), whole.take(np.arange(train_size, len(texts)))


def settings_of(name, encoder, **changes):
    return registry.method(name).settings(toy.small(name, **changes), {"encoder": str(encoder)})


@pytest.mark.parametrize(
    "name", ["tfidf-linear", "embedding-linear", "tree-anchors", "scl", "ldam-drw", "hft", "htrans"]
)
def test_a_refit_on_the_same_texts_repeats_every_choice_without_valid(name, encoder, tmp_path):
    """Valid's labels are noise, so its choices are not those that the training texts would make."""
    texts, labels = toy.corpus(toy.kind_for(name))
    train, valid = corpora(texts, labels[:64] + labels[:63:-1], 64)
    short = {"epochs": 5} if "epochs" in toy.small(name) else {}
    settings = settings_of(name, encoder, calibrate=True, **short)
    first = fitting.fit(name, settings, train, valid, tmp_path / "first")
    write_history(first.history, tmp_path)
    choices, store = TunedRun(tmp_path / "first", read_history(tmp_path)), FeatureStore(tmp_path)
    again = refit(choices, train, tmp_path / "again", store, seed=0)
    np.testing.assert_array_equal(again.probabilities(texts), first.predictor.probabilities(texts))


def test_cross_validation_scores_each_text_with_a_model_that_has_not_seen_it(tmp_path):
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("abcdefghijklmnop"), 12)) for _ in range(200)]
    labels = rng.choice(["a", "b"], 200).tolist()
    train, valid = (replace(c, folds=np.arange(len(c)) % 4) for c in corpora(texts, labels, 160))
    settings = settings_of("tfidf-linear", "", cost=[1], pairs=[False])
    result = fitting.fit("tfidf-linear", settings, train, valid, tmp_path)
    decision = result.predictor.decision
    assert result.held_out.texts == texts
    assert (
        0.35 < decision.validation_scores(result.scores, result.held_out.labels)["micro_f1"] < 0.65
    )
    assert decision.validation_scores(result.predictor.scores(train.texts), train.labels) == {
        "micro_f1": 1,
        "macro_f1": 1,
    }
    assert result.predictor.model.task.texts == len(train)


def test_out_of_fold_scores_come_in_the_order_of_the_rows():
    texts, labels = toy.corpus()
    labels[7] = "saw" if labels[7] != "saw" else "apple"
    rows = [Row(str(n), f"{text} {n}", [(labels[n],)]) for n, text in enumerate(texts)]
    tree = prepare.taxonomy_of(rows)
    found = out_of_fold(rows, tree)
    answers = tree.decode(found.decision.labels(found.scores))
    assert [n for n, (answer,) in enumerate(answers) if answer != labels[n]] == [7]
    with pytest.raises(InputError, match="5 different texts"):
        out_of_fold(rows[:4], tree)


def test_fit_learns_from_every_row_and_keeps_the_scores_from_before():
    payees = [(f"payment to {name}{name}q", name in "aeiou") for name in "abcdefghijklmnopqrstuv"]
    texts, labels = zip(*payees, strict=True)
    whole, held_out = (TextClassifier(refit=each).fit(texts, labels) for each in (True, False))
    assert whole.score(texts, labels) == 1 > held_out.score(texts, labels)
    assert whole._predictor.summary.valid == held_out._predictor.summary.valid
    assert whole._predictor.summary.learnt_from == ("valid",)


def test_folds_are_stratified_and_keep_repeats_and_groups_together():
    rows = [Row(str(n), f"text {n}", [("rare" if n < 5 else "usual",)]) for n in range(50)]
    rows += [Row("repeat", "TEXT  7", [("usual",)])]
    rows += [Row(f"g{n}", f"grouped {n}", [("usual",)], group="customer") for n in range(3)]
    folds = splits.folds(rows, 5, seed=0)
    assert sorted(folds[:5]) == [0, 1, 2, 3, 4]
    assert folds[7] == folds[50] and len(set(folds[51:])) == 1


@pytest.fixture
def recipe(encoder, monkeypatch):
    entries = {
        "tfidf-linear": {"cost": [0.3], "pairs": [False]},
        "tree-anchors": {"epochs": 3, "lr": 0.01},
        "ensemble": {"members": ["tfidf-linear", "tree-anchors"]},
    }
    recipe = Recipe(entries, {"calibrate": True, "encoder": str(encoder)}, 3, {})
    monkeypatch.setattr(auto, "choose_recipe", lambda *_: recipe)
    return recipe


def noisy_corpus():
    texts, labels = toy.corpus("tree")
    labels[::6] = labels[::-6]
    return [f"{text} {n}" for n, text in enumerate(texts)], labels


def run_stages(recipe, texts, labels, folder):
    """The workflow's jobs in this process, on the estimator's split. Returns the final run."""
    data, paths = folder / "data", LabelForm().read(labels)
    rows = [Row(str(n), *row) for n, row in enumerate(zip(texts, paths, strict=True))]
    names = splits.assign(rows, 0.15, 0, 0)
    rows = [row._replace(split=name) for row, name in zip(rows, names, strict=True)]
    write_rows([*rows, Row("t", "zest", paths[0], "test")], folder / "rows.parquet")
    write_json(folder / "facts.json", {"nodes": [], "descriptions": {}, "note": "", "spelling": {}})
    dataset = Dataset(file="unused", keep_splits=True, folds=recipe.folds)
    prepare.split(dataset, folder / "rows.parquet", folder / "facts.json", data)
    entries = {name: PlannedEntry(name, [recipe.settings(name)]) for name in recipe.entries}
    runs = {name: folder / name / "seed-0" for name in (*entries, "final")}
    for name, entry in entries.items():
        for cache_name, spec in entry.features[0].items():
            cache.build(spec, data, Resources(folder), data / "features" / cache_name)
        members = [runs[member] for member in entry.members]
        record = run_job(entry, 0, 0, data, members, runs[name], folder / "checkpoints")
        write_json(runs[name] / "run.json", record)
    job, candidates = PlannedFinal.of(entries).to_json(), [runs[name] for name in entries]
    return runs["final"], final.run_final(
        job, data, candidates, runs["final"], folder / "checkpoints"
    )


def test_auto_and_the_workflow_end_with_the_same_model(recipe, tmp_path, monkeypatch):
    texts, labels = noisy_corpus()
    encoded, token_states = Counter(), transformer.token_states

    def counted(network, pieces, pooled):
        encoded.update(each.tobytes() for each in pieces if not pooled)
        return token_states(network, pieces, pooled)

    monkeypatch.setattr(transformer, "token_states", counted)
    run, record = run_stages(recipe, texts, labels, tmp_path)
    estimator = TextClassifier("auto").fit(texts, labels)
    assert max(encoded.values()) == 2  # Once by each door, in spite of the folds and the refit.
    assert estimator._predictor.name == record["chosen"]
    assert estimator._predictor.model.task.texts == len(texts)
    np.testing.assert_allclose(
        estimator.predict_proba(texts), load(run).predict_proba(texts), atol=1e-3
    )


def test_both_train_a_member_on_the_same_sample(recipe, tmp_path):
    recipe.defaults["train_share"] = 0.3
    texts, labels = noisy_corpus()
    run, _ = run_stages(recipe, texts, labels, tmp_path)
    estimator, stored = TextClassifier("auto").fit(texts, labels), load(run)
    whole, sampled = (member.model.task.texts for member in stored._predictor.members)
    assert sampled < 0.6 * whole
    np.testing.assert_allclose(
        estimator.predict_proba(texts), stored.predict_proba(texts), atol=1e-3
    )


def test_a_refitted_ensemble_keeps_its_weights_and_retrains_its_members(recipe, monkeypatch):
    monkeypatch.setattr(fit, "winner_of", lambda _: "ensemble")
    texts, labels = noisy_corpus()
    before, after = (
        TextClassifier("auto", settings={"refit": each}).fit(texts, labels)._predictor
        for each in ("none", "valid")
    )
    assert before.model.weights.tolist() == after.model.weights.tolist() != [0.5, 0.5]
    assert before.decision.fitted == after.decision.fitted
    assert {member.model.task.texts for member in after.members} == {len(texts)}
    assert before.members[0].model.task.texts < len(texts)


def test_auto_chooses_its_own_recipe_and_saves_a_plain_model(encoder, tmp_path):
    model = TextClassifier("auto", encoder=encoder, settings={"minutes": 0.01})
    model.fit(*toy.corpus("multilabel")).save(tmp_path / "model")
    assert load(tmp_path / "model").method == "tfidf-linear"
    assert load(tmp_path / "model").score(*toy.corpus("multilabel", seed=1)) > 0.85
    with pytest.raises(InputError, match="minutes, refit, other"):
        TextClassifier("auto", settings={"epochs": 3}).fit(*toy.corpus())


def test_the_winner_has_the_best_mean_over_seeds_unless_another_is_zero_shot(tmp_path):
    def run(name, seed, score, **settings):
        record = {"valid": {"macro_f1": score}, "settings": settings}
        write_json(tmp_path / name / str(seed) / "run.json", record)
        return tmp_path / name / str(seed)

    runs = [run("lucky", 0, 0.9), run("lucky", 1, 0.5), run("good", 0, 0.7), run("good", 1, 0.8)]
    assert final.best_run(runs) == runs[3]
    able = run("able", 0, 0.6, zero_shot=True)
    assert final.best_run([*runs, able]) == able


@pytest.mark.parametrize(("texts", "winner"), [(200, "blend"), (20_000, "member")])
def test_a_member_must_lead_the_blend_by_more_than_noise(tmp_path, texts, winner):
    for name, score in {"member": 0.82, "blend": 0.8}.items():
        start = head_start(score, texts, is_blend=name == "blend")
        record = {"valid": {"macro_f1": score}, "head_start": start}
        write_json(tmp_path / name / "0" / "run.json", record)
    runs = [tmp_path / name / "0" for name in ("member", "blend")]
    assert final.best_run(runs) == tmp_path / winner / "0"
