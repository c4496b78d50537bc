"""Fit a featurizer on train, and cache its output."""

import pkgutil
from pathlib import Path

from labelspace.commands.script import run
from labelspace.datasets.resources import Resources
from labelspace.features.base import Spec
from labelspace.methods.plugins import plugins
from labelspace.study.feature_jobs import build_cache
from labelspace.training.devices import keep_freed_memory, require_usable_gpu


def main(resources: Path, spec_class: str, settings: str, folder: Path) -> None:
    keep_freed_memory()
    require_usable_gpu()
    for plugin in plugins():  # One of them may define the featurizer.
        plugin.load()
    spec: Spec = pkgutil.resolve_name(spec_class).model_validate_json(settings)
    build_cache(spec, Resources(resources), folder)


if __name__ == "__main__":
    run(main)
