"""The profile that a model stores, and the watch that compares new texts with it."""

import zlib

import numpy as np
import pytest

import toy
from labelspace.model import text_space
from labelspace.model.familiarity import Baseline
from labelspace.model.predictor import Predictor
from labelspace.model.profile import Profile, Signals
from labelspace.model.text_space import TextSpace, hashed_words
from labelspace.model.watch import Watch

ALIEN = [f"{a} {b} {c}" for a in ("wifi", "modem") for b in ("down", "slow") for c in "qwxyz"]


def assessed(predictor, texts):
    watch = Watch(predictor)
    assert np.array_equal(watch.scores(texts), predictor.scores(texts))
    return watch.assessment(), watch.warning()


@pytest.mark.parametrize(
    ("method", "kind"),
    [("tfidf-linear", "tree"), ("tfidf-linear", "multilabel"), ("embedding-linear", "flat")],
)
def test_a_saved_model_tells_new_topics_from_its_own(method, kind, encoder, tmp_path):
    toy.fitted(method, encoder, data=toy.corpus(kind, (120, 60, 40, 30))).save(tmp_path / "model")
    predictor, familiar = Predictor.load(tmp_path / "model"), toy.corpus(kind, seed=1)[0]
    assert predictor.profile.space.reads_words == (method == "tfidf-linear")

    usual, warning = assessed(predictor, familiar)
    assert usual.drifted is False and warning is None and usual.estimated_accuracy > 0.85
    found, warning = assessed(predictor, familiar[:40] + ALIEN)
    assert found.drifted and "does not apply" in warning
    assert found.unfamiliar_share >= 0.25 and found.estimated_accuracy < 0.8
    assert assessed(predictor, ALIEN[:3])[0].drifted is False  # Too few to tell.


def test_a_space_holds_no_trace_of_a_single_text():
    texts = ["red apple 4929123", "red apple pie", "an apple", "secret one", "secret two"]
    space = TextSpace.fit(hashed_words(texts), np.array([0, 0, 0, 1, 1]))
    assert len(space.means) == 1
    stored = set(np.flatnonzero(space.usual))
    buckets = {zlib.crc32(word) % text_space.WORD_BUCKETS for word in (b"red", b"apple", b"secret")}
    assert stored == buckets


def made_up(rng, texts, shares=(0.9, 0.1)):
    """Signals of a calibrated model that is less sure of its rare label."""
    label_share = rng.choice([0.9, 0.1], texts, p=shares)
    confidence = 1 / (1 + np.exp(-rng.normal(3 + np.log(label_share), 1)))
    return Signals(rng.normal(0.7, 0.1, texts), confidence, label_share, confidence)


@pytest.mark.parametrize(("held_out", "texts"), [(30, 10), (30, 500), (1000, 20), (1000, 2000)])
def test_false_alarms_are_rare_even_when_the_mix_of_labels_changes(held_out, texts):
    rng, alarms = np.random.default_rng(0), 0
    shares = (0.9, 0.1) if held_out < 100 else (0.3, 0.7)
    for _ in range(100):
        baseline = Baseline(made_up(rng, held_out), None)
        alarms += baseline.assess(made_up(rng, texts, shares)).drifted
    assert alarms <= 5


def test_an_overconfident_model_gets_its_true_accuracy():
    rng = np.random.default_rng(0)
    held_out, new = made_up(rng, 2000), made_up(rng, 2000)
    right = rng.random(2000) < held_out.certainty - 0.2
    found = Baseline(held_out, right).assess(new)
    assert found.estimated_accuracy == pytest.approx(new.certainty.mean() - 0.2, abs=0.03)


def test_a_profile_of_a_later_format_is_left_aside(tmp_path):
    np.savez(tmp_path / "profile.npz", format=2)
    assert Profile.read(tmp_path) is None


def test_unfamiliar_texts_count_for_more_when_they_are_alike():
    rng = np.random.default_rng(0)
    held_out, anywhere = made_up(rng, 1000), rng.integers(0, 1000, (1000, 6))
    new = Signals(*(each.copy() for each in held_out))
    new.similarity[:40], new.confidence[:40], new.label_share[:40] = 0.6, 0.86, 0.9
    together = np.concatenate([rng.integers(0, 40, (40, 6)), anywhere[40:]])
    baseline = Baseline(held_out, None, anywhere)
    assert not baseline.assess(new, anywhere).drifted and baseline.assess(new, together).drifted
    of_a_kind = np.repeat(np.arange(1000)[:, None], 6, 1)  # As with copies of each text.
    assert not Baseline(held_out, None, of_a_kind).assess(new, of_a_kind).drifted
