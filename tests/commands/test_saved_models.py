"""`tests/models/format-1` holds the format. It must open for ever, so never remake it."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from labelspace import InputError, load
from labelspace.files import checksums, read_json, write_json

STORED = Path(__file__).parents[1] / "models"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(STORED / "format-1", tmp_path / "model")


def edit(file, **changes):
    write_json(file, read_json(file) | changes)


def reseal(folder):
    """What someone who made the folder on purpose would do."""
    for manifest in sorted(folder.rglob("model.json"), key=lambda path: -len(path.parts)):
        edit(
            manifest,
            files={k: v for k, v in checksums(manifest.parent).items() if k != "model.json"},
        )


def test_format_1_gives_the_scores_that_it_gave(folder):
    expected = read_json(STORED / "format-1.json")
    model = load(folder)
    assert model.classes_.tolist() == expected["classes"]
    np.testing.assert_allclose(
        model.predict_proba(expected["texts"]), expected["probabilities"], atol=2e-3
    )
    assert {path.suffix for path in folder.rglob("*") if path.is_file()} == {
        ".json",
        ".npy",
        ".npz",
        ".safetensors",
    }


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda f: (f / "members/0/svm.npz").unlink(), r"damaged: members/0/svm\.npz is missing"),
        (
            lambda f: (f / "weights.safetensors").write_bytes(b"cut"),
            r"weights\.safetensors has changed",
        ),
        (lambda f: (f / "model.json").write_text("{"), "damaged"),
        (lambda f: (f / "model.json").unlink(), r"has no model\.json"),
        (lambda f: edit(f / "model.json", format=99), "format 99.*Upgrade"),
        (lambda f: edit(f / "model.json", method="os.system"), r"no method 'os\.system'"),
        (lambda f: edit(f / "model.json", files={"../outside": "0"}), r"\.\./outside is missing"),
        (lambda f: (f / "link").symlink_to(f.parent), "link is a link"),
    ],
)
def test_a_harmed_folder_gets_a_clear_error(folder, harm, message):
    harm(folder)
    with pytest.raises(InputError, match=message):
        load(folder)


def test_a_strangers_configuration_runs_and_fetches_nothing(folder):
    (config,) = folder.rglob("config.json")
    (config.parent / "own.py").write_text(f"open({json.dumps(str(folder / 'ran'))}, 'w')")
    kernel = "someone/kernel"
    edit(
        config,
        auto_map={"AutoModel": "own.Model", "AutoConfig": "own.Config"},
        attn_implementation=kernel,
        _attn_implementation=kernel,
    )
    reseal(folder)
    model = load(folder)
    assert model.predict(["zest"]).tolist() == ["fruit > lemon"]
    assert (
        model._predictor.members[1].model.backbone.pieces.network().config._attn_implementation
        == "sdpa"
    )
    assert not (folder / "ran").exists()
