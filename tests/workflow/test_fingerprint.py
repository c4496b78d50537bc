"""The fingerprint changes with the code that computes a result, and with nothing else."""

import shutil

import pytest

from labelspace.files import digest
from labelspace.study import fingerprint as module
from labelspace.study.configuration import load_config
from labelspace.study.planning import Plan

LOSSES = '''
"""Two losses."""
import logging
from torch.nn import functional as F
from pydantic import Field
from . import helpers

SCALE = 2


class First:
    """The first."""
    paper = "A paper"
    rate: float = Field(1.0, description="The rate.")

    def forward(self, x: int) -> int:
        logging.getLogger("x").info("going")
        cure = "Give another." if x else "Try again."
        message = f"{x} is odd. {cure}"
        logging.getLogger("x").warning(message)
        prompt = "This is about"
        if x < 0:
            raise ValueError("negative")
        if x > 9:
            raise too_large(x)
        return F.relu(helpers.double(x) * SCALE), prompt


def too_large(x):
    return ValueError(f"{x} is huge")


def second(x):
    return helpers.triple(x)
'''
HELPERS = "def double(x):\n    return x + x\n\n\ndef triple(x):\n    return 3 * x\n"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """An empty folder that stands for the package, and a function that forgets earlier reading."""

    def forget():
        for cached in (
            module.fingerprint,
            module._resolve,
            module._module,
            module._package_hash_at_first_use,
        ):
            cached.cache_clear()

    monkeypatch.setattr(module, "PACKAGE", tmp_path / "labelspace")
    monkeypatch.setenv("LABELSPACE_CACHE", str(tmp_path / "cache"))
    forget()
    yield module.PACKAGE, forget
    forget()


@pytest.mark.parametrize(
    ("old", "new", "matters"),
    [
        ("The first.", "Another docstring.", False),
        ("SCALE = 2", "SCALE = (  # A comment.\n    2\n)", False),
        ("A paper", "Another paper", False),
        ("The rate.", "The learning rate.", False),
        ("x: int) -> int", "x: float) -> float", False),
        ("negative", "below zero", False),
        ("going", "starting", False),
        ("Give another.", "Name another.", False),
        ("is odd", "is strange", False),
        ("is huge", "is too large", False),
        ("This is about", "A text on", True),
        ("3 * x", "4 * x", False),
        ("return helpers.triple(x)", "return 0", False),
        ("SCALE = 2", "SCALE = 3", True),
        ("x + x", "x - x", True),
        ("x < 0", "x <= 0", True),
        ("Field(1.0", "Field(2.0", True),
        ("torch.nn import functional", "jax import nn", True),
        ("SCALE = 2", "SCALE = 2\nF.set_mode(1)", True),
    ],
)
def test_only_the_code_that_is_used_counts(package, old, new, matters):
    folder, forget = package
    folder.mkdir()
    (folder / "__init__.py").touch()
    (folder / "method.py").write_text("from labelspace.losses import First\n\nloss = First()\n")
    assert old in LOSSES + HELPERS
    found = []
    for text in (old, new):
        (folder / "losses.py").write_text(LOSSES.replace(old, text))
        (folder / "helpers.py").write_text(HELPERS.replace(old, text))
        forget()
        found.append(module.fingerprint("labelspace.method"))
    assert (found[0] != found[1]) == matters


def test_a_change_reaches_the_methods_that_use_it(package, request):
    folder, forget = package
    source = request.config.rootpath / "src/labelspace"
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))

    def fingerprints():
        forget()
        return {e.method: e.code_hash for e in Plan("public", load_config({})).runs.values()}

    def changed_by(file, name):
        before = fingerprints()
        with (folder / file).open("a") as code:
            code.write(f"\n{name} = None\n")
        return {method for method, after in fingerprints().items() if after != before[method]}

    everything = set(fingerprints())
    assert changed_by("nn/contrastive.py", "KPositiveLoss") == {"kcl"}
    assert changed_by("errors.py", "InputError") == set()
    assert {"ce", "hcl-mtc"} <= changed_by("training/devices.py", "has_bf16")
    assert changed_by("training/devices.py", "hardware") == set()
    assert changed_by("evaluation/predictions.py", "write") == everything


def test_the_digest_is_fixed():
    """Random generators are seeded from it, and `files` is in no fingerprint."""
    assert digest([0, "train", 1]) == "aa3c382f00d1916e"
