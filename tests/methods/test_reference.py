"""Every method and setting is described, and the command and the reference show it."""

from pathlib import Path

import pytest

import labelspace.nn
from labelspace.commands.methods import show_methods
from labelspace.methods import registry
from tools import reference


@pytest.mark.parametrize("method", registry.methods().values(), ids=registry.methods())
def test_a_method_and_all_its_settings_are_described(method):
    assert method.description, f"Give the class {method.model.__name__} a docstring."
    assert "https://" in method.description or not method.model.paper
    fields = method.model.Settings.model_fields
    assert [name for name, field in fields.items() if not field.description] == []


@pytest.mark.parametrize("name", labelspace.nn.__all__)
def test_a_public_module_has_arguments_shapes_and_an_example(name):
    docstring = getattr(labelspace.nn, name).__doc__
    assert all(part in docstring for part in ("Args:", "Shape:", ">>> "))


def test_the_command_prints_the_description_and_the_settings(capsys):
    show_methods("ldam-drw")
    printed = capsys.readouterr().out
    assert "https://arxiv.org/abs/1906.07413" in printed
    assert "  margin: 0.5\n      The margin of the rarest class.\n" in printed
    assert "  epochs: 15\n      The maximum number of epochs" in printed
    assert "  select: macro_f1 (one of macro_f1, micro_f1)\n" in printed


def test_a_variant_shows_its_own_defaults(capsys):
    show_methods("hcl-mtc-no-similarity")
    assert "  similarity: false\n" in capsys.readouterr().out


def test_the_list_names_every_method(capsys):
    show_methods(None)
    first_words = {line.split()[0] for line in capsys.readouterr().out.splitlines() if line}
    assert set(registry.methods()) <= first_words


def test_the_reference_is_current():
    page = Path(__file__).parents[2] / "docs" / "reference.md"
    assert page.read_text("utf-8") == reference.reference(), f"Run `{reference.COMMAND}`."
