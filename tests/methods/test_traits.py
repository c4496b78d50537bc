"""What methods declare, and what finding and loading one imports."""

import subprocess
import sys

import pytest

from labelspace.methods import registry
from labelspace.methods.base.interface import Traits
from project import ROOT

NETWORK = Traits(network=True, sample_weight=True)


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        ("tfidf-linear", {}, Traits(sample_weight=True, export="ngrams")),
        ("ensemble", {"members": ["a"]}, Traits(("a",), sample_weight=True, export="blend")),
        (
            "embedding-linear",
            {"zero_shot": True},
            Traits((), False, "frozen", True, True, "sentence-linear"),
        ),
        ("tree-anchors", {}, NETWORK._replace(encoder="frozen", export="token-network")),
        ("finetune", {}, NETWORK._replace(encoder="finetune", export="token-network")),
        ("finetune", {"backbone": "table"}, NETWORK._replace(encoder="table")),
        ("hgclr", {}, NETWORK._replace(encoder="finetune")),
        ("hcl-mtc", {}, NETWORK),
        ("setconv", {}, Traits(network=True, encoder="frozen")),
    ],
)
def test_traits(name, settings, expected):
    method = registry.method(name)
    assert method.traits(method.settings(settings)) == expected


def test_a_variant_has_its_own_defaults():
    method = registry.method("hcl-mtc-no-contrastive")
    assert method.takes("contrastive") and not method.takes("zero_shot")
    assert method.defaults == dict(method.settings({})) and method.defaults["contrastive"] == 0


def test_a_variant_is_found_without_importing_every_method(monkeypatch):
    assert sorted(registry.names()) == sorted(registry.methods())
    monkeypatch.delattr(registry, "methods")
    assert registry.find("hcl-mtc-unknown") is None
    assert registry.method("hcl-mtc-no-similarity").base_name == "hcl-mtc"


def test_tfidf_models_of_any_format_need_no_torch(tmp_path):
    """Answering needs no scikit-learn either, and the estimator fits and loads without torch."""
    program = """
import sys, pathlib
from labelspace.model import runs
from labelspace.model.predictor import Predictor
old, new = map(pathlib.Path, sys.argv[1:])
assert len(Predictor.load(old).scores(["sour lemon"])) == 1 and "sklearn" not in sys.modules
import labelspace
labelspace.TextClassifier().fit(["lemon", "saw"], ["fruit", "tool"]).save(new)
assert len(labelspace.load(old).predict(["saw"])) == 1
assert labelspace.load(new).predict(["saw"]) == ["tool"]
print(*sorted({"torch", "transformers", "snakemake"} & set(sys.modules)))
"""
    folders = [ROOT / "tests/models/format-1/members/0", tmp_path / "model"]
    assert subprocess.check_output([sys.executable, "-c", program, *folders]).strip() == b""
