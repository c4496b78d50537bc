"""Generates docs/reference.md from the docstrings and the descriptions of the settings.

python -m tools.reference docs/reference.md
"""

import inspect
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import labelspace
import labelspace.nn
from labelspace.files import write_text
from labelspace.methods import registry
from labelspace.methods.base.method import TrainingSettings
from labelspace.methods.base.tokens import EncoderSettings
from labelspace.methods.base.words import WordSettings
from labelspace.methods.registry import Registered, Setting, describe_settings

COMMAND = "python -m tools.reference docs/reference.md"
INTRODUCTION = f"""# Reference

[Methods](#methods), their [shared settings](#shared-settings), the [Python API](#python-api) and
[`labelspace.nn`](#labelspacenn). `labelspace methods NAME` prints one method's part.

This page is generated from the source. To change it, edit the docstring or the setting's
description, and run `{COMMAND}`."""
KINDS = """A corpus is `flat` (one class per text), `multilabel` (several labels per text), `tree`
(one path per text) or `multipath` (several paths per text)."""
API = """Import these from `{}`. `help(NAME)` and [the built manual](api.rst) give each one's
arguments, results and examples."""
SHARED_SETTINGS = {
    "Decisions and training": TrainingSettings,
    "Methods on a transformer": EncoderSettings,
    "Methods on word vectors": WordSettings,
}


def _table(headings: list[str], rows: Iterable[list[str]]) -> str:
    lines = [headings, ["---"] * len(headings), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)


def _meaning(setting: Setting) -> str:
    choices = ", ".join(f"`{choice}`" for choice in setting.choices)
    return f"{setting.description} One of {choices}." if choices else setting.description


def _method(method: Registered, shared: set[tuple[str, str]]) -> Iterator[str]:
    yield f"### `{method.name}`"
    if method.implied:
        changes = ", ".join(f"`{s.name}: {s.default}`" for s in _implied_settings(method))
        yield f"{_link(method.base_name)} with {changes}."
        return
    yield method.description
    settings = method.described_settings()
    own = [s for s in settings if (s.name, s.description) not in shared]
    if own:
        rows = ([f"`{s.name}`", f"`{s.default}`", _meaning(s)] for s in own)
        yield _table(["Setting", "Default", "Meaning"], rows)
    defaults = ", ".join(f"`{s.name}: {s.default}`" for s in settings if s not in own)
    yield f"Defaults of the [shared settings](#shared-settings): {defaults}."


def _implied_settings(method: Registered) -> list[Setting]:
    return [setting for setting in method.described_settings() if setting.name in method.implied]


def _link(name: str) -> str:
    return f"[`{name}`](#{name})"


def _methods() -> Iterator[str]:
    methods = registry.methods().values()
    shared: set[tuple[str, str]] = set()
    shared_sections = ["## Shared settings"]
    for title, settings_class in SHARED_SETTINGS.items():
        settings = describe_settings(settings_class, {})
        new = [s for s in settings if (s.name, s.description) not in shared]
        shared.update((s.name, s.description) for s in new)
        table = _table(["Setting", "Meaning"], ([f"`{s.name}`", _meaning(s)] for s in new))
        shared_sections += [f"### {title}", table]
    rows = ([_link(m.name), ", ".join(m.model.accepts), m.model.paper] for m in methods)
    yield from ("## Methods", KINDS, _table(["Method", "Accepts", "Paper"], rows))
    for method in methods:
        yield from _method(method, shared)
    yield from shared_sections


def _signature(function: Any) -> str:
    """The parameters and their defaults, without types, whose spelling varies with versions."""
    parameters = inspect.signature(function).parameters.values()
    plain = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return str(inspect.Signature(plain))


def _api_rows(name: str, member: Any) -> Iterator[list[str]]:
    """A function's or class's signature and summary, then those of the class's public methods."""
    function = vars(member).get("__init__") if inspect.isclass(member) else member
    summary = (inspect.getdoc(member) or "").partition("\n\n")[0].replace("\n", " ")
    yield [f"`{name}{_signature(function) if function else ''}`", summary]
    for attribute, value in vars(member).items() if inspect.isclass(member) else ():
        is_ours = inspect.isfunction(value) and value.__module__.startswith("labelspace")
        if is_ours and value.__doc__ and not attribute.startswith("_"):
            yield from _api_rows(f"{name}.{attribute}", value)


def reference() -> str:
    """The text of docs/reference.md."""
    blocks = [INTRODUCTION, *_methods()]
    for title, module in (("Python API", labelspace), ("`labelspace.nn`", labelspace.nn)):
        rows = (row for name in module.__all__ for row in _api_rows(name, getattr(module, name)))
        blocks += [f"## {title}", API.format(module.__name__), _table(["Name", "Purpose"], rows)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    write_text(Path(sys.argv[1]), reference())
