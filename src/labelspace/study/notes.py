"""Notes for under the tables, which say how an entry's settings were changed."""

import json
from collections.abc import Mapping
from typing import Any

from labelspace.study.schema import Entry, Scope


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _listed(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={_text(value)}" for name, value in settings.items())


def of_scope(scope: Scope) -> str:
    """If a study or a block has `defaults` and no note of its own, a note that lists them."""
    defaults = {name: value for name, value in scope.defaults.items() if value is not None}
    if scope.note or not defaults:
        return ""
    return f"The methods that have these settings use {_listed(defaults)}."


def of_entry(name: str, entry: Entry) -> str:
    """An entry's own note, or else one that lists the settings which it changes."""
    note = entry.note or (entry.settings and f"{_listed(entry.settings)}.")
    return f"{name}: {note}" if note else ""


def of_override(name: str, used: Mapping[str, Any], written: Mapping[str, Any]) -> str:
    """A note on the settings in which the configuration departs from the study's file.

    >>> of_override("cnn", {"epochs": 2, "lr": 0.1}, {"epochs": 400, "lr": 0.1})
    'The configuration overrides cnn: epochs=2 (the study has 400).'
    """
    changes = [
        f"{key}={_text(value)} (the study has {_text(written.get(key))})"
        for key, value in used.items()
        if value != written.get(key)
    ]
    return f"The configuration overrides {name}: {', '.join(changes)}." if changes else ""
