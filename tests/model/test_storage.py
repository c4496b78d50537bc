import shutil
from pathlib import Path

import pytest

from labelspace import InputError, load
from labelspace.files import checksums, write_json
from labelspace.model.card import is_edited, write_card
from labelspace.model.manifest import Manifest
from labelspace.model.storage import copy_model, is_intact, is_model_folder, share_files
from labelspace.model.summary import Summary

OLD, NEW = (Path(__file__).parents[1] / "models" / f"format-{number}" for number in (1, 2))


@pytest.fixture
def target(tmp_path):
    return shutil.copytree(OLD, tmp_path / "model")


def test_a_copy_replaces_a_model_and_shares_no_file(target):
    (target / ".snakemake_timestamp").touch()
    (target / "weights.safetensors").write_bytes(b"damaged")
    assert is_model_folder(target)
    copy_model(NEW, target)
    assert checksums(target) == checksums(NEW)
    assert {path.stat().st_nlink for path in target.rglob("*") if path.is_file()} == {1}
    assert list(target.parent.iterdir()) == [target]


@pytest.mark.parametrize(
    ("add", "named"),
    [
        (lambda f: (f / "notes.txt").write_text("mine"), "notes.txt"),
        (lambda f: (f / "members/0/.hidden").write_text("mine"), "hidden"),
        (lambda f: (f / "empty").mkdir(), "empty"),
        (lambda f: (f / "link").symlink_to("nowhere"), "link"),
        (lambda f: write_json(f / "model.json", {"format": "layers-model"}), "members"),
        (lambda f: write_json(f / "model.json", [1]), "members"),
        (lambda f: (f / "model.json").write_bytes(b"\xff"), "members"),
    ],
)
def test_a_folder_with_anything_else_is_left_alone(target, add, named):
    add(target)
    before = checksums(target)
    assert not is_model_folder(target)
    with pytest.raises(InputError, match=f"would delete .*{named}"):
        copy_model(NEW, target)
    assert checksums(target) == before


def test_a_file_is_not_replaced_and_a_link_to_a_model_stays_a_link(target, tmp_path):
    with pytest.raises(InputError, match="not a saved model"):
        copy_model(NEW, target / "taxonomy.json")
    (tmp_path / "current").symlink_to(target)
    copy_model(NEW, tmp_path / "current")
    assert (tmp_path / "current").is_symlink()
    assert checksums(target) == checksums(NEW)


def test_a_damaged_model_is_not_copied(target, tmp_path):
    (target / "taxonomy.json").write_text("{}")
    with pytest.raises(InputError, match=r"taxonomy\.json has changed"):
        copy_model(target, tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


@pytest.mark.parametrize("error", [OSError, KeyboardInterrupt])
@pytest.mark.parametrize(("step", "call"), [("write_bytes", 3), ("rename", 1), ("rename", 2)])
def test_a_failed_copy_leaves_the_old_model(target, step, call, error, monkeypatch):
    original, calls = getattr(Path, step), []

    def failing(*arguments):
        calls.append(arguments)
        if len(calls) == call:
            raise error
        return original(*arguments)

    monkeypatch.setattr(Path, step, failing)
    with pytest.raises(error):
        copy_model(NEW, target)
    assert checksums(target) == checksums(OLD)
    assert list(target.parent.iterdir()) == [target]


def test_an_edited_card_travels_with_the_model_and_is_never_overwritten(target, tmp_path):
    write_card(target, Manifest.read(target), Summary())
    assert not is_edited(target)
    (target / "README.md").write_text("Approved for the billing queue.")
    assert is_edited(target)
    for _ in range(2):
        load(target).save(tmp_path / "copy")
        assert (tmp_path / "copy/README.md").read_text() == "Approved for the billing queue."
    (tmp_path / "copy/README.md").write_text("Edited again.")
    with pytest.raises(InputError, match=r"would delete 'README\.md'"):
        copy_model(target, tmp_path / "copy")


def test_two_models_share_their_identical_files(target, tmp_path):
    copy_model(target, tmp_path / "twin")
    before = checksums(target)
    share_files(target, tmp_path / "twin")
    assert (target / "weights.safetensors").samefile(tmp_path / "twin/weights.safetensors")
    assert checksums(target) == before and is_intact(target)
