"""The recipe that `compare` and `auto` choose."""

import numpy as np
import pytest
from huggingface_hub import constants

from labelspace.automl import encoders
from labelspace.automl.encoders import LARGE, LARGE_MULTILINGUAL, MULTILINGUAL, SMALL
from labelspace.automl.planner import Planner
from labelspace.automl.recipe import Request
from labelspace.automl.workload import REFERENCE, Hardware, Speed, Workload, has_gpu
from labelspace.data.language import foreign_language
from labelspace.scheduling.cluster import Cluster

ENGLISH = "My new card has still not arrived, so what should I do now?"
GERMAN = "Meine neue Karte ist immer noch nicht angekommen, was soll ich tun?"


@pytest.fixture(autouse=True)
def online(monkeypatch):
    """Choosing downloads nothing."""
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)


def planner(train, tokens=16, language=None, gpu=False, disk=100e9, **request):
    workload = Workload(train, train // 5, train // 5, 20, "flat", np.array([tokens]), language)
    return Planner(workload, Hardware(gpu, disk), Request(**request))


def chosen(*arguments, **options):
    """The frozen encoder, the fine-tuned one, and the folds."""
    recipe, _ = planner(*arguments, **options).choose()
    return recipe.encoders.get("tree-anchors"), recipe.encoders.get("finetune"), recipe.folds


@pytest.mark.parametrize(
    ("train", "options", "expected"),
    [
        (700, {}, (LARGE, None, 5)),
        (10_000, {}, (LARGE, None, None)),
        (10_000, {"minutes": 60}, (LARGE, SMALL, None)),
        (10_000, {"minutes": 3}, (SMALL, None, None)),
        (20_000, {}, (SMALL, SMALL, None)),
        (700, {"minutes": 600}, (LARGE, None, 5)),
        (700, {"minutes": 600, "settings": {"finetune": {"epochs": 2}}}, (LARGE, SMALL, 5)),
        (60_000, {}, (SMALL, None, None)),
        (10_000, {"gpu": True}, (LARGE, LARGE, None)),
        (4_000_000, {}, (None, None, None)),
        (10_000, {"language": "de"}, (MULTILINGUAL, None, None)),
        (10_000, {"language": "zh", "gpu": True}, (MULTILINGUAL, LARGE_MULTILINGUAL, None)),
        (10_000, {"language": "de", "encoder": SMALL.name}, (SMALL, SMALL, None)),
        (10_000, {"methods": ["tree-anchors"]}, (SMALL, None, None)),
        (10_000, {"methods": ["tree-anchors"], "minutes": 10}, (LARGE, None, None)),
    ],
)
def test_the_recipe_suits_the_data_the_machine_and_the_time(train, options, expected):
    assert chosen(train, **options) == expected


@pytest.mark.parametrize("train", [300, 3000, 30_000])
@pytest.mark.parametrize("minutes", [2, 10, 60])
def test_the_choice_fits_the_budget_and_the_next_better_one_does_not(train, minutes):
    plan = planner(train, minutes=minutes)
    recipe, better = plan.choose()
    assert plan.minutes(recipe) <= minutes
    assert better is None or plan.budget_for(better) > minutes


def test_the_estimate_follows_the_machine():
    plan = planner(10_000)
    recipe, _ = plan.choose()
    assert plan.minutes(recipe, Speed(2, 4 * REFERENCE.seconds_per_token)) == pytest.approx(
        4 * plan.minutes(recipe)
    )
    assert plan.minutes(recipe, Speed(1, REFERENCE.seconds_per_token)) > plan.minutes(recipe)


def test_cross_validation_can_be_ruled_out_or_forced():
    assert chosen(700, cross_validate=False)[2] is None
    assert chosen(4_000_000, cross_validate=True) == (None, None, 5)


def test_the_encoder_gets_a_sample_before_texts_are_cut_and_always_half_of_each_text():
    steps = []
    for minutes in np.geomspace(100, 0.5, 60):
        recipe, _ = planner(10_000, 900, minutes=minutes, encoder=SMALL.name).choose()
        reading = recipe.defaults.get("train_share", 1), recipe.defaults["max_tokens"]
        steps.append(reading if recipe.encoders else None)
    expected = [(1, 1024), (0.5, 1024), (0.25, 1024), (0.1, 1024), (0.1, 512), None]
    assert list(dict.fromkeys(steps)) == expected


def test_feature_columns_join_the_blend_of_every_recipe():
    workload = Workload(9000, 900, 900, 20, "flat", np.array([16]), has_features=True)
    for minutes in (0.1, 12):
        recipe, _ = Planner(workload, Hardware(False, 1e11), Request(minutes=minutes)).choose()
        assert recipe.settings("ensemble").members[-1] == "feature-columns"


def test_a_small_disk_gets_one_vector_per_text():
    assert [planner(9000, disk=d).choose()[0].defaults["pooled"] for d in (1e8, 1e10)] == [1, 0]


def test_offline_it_takes_an_encoder_that_is_on_disk(monkeypatch, tmp_path):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setenv("LABELSPACE_CACHE", str(tmp_path))
    (tmp_path / "encoders" / SMALL.name.replace("/", "--")).mkdir(parents=True)
    assert chosen(10_000)[0] == SMALL


def test_a_users_encoder_costs_by_its_size(encoder):
    assert encoders.named(str(encoder)).cost < SMALL.cost < encoders.named("owner/name").cost


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        ([ENGLISH] * 50, None),
        ([ENGLISH] * 49 + [GERMAN], None),
        ([ENGLISH] * 30 + [GERMAN] * 20, "de"),
        (["我的卡还没有到", "退款在哪里"], "zh"),
        ([f"{n} - {n * n}" for n in range(50)], None),
        ([""], None),
    ],
)
def test_the_language_is_found_in_the_texts(texts, expected):
    assert foreign_language(texts) == expected


def test_a_cluster_without_gpus_gives_none():
    assert has_gpu("slurm", Cluster())
    assert not has_gpu("slurm", Cluster(gpus=False))
